/* Links no library. The header comes from:
   entrodraw export 'x^3/(exp(x)-1)' --domain 0:inf --name planck -o planck.h */

#include <stdio.h>

#include "planck.h"

int main(void) {
  const double u = 0.5;                   /* In a simulation, from the program's own generator. */
  const double expected = 3.503018825885; /* The median, by quadrature. */
  const double tolerance = 1e-9; /* The u-error of 1e-10 over the density, 0.2, with a margin. */
  const double median = planck(u);
  printf("median %.12g, expected %.12g\n", median, expected);
  return median > expected - tolerance && median < expected + tolerance ? 0 : 1;
}
