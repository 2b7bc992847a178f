#include <algorithm>
#include <cmath>
#include <iomanip>
#include <list>
#include <random>
#include <sstream>
#include <thread>

#include <hwy/targets.h>
#include <boost/random/additive_combine.hpp>
#include <boost/random/lagged_fibonacci.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/shuffle_order.hpp>
#include <boost/random/sobol.hpp>
#include <boost/random/variate_generator.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>

#include "support/catch.hpp"
#include "support/univariate_cases.hpp"
#include "univariate/matchers.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::inf;

struct constant_engine {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() const { return word; }
  result_type word;
};

template <class Distribution>
auto generate_draws(const Distribution& d, std::uint64_t seed, std::size_t count = 100) {
  entrodraw::engine rng(seed);
  std::vector<typename Distribution::result_type> draws(count);
  for (auto& x : draws) x = d(rng);
  return draws;
}

// sqrt(n) times the Kolmogorov-Smirnov distance from the unit exponential.
double get_ks_statistic(std::vector<double> x) {
  std::ranges::sort(x);
  const auto n = static_cast<double>(x.size());
  double max_distance = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    max_distance =
        std::max(max_distance, std::abs((static_cast<double>(i) + 0.5) / n + std::expm1(-x[i])));
  }
  return (max_distance + 0.5 / n) * std::sqrt(n);
}

}  // namespace

TEMPLATE_TEST_CASE("distribution meets the RandomNumberDistribution requirements", "", double,
                   float) {
  using distribution_type = distribution<TestType>;
  using param_type = typename distribution_type::param_type;
  STATIC_REQUIRE(std::is_same_v<typename distribution_type::result_type, TestType>);
  STATIC_REQUIRE(std::is_same_v<typename param_type::distribution_type, distribution_type>);
  STATIC_REQUIRE_FALSE(std::is_aggregate_v<entrodraw::options>);

  const param_type planck("x^3/(exp(x)-1)", {0, inf});
  const distribution_type d(planck);
  distribution_type other;
  CHECK(other == distribution_type());
  CHECK(other.quantile(0.25) == TestType{0.25});
  CHECK(other != d);
  CHECK(d.param() == planck);
  CHECK(d == distribution_type("x^3/(exp(x)-1)", {0, inf}));
  constant_engine rng{12345ULL << 40};
  CHECK(other(rng, planck) == d(rng));
  other.param(planck);
  other.reset();
  CHECK(generate_draws(other, 1) == generate_draws(d, 1));

  std::wstringstream stream;
  stream << std::hex << std::setfill(L'*') << d << L" not a model";
  const auto flags = stream.flags();
  distribution_type restored;
  CHECK(stream >> restored);
  CHECK(restored == d);
  CHECK(generate_draws(restored, 2) == generate_draws(d, 2));
  CHECK_FALSE(stream >> restored);
  CHECK(restored == d);
  CHECK((stream.flags() == flags && stream.fill() == L'*'));
}

// Each check has a false-positive rate of 1e-6.
TEMPLATE_TEST_CASE("every kind of engine gives the expected distribution", "", entrodraw::engine,
                   std::mt19937, std::mt19937_64, std::minstd_rand, std::ranlux24, std::ranlux48,
                   std::knuth_b, boost::random::mt19937, boost::random::ecuyer1988,
                   boost::random::kreutzer1986, boost::random::lagged_fibonacci607) {
  TestType rng(7U);
  boost::variate_generator<TestType&, distribution<>> next(rng,
                                                           distribution<>("exp(-x)", {0, inf}));
  std::vector<double> x(10'000);
  std::ranges::generate(x, std::ref(next));
  CHECK(get_ks_statistic(x) < 2.7);
}

TEST_CASE("Sobol points keep their low discrepancy") {
  boost::random::sobol rng(1);
  std::vector<double> x(4095);
  distribution<>("exp(-x)", {0, inf}).generate_random(x, rng);
  CHECK(get_ks_statistic(x) < 0.02);
}

TEMPLATE_TEST_CASE("draws increase with the word and stay inside the support", "", double, float) {
  for (const univariate_case& c : univariate_cases()) {
    if (c.name == "pole_at_zero" || c.name == "tail_power_1.1") continue;
    CAPTURE(c.name);
    const distribution<TestType> d(c.formula, c.range);
    std::vector<std::uint64_t> words{0, constant_engine::max()};
    for (int bits = 0; bits < 64; ++bits)
      words.insert(words.end(), {1ULL << bits, ~(1ULL << bits)});
    for (std::uint64_t cell = 1; cell < 5000; ++cell)
      words.push_back(cell * (constant_engine::max() / 5000));
    std::ranges::sort(words);
    std::vector<TestType> x;
    for (const std::uint64_t word : words) {
      constant_engine rng{word};
      x.push_back(d(rng));
    }
    CHECK(std::ranges::is_sorted(x));
    CHECK((x.front() == d.min() && d.min() >= c.range.lower && std::isfinite(d.min())));
    CHECK((x.back() == d.max() && d.max() <= c.range.upper && std::isfinite(d.max())));
  }
}

TEMPLATE_TEST_CASE("bulk draws equal single draws on every instruction set", "", double, float) {
  const distribution<TestType> d("sin(3*x)^2*exp(-x^2/2)*(abs(x)>0.3)", {-inf, inf});
  const auto expected = generate_draws(d, 3, 100'003);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    entrodraw::engine rng(3);
    std::vector<TestType> bulk(expected.size());
    d.generate_random(bulk, rng);
    CHECK(bulk == expected);
  }
  hwy::SetSupportedTargetsForTest(0);
  entrodraw::engine rng(3);
  std::list<TestType> linked(5);
  d.generate_random(linked, rng);
  CHECK(std::equal(linked.begin(), linked.end(), expected.begin()));
}

TEST_CASE("threads that share a distribution get their serial streams") {
  const distribution<> d("exp(-x^2/2)", {-inf, inf});
  std::vector<double> worker_draws;
  std::thread worker([&] { worker_draws = generate_draws(d, 1, 100'000); });
  const std::vector<double> main_draws = generate_draws(d, 2, 100'000);
  worker.join();
  CHECK(worker_draws == generate_draws(d, 1, 100'000));
  CHECK(main_draws == generate_draws(d, 2, 100'000));
}

TEST_CASE("quantile, cdf and pdf are exact at the ends and reject invalid arguments") {
  const distribution<> d("x*exp(-x)", {0, inf});
  CHECK((d.quantile(0) == 0 && d.upper_quantile(1) == 0 && std::isfinite(d.quantile(1))));
  CHECK((d.cdf(-1) == 0 && d.cdf(inf) == 1 && d.upper_cdf(-inf) == 1 && d.pdf(-1) == 0));
  CHECK_THAT(d.pdf(2), WithinRel(2 * std::exp(-2), 1e-9));
  CHECK_THAT(d.quantile(2e-22), WithinRel(2e-11, 1e-6));
  CHECK_THROWS_MATCHES(d.quantile(1.5), entrodraw::invalid_argument,
                       has_message("[0, 1], got 1.5"));
  CHECK_THROWS_WITH(d.quantile(NAN), contains_text("[0, 1]"));
  CHECK_THROWS_MATCHES(d.cdf(NAN), entrodraw::invalid_argument, has_message("not a number"));

  const std::vector u{0.1, 0.5, 0.9};
  std::vector<double> x(3);
  d.quantile(u, x);
  CHECK(x == std::vector{d.quantile(0.1), d.quantile(0.5), d.quantile(0.9)});
  x.pop_back();
  CHECK_THROWS_MATCHES(d.quantile(u, x), entrodraw::invalid_argument,
                       has_message("x.size() (2) must equal u.size() (3)"));
  std::ostringstream report;
  report << d.report();
  CHECK_THAT(report.str(),
             contains_text("u-error") && contains_text("objective") && contains_text("steps"));
}
