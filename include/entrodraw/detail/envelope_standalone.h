#ifndef EDRAW_ENVELOPE_STANDALONE_H
#define EDRAW_ENVELOPE_STANDALONE_H

/* A draw by rejection, for code that runs without the library. */

#include <entrodraw/detail/envelope_kernel.h>

/* Sets x to the library's draw for a word and n parameters p, and returns 1. If it returns 0, the
   draw is the quantile of edraw_get_fallback_probability(word). */
EDRAW_INLINE int edraw_try_draw(const edraw_envelope* e, uint32_t n, uint64_t word, const double* p,
                                double* x) {
  const uint32_t link = edraw_get_cell_link(e, n, p);
  return edraw_draw_by_rejection(e, 1, n, link, word, p, EDRAW_MAX_TRIALS, x);
}

#endif
