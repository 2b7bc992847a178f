#pragma once

#include <cstddef>
#include <deque>
#include <vector>

/// Simulates device memory. Each table has its exact size, so a sanitizer sees any overrun.
struct mock_device_memory {
  const void* operator()(const void* source, std::size_t bytes) {
    const auto* first = static_cast<const char*>(source);
    return tables.emplace_back(first, first + bytes).data();
  }
  std::deque<std::vector<char>> tables;
};
