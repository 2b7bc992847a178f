#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "multivariate/model/model.hpp"

/// A map treats an integer variable n as a real one, on which f is constant within 1/2 of each n.
/// The integral over it is then the sum over n.
namespace entrodraw::joint {

/// The variables of f, which differ from those of the map if there are channels.
inline const box& get_user_support(const trained_model& model) {
  return model.channel_count > 0 ? model.channel_support : model.support;
}

/// Whether `lower` and `upper` extend a range of integers by 1/2, or are infinite.
inline bool is_integer_range(double lower, double upper) {
  constexpr double max_integer = 1e12;
  const auto is_end = [](double x) {
    return std::isinf(x) || (std::abs(x) <= max_integer + 0.5 && x - std::floor(x) == 0.5);
  };
  return lower < upper && is_end(lower) && is_end(upper);
}

/// Rounds the integer variables of points in the user's box.
class integer_rounder {
 public:
  explicit integer_rounder(const trained_model& model)
      : axes_(model.integer_axes), upper_(get_user_support(model).upper) {}

  [[nodiscard]] const std::vector<std::uint32_t>& axes() const { return axes_; }
  void round_points(double* points, std::size_t count) const {
    for (const std::size_t i : axes_) {
      for (std::size_t n = i; n < count * upper_.size(); n += upper_.size()) {
        points[n] = std::min(std::floor(points[n] + 0.5), upper_[i] - 0.5);
      }
    }
  }

 private:
  std::vector<std::uint32_t> axes_;
  std::vector<double> upper_;
};

}  // namespace entrodraw::joint
