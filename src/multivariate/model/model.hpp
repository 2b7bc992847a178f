#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace entrodraw::joint {

inline constexpr std::size_t max_dimension = 64;
/// The limit for a model that is fitted to observations, or has a sigmoid network.
inline constexpr std::size_t max_observed_dimension = 16;
inline constexpr std::size_t max_components = 256;
/// The number of cells that a density needs grows exponentially with the dimension.
inline constexpr std::size_t max_cell_dimension = 5;
/// A warped axis has one more knot than this.
inline constexpr std::size_t warp_segment_count = 64;
inline constexpr double min_link_weight = 1e-30;  ///< The maximum is 1.
inline constexpr double min_efficiency = 1e-4;    ///< In accepted events per trial.
/// Positive quantities are clamped to this range, so that their logarithms are finite.
inline constexpr double min_magnitude = 1e-300;
inline constexpr double max_magnitude = 1e300;
/// Squares of coordinates up to this size do not overflow.
inline constexpr double max_coordinate = 1e150;

/// Whether there are many doubles between the ends, and squared lengths cannot overflow.
inline bool is_usable_range(double lower, double upper) {
  const auto is_usable = [](double x) { return std::isinf(x) || std::abs(x) <= max_coordinate; };
  const double min_width = std::max(1e-140, 1e-12 * std::min(std::abs(lower), std::abs(upper)));
  return lower < upper && is_usable(lower) && is_usable(upper) && upper - lower >= min_width;
}

/// The range of each variable. Any side may be infinite.
struct box {
  std::vector<double> lower;
  std::vector<double> upper;

  [[nodiscard]] std::size_t dimension() const { return lower.size(); }
  [[nodiscard]] double width(std::size_t axis) const { return upper[axis] - lower[axis]; }
  /// Whether the point is finite and off the faces, where f often has a pole.
  [[nodiscard]] bool contains(const double* point) const {
    bool inside = true;
    for (std::size_t i = 0; i < lower.size(); ++i) {
      inside = inside && point[i] > lower[i] && point[i] < upper[i];
    }
    return inside;
  }
};

/// The distribution of y = mean + factor z for standard normal z, and its weight in a mixture.
struct gaussian {
  double weight = 1;
  std::vector<double> mean;
  std::vector<double> factor;  ///< Cholesky factor: d by d, row-major, lower triangular.
};

/// The interval of a latent variable that is quantized to `value`. Observations of that value are
/// dequantized with a normal density, truncated to the interval.
struct point_mass_cell {
  double value = 0;
  double lower = 0;
  double upper = 0;
  double mean = 0;
  double sigma = 1;
};

/// For each variable, its cells in ascending order. Empty if no variable has any.
using cell_table = std::vector<std::vector<point_mass_cell>>;

/// A mixture in coordinates y, and a monotone map from each y to its x.
struct mixture_data {
  std::vector<gaussian> components;
  /// For each variable, the values of x at evenly spaced y. Empty if x = y.
  std::vector<std::vector<double>> knots;
  /// If there are any, x is latent: see `quantizer`.
  cell_table cells = {};  // NOLINT(readability-redundant-member-init)
};

/// A k-d tree of boxes, with a product density in each leaf.
struct cell_data {
  struct node {
    double cut = 0;
    std::int32_t axis = -1;  ///< Negative in a leaf.
    std::uint32_t next = 0;  ///< Index of the lower child (the upper is next + 1), or of the leaf.
  };
  std::vector<node> nodes;     ///< The root is first, and children come after their parents.
  std::vector<double> masses;  ///< One for each leaf, in any unit.
  std::vector<double> shapes;  ///< d for each leaf: see segment::from_interval.
};

/// Bins on every axis, and their probabilities conditional on the bins of up to two parents.
struct chain_data {
  struct link {
    std::uint32_t axis = 0;
    std::array<std::int32_t, 2> parents{-1, -1};  ///< Axes of earlier links; negative for none.
    /// For each parent, a row of weights for each of its bins; a single row if there is none.
    std::array<std::vector<double>, 2> tables;
  };
  std::vector<std::vector<double>> knots;
  std::vector<link> links;  ///< One for each variable, in the order of drawing.
};

/// For each variable, a perceptron that sets its density given the earlier variables.
struct autoregressive_data {
  std::vector<double> centres;  ///< With `spreads`, the standardization of each variable.
  std::vector<double> spreads;
  std::uint32_t width = 0;  ///< The number of units in a hidden layer.
  std::uint32_t depth = 0;  ///< The number of hidden layers.
  /// Empty, or for each variable the number of equal bins of its range, in each of which its
  /// density is constant. It is zero for a continuous variable.
  std::vector<std::uint32_t> bin_counts;
  /// The weight of the fixed, broad component of each conditional, summed over the variables.
  double defensive_weight = 0;
  /// For each variable, the matrix of each layer: see `perceptron_shape`.
  std::vector<std::vector<float>> weights;
  /// Empty, or the margins of each variable's `face_warp`, which precedes its standardization.
  // NOLINTNEXTLINE(readability-redundant-member-init)
  std::vector<std::array<double, 2>> face_margins = {};
};

inline constexpr std::array<double, 2> no_face_margins{1, 1};

using map_data = std::variant<mixture_data, cell_data, chain_data, autoregressive_data>;

/// The results of validation on points that fitting did not use.
struct measurements {
  double log_bound = 0;  ///< A trial is accepted with probability f / (exp(log_bound) q).
  double log_integral = 0;
  double relative_error = 0;
  double tolerance = 0;
  double misplaced = 0;
  double misplaced_error = 0;
  double inside_fraction = 1;  ///< Trials outside the box cost no evaluation of f.
  double smallest_volume = 0;
  double searched_volume = 0;
  std::uint64_t evaluations = 0;
  /// The integral of f over that of |f|. `log_integral` and `relative_error` are relative to |f|.
  double mean_sign = 1;

  /// Accepted events per trial.
  [[nodiscard]] double efficiency() const { return std::exp(log_integral - log_bound); }
};

/// How f was given. The values are part of the file format.
enum class function_type : std::uint8_t {
  none = 0,  ///< The map is the density, as when it was fitted to observations.
  formula = 1,
  callable = 2,
};

/// Everything that a model file stores: the whole sampler except the code of a callable.
struct trained_model {
  std::vector<std::string> names;
  box support;
  map_data map;
  measurements measured;

  function_type source = function_type::none;
  bool is_logarithm = false;
  bool has_invalid_values = false;  ///< Training treated some NaN, infinite or negative f as zero.
  bool is_partial = false;          ///< The bound is not certified, and f may be negative.
  bool has_cut = false;
  /// If it is nonzero, `support` is a unit cube whose first variable selects a channel.
  std::uint32_t channel_count = 0;
  box channel_support;  ///< The user's box, if there are channels.
  /// The indices of the user's integer variables. The box extends their ranges by 1/2 at each end,
  /// and their coordinates are rounded before the user's code sees them.
  std::vector<std::uint32_t> integer_axes;
  std::string formula;
  std::vector<std::string> constant_names;
  std::vector<double> constant_values;
  /// A few points and ln f at each, to verify that a loaded model is given the same f.
  std::vector<double> check_points;
  std::vector<double> check_values;
};

}  // namespace entrodraw::joint
