#pragma once

#include <cstddef>
#include <cstdint>

#include <boost/random/normal_distribution.hpp>

#include <entrodraw/detail/word_source.hpp>
#include <entrodraw/engine.hpp>

#include "numerics/vector_math.hpp"

namespace entrodraw::random {

/// The random numbers that training uses.
class random_stream {
 public:
  explicit random_stream(std::uint64_t seed) : engine_(seed, training_stream) {}

  double uniform() { return simd::to_open_unit(engine_()); }
  double uniform(double lower, double upper) { return lower + (upper - lower) * uniform(); }
  double normal() { return boost::random::normal_distribution<>()(engine_); }
  std::size_t uniform_index(std::size_t count) { return engine_() % count; }
  detail::word_source words() { return detail::word_source::from_engine(engine_); }

 private:
  /// "training" in ASCII. Callers choose small stream numbers, so their draws are independent.
  static constexpr std::uint64_t training_stream = 0x7472'6169'6e69'6e67;

  engine engine_;
};

}  // namespace entrodraw::random
