/* The C interface to distributions and families over integers. */

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <entrodraw/discrete.h>

static int failures = 0;
#define CHECK(condition) \
  if (!(condition)) failures += printf("line %d failed\n", __LINE__) > 0

static double evaluate_geometric(double n, void* ratio) { return pow(*(double*)ratio, n); }
static double evaluate_power(double n, const double* p, void* data) {
  (void)data;
  return pow(p[0], n) + p[1];
}

static void check_distributions(entrodraw_engine* rng, entrodraw_engine* copy) {
  const double weights[] = {1, 0, 3};
  double ratio = 0.5;
  int64_t draws[20];
  entrodraw_error error;
  entrodraw_discrete* d =
      entrodraw_discrete_from_function(evaluate_geometric, &ratio, 0, HUGE_VAL, NULL, &error);
  CHECK(entrodraw_discrete_quantile(d, 0.9, &error) == 3);
  CHECK(fabs(entrodraw_discrete_upper_cdf(d, 2, &error) - 0.125) < 1e-10);
  CHECK(entrodraw_discrete_fill(d, rng, draws, 20, &error) == ENTRODRAW_OK);
  for (int i = 0; i < 20; ++i) CHECK(entrodraw_discrete_draw(d, copy, &error) == draws[i]);
  entrodraw_discrete_free(d);

  d = entrodraw_discrete_from_weights(weights, 3, -1, &error);
  CHECK(entrodraw_discrete_save(d, "weights.edraw", &error) == ENTRODRAW_OK);
  entrodraw_discrete_free(d);
  d = entrodraw_discrete_load("weights.edraw", &error);
  CHECK(entrodraw_discrete_pmf(d, 1, &error) == 0.75 &&
        entrodraw_discrete_cdf(d, 0, &error) == 0.25);
  entrodraw_discrete_free(d);
  CHECK(!entrodraw_discrete_from_formula("1/n", 1, HUGE_VAL, NULL, &error) &&
        strstr(error.message, "diverges"));
  CHECK(entrodraw_discrete_draw(NULL, rng, &error) == ENTRODRAW_INVALID_INTEGER &&
        error.status == ENTRODRAW_BAD_ARGUMENT);
}

static void check_families(entrodraw_engine* rng, entrodraw_engine* copy) {
  const entrodraw_parameter ranges[] = {{"a", 1, 2, 0}, {"b", 0, 1, 0}};
  const double p[] = {2, 1, 1.5, 0};
  const double grid[] = {1, 3};
  const double weights[] = {0, 0, 2, 6};
  int64_t draws[2];
  entrodraw_error error;
  entrodraw_discrete_family* f = NULL;
  entrodraw_family_definition definition = {0};
  definition.function = evaluate_power;
  definition.ends[1].value = 3;
  definition.parameters = ranges;
  definition.parameter_count = 2;
  definition.keep_callable = 1;
  f = entrodraw_discrete_family_from_definition(&definition, NULL, &error);
  CHECK(entrodraw_discrete_family_fill(f, rng, p, draws, 2, &error) == ENTRODRAW_OK);
  CHECK(entrodraw_discrete_family_save(f, "kept.edraw", &error) == ENTRODRAW_OK);
  entrodraw_discrete_family_free(f);
  f = entrodraw_discrete_family_load_with_definition("kept.edraw", &definition, NULL, &error);
  CHECK(entrodraw_discrete_family_draw(f, copy, p, &error) == draws[0]);
  CHECK(entrodraw_discrete_family_draw(f, copy, p + 2, &error) == draws[1]);
  CHECK(fabs(entrodraw_discrete_family_pmf(f, 3, p, &error) - 9.0 / 19) < 1e-7);
  entrodraw_discrete_family_free(f);

  f = entrodraw_discrete_family_from_weights(grid, 2, weights, 2, ENTRODRAW_LINEAR, &error);
  CHECK(entrodraw_discrete_family_cdf(f, 0, p, &error) == 0.25);
  CHECK(entrodraw_discrete_family_quantile(f, 0.3, p, &error) == 1);
  CHECK(!entrodraw_discrete_family_can_draw(f, grid, &error) && error.status == ENTRODRAW_OK);
  entrodraw_discrete_family_free(f);
}

int main(void) {
  entrodraw_engine* rng = entrodraw_engine_new(1, 0, NULL);
  entrodraw_engine* copy = entrodraw_engine_new(1, 0, NULL);
  check_distributions(rng, copy);
  check_families(rng, copy);
  entrodraw_engine_free(rng);
  entrodraw_engine_free(copy);
  return failures != 0;
}
