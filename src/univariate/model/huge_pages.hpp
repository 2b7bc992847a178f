#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace entrodraw::univariate {

/// Reserves `count` elements, and asks Linux to back a large vector with huge pages. Page faults
/// otherwise dominate the time to fill it, and TLB misses the time to read it at random.
template <class Vector>
void reserve_huge_pages(Vector& values, std::size_t count) {
  values.reserve(count);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t page_size = 1 << 21;
  char* first = reinterpret_cast<char*>(values.data());
  const std::size_t offset = (0 - reinterpret_cast<std::uintptr_t>(first)) % page_size;
  const std::size_t bytes = count * sizeof(typename Vector::value_type);
  if (bytes >= offset + page_size)
    madvise(first + offset, (bytes - offset) / page_size * page_size, MADV_HUGEPAGE);
#endif
}

}  // namespace entrodraw::univariate
