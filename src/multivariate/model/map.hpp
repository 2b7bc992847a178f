#pragma once

#include <cmath>
#include <cstddef>
#include <memory>

#include <entrodraw/detail/word_source.hpp>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_block.hpp"
#include "multivariate/model/table_kernels.hpp"

namespace entrodraw::joint {

/// The trials of one block that are inside the box, and ln q at each.
struct proposals {
  simd::column log_density;
  simd::point_rows points;
  std::size_t count;
};

using map_pointer = std::shared_ptr<const class proposal_map>;

/// An immutable map v(x) from a box onto the unit cube. Drawing from it does not allocate.
///
/// `propose` is fast, but discards trials outside the box, so its density q can integrate to less
/// than 1. `encode` and `decode` are one-to-one, and their density |dv/dx| is normalized and never
/// below q. The two densities are equal unless `is_truncated()`.
class proposal_map {
 public:
  proposal_map() = default;
  proposal_map(const proposal_map&) = delete;
  proposal_map& operator=(const proposal_map&) = delete;
  virtual ~proposal_map() = default;

  /// `trials` is at most simd::block_size.
  virtual void propose(detail::word_source words, std::size_t trials, proposals& result) const = 0;
  /// The same trials, with q = exp(log_density) * factors. Rejection needs no logarithm of those.
  virtual void propose_factored(detail::word_source words, std::size_t trials, proposals& result,
                                simd::column& factors) const {
    propose(words, trials, result);
    factors.fill(1);
  }
  /// ln q at `count` points in the box, at most simd::block_size.
  virtual void log_proposal(const double* points, std::size_t count, simd::column& log_q) const = 0;
  [[nodiscard]] virtual bool is_truncated() const { return false; }

  // These return ln |dv/dx|.
  virtual double encode(const double* x, double* u) const = 0;
  virtual double decode(const double* u, double* x) const = 0;
  /// Replaces each point u of `block` by a point x, and sets ln |dv/dx|. It has the distribution of
  /// `decode` for uniform u, but need not be one-to-one, and is faster.
  virtual void transform_uniforms(proposals& block) const = 0;

  /// A map with more probability where q is small, for testing the bound on f / q there.
  [[nodiscard]] virtual map_pointer make_widened() const = 0;
  /// Approximate nanoseconds per trial, from a cost model so that map selection is repeatable.
  [[nodiscard]] virtual double trial_cost() const = 0;
  [[nodiscard]] virtual map_data data() const = 0;
};

/// Sets `block` to `count` uniform points of the unit cube, at most simd::block_size.
inline void draw_uniforms(detail::word_source words, std::size_t dimension, std::size_t count,
                          proposals& block) {
  std::array<std::uint64_t, simd::block_size * max_dimension> bits;
  words(bits.data(), count * dimension);
  simd::convert_to_units(bits.data(), count * dimension, block.points);
  block.count = count;
}

/// The factor by which training and validation widen a map to sample its tails.
inline double get_tail_inflation(std::size_t dimension) {
  return std::sqrt(1 + 3 / std::sqrt(static_cast<double>(dimension)));
}

}  // namespace entrodraw::joint
