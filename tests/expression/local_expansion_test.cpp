#include "expression/local_expansion.hpp"

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "expression/precise.hpp"
#include "support/catch.hpp"
#include "support/random_numbers.hpp"

namespace {

// Checks the series of `text` at x against MPFR. Returns its error bound, if it has one there.
std::optional<double> check_expansion(const std::string& text, entrodraw::domain range, double x) {
  namespace expression = entrodraw::expression;
  CAPTURE(text, x);
  const expression::formula f(text, {"x"}, {});
  std::vector<expression::extended_float> exact(f.steps().size());
  expression::evaluate_precisely(f.steps(), x, exact);
  expression::step_values values(exact.size());
  expression::step_table<double> errors(exact.size());
  for (std::size_t k = 0; k < exact.size(); ++k) {
    values[k][0] = exact[k];
    errors[k][0] = 0x1p-53;
  }
  expression::local_expansion expansion(f.steps(), values, errors, range);
  const auto estimate = expansion.evaluate_step(static_cast<int>(exact.size()) - 1, 0);
  if (!estimate) return {};
  CHECK_THAT(ratio(estimate->value, exact.back()), WithinAbs(1, 2 * estimate->relative_error));
  return estimate->relative_error;
}

}  // namespace

TEST_CASE("a power series keeps the relative accuracy of terms that cancel") {
  using entrodraw::inf;
  const auto [text, lower, upper, x] = GENERATE(table<std::string, double, double, double>({
      {"x-sin(x)", 0, 3, 1e-290},
      {"sin(x/0.197)-x/0.197*cos(x/0.197)", -1, 1, -1e-4},
      {"sqrt(x^2+0.938^2)-0.938", 0, inf, 1e-30},
      {"1/tanh(x)-1/x", 0, inf, 1e-3},
      {"log(1+x)-x/(1+x)", 0, inf, 1e-9},
      {"1-3*x+3*x^2-x^3", 0, 1, 1 - 1e-9},
      {"1-(1-x)^2.7", 0, 1, 1e-20},
      {"cos(pi*x/2)", 0, 1, 1 - 1e-15},
      {"acos(x)+asinh(x)-pi/2", 0, 1, 1e-6},
      {"erfc(x)-1+2*x/sqrt(pi)", 0, 1, 1e-6},
      {"abs(x)+sinh(x)", -1, 0, -1e-6},
      {"sqrt(x^2+1)+x", -inf, 0, -1e100},
      {"exp(-x^1.7)-exp(-2*x^1.7)", 0, inf, 1e-100},
      {"1-1/(1+exp(-x))", 0, inf, 500},
  }));
  CAPTURE(text);
  CHECK(check_expansion(text, {lower, upper}, x).value_or(1) < 1e-14);
}

TEST_CASE("a power series does not drop a tiny term, a high power or a narrow peak") {
  for (const char* text : {"(1+x+1e-200)-1", "cos(1e-90+x)-1", "(1+1e30*x^20)-cos(1e-5*x)",
                           "x-sin(x)+1e-30/((x-1e-3)^2+1e-20)", "x-sin(x)+exp(-1/x)",
                           "(x<1e-3?x:2*x)-sin(x)", "1-tanh(200+x)^2+x"}) {
    for (const double x : {1e-250, 1e-95, 1e-20, 1e-4, 1e-3, 0.01, 0.05})
      check_expansion(text, {0, 1}, x);
  }
}

TEST_CASE("the power series of a random difference is within its error bound") {
  // Each is about u for a small u.
  constexpr std::array functions{"sin({0})",        "tan({0})",          "sinh({0})",
                                 "tanh({0})",       "atan({0})",         "asin({0})",
                                 "asinh({0})",      "atanh({0})",        "expm1({0})",
                                 "log(1+{0})",      "({0}/(1-{0}))",     "({0}*cos({0}))",
                                 "({0}*cosh({0}))", "(sqrt(1+2*{0})-1)", "((1+{0}/0.3)^0.3-1)"};
  random_numbers random(1);
  const auto apply_random_function = [&](const std::string& argument) {
    return fmt::format(fmt::runtime(functions[random.uniform_index(functions.size())]), argument);
  };
  int expanded_count = 0;
  constexpr int trial_count = 150;
  for (int trial = 0; trial < trial_count; ++trial) {
    const double scale = random.log_uniform(1e-3, 1e3);
    const std::string u = fmt::format("(x/{})", scale);
    const std::string first = apply_random_function(apply_random_function(u));
    const std::string text = first + "-" + apply_random_function(u);
    const double x = scale * random.log_uniform(1e-4, 0.1) * (trial % 2 == 0 ? 1 : -1);
    if (check_expansion(text, {-scale, scale}, x)) ++expanded_count;
  }
  CHECK(expanded_count > trial_count / 2);
}
