#include <entrodraw/discrete_family.hpp>

#include <cmath>
#include <map>
#include <random>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <entrodraw/discrete_view.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"

namespace {

using entrodraw::discrete_family;
using entrodraw::inf;
using entrodraw::integer;
using entrodraw::sampling_method;
using family_cdf = double (*)(double n, const double* p);

constexpr const char* binomial_formula = "p^n*(1-p)^(N-n)/(gamma(n+1)*gamma(N-n+1))";

double get_poisson_cdf(double n, const double* p) {
  return n < 0 ? 0 : boost::math::gamma_q(n + 1, p[0]);
}
double get_binomial_cdf(double n, const double* p) {
  if (n < 0 || n >= p[0]) return n < 0 ? 0 : 1;
  return boost::math::ibetac(n + 1, p[0] - n, p[1]);
}
double get_negative_binomial_cdf(double n, const double* p) {
  return n < 0 ? 0 : boost::math::ibeta(p[0], n + 1, p[1]);
}

/// The ends of the ranges for the first indices, and then random points.
std::vector<double> make_test_point(const discrete_family& sampler, int index,
                                    entrodraw::engine& rng) {
  std::vector<double> p;
  for (const entrodraw::parameter& range : sampler.parameters()) {
    const double u = index < 4 ? index >> p.size() & 1 : static_cast<double>(rng()) * 0x1p-64;
    const double x = std::lerp(range.lower, range.upper, std::pow(u, 1 + 3 * (index % 2)));
    p.push_back(range.is_integer ? std::round(x) : x);
  }
  return p;
}

/// Measures the u-error of draws by inversion, which pass through every guess of the table.
void check_inversion(const discrete_family& sampler, family_cdf get_cdf, int draw_count) {
  REQUIRE(sampler.report().method == sampling_method::inversion);
  entrodraw::engine rng(1);
  double u_error = 0;
  int mismatches = 0;
  for (int i = 0; i < draw_count; ++i) {
    const std::vector<double> p = make_test_point(sampler, i, rng);
    const double u = entrodraw::detail::to_family_probability(entrodraw::engine(rng)());
    const std::int64_t n = p.size() == 1 ? sampler(rng, p[0]) : sampler(rng, p[0], p[1]);
    const double below = sampler.cdf(n - 1, p.data());
    const double through = sampler.cdf(n, p.data());
    mismatches +=
        static_cast<int>(!(below < u && u <= through) || sampler.quantile(u, p.data()) != n);
    if (i > 1000) continue;
    const auto x = static_cast<double>(n);
    u_error = std::max({u_error, std::abs(below - get_cdf(x - 1, p.data())),
                        std::abs(through - get_cdf(x, p.data()))});
  }
  CHECK(mismatches == 0);
  CHECK(u_error < sampler.report().tolerance);
}

/// A Kolmogorov-Smirnov test of the randomized CDF of draws. A false alarm has probability 1e-5.
void check_rejection(const discrete_family& sampler, family_cdf get_cdf) {
  constexpr int draw_count = 10'000;
  REQUIRE(sampler.report().method == sampling_method::rejection);
  entrodraw::engine rng(2);
  std::vector<double> uniforms;
  for (int i = 0; i < draw_count; ++i) {
    const std::vector<double> p = make_test_point(sampler, i, rng);
    const std::int64_t n = sampler(rng, p.data());
    const double through = get_cdf(static_cast<double>(n), p.data());
    uniforms.push_back(std::lerp(get_cdf(static_cast<double>(n - 1), p.data()), through,
                                 static_cast<double>(rng()) * 0x1p-64));
    if (i >= 20) continue;
    CHECK_THAT(sampler.cdf(n, p.data()), WithinAbs(through, 1e-7));
    CHECK(sampler.quantile(through - sampler.pmf(n, p.data()) / 2, p.data()) == n);
  }
  std::ranges::sort(uniforms);
  double distance = 0;
  for (int i = 0; i < draw_count; ++i)
    distance = std::max(distance, std::abs(uniforms[i] - (i + 0.5) / draw_count));
  CHECK(distance * std::sqrt(draw_count) < 2.47);
}

TEST_CASE("a Poisson family is right at every mean, and in its tails") {
  const discrete_family poisson("m^n/gamma(n+1)", {0, inf}, {{"m", 0.01, 1000}});
  check_inversion(poisson, get_poisson_cdf, 100'000);
  CHECK(poisson.report().bytes < 2'000'000);
  for (double mean = 0.01; mean < 1000; mean *= 1.7) {
    const std::int64_t n = poisson.quantile(1 - 1e-9, mean) - 1;
    CHECK_THAT(poisson.upper_cdf(n, mean),
               WithinRel(boost::math::gamma_p(static_cast<double>(n + 1), mean), 0.1));
  }
  entrodraw::engine rng(1);
  CHECK_THROWS_WITH(poisson(rng, 1001), contains_text("m = 1001 is outside"));
  CHECK_THROWS_AS(poisson(rng, NAN), entrodraw::invalid_argument);
  CHECK_THROWS_WITH(poisson(rng, 1, 2), contains_text("has 1 parameters"));
}

TEST_CASE("a binomial family stays inside limits that depend on an integer parameter") {
  const discrete_family binomial(binomial_formula, {0, "N"}, {integer("N", 0, 12), {"p", 0, 1}});
  check_inversion(binomial, get_binomial_cdf, 20'000);
  const entrodraw::discrete_family_view view(binomial);
  for (const std::uint64_t word : {std::uint64_t{0}, ~std::uint64_t{0}}) {
    for (int trials = 0; trials <= 12; ++trials) {
      CHECK(view.draw(word, trials, 0) == 0);
      CHECK(view.draw(word, trials, 1) == trials);
    }
  }
  CHECK(view.draw(std::uint64_t{0}, 2.5, 0.5) == entrodraw::invalid_integer);

  const auto loaded = entrodraw::from_bytes<discrete_family>(entrodraw::to_bytes(binomial));
  CHECK(loaded == binomial);
  const std::vector<int> trials{3, 12, 7};
  const std::vector<double> p{0.5, 0.1, 0.9};
  std::vector<std::int64_t> columns(3);
  std::vector<int> interleaved(3);
  std::array<std::mt19937, 3> engines{};
  loaded.generate_random(columns, engines[0], trials, p);
  loaded.generate_random(interleaved, engines[1], std::array{3.0, 0.5, 12.0, 0.1, 7.0, 0.9});
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(columns[i] == binomial(engines[2], trials[i], p[i]));
    CHECK(columns[i] == interleaved[i]);
  }
  CHECK_THROWS_AS(loaded.generate_random(columns, engines[0], p), entrodraw::invalid_argument);
}

TEST_CASE("a family draws by rejection where a table would be too large") {
  check_rejection({binomial_formula, {0, "N"}, {integer("N", 1, 400), {"p", 0, 1}}},
                  get_binomial_cdf);
  check_rejection({"m^n/gamma(n+1)", {0, inf}, {{"m", 0.01, 1e5}}}, get_poisson_cdf);
  check_rejection({"n^-s-(n+1)^-s", {1, inf}, {{"s", 1, 3}}},
                  [](double n, const double* p) { return 1 - std::pow(n + 1, -p[0]); });
  const discrete_family counts("gamma(n+r)/gamma(n+1)*(1-p)^n", {0, inf},
                               {{"r", 0.5, 20}, {"p", 0.1, 0.9}});
  const auto loaded = entrodraw::from_bytes<discrete_family>(entrodraw::to_bytes(counts));
  CHECK(loaded == counts);
  check_rejection(loaded, get_negative_binomial_cdf);
  CHECK_THROWS_AS(entrodraw::discrete_family_view(counts), entrodraw::invalid_argument);
}

TEST_CASE("a family calls a callable after training only if it was asked to") {
  int call_count = 0;
  const auto log_poisson = [&call_count](double n, double mean) {
    ++call_count;
    return n * std::log(mean) - boost::math::lgamma(n + 1);
  };
  const entrodraw::log_density f{log_poisson};
  const discrete_family poisson(f, {0, inf}, {{"m", 0.1, 10}});
  call_count = 0;
  check_inversion(poisson, get_poisson_cdf, 1000);
  CHECK(call_count == 0);

  const auto negative_binomial = [&call_count](double n, double r, double p) {
    ++call_count;
    return std::pow(1 - p, n) /
           boost::math::tgamma_delta_ratio(
               n + 1, r - 1,
               boost::math::policies::policy<boost::math::policies::promote_double<false>>());
  };
  const std::string copied = entrodraw::to_bytes(
      discrete_family(negative_binomial, {0, inf}, {{"r", 1, 3}, {"p", 0.5, 0.9}}));
  call_count = 0;
  check_rejection(discrete_family::deserialize(copied), get_negative_binomial_cdf);
  CHECK(call_count == 0);

  const auto power = [](double n, double a, double b) { return std::pow(a, n) + b; };
  const std::vector<entrodraw::parameter> ranges{{"a", 0.5, 2}, {"b", 0, 1}};
  entrodraw::options settings;
  const auto power_law = [](double n, double exponent) { return std::pow(n, -exponent); };
  CHECK_THROWS_WITH(discrete_family(power_law, {1, inf}, {{"s", 2, 3}}),
                    contains_text("keep_callable"));
  settings.keep_callable = true;
  const std::string bytes = entrodraw::to_bytes(discrete_family(power, {0, 3}, ranges, settings));
  CHECK_THAT(discrete_family::deserialize(bytes, power, {0, 3}).pmf(3, 2, 1),
             WithinRel(9.0 / 19, 1e-12));
  CHECK_THROWS_AS(discrete_family::deserialize(bytes), entrodraw::invalid_argument);
  CHECK_THROWS_WITH(discrete_family::deserialize(bytes, power, {0, 4}), contains_text("differs"));
}

TEST_CASE("a family resolves thresholds, jumps and resonances in its parameter") {
  const discrete_family steps("1", {1, "E/0.7"}, {{"E", 0, 3}});
  entrodraw::engine rng(1);
  CHECK_FALSE(steps.can_draw(0.6999999));
  CHECK_THROWS_WITH(steps(rng, 0.5), contains_text("every weight is 0 at E = 0.5"));
  CHECK(steps.quantile(1, 1.4 - 1e-12) == 1);
  CHECK(steps.quantile(1, 1.4 + 1e-12) == 2);

  const discrete_family resonant("(1+5*exp(-((E-3.3)/1e-5)^2))^n", {0, 1}, {{"E", -10, 10}});
  for (const double z : {-1e4, -2.0, -0.3, 0.0, 1.0}) {
    CHECK_THAT(resonant.pmf(0, 3.3 + z * 1e-5), WithinAbs(1 / (2 + 5 * std::exp(-z * z)), 1e-7));
  }
  CHECK_THROWS_WITH(discrete_family("a-n", {0, 3}, {{"a", 1, 5}}), contains_text("at a = 1: f(2)"));
  CHECK_THROWS_WITH(discrete_family("n^-s", {1, inf}, {{"s", 1, 2}}), contains_text("diverges"));
}

TEST_CASE("bulk draws with one parameter equal single draws") {
  const entrodraw::discrete_family poisson("m^n/gamma(n+1)", {0, entrodraw::inf},
                                           {{"m", 0.01, 30}});
  std::vector<double> means(20'001);
  for (std::size_t i = 0; i < means.size(); ++i)
    means[i] = 0.01 + static_cast<double>(i * 37 % 2999) / 100;
  entrodraw::engine bulk_engine(3);
  entrodraw::engine single_engine(3);
  std::vector<std::int64_t> draws(means.size());
  std::vector<std::int64_t> expected(means.size());
  poisson.generate_random(draws, bulk_engine, means);
  for (std::size_t i = 0; i < means.size(); ++i) expected[i] = poisson(single_engine, means[i]);
  CHECK(draws == expected);
  CHECK(bulk_engine == single_engine);
  means[700] = 31;
  CHECK_THROWS_AS(poisson.generate_random(draws, bulk_engine, means), entrodraw::invalid_argument);
}

}  // namespace
