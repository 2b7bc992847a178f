// Compiles the including source, HWY_TARGET_INCLUDE, once for each instruction set; so there is no
// include guard. Kernels keep vectors in arrays, which scalable vectors do not allow, so Arm uses
// NEON. A processor without SSE4 uses the portable code.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#include <hwy/foreach_target.h>
#include <hwy/highway.h>
