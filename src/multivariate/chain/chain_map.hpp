#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/map.hpp"

namespace entrodraw::joint {

/// A triangular map in which each variable depends on at most two earlier ones, its parents. The
/// warp divides every axis into bins. With parents in bins a and b, a variable is in bin k with
/// probability proportional to tables[0][a][k] * tables[1][b][k].
class chain_map final : public proposal_map {
 public:
  chain_map(const box& support, chain_data data);

  void propose(detail::word_source words, std::size_t trials, proposals& result) const override;
  void log_proposal(const double* points, std::size_t count, simd::column& log_q) const override;
  double encode(const double* x, double* u) const override;
  double decode(const double* u, double* x) const override;
  void transform_uniforms(proposals& block) const override;
  [[nodiscard]] map_pointer make_widened() const override;
  [[nodiscard]] double trial_cost() const override;
  [[nodiscard]] map_data data() const override { return data_; }

 private:
  /// Maps at most one block of points from the unit cube to the box, in place.
  void decode_block(double* points, std::size_t count, double* log_density) const;

  chain_data data_;
  axis_warp warp_;
  /// For each link and each pair of rows of its tables, simd::bin_block::group_sums.
  std::vector<simd::aligned_vector> group_sums_;
};

}  // namespace entrodraw::joint
