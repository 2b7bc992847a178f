#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

/// As many doubles as the widest SIMD vector holds.
using point_batch = std::array<double, 8>;

/// Evaluates an encoder at nearby points, with a cursor for each component instead of a search.
/// Here and throughout the decoder, p is a signed probability in units of 2^-64; see kernel.h.
class cdf_reader {
 public:
  /// An end of a `cdf_segment`.
  struct knot {
    double x;
    bool is_smooth;
  };

  cdf_reader(const encoder& source, tail from) : components_(source.components), from_(from) {
    for (const component& c : components_)
      cursors_.push_back(from == tail::lower ? 0 : c.segments.size() / 2);
  }

  /// p(x).
  double operator()(double x, edge side = edge::open) {
    double sum = 0;
    for (std::size_t k = 0; k < cursors_.size(); ++k)
      sum += components_[k].signed_probability(from_, seek(k, x, side), x);
    return sum * 0x1p64;
  }

  /// Sets p for at least the first `count` points of `x`. All its points must lie in `range`.
  void read_batch(const point_batch& x, std::size_t count, domain range, point_batch& p);

  /// An estimate of the x at which the CDF is p, or NaN for a mixture.
  [[nodiscard]] double estimate_quantile(double p) const;

  /// The first knot above x, or one at infinity if there is none.
  knot find_next_knot(double x);

 private:
  std::size_t seek(std::size_t component_index, double x, edge side) {
    const component& c = components_[component_index];
    std::size_t& index = cursors_[component_index];
    while (index < c.segments.size() && c.is_below(index, x, side)) ++index;
    while (index > 0 && !c.is_below(index - 1, x, side)) --index;
    return index;
  }

  const std::vector<component>& components_;
  tail from_;
  std::vector<std::size_t> cursors_;
};

}  // namespace entrodraw::univariate
