#pragma once

#include <cmath>
#include <cstdint>
#include <random>

/// Seeded random numbers that, unlike those of <random>'s distributions, are portable.
class random_numbers {
 public:
  explicit random_numbers(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t uniform_index(std::uint64_t count) { return engine_() % count; }
  double uniform(double a, double b) {
    return a + (b - a) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  double log_uniform(double a, double b) { return std::exp(uniform(std::log(a), std::log(b))); }

 private:
  std::mt19937_64 engine_;
};
