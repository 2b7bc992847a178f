#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <entrodraw/options.hpp>

#include "support/random_numbers.hpp"

/// A random background with narrow features on it, as a formula and as a closed-form CDF.
class random_density : random_numbers {
 public:
  explicit random_density(std::uint64_t seed)
      : random_numbers(seed), scale_(log_uniform(1e-12, 1e12)) {
    add_background();
    for (std::uint64_t count = 1 + uniform_index(3); count > 0; --count) add_feature();
    formula = fmt::format("{}*({})", log_uniform(1e-100, 1e100), formula);
  }

  [[nodiscard]] long double cdf(double x) const {
    x = std::clamp(x, range.lower, range.upper);
    return (antiderivative(x) - antiderivative(range.lower)) /
           (antiderivative(range.upper) - antiderivative(range.lower));
  }

  /// Alternates between a uniform probability and one within a feature.
  double draw_test_probability() {
    const bool is_uniform = std::exchange(is_next_uniform_, !is_next_uniform_);
    return is_uniform ? uniform(0, 1)
                      : std::clamp(static_cast<double>(cdf(draw_near_feature())), 0.0, 1.0);
  }

  std::string formula;
  entrodraw::domain range{};

 private:
  using real = long double;
  static constexpr real pi = std::numbers::pi_v<real>;

  double draw_near_feature() {
    const auto [centre, width] = features_[uniform_index(features_.size())];
    return centre + width * uniform(-3, 3);
  }

  [[nodiscard]] real antiderivative(real x) const {
    real sum = 0;
    for (const auto& term : terms_) sum += term(x);
    return sum;
  }

  // NOLINTBEGIN(*-avoid-return-with-void-value): these switches are tables.
  void add_background() {
    const double s = scale_;
    constexpr double inf = entrodraw::inf;
    const auto set_background = [&](std::string text, entrodraw::domain support, auto term) {
      formula = std::move(text);
      range = support;
      terms_.emplace_back(term);
    };
    switch (uniform_index(5)) {
      case 0: return set_background("1", {0, 3 * s}, [](real x) { return x; });
      case 1:
        return set_background(fmt::format("exp(-x/{})", s), {0, inf},
                              [=](real x) { return -s * std::exp(-x / s); });
      case 2:
        return set_background(fmt::format("exp(-(x/{})^2)", s), {-inf, inf},
                              [=](real x) { return s * std::sqrt(pi) / 2 * std::erf(x / s); });
      case 3:
        return set_background(fmt::format("1/(1+(x/{})^2)", s), {-inf, inf},
                              [=](real x) { return s * std::atan(x / s); });
      default:
        return set_background(fmt::format("(x/{})^(-2.5)", s), {0.1 * s, inf},
                              [=](real x) { return -s / 1.5L * std::pow(x / s, -1.5L); });
    }
  }

  void add_feature() {
    const bool is_far = std::isinf(range.upper) && uniform_index(4) == 0;
    const double c = scale_ * (is_far ? log_uniform(3, 1e6) : uniform(0.2, 2.8));
    constexpr std::uint64_t pole = 8;
    const std::uint64_t kind = uniform_index(11);
    // Doubles cannot resolve a narrower pole.
    const double w = c * log_uniform(kind == pole ? 1e-5 : 1e-9, 1e-2);
    const double height = log_uniform(1e-7, 10) * scale_ / w;
    features_.emplace_back(c, w);
    const std::string z = fmt::format("((x-{})/{})", c, w);
    // `shape` is a formula in z, and `integral` is its antiderivative.
    const auto add_term = [&](const std::string& shape, auto integral) {
      formula += fmt::format("+{}*{}", height, fmt::format(fmt::runtime(shape), z));
      terms_.emplace_back([=](real x) { return real{height} * w * integral((x - c) / w); });
    };
    const auto gaussian_integral = [](real t) { return std::sqrt(pi) / 2 * std::erf(t); };
    const auto log_cosh = [](real t) {
      return std::abs(t) + std::log1p(std::exp(-2 * std::abs(t)));
    };
    const auto clamp_to_unit = [](real t) { return std::clamp<real>(t, -1, 1); };
    switch (kind) {
      case 0: return add_term("exp(-{0}^2)", gaussian_integral);
      case 1: return add_term("1/(1+{0}^2)", [](real t) { return std::atan(t); });
      case 2:
        return add_term("exp(-abs({0}))",
                        [](real t) { return std::copysign(std::expm1(-std::abs(t)), t); });
      case 3: return add_term("1/cosh({0})^2", [](real t) { return std::tanh(t); });
      case 4: return add_term("(abs({0})<1)", clamp_to_unit);
      case 5:
        return add_term("max(0,1-{0}^2)", [=](real t) {
          return clamp_to_unit(t) - std::pow(clamp_to_unit(t), 3) / 3;
        });
      case 6:
        return add_term("{0}^2*exp(-{0}^2)", [=](real t) {
          return (gaussian_integral(t) - (std::isinf(t) ? 0 : t * std::exp(-t * t))) / 2;
        });
      case 7:
        return add_term("(tanh({0}+2)-tanh({0}-2))", [=](real t) {
          t = std::clamp<real>(t, -40, 40);
          return log_cosh(t + 2) - log_cosh(t - 2);
        });
      case pole:
        return add_term("({0}>0 ? exp(-{0})/sqrt({0}) : 0)",
                        [=](real t) { return t > 0 ? 2 * gaussian_integral(std::sqrt(t)) : 0; });
      case 9:
        return add_term("exp(-{0}-exp(-{0}))", [](real t) { return std::exp(-std::exp(-t)); });
      default:
        return add_term("exp({0})/(1+exp({0}))^2", [](real t) { return 1 / (1 + std::exp(-t)); });
    }
  }
  // NOLINTEND(*-avoid-return-with-void-value)

  double scale_;
  bool is_next_uniform_ = true;
  std::vector<std::function<real(real)>> terms_;
  std::vector<std::pair<double, double>> features_;
};
