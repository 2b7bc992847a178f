/* Compiles the exports of families that draw by rejection as C99, for rejection.cpp. */

/* Geant4 defines such globals. Exported code must not shadow them under -Wshadow. */
const double s = 1, m = 1, g = 1, L = 1, degree = 1, second = 1, rad = 1, pi = 1;

#include "incline.h"
#include "power.h"

/* Each sets x to the draw for `word`, and then the lower and the upper quantile of u. */
void evaluate_incline(uint64_t word, double u, const double* p, double* x) {
  x[0] = incline_from_bits(word, p[0], p[1]);
  x[1] = incline(u, p[0], p[1]);
  x[2] = incline_upper(u, p[0], p[1]);
}

void evaluate_power(uint64_t word, double u, const double* p, double* x) {
  x[0] = power_from_bits(word, p[0], p[1], p[2]);
  x[1] = power(u, p[0], p[1], p[2]);
  x[2] = power_upper(u, p[0], p[1], p[2]);
}
