#include <entrodraw/discrete.hpp>

#include <cmath>
#include <numbers>
#include <random>
#include <sstream>

#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>

#include <entrodraw/discrete_view.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/maxent/discrete_distribution.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"

namespace {

using entrodraw::discrete;
using entrodraw::inf;

/// Compares the upper tail, quantiles and draws with `get_tail(n)`, the probability above n.
template <class GetTail>
void check_tail(const discrete& sampler, GetTail get_tail) {
  const auto tail = [&](std::int64_t n) {
    return n < sampler.min() ? 1 : get_tail(static_cast<double>(n));
  };
  for (double q = 0.999; q > 1e-13; q *= 0.6) {
    const std::int64_t n = sampler.upper_quantile(q);
    CAPTURE(q, n);
    CHECK_THAT(sampler.cdf(n), WithinAbs(1 - tail(n), 1e-10));
    CHECK_THAT(sampler.upper_cdf(n), WithinRel(tail(n), 1e-4));
    CHECK(sampler.upper_cdf(n) <= q);
    CHECK(sampler.upper_cdf(n - 1) > q);
    if (q > 1e-6) CHECK(sampler.quantile(sampler.cdf(n)) == n);
  }
  entrodraw::engine rng(1);
  entrodraw::engine words(1);
  double u_error = 0;
  for (int i = 0; i < 2000; ++i) {
    const std::int64_t n = sampler(rng);
    const double q = 1 - static_cast<double>(words()) * 0x1p-64;
    u_error = std::max({u_error, tail(n) - q, q - tail(n - 1)});
  }
  CHECK(u_error < 1e-10);
  const entrodraw::discrete_view view(sampler);
  CHECK(view.draw(std::uint64_t{0}) >= sampler.min());
  CHECK(view.draw(~std::uint64_t{0}) <= sampler.max());
}

TEST_CASE("discrete matches closed forms for heavy tails and wide ranges") {
  constexpr double zeta2 = std::numbers::pi * std::numbers::pi / 6;
  const discrete zipf("n^-2", {1, inf});
  check_tail(zipf, [](double n) { return boost::math::trigamma(n + 1) / zeta2; });
  CHECK_THAT(zipf.integral().value, WithinRel(zeta2, 1e-12));
  CHECK_THAT(zipf.pmf(123'456'789), WithinRel(std::pow(123'456'789.0, -2) / zeta2, 1e-9));
  // In doubles, this ratio is noise above n = 1e13.
  check_tail(discrete("gamma(n)/gamma(n+2)", {1, inf}), [](double n) { return 1 / (n + 1); });
  check_tail(discrete([](double n) { return std::exp(-n / 1e9); }, {0, inf}),
             [](double n) { return std::exp(-(n + 1) / 1e9); });
  check_tail(discrete(entrodraw::log_density("x*log(0.999)"), {0, inf}),
             [](double n) { return std::pow(0.999, n + 1); });
  check_tail(discrete("2000^n/gamma(n+1)", {0, inf}),
             [](double n) { return boost::math::gamma_p(n + 1, 2000); });
}

TEST_CASE("discrete finds narrow features far from the origin") {
  const discrete spike("1/(1+n)^2+(n==123456789)", {0, inf});
  CHECK_THAT(spike.pmf(123'456'789),
             WithinRel(1 / (1 + std::numbers::pi * std::numbers::pi / 6), 1e-10));
  const discrete modes("exp(-n^2/18)+3*exp(-(n+7e10)^2/18)", {-inf, inf});
  CHECK_THAT(modes.cdf(-1000), WithinAbs(0.75, 1e-10));
  const discrete even("(1+(-1)^n)*0.9^n", {0, inf});
  CHECK(even.pmf(7) == 0);
  CHECK_THAT(even.pmf(2), WithinRel(0.81 * 0.19, 1e-10));
  // The callable is NaN above n = 236, where the distribution is negligible.
  const discrete naive([](double n) { return std::pow(20, n) / std::tgamma(n + 1); }, {0, inf});
  CHECK_THAT(naive.integral().logarithm, WithinRel(20, 1e-12));
}

TEST_CASE("discrete is a RandomNumberDistribution that never draws a weight of 0") {
  const discrete weighted({0, 1, 0, 3, 0}, -2);
  const entrodraw::discrete_view view(weighted);
  CHECK(weighted.min() == -1);
  CHECK(weighted.max() == 1);
  CHECK(view.draw(std::uint64_t{0}) == -1);
  CHECK(view.draw(std::uint64_t{1} << 62) == 1);
  CHECK(view.draw(~std::uint64_t{0}) == 1);
  CHECK(view.quantile(0.25) == -1);
  CHECK(view.quantile(2) == entrodraw::invalid_integer);
  CHECK(weighted.quantile(0) == -1);
  CHECK(weighted.quantile(1) == 1);
  CHECK_THAT(weighted.integral().value, WithinRel(4, 1e-14));
  CHECK(discrete(entrodraw::lines({1, -1, 1}, {1, 1, 2})).pmf(1) == 0.75);
  CHECK(discrete().max() == 0);
  CHECK(entrodraw::maxent::discrete_distribution{1, 3}.as_discrete() == discrete{1, 3});

  const discrete wide("n", {0, 1e12});
  std::wstringstream text;
  discrete restored;
  text << wide << " junk";
  CHECK(text >> restored);
  CHECK_FALSE(text >> restored);
  CHECK(restored == discrete(wide.param()));
  CHECK(restored != weighted);
  std::mt19937 bulk_engine(1);
  std::mt19937 single_engine(1);
  std::vector<std::int64_t> draws(100);
  wide.generate_random(draws, bulk_engine);
  for (const std::int64_t draw : draws) CHECK(draw == weighted(single_engine, restored));
}

TEST_CASE("discrete names the cause of each invalid input") {
  using Catch::Matchers::StartsWith;
  CHECK_THROWS_WITH(discrete("n^-2", {0, inf}), StartsWith("f(0) is inf"));
  CHECK_THROWS_WITH(discrete("5-n", {0, 10}), StartsWith("f(6) is -1"));
  CHECK_THROWS_WITH(discrete("1/n", {1, inf}), contains_text("diverges"));
  CHECK_THROWS_AS(discrete("n^-1.2", {1, inf}), entrodraw::limit_exceeded);
  CHECK_THROWS_WITH(discrete("n", {0.2, 0.8}), contains_text("must contain an integer"));
  CHECK_THROWS_WITH(discrete("0*n", {0, 9}), contains_text("f is 0"));
  const auto overflowing = [](double n) { return std::pow(150, n) / std::tgamma(n + 1); };
  CHECK_THROWS_WITH(discrete(overflowing, {0, inf}), contains_text("log_density"));
  CHECK_THROWS_WITH(discrete(entrodraw::lines({0.5}, {1})), contains_text("must be an integer"));
  CHECK_THROWS_AS(discrete().quantile(NAN), entrodraw::invalid_argument);
  entrodraw::options settings;
  settings.on_progress = [](const entrodraw::progress&) { return false; };
  CHECK_THROWS_AS(discrete("n^-2", {1, inf}, settings), entrodraw::cancelled);
}

}  // namespace
