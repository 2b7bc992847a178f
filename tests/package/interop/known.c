/* Exported C gives the known answers, with no library linked. */

#include <stdio.h>
#include <string.h>

/* Geant4 defines such globals. Exported code must not shadow them under -Wshadow. */
const double s = 1, m = 1, g = 1, L = 1, degree = 1, second = 1, rad = 1, pi = 1;

#include "compton.h"
#include "evaluated.h"
#include "spectrum.h"
#include "tabulated.h"
#include "tails.h"
#include "threshold.h"
#include "tilted.h"

static int failure_count = 0;

static void expect(int condition, const char* model, double u) {
  if (!condition) printf("%s: unexpected result at u = %.17g\n", model, u);
  failure_count += !condition;
}

/* The word for the upper quantile of 1 - u is the one just below the word for u. */
#define MATCHES(f, ...)                                                                         \
  (strcmp(model, #f) == 0 && f(u, __VA_ARGS__) == x && f##_from_bits(word, __VA_ARGS__) == x && \
   f##_upper(1 - u, __VA_ARGS__) == f##_from_bits(word - 1, __VA_ARGS__))

static int matches_answer(const char* model, const double* p, double u, double x) {
  const uint64_t word = (uint64_t)(u * 0x1p64);
  if (strcmp(model, "spectrum") == 0) {
    return spectrum(u) == x && spectrum_from_bits(word) == x && spectrum_upper(1 - u) == x;
  }
  return MATCHES(compton, p[0]) || MATCHES(tails, p[0]) || MATCHES(tabulated, p[0]) ||
         MATCHES(evaluated, p[0]) || MATCHES(threshold, p[0], p[1]) ||
         MATCHES(tilted, p[0], p[1], p[2]);
}

int main(void) {
  FILE* file = fopen("answers.txt", "r");
  char model[64];
  double p[3], u, x;
  int count = 0;
  if (file == NULL || fgets(model, sizeof model, file) == NULL) return 1;
  for (; fscanf(file, "%63s %lf %lf %lf %lf %lf", model, p, p + 1, p + 2, &u, &x) == 6; ++count) {
    expect(matches_answer(model, p, u, x), model, u);
  }
  expect(isnan(spectrum(-0.5)) && isnan(spectrum(1.5)) && isnan(spectrum((double)NAN)), "NaN", 0);
  expect(isnan(compton(2, 1)) && isnan(compton(0.5, 11)) && isnan(compton(0.5, (double)NAN)) &&
             isnan(tilted(0.5, 0, 0, 0)),
         "NaN from a family", 0);
  expect(isfinite(spectrum(0)) && spectrum(0) <= spectrum(1e-300), "the lower end", 0);
  expect(isfinite(spectrum(1)) && spectrum(1) >= spectrum_upper(1e-300), "the upper end", 1);
  return failure_count == 0 && count > 0 && feof(file) ? 0 : 1;
}
