// Linked into the tests and benchmarks. ENTRODRAW_MAX_TARGET=AVX2, SSE4 or portable disables every
// higher x86 instruction set in Highway's dispatch.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <hwy/targets.h>

namespace {

[[gnu::constructor]] void limit_highway_targets() {
  const char* variable = std::getenv("ENTRODRAW_MAX_TARGET");
  if (variable == nullptr) return;
  const std::string_view name = variable;
  if (name != "AVX2" && name != "SSE4" && name != "portable") {
    std::fprintf(stderr, "ENTRODRAW_MAX_TARGET must be AVX2, SSE4 or portable, got %s\n", variable);
    std::exit(EXIT_FAILURE);
  }
  // A better target has a lower bit.
  std::int64_t disabled = HWY_AVX2 - 1;
  if (name != "AVX2") disabled |= HWY_AVX2;
  if (name == "portable") disabled |= HWY_SSE4 | HWY_SSSE3;
  hwy::DisableTargets(disabled);
  const std::int64_t supported = hwy::SupportedTargets();
  std::fprintf(stderr, "Highway target: %s\n", hwy::TargetName(supported & -supported));
}

}  // namespace
