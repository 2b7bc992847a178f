#include <cmath>
#include <numbers>
#include <string>

#include <fmt/format.h>
#include <boost/math/special_functions/gamma.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>

#include "support/catch.hpp"

using entrodraw::distribution;
using entrodraw::inf;

TEST_CASE("narrow features are found in any algebraic form") {
  const double sqrt_pi = std::sqrt(std::numbers::pi);
  const auto [formula, integral] = GENERATE_COPY(table<std::string, double>({
      {"1-0.9*exp(-((x-0.61)/1e-6)^2)", 1 - 0.9e-6 * sqrt_pi},
      {"1+0.001*exp(-((x-0.61)/1e-5)^2)", 1 + 1e-8 * sqrt_pi},
      {"1+1e5*exp(-(x^2-0.75*x+0.140625)*1e10)", 1 + sqrt_pi},
      {"1+1e6*exp(-(ln(x/0.7)*1e6)^2)/x", 1 + sqrt_pi},
      {"1+1e6*(x>0.3 && x<0.3+2^(-20))", 1 + 1e6 / (1 << 20)},
      {"1+1e6*(1/(1+exp((x-0.400001)*1e8))-1/(1+exp((x-0.4)*1e8)))", 1 + 1e6 * (0.400001 - 0.4)},
      {"1+1e6*(erf((x-0.25)*1e9)-erf((x-0.25-2^(-22))*1e9))", 1 + 2e6 / (1 << 22)},
      {"1+exp(1e8*(cos(x-0.7)-1))*1e4", 1 + std::sqrt(2) * sqrt_pi * (1 + 1.25e-9)},
      {"1+(x-0.3)*1e5*exp(-((x-0.3)*1e5)^2)*(x>0.3)", 1 + 0.5e-5},
  }));
  CAPTURE(formula);
  CHECK_THAT(distribution<>(formula, {0, 1}).integral().value, WithinRel(integral, 1e-10));
}

TEST_CASE("a sum of 700 Gaussians trains as one formula") {
  const bool is_sorted = GENERATE(true, false);
  const double variance = GENERATE(1e-4, 0.02, 2.0);
  constexpr int count = 700;
  std::string formula = "0";
  for (int i = 0; i < count; ++i)
    formula += fmt::format("+exp(-(x-{})^2/{})", is_sorted ? i : i * 263 % count, 2 * variance);
  CAPTURE(is_sorted, variance);
  const distribution<> d(formula, {-inf, inf});
  CHECK_THAT(d.integral().value,
             WithinRel(count * std::sqrt(2 * std::numbers::pi * variance), 1e-10));
  CHECK_THAT(d.cdf(99.5), WithinAbs(1.0 / 7, 1e-10));
}

TEST_CASE("a small term of a long sum is kept where the large terms cancel") {
  std::string sum = "1";
  for (int i = 0; i < 150; ++i) sum += fmt::format("+1e-30*exp(-x/{})", 1000 + i);
  const distribution<> d(sum + "-1", {0, 1e-9});
  CHECK_THAT(d.integral().value, WithinRel(150e-39, 1e-10));
}

TEST_CASE("probing a callable finds every peak of width narrowest_peak") {
  const double width = distribution<>([](double) { return 1; }, {0, 1}).report().narrowest_peak;
  CHECK(width < 1e-3);
  entrodraw::engine rng(5);
  for (int trial = 0; trial < 50; ++trial) {
    const double start = 0.99 * static_cast<double>(rng()) * 0x1p-64;
    const auto f = [&](double x) { return x > start && x <= start + width ? 2 : 1; };
    CHECK_THAT(distribution<>(f, {0, 1}).integral().value, WithinRel(1 + width, 1e-10));
  }
}

TEST_CASE("tail probabilities are accurate to 1e-6 down to 1e-15 on both sides") {
  const auto check_tails = [](const distribution<>& d, auto cdf, auto upper_cdf) {
    for (int step = 0; step <= 140; ++step) {
      const double p = std::pow(10, -1 - 0.1 * step);
      CAPTURE(p);
      const double low = d.quantile(p);
      const double high = d.upper_quantile(p);
      CHECK_THAT(cdf(low), WithinRel(p, 1e-6));
      CHECK_THAT(upper_cdf(high), WithinRel(p, 1e-6));
      CHECK_THAT(d.cdf(low), WithinRel(cdf(low), 1e-6));
      CHECK_THAT(d.upper_cdf(high), WithinRel(upper_cdf(high), 1e-6));
    }
  };
  const auto check_symmetric = [&](const distribution<>& d, auto upper_cdf) {
    check_tails(d, [&](double x) { return upper_cdf(-x); }, upper_cdf);
  };
  check_symmetric({"exp(-x^2/2)", {-inf, inf}},
                  [](double x) { return std::erfc(x / std::sqrt(2)) / 2; });
  check_symmetric({"1/(1+x^2)", {-inf, inf}},
                  [](double x) { return std::atan2(1, x) / std::numbers::pi; });
  for (const double shape : {0.2, 1.0, 7.5}) {
    check_tails(
        {fmt::format("x^({})*exp(-x)", shape - 1), {0, inf}},
        [&](double x) { return boost::math::gamma_p(shape, x); },
        [&](double x) { return boost::math::gamma_q(shape, x); });
  }
}

TEST_CASE("no draw lies in a gap of the support") {
  const auto is_in_gap = [](double x) { return x > 0.3 && x < 0.7; };
  const auto check_gap = [&](const auto& d) {
    const auto edge = static_cast<std::uint64_t>(d.cdf(0.5) * 0x1p64);
    for (std::uint64_t step = 1; step < 1ULL << 50; step *= 2) {
      for (const std::uint64_t word : {edge - step, edge, edge + step}) {
        using real = decltype(d.quantile(0));
        CHECK_FALSE(is_in_gap(static_cast<real>(
            edraw_decode(&entrodraw::detail::access::get_state(d).decoder(), word))));
      }
    }
  };
  for (const char* formula :
       {"x<0.3 || x>0.7", "x<0.3 ? exp(x) : x<0.7 ? 0 : x", "max(0,(x-0.3)*(x-0.7))"}) {
    CAPTURE(formula);
    check_gap(distribution<>(formula, {0, 1}));
    check_gap(distribution<float>(formula, {0, 1}));
  }
  check_gap(distribution<>([&](double x) { return is_in_gap(x) ? 0 : 1 + x; }, {0, 1}));
}
