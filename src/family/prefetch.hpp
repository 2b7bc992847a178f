#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/family.hpp>

// A bulk draw reads and writes its arrays in bursts, which a hardware prefetcher does not
// anticipate.

namespace entrodraw::families {

/// Prefetches `count` elements of `array` from `first` on. They need not exist.
inline void prefetch_elements(const double* array, std::size_t first, std::size_t count) {
  constexpr std::size_t line_size = 64 / sizeof(double);
  const auto address = reinterpret_cast<std::uintptr_t>(array);
  for (std::size_t i = first; i < first + count; i += line_size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address + i * sizeof(double)));
  }
}

/// Prefetches the n parameters of `count` draws from `first` on.
inline void prefetch_parameters(const detail::parameter_columns& values, std::size_t n,
                                std::size_t first, std::size_t count) {
  // The first array spans the others if they are interleaved.
  for (std::size_t j = 0; j < (values.stride == 1 ? n : 1); ++j)
    prefetch_elements(values.first[j], first * values.stride, count * values.stride);
}

}  // namespace entrodraw::families
