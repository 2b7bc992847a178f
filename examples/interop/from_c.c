/* Photon energies, Compton angles, a ring of points and a loaded die, through the C interface. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <entrodraw/entrodraw.h>

enum { DRAW_COUNT = 10000 };

static void check_status(const entrodraw_error* error) {
  if (error->status == ENTRODRAW_OK) return;
  fprintf(stderr, "%s\n", error->message);
  exit(EXIT_FAILURE);
}

/* The statistical tolerances below are 6 standard errors: a false-alarm rate of 2e-9 each. */
static void check_near(const char* name, double actual, double expected, double tolerance) {
  printf("%s %.10g, expected %.10g +- %g\n", name, actual, expected, tolerance);
  if (!(fabs(actual - expected) <= tolerance)) exit(EXIT_FAILURE);
}

static double planck(double energy, void* data) {
  const double temperature = *(const double*)data;
  return energy * energy * energy / expm1(energy / temperature);
}

static void draw_photons(entrodraw_engine* rng) {
  entrodraw_error error;
  double temperature = 2.5;
  double energies[DRAW_COUNT];
  double mean = 0;
  entrodraw_distribution* spectrum =
      entrodraw_distribution_from_function(planck, &temperature, 0, INFINITY, NULL, &error);
  check_status(&error);
  entrodraw_distribution_fill(spectrum, rng, energies, DRAW_COUNT, &error);
  check_status(&error);
  for (int i = 0; i < DRAW_COUNT; ++i) mean += energies[i] / DRAW_COUNT;
  /* In units of the temperature, the mean is 360 zeta(5) / pi^4. The median is from quadrature. */
  check_near("mean energy", mean, 3.8322295 * temperature, 0.31);
  check_near("median energy", entrodraw_distribution_quantile(spectrum, 0.5, NULL),
             3.503018826 * temperature, 1e-8);
  entrodraw_distribution_free(spectrum);
}

static void draw_cosines(entrodraw_engine* rng) {
  entrodraw_error error;
  const entrodraw_end cosine[] = {{-1, NULL}, {1, NULL}};
  const entrodraw_range energy = {"k", 0.1, 10};
  const double k = 1.3;
  double mean = 0;
  entrodraw_family* compton = entrodraw_family_from_formula(
      "(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2", cosine, &energy, 1, NULL, &error);
  check_status(&error);
  for (int i = 0; i < DRAW_COUNT; ++i) {
    mean += entrodraw_family_draw(compton, rng, &k, NULL) / DRAW_COUNT;
  }
  check_near("mean cosine", mean, 0.319106, 0.036); /* By quadrature. */
  entrodraw_family_free(compton);
}

static void draw_ring(entrodraw_engine* rng) {
  entrodraw_error error;
  const entrodraw_range plane[] = {{"x", -1, 1}, {"y", -1, 1}};
  double points[DRAW_COUNT][2];
  double mean = 0;
  entrodraw_multivariate* ring =
      entrodraw_multivariate_from_formula("exp(-50*(sqrt(x^2+y^2)-0.5)^2)", plane, 2, NULL, &error);
  check_status(&error);
  entrodraw_multivariate_fill(ring, rng, &points[0][0], DRAW_COUNT, NULL, &error);
  check_status(&error);
  for (int i = 0; i < DRAW_COUNT; ++i) mean += hypot(points[i][0], points[i][1]) / DRAW_COUNT;
  /* A ring of radius r = 0.5 and width s = 0.1 has the mean radius r + s^2 / r. */
  check_near("mean radius", mean, 0.52, 0.006);
  entrodraw_multivariate_free(ring);
}

static void solve_die(void) {
  entrodraw_error error;
  const double faces[] = {1, 2, 3, 4, 5, 6};
  const entrodraw_constraint mean = {faces, 4.5, 4.5, 0};
  entrodraw_maxent* die = entrodraw_maxent_solve(6, &mean, 1, NULL, &error);
  check_status(&error);
  /* p(k) is proportional to r^k, where r solves the polynomial equation for the mean. */
  check_near("p(6)", entrodraw_maxent_probabilities(die, NULL)[5], 0.3474940658, 1e-9);
  entrodraw_maxent_free(die);
}

int main(void) {
  entrodraw_engine* rng = entrodraw_engine_new(/*seed*/ 1, /*stream*/ 0, NULL);
  draw_photons(rng);
  draw_cosines(rng);
  draw_ring(rng);
  solve_die();
  entrodraw_engine_free(rng);
  return 0;
}
