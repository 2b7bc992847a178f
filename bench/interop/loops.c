#include <stddef.h>

#include "compton.h"
#include "planck.h"

void planck_in_c(const double* u, double* x, size_t count) {
  for (size_t i = 0; i < count; ++i) x[i] = planck(u[i]);
}

void compton_in_c(const double* u, const double* k, double* x, size_t count) {
  for (size_t i = 0; i < count; ++i) x[i] = compton(u[i], k[i]);
}
