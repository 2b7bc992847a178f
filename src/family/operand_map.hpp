#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <entrodraw/family.hpp>

namespace entrodraw::families {

/// The moving map of an envelope without the interpreter, if its origin and its scale are each a
/// parameter or a constant.
class operand_map {
 public:
  operand_map() = default;
  explicit operand_map(const edraw_envelope& e) {
    if (e.has_moving_map == 0) return;
    const auto& [origin, scale, condition, weight] = *e.components;
    is_usable_ = origin.first == origin.end && scale.first == scale.end;
    if (!is_usable_) return;
    origin_ = make_operand(e.code, origin.result);
    scale_ = make_operand(e.code, scale.result);
  }

  [[nodiscard]] bool is_usable() const { return is_usable_; }
  /// The most common case: the origin is a constant, and so the scale is a parameter.
  [[nodiscard]] bool is_scaling() const { return is_usable_ && !origin_.is_parameter; }

  /// edraw_map_coordinate. `IsScaling` may be true only if `is_scaling()` is.
  template <bool IsScaling = false>
  [[nodiscard, gnu::always_inline]] double apply(double t, const double* p) const {
    if (IsScaling) return origin_.constant + p[scale_.index] * t;
    return origin_.get_value(p) + scale_.get_value(p) * t;
  }

  /// The same for each of `count` draws, in place.
  void apply_all(double* draws, const detail::parameter_columns& values, std::size_t count) const {
    const auto [origins, origin_stride] = origin_.get_column(values);
    const auto [scales, scale_stride] = scale_.get_column(values);
    for (std::size_t i = 0; i < count; ++i)
      draws[i] = origins[i * origin_stride] + scales[i * scale_stride] * draws[i];
  }

 private:
  struct operand {
    std::size_t index = 0;
    bool is_parameter = false;
    double constant = 0;

    [[nodiscard]] double get_value(const double* p) const {
      return is_parameter ? p[index] : constant;
    }
    /// The first value and the stride.
    [[nodiscard]] std::pair<const double*, std::size_t> get_column(
        const detail::parameter_columns& values) const {
      if (is_parameter) return {values.first[index], values.stride};
      return {&constant, 0};
    }
  };

  static operand make_operand(const edraw_code& code, std::uint32_t location) {
    if (location < EDRAW_REGISTER_COUNT) return {location - EDRAW_FIRST_PARAMETER, true};
    return {.constant = edraw_get_operand(&code, nullptr, location)};
  }

  operand origin_;
  operand scale_;
  bool is_usable_ = false;
};

}  // namespace entrodraw::families
