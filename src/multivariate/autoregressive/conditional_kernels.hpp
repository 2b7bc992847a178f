#pragma once

#include <cstddef>
#include <cstdint>

/// The density of one standardized variable y, given the outputs of its perceptron: a mixture of
/// two-piece Student-t components, truncated to the range of y. A component is proportional to
/// (2 + z^2)^(-3/2), whose distribution function inverts in closed form. z has a separate scale on
/// each side of the mode, so that one component can form the edge of a cut.
///
/// Counts are multiples of 8, and rows are `stride` apart.
namespace entrodraw::simd {

/// A fixed, broad component follows these.
inline constexpr std::size_t component_count = 11;

/// The rows of the outputs. Component k has its mode at shift + exp(log_scale) offsets[k], and the
/// scale exp(log_scale + left_scales[k]) below it, so that two outputs can follow a ridge.
namespace output_row {
inline constexpr std::size_t logits = 0;
inline constexpr std::size_t offsets = component_count;
inline constexpr std::size_t left_scales = 2 * component_count;
inline constexpr std::size_t right_scales = 3 * component_count;
inline constexpr std::size_t shift = 4 * component_count;
inline constexpr std::size_t log_scale = shift + 1;
inline constexpr std::size_t count = shift + 4;  ///< The last two are padding.
}  // namespace output_row

/// y = asinh_scale * asinh(z / asinh_scale), for the standard score z of x.
inline constexpr double asinh_scale = 4;
/// The inputs that a variable gives to the perceptrons of later ones.
inline constexpr std::size_t features_per_axis = 4;
inline constexpr std::size_t max_bin_count = 256;

struct conditional_axis {
  double lower;  ///< The range of y.
  double upper;
  /// The fraction of the range of x is origin + slope * sinh(y / asinh_scale). If the range is much
  /// wider than the mass, `slope` is 0.
  double origin;
  double slope;
  std::size_t bin_count;  ///< If it is nonzero, categorical.hpp applies.
  double defensive_weight;
  double log_inflation = 0;  ///< Is added to ln of each scale.
};

/// Writes y, and the logit, sine and cosine of its fraction of the range. The last three resolve
/// the faces and periodic variables.
void compute_features(const conditional_axis& axis, const float* y, std::size_t count,
                      float* features, std::size_t stride);

/// Writes ln q(y), and replaces `outputs` by its derivatives.
void differentiate_conditional(const conditional_axis& axis, const float* y, std::size_t count,
                               float* outputs, std::size_t stride, float* log_q);

enum class conditional_action : std::uint8_t {
  density,
  encode,  ///< Sets u to the distribution function at y.
  decode,  ///< The inverse.
  draw,    ///< Sets y from a uniform u, faster than `decode` but not monotonically.
};

struct conditional_block {
  const float* outputs;
  std::size_t stride;
  std::size_t count;
  double* y;
  double* u;
  double* log_q;  ///< ln q(y) is added to it.
};

/// This works in double precision, so q is normalized whatever the rounding of the outputs.
void evaluate_conditional(const conditional_axis& axis, conditional_action action,
                          const conditional_block& block);

}  // namespace entrodraw::simd
