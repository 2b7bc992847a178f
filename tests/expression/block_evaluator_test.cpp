// The SIMD evaluation of formulas, against the C library.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/options.hpp>

#include "expression/block_evaluator.hpp"
#include "random/random_stream.hpp"
#include "support/catch.hpp"

namespace {

using entrodraw::inf;
using entrodraw::random::random_stream;

bool is_close(double actual, double expected) {
  if (std::isnan(expected)) return std::isnan(actual);
  return actual == expected || std::abs(actual - expected) <= 2e-15 * std::abs(expected) + 1e-323;
}

}  // namespace

TEST_CASE("SIMD operations agree with the C library over all doubles") {
  std::vector<double> inputs{0, inf, -inf, NAN, 709.7, 710, -708, -744, -746, 5e-324, 1.7e308};
  random_stream random(1);
  for (int n = 0; n < 3000; ++n) {
    inputs.push_back(random.normal() * std::exp(random.normal() * (n % 2 == 0 ? 3 : 200)));
  }
  const auto check = [&](const char* text, auto expected) {
    std::vector<double> values(inputs.size());
    entrodraw::expression::block_evaluator({text, {"x"}, {}})(inputs.data(), values);
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      if (is_close(values[n], expected(inputs[n]))) continue;
      FAIL_CHECK(text << " at " << inputs[n] << " is " << values[n]);
    }
  };
  check("exp(x)", [](double x) { return std::exp(x); });
  check("log(x)", [](double x) { return std::log(x); });
  check("x^7", [](double x) { return std::pow(x, 7); });
  check("x^-3", [](double x) { return std::pow(x, -3); });
  check("x^1.5", [](double x) { return std::pow(x, 1.5); });
  check("x>1 ? sqrt(x) : sin(x)/3",
        [](double x) { return x > 1 ? std::sqrt(x) : std::sin(x) / 3; });
  check("2*3", [](double) { return 6; });
}

TEST_CASE("a formula with many shared terms is evaluated in shorter blocks") {
  std::string sum = "0";
  std::string squares = "0";
  for (int k = 1; k <= 300; ++k) {
    sum += fmt::format("+(x+{})", k);
    squares += fmt::format("+(x+{})^2", k);
  }
  std::vector<double> inputs(200);
  std::ranges::generate(inputs, [n = 0]() mutable { return n++; });
  std::vector<double> values(inputs.size());
  entrodraw::expression::block_evaluator({sum + "+" + squares, {"x"}, {}})(inputs.data(), values);
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    const double x = inputs[n];
    REQUIRE(values[n] == 300 * x * (x + 1) + 45150 * (2 * x + 1) + 9045050);
  }
}
