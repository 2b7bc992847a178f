#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <boost/random/sobol.hpp>

#include "random/random_stream.hpp"

namespace entrodraw::joint {

/// A Sobol sequence with Owen's nested scrambling. Each point is uniform in the unit cube, so means
/// are unbiased, and every aligned run of 2^k points is stratified.
class stratified_points {
 public:
  /// `random` must outlive this. Each instance has an independent scrambling.
  stratified_points(std::size_t dimension, random::random_stream& random);

  /// Writes the next `count` points, at most simd::block_size.
  void generate_points(double* points, std::size_t count);

 private:
  boost::random::sobol sequence_;
  std::vector<std::uint64_t> keys_;  ///< One for each axis.
  random::random_stream* random_;
  bool has_origin_ = false;
};

}  // namespace entrodraw::joint
