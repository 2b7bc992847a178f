#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include <fmt/format.h>
#include <entrodraw/options.hpp>

#include "support/random_numbers.hpp"

/// The derivative of a random smooth expression, plus an offset that makes it positive. x occurs
/// many times in the formula, and the CDF follows from the expression.
class random_derivative : random_numbers {
 public:
  explicit random_derivative(std::uint64_t seed)
      : random_numbers(seed), antiderivative_(generate_expression(3)) {
    const double start = uniform_index(2) == 0 ? 0 : uniform(-3, 3);
    range = {start, start + log_uniform(0.1, 10)};
    constexpr int step_count = 4000;
    const double step = (range.upper - range.lower) / step_count;
    real max_slope = 1e-3;
    for (int i = 0; i < step_count; ++i) {
      const double x = range.lower + i * step;
      max_slope = std::max(
          max_slope, std::abs(antiderivative_.value(x + step) - antiderivative_.value(x)) / step);
    }
    offset_ = 1.5 * static_cast<double>(max_slope);
    formula = fmt::format("{}+{}", offset_, antiderivative_.derivative);
  }

  [[nodiscard]] long double cdf(double x) const {
    const auto integrate_to = [&](real to) {
      return offset_ * (to - range.lower) + antiderivative_.value(to) -
             antiderivative_.value(range.lower);
    };
    return integrate_to(x) / integrate_to(range.upper);
  }

  double draw_test_probability() { return uniform(0, 1); }

  std::string formula;
  entrodraw::domain range{};

 private:
  using real = long double;

  struct expression {
    std::string text;
    std::string derivative;
    std::function<real(real)> value;
  };

  expression generate_expression(int depth) {
    if (depth == 0) {
      const double scale = log_uniform(0.2, 3);
      const double shift = uniform_index(2) == 0 ? 0 : uniform(-2, 2);
      return {fmt::format("({}*x{:+})", scale, shift), fmt::format("{}", scale),
              [=](real x) { return scale * x + shift; }};
    }
    const expression a = generate_expression(depth - 1);
    // In these patterns {0} and {1} are a and its derivative, and {2} and {3} are b and its
    // derivative.
    const auto combine = [&](const char* text, const char* derivative, auto value) {
      const expression b = generate_expression(static_cast<int>(uniform_index(depth)));
      const auto substitute = [&](const char* pattern) {
        return fmt::format(
            "({})", fmt::format(fmt::runtime(pattern), a.text, a.derivative, b.text, b.derivative));
      };
      return expression{substitute(text), substitute(derivative),
                        [=](real x) { return value(a.value(x), b.value(x)); }};
    };
    switch (uniform_index(12)) {
      case 0: return combine("{0}-{2}", "{1}-{3}", std::minus());
      case 1: return combine("{0}*{2}", "{1}*{2}+{0}*{3}", std::multiplies());
      case 2:
        return combine("{0}/(1+{2}^2)", "{1}/(1+{2}^2)-2*{0}*{2}*{3}/(1+{2}^2)^2",
                       [](real u, real v) { return u / (1 + v * v); });
      case 3:
        return combine("hypot({0},2+sin({2}))",
                       "({0}*{1}+(2+sin({2}))*cos({2})*{3})/hypot({0},2+sin({2}))",
                       [](real u, real v) { return std::hypot(u, 2 + std::sin(v)); });
      case 4:
        return combine(
            "(1+{0}^2)^sin({2})",
            "(1+{0}^2)^sin({2})*(cos({2})*{3}*log1p({0}^2)+2*sin({2})*{0}*{1}/(1+{0}^2))",
            [](real u, real v) { return std::pow(1 + u * u, std::sin(v)); });
      case 5: return combine("sin({0})", "cos({0})*{1}", [](real u, real) { return std::sin(u); });
      case 6:
        return combine("exp(-{0}^2)", "-2*{0}*{1}*exp(-{0}^2)",
                       [](real u, real) { return std::exp(-u * u); });
      case 7:
        return combine("atan({0})", "{1}/(1+{0}*{0})", [](real u, real) { return std::atan(u); });
      case 8:
        return combine("tanh({0})", "{1}*(1-tanh({0})^2)",
                       [](real u, real) { return std::tanh(u); });
      case 9:
        return combine("ln(1+{0}^2)", "2*{0}*{1}/(1+{0}^2)",
                       [](real u, real) { return std::log1p(u * u); });
      case 10:
        return combine("erf({0})", "2/sqrt(pi)*exp(-{0}*{0})*{1}",
                       [](real u, real) { return std::erf(u); });
      default:
        return combine("abs({0})", "sign({0})*{1}", [](real u, real) { return std::abs(u); });
    }
  }

  expression antiderivative_;
  double offset_ = 0;
};
