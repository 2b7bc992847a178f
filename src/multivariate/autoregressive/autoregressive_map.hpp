#pragma once

#include <cstddef>
#include <vector>

#include "multivariate/autoregressive/conditional_kernels.hpp"
#include "multivariate/autoregressive/face_warp.hpp"
#include "multivariate/autoregressive/perceptron.hpp"
#include "multivariate/model/map.hpp"

namespace entrodraw::joint {

// These limits size the work arrays of a draw, and keep its outputs finite.
inline constexpr std::size_t max_perceptron_width = 96;
inline constexpr std::size_t max_perceptron_depth = 4;
inline constexpr float max_perceptron_weight = 1e3;
inline constexpr double min_defensive_weight = 0.003;
inline constexpr double max_standardized_length = 1e200;  ///< For a centre or a spread.

/// The inputs of the perceptron of variable `axis`: 1, 0, and the features of the earlier ones.
constexpr std::size_t count_features(std::size_t axis) {
  return 2 + simd::features_per_axis * axis;
}

/// The bins of each variable of the map: the channels, or the values of an integer variable. It is
/// zero for a real variable, or if there are too many, which are then treated as a continuum.
std::vector<std::uint32_t> get_bin_counts(const trained_model& model);

inline std::size_t get_bin_count(const autoregressive_data& data, std::size_t axis) {
  return data.bin_counts.empty() ? 0 : data.bin_counts[axis];
}

inline simd::perceptron_shape get_perceptron_shape(const autoregressive_data& data,
                                                   std::size_t axis) {
  const std::size_t bin_count = get_bin_count(data, axis);
  return {count_features(axis), data.width, data.depth,
          bin_count > 0 ? simd::pad_to_tile(bin_count) : simd::output_row::count};
}

/// Approximate nanoseconds for the density at one point. It needs only the sizes in `data`.
double estimate_pass_cost(const autoregressive_data& data, std::size_t dimension);

/// The coordinate y of a variable x: its standard score near the mass, and logarithmic far from it,
/// so that one family of densities covers any range and any tail. With bins, it counts them.
class standardized_axis {
 public:
  standardized_axis(const box& support, const autoregressive_data& data, std::size_t axis);

  [[nodiscard]] double to_inner(double x) const;
  [[nodiscard]] double to_outer(double y) const;
  [[nodiscard]] double compute_log_derivative(double y) const;  ///< ln dx/dy.

  simd::conditional_axis conditional{};

 private:
  face_warp warp_;
  double lower_;  ///< This and the following are of the warped variable.
  double centre_;
  double scale_;
  double log_spread_;
};

/// A triangular map: u[i] is the distribution function of x[i] given the earlier variables. A
/// perceptron of those sets that distribution, as in conditional_kernels.hpp.
class autoregressive_map final : public proposal_map {
 public:
  autoregressive_map(box support, autoregressive_data data, bool is_widened = false);

  void propose(detail::word_source words, std::size_t trials, proposals& result) const override;
  void log_proposal(const double* points, std::size_t count, simd::column& log_q) const override;
  double encode(const double* x, double* u) const override;
  double decode(const double* u, double* x) const override;
  void transform_uniforms(proposals& block) const override;
  [[nodiscard]] map_pointer make_widened() const override;
  [[nodiscard]] double trial_cost() const override;
  [[nodiscard]] map_data data() const override { return data_; }

 private:
  /// Applies `action` to at most `tile_size` points, and writes ln q. `inputs` and `results` are
  /// points of the box or the cube, as the action needs. They may be the same array.
  void transform_tile(simd::conditional_action action, const double* inputs, std::size_t count,
                      double* results, double* log_q) const;

  static constexpr std::size_t tile_size = 32;

  box support_;
  autoregressive_data data_;
  std::vector<standardized_axis> axes_;
};

}  // namespace entrodraw::joint
