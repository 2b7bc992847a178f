#ifndef EDRAW_STANDALONE_H
#define EDRAW_STANDALONE_H

/* The decoder for code that runs without the library. An invalid argument gives NaN. */

/* NOLINTBEGIN(modernize-*) */
#include <math.h>

#include <entrodraw/detail/kernel.h>

typedef struct edraw_standalone {
  edraw_decoder decoder;
  double first; /* The quantiles of 0 and 1. */
  double last;
} edraw_standalone;

EDRAW_KERNEL double edraw_checked_quantile(const edraw_standalone* table, double u) {
  if (u > 0 && u < 1) return edraw_quantile(&table->decoder, u);
  if (u == 0) return table->first;
  return u == 1 ? table->last : (double)NAN;
}

EDRAW_KERNEL double edraw_checked_upper_quantile(const edraw_standalone* table, double q) {
  if (q > 0 && q < 1) return edraw_upper_quantile(&table->decoder, q);
  if (q == 0) return table->last;
  return q == 1 ? table->first : (double)NAN;
}

/* NOLINTEND(modernize-*) */
#endif
