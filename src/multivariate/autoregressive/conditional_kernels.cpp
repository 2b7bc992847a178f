#include "multivariate/autoregressive/conditional_kernels.hpp"

#include <array>
#include <numbers>
#include <type_traits>

#include "multivariate/autoregressive/categorical.hpp"

#define HWY_TARGET_INCLUDE "multivariate/autoregressive/conditional_kernels.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

using float_tag = hn::CappedTag<float, 8>;
using floats = hn::Vec<float_tag>;

constexpr double min_log_scale = -14;
constexpr double max_log_scale = 3;
constexpr double max_location = 1e4;
constexpr double defensive_scale = 3;

template <class Tag>
HWY_INLINE hn::Vec<Tag> splat_as(double value) {
  return hn::Set(Tag(), static_cast<hn::TFromD<Tag>>(value));
}
HWY_INLINE floats splat_float(double value) { return splat_as<float_tag>(value); }
HWY_INLINE floats load_floats(const float* source) { return hn::LoadU(float_tag(), source); }
HWY_INLINE void store_floats(floats value, float* target) {
  hn::StoreU(value, float_tag(), target);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> clamp_lanes(hn::Vec<Tag> x, double lower, double upper) {
  return hn::Min(hn::Max(x, splat_as<Tag>(lower)), splat_as<Tag>(upper));
}

/// The parameters of the mixture for one vector of points.
template <class Tag>
struct t_mixture {
  using lanes = hn::Vec<Tag>;
  static constexpr std::size_t size = component_count + 1;

  struct component {
    lanes weight;
    lanes height;  ///< The weight over the mean of the two scales.
    lanes location;
    lanes left_rate;  ///< 1 / scale.
    lanes right_rate;
  };

  /// The density at y is height * root^3, and its integral from the mode is height * offset * root
  /// / 2.
  struct score {
    lanes offset;
    lanes rate;
    lanes z;
    lanes root;  ///< 1 / sqrt(2 + z^2).
  };

  HWY_INLINE t_mixture(const conditional_axis& axis, const float* outputs, std::size_t stride) {
    constexpr double min_logit = -25;
    const lanes shift = load_output(outputs + output_row::shift * stride);
    const lanes log_scale = load_output(outputs + output_row::log_scale * stride);
    common_scale = exponentiate(clamp_lanes<Tag>(log_scale, min_log_scale, max_log_scale));
    lanes max_logit = load_output(outputs);
    for (std::size_t k = 1; k < component_count; ++k) {
      max_logit = hn::Max(max_logit, load_output(outputs + k * stride));
    }
    total_weight = splat_as<Tag>(0);
    for (std::size_t k = 0; k < component_count; ++k) {
      const float* row = outputs + k * stride;
      component& c = components[k];
      c.weight = exponentiate(hn::Max(load_output(row) - max_logit, splat_as<Tag>(min_logit)));
      total_weight = total_weight + c.weight;
      const lanes offset = load_output(row + output_row::offsets * stride);
      c.location =
          clamp_lanes<Tag>(hn::MulAdd(common_scale, offset, shift), -max_location, max_location);
      c.left_rate =
          compute_rate(axis, log_scale + load_output(row + output_row::left_scales * stride));
      c.right_rate =
          compute_rate(axis, log_scale + load_output(row + output_row::right_scales * stride));
      c.height = (c.weight + c.weight) * c.left_rate * c.right_rate / (c.left_rate + c.right_rate);
    }
    const lanes weight = total_weight * splat_as<Tag>(axis.defensive_weight);
    const lanes rate = splat_as<Tag>(1 / defensive_scale);
    components.back() = {weight, weight * rate, splat_as<Tag>(0), rate, rate};
  }

  static HWY_INLINE lanes compute_rate(const conditional_axis& axis, lanes log_scale) {
    return exponentiate(splat_as<Tag>(-axis.log_inflation) -
                        clamp_lanes<Tag>(log_scale, min_log_scale, max_log_scale));
  }

  static HWY_INLINE lanes load_output(const float* source) {
    if constexpr (std::is_same_v<Tag, tag>) {
      return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), source));
    } else {
      return load_floats(source);
    }
  }

  static HWY_INLINE lanes exponentiate(lanes x) {
    if constexpr (std::is_same_v<Tag, tag>) {
      return bounded_exp(x);
    } else {
      return hn::Exp(Tag(), x);
    }
  }

  [[nodiscard]] HWY_INLINE score standardize(std::size_t k, lanes y) const {
    const component& c = components[k];
    const lanes offset = y - c.location;
    const lanes rate = hn::IfThenElse(hn::Lt(y, c.location), c.left_rate, c.right_rate);
    const lanes z = offset * rate;
    return {offset, rate, z, splat_as<Tag>(1) / hn::Sqrt(hn::MulAdd(z, z, splat_as<Tag>(2)))};
  }

  std::array<component, size> components;
  lanes common_scale;
  lanes total_weight;  ///< Without the defensive component.
};

void feature_kernel(const conditional_axis& axis, const float* y, std::size_t count,
                    float* features, std::size_t stride) {
  constexpr double max_feature = 12;
  constexpr double face_margin = 1e-3;
  for (std::size_t n = 0; n < count; n += hn::Lanes(float_tag())) {
    const floats value = load_floats(y + n);
    floats fraction;
    if (axis.slope > 0) {
      const floats growth = hn::Exp(float_tag(), value * splat_float(1 / asinh_scale));
      fraction = hn::MulAdd(growth - splat_float(1) / growth, splat_float(axis.slope / 2),
                            splat_float(axis.origin));
    } else {
      const floats sigmoid = value / hn::Sqrt(hn::MulAdd(value, value, splat_float(4)));
      fraction = hn::MulAdd(sigmoid, splat_float(0.5), splat_float(0.5));
    }
    fraction = clamp_lanes<float_tag>(fraction, 0, 1);
    const floats odds =
        (fraction + splat_float(face_margin)) / (splat_float(1 + face_margin) - fraction);
    const floats angle = fraction * splat_float(2 * std::numbers::pi);
    store_floats(clamp_lanes<float_tag>(value, -max_feature, max_feature), features + n);
    store_floats(hn::Log(float_tag(), odds) * splat_float(0.5), features + stride + n);
    store_floats(hn::Sin(float_tag(), angle), features + 2 * stride + n);
    store_floats(hn::Cos(float_tag(), angle), features + 3 * stride + n);
  }
}

using float_mixture = t_mixture<float_tag>;

/// A component's term of a sum, and its derivatives at a fixed height: by the location, and by ln
/// of each scale.
struct differentiated_term {
  floats value;
  floats by_location;
  floats by_left_scale;
  floats by_right_scale;
};

HWY_INLINE differentiated_term make_term(const float_mixture::score& at, floats value,
                                         floats by_location, floats by_scale) {
  const auto is_left = hn::Lt(at.offset, splat_float(0));
  return {value, by_location, hn::IfThenElseZero(is_left, by_scale),
          hn::IfThenZeroElse(is_left, by_scale)};
}

HWY_INLINE differentiated_term differentiate_density(const float_mixture& q, std::size_t k,
                                                     floats y) {
  const float_mixture::score at = q.standardize(k, y);
  const floats density = q.components[k].height * at.root * at.root * at.root;
  const floats slope = splat_float(3) * at.z * at.root * at.root * density;
  return make_term(at, density, slope * at.rate, slope * at.z);
}

/// The integral from the mode to `y`.
HWY_INLINE differentiated_term differentiate_integral(const float_mixture& q, std::size_t k,
                                                      double y) {
  const float_mixture::score at = q.standardize(k, splat_float(y));
  const floats scaled_root = q.components[k].height * at.root;
  const floats integral = splat_float(0.5) * scaled_root * at.offset;
  const floats sine = at.z * at.root;
  return make_term(at, integral, hn::Neg(scaled_root * at.root * at.root), integral * sine * sine);
}

/// a * a_factor - b * b_factor.
HWY_INLINE differentiated_term subtract_terms(const differentiated_term& a, floats a_factor,
                                              const differentiated_term& b, floats b_factor) {
  return {a.value * a_factor - b.value * b_factor,
          a.by_location * a_factor - b.by_location * b_factor,
          a.by_left_scale * a_factor - b.by_left_scale * b_factor,
          a.by_right_scale * a_factor - b.by_right_scale * b_factor};
}

/// Zero where `log_scale` is clamped. A derivative that remained there would never be balanced, and
/// would drive the output to infinity.
HWY_INLINE floats mask_clamped_scale(floats derivative, floats log_scale) {
  return hn::IfThenElseZero(
      hn::Eq(log_scale, clamp_lanes<float_tag>(log_scale, min_log_scale, max_log_scale)),
      derivative);
}

/// Replaces the output by `derivative`, or by zero where its scale is clamped, and returns that.
HWY_INLINE floats store_scale_derivative(floats derivative, floats log_scale, float* output) {
  const floats result = mask_clamped_scale(derivative, log_scale + load_floats(output));
  store_floats(result, output);
  return result;
}

// q = density / mass, where both are sums over the components.
HWY_INLINE floats differentiate_lanes(const conditional_axis& axis, floats y, float* outputs,
                                      std::size_t stride) {
  const float_mixture q(axis, outputs, stride);
  const floats one = splat_float(1);
  std::array<differentiated_term, float_mixture::size> densities;
  std::array<differentiated_term, float_mixture::size> masses;
  floats density = splat_float(0);
  floats mass = splat_float(0);
  for (std::size_t k = 0; k < float_mixture::size; ++k) {
    densities[k] = differentiate_density(q, k, y);
    masses[k] = subtract_terms(differentiate_integral(q, k, axis.upper), one,
                               differentiate_integral(q, k, axis.lower), one);
    density = density + densities[k].value;
    mass = mass + masses[k].value;
  }
  const floats per_density = one / density;
  const floats per_mass = one / mass;
  const floats by_total_weight =
      (densities.back().value * per_density - masses.back().value * per_mass) / q.total_weight;
  const floats log_scale = load_floats(outputs + output_row::log_scale * stride);
  const floats scale_derivative = mask_clamped_scale(q.common_scale, log_scale);
  floats by_shift = splat_float(0);
  floats by_log_scale = splat_float(0);
  for (std::size_t k = 0; k < component_count; ++k) {
    const float_mixture::component& c = q.components[k];
    const differentiated_term term = subtract_terms(densities[k], per_density, masses[k], per_mass);
    float* row = outputs + k * stride;
    float* offset = row + output_row::offsets * stride;
    // The height decreases with each scale in proportion to it.
    const floats per_rate = term.value / (c.left_rate + c.right_rate);
    const floats by_location = hn::IfThenElseZero(
        hn::Lt(hn::Abs(c.location), splat_float(max_location)), term.by_location);
    by_shift = by_shift + by_location;
    by_log_scale = by_log_scale + by_location * scale_derivative * load_floats(offset) +
                   store_scale_derivative(term.by_left_scale - per_rate * c.right_rate, log_scale,
                                          row + output_row::left_scales * stride) +
                   store_scale_derivative(term.by_right_scale - per_rate * c.left_rate, log_scale,
                                          row + output_row::right_scales * stride);
    store_floats(hn::MulAdd(c.weight, by_total_weight, term.value), row);
    store_floats(by_location * q.common_scale, offset);
  }
  store_floats(by_shift, outputs + output_row::shift * stride);
  store_floats(by_log_scale, outputs + output_row::log_scale * stride);
  for (std::size_t row = output_row::log_scale + 1; row < output_row::count; ++row) {
    store_floats(splat_float(0), outputs + row * stride);
  }
  return hn::Log(float_tag(), density * per_mass);
}

void differentiate_kernel(const conditional_axis& axis, const float* y, std::size_t count,
                          float* outputs, std::size_t stride, float* log_q) {
  for (std::size_t n = 0; n < count; n += hn::Lanes(float_tag())) {
    store_floats(differentiate_lanes(axis, load_floats(y + n), outputs + n, stride), log_q + n);
  }
}

/// The mixture restricted to the range of y. Masses are doubled.
class truncated_mixture {
 public:
  HWY_INLINE truncated_mixture(const conditional_axis& axis, const float* outputs,
                               std::size_t stride)
      : axis_(&axis), q_(axis, outputs, stride), total_mass_(splat(0)) {
    for (std::size_t k = 0; k < size; ++k) {
      const auto low = q_.standardize(k, splat(axis.lower));
      ends_[k].lower = low.offset * low.root;
      ends_[k].mass = compute_mass_below(k, splat(axis.upper));
      total_mass_ = total_mass_ + ends_[k].mass;
    }
  }

  [[nodiscard]] HWY_INLINE vec log_density(vec y) const {
    vec sum = splat(0);
    for (std::size_t k = 0; k < size; ++k) {
      const vec root = q_.standardize(k, y).root;
      sum = sum + q_.components[k].height * root * root * root;
    }
    return unchecked_log((sum + sum) / total_mass_);
  }

  [[nodiscard]] HWY_INLINE vec cdf(vec y) const {
    vec sum = splat(0);
    for (std::size_t k = 0; k < size; ++k) sum = sum + compute_mass_below(k, y);
    return clamp_lanes<tag>(sum / total_mass_, 0, 1);
  }

  [[nodiscard]] HWY_INLINE vec quantile(vec u) const {
    constexpr int bisection_count = 64;
    vec lower = splat(axis_->lower);
    vec upper = splat(axis_->upper);
    for (int step = 0; step < bisection_count; ++step) {
      const vec middle = (lower + upper) * splat(0.5);
      const auto is_below = hn::Lt(cdf(middle), u);
      lower = hn::IfThenElse(is_below, middle, lower);
      upper = hn::IfThenElse(is_below, upper, middle);
    }
    return upper;
  }

  /// u selects a component, and its remainder is inverted in that component.
  [[nodiscard]] HWY_INLINE vec draw(vec u) const {
    vec remainder = u * total_mass_;
    vec selected_remainder = remainder;
    vec lower = ends_[0].lower;
    t_mixture<tag>::component selected = q_.components[0];
    for (std::size_t k = 1; k < size; ++k) {
      remainder = remainder - ends_[k - 1].mass;
      const auto is_reached = hn::Gt(remainder, splat(0));
      const t_mixture<tag>::component& c = q_.components[k];
      selected_remainder = hn::IfThenElse(is_reached, remainder, selected_remainder);
      lower = hn::IfThenElse(is_reached, ends_[k].lower, lower);
      selected.height = hn::IfThenElse(is_reached, c.height, selected.height);
      selected.location = hn::IfThenElse(is_reached, c.location, selected.location);
      selected.left_rate = hn::IfThenElse(is_reached, c.left_rate, selected.left_rate);
      selected.right_rate = hn::IfThenElse(is_reached, c.right_rate, selected.right_rate);
    }
    const vec integral = lower + selected_remainder / selected.height;
    const vec p = integral * hn::IfThenElse(hn::Lt(integral, splat(0)), selected.left_rate,
                                            selected.right_rate);
    const vec offset =
        integral * hn::Sqrt(splat(2) / hn::Max(hn::NegMulAdd(p, p, splat(1)), splat(1e-30)));
    return clamp_lanes<tag>(selected.location + offset, axis_->lower, axis_->upper);
  }

 private:
  static constexpr std::size_t size = t_mixture<tag>::size;

  struct truncation {
    vec lower;  ///< offset * root at the lower end.
    vec mass;
  };

  [[nodiscard]] HWY_INLINE vec compute_mass_below(std::size_t k, vec y) const {
    const auto at = q_.standardize(k, y);
    return q_.components[k].height * hn::Max(at.offset * at.root - ends_[k].lower, splat(0));
  }

  const conditional_axis* axis_;
  t_mixture<tag> q_;
  std::array<truncation, size> ends_;
  vec total_mass_;
};

void conditional_kernel(const conditional_axis& axis, conditional_action action,
                        const conditional_block& block) {
  for (std::size_t n = 0; n < block.count; n += hn::Lanes(tag())) {
    const truncated_mixture q(axis, block.outputs + n, block.stride);
    if (action == conditional_action::draw) store(q.draw(load(block.u + n)), block.y + n);
    if (action == conditional_action::decode) store(q.quantile(load(block.u + n)), block.y + n);
    const vec y = load(block.y + n);
    if (action == conditional_action::encode) store(q.cdf(y), block.u + n);
    store(load(block.log_q + n) + q.log_density(y), block.log_q + n);
  }
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(feature_kernel);
HWY_EXPORT(differentiate_kernel);
HWY_EXPORT(conditional_kernel);

void compute_features(const conditional_axis& axis, const float* y, std::size_t count,
                      float* features, std::size_t stride) {
  if (axis.bin_count > 0) {
    categorical::compute_features(axis, y, count, features, stride);
  } else {
    HWY_DYNAMIC_DISPATCH(feature_kernel)(axis, y, count, features, stride);
  }
}

void differentiate_conditional(const conditional_axis& axis, const float* y, std::size_t count,
                               float* outputs, std::size_t stride, float* log_q) {
  if (axis.bin_count > 0) {
    categorical::differentiate(axis, y, count, outputs, stride, log_q);
  } else {
    HWY_DYNAMIC_DISPATCH(differentiate_kernel)(axis, y, count, outputs, stride, log_q);
  }
}

void evaluate_conditional(const conditional_axis& axis, conditional_action action,
                          const conditional_block& block) {
  if (axis.bin_count > 0) {
    categorical::evaluate(axis, action, block);
  } else {
    HWY_DYNAMIC_DISPATCH(conditional_kernel)(axis, action, block);
  }
}

}  // namespace entrodraw::simd
#endif
