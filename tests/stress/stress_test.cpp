// Many draws and many random densities against closed forms. A quick version runs by default, and
// `stress_test '[full]'` runs all of it.

#include <array>
#include <iostream>

#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <entrodraw/entrodraw.hpp>

#include "multivariate/support.hpp"
#include "support/random_density.hpp"
#include "support/random_derivative.hpp"
#include "support/random_mixture.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::inf;
namespace math = boost::math;

// For each of the 90 comparisons of counts, so one seed in 10,000 fails.
constexpr double false_positive_rate = 1e-6;

void check_rare_count(double count, double expected) {
  const math::poisson poisson(expected);
  CAPTURE(count, expected);
  CHECK(cdf(poisson, count) > false_positive_rate / 2);
  CHECK((count == 0 || cdf(complement(poisson, count - 1)) > false_positive_rate / 2));
}

// Chi-square over bins of equal probability, and the counts in tails of 1e-3 to 1e-9.
template <class Real, class Reference, class Fill>
void check_counts(const char* name, const Reference& reference, std::size_t count, Fill fill) {
  constexpr std::size_t bin_count = 1024;
  std::array<double, bin_count> edges{};
  for (std::size_t i = 1; i < bin_count; ++i)
    edges[i] = quantile(reference, static_cast<double>(i) / bin_count);
  const double lower_tail_end = quantile(reference, 1e-3);
  const double upper_tail_start = quantile(complement(reference, 1e-3));

  std::array<double, bin_count> counts{};
  std::vector<double> tails;
  std::vector<Real> block(10'000);
  for (std::size_t offset = 0; offset < count; offset += block.size()) {
    fill(block);
    for (const double x : block) {
      std::size_t bin = 0;
      for (std::size_t step = bin_count / 2; step > 0; step /= 2)
        bin += x > edges[bin + step] ? step : 0;
      ++counts[bin];
      if (x < lower_tail_end || x > upper_tail_start) tails.push_back(x);
    }
  }

  INFO(name);
  const auto total = static_cast<double>(count);
  double chi_square = 0;
  for (const double observed : counts)
    chi_square += std::pow(observed - total / bin_count, 2) / total * bin_count;
  const double p_value = cdf(complement(math::chi_squared(bin_count - 1), chi_square));
  std::cout << fmt::format("{}: {} draws, chi-square's p = {:.3f}\n", name, count, p_value);
  CHECK(p_value > false_positive_rate);
  for (const double tail : {1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9}) {
    const double low = quantile(reference, tail);
    const double high = quantile(complement(reference, tail));
    const auto below = std::ranges::count_if(tails, [=](double x) { return x < low; });
    const auto above = std::ranges::count_if(tails, [=](double x) { return x > high; });
    check_rare_count(static_cast<double>(below), tail * total);
    check_rare_count(static_cast<double>(above), tail * total);
  }
}

void check_draws(std::size_t count) {
  entrodraw::engine rng(1);
  const auto check = [&]<class Real>(const char* name, const distribution<Real>& d,
                                     auto reference) {
    check_counts<Real>(name, reference, count, [&](auto& block) { d.generate_random(block, rng); });
  };
  check("normal", distribution<>("exp(-x^2/2)", {-inf, inf}), math::normal());
  check("Cauchy", distribution<>("1/(1+x^2)", {-inf, inf}), math::cauchy());
  check("gamma", distribution<>("x^(-0.7)*exp(-x)", {0, inf}), math::gamma_distribution(0.3));
  check("beta", distribution<>([](double x) { return (1 - x) / std::sqrt(x); }, {0, 1}),
        math::beta_distribution(0.5, 2.0));
  check("float log-normal", distribution<float>("exp(-ln(x)^2/8)/x", {0, inf}),
        math::lognormal(0, 2));

  // A Weibull draw, raised to the power of its shape, is exponential whatever that shape.
  const entrodraw::family weibull("x^(a-1)*exp(-x^a)", {0, inf}, {{"a", 0.5, 4}});
  const distribution<> shape("1/x", {0.5, 4});
  std::vector<double> shapes;
  check_counts<double>("Weibull family", math::gamma_distribution(1.0), count, [&](auto& block) {
    shapes.resize(block.size());
    shape.generate_random(shapes, rng);
    weibull.generate_random(block, rng, shapes);
    for (std::size_t i = 0; i < block.size(); ++i) block[i] = std::pow(block[i], shapes[i]);
  });
}

template <class Reference>
double measure_u_error(Reference& reference, const distribution<>& d) {
  long double max_error = 0;
  for (int i = 0; i < 1000; ++i) {
    const double u = reference.draw_test_probability();
    const double x = d.quantile(u);
    max_error = std::max({max_error, reference.cdf(std::nextafter(x, -inf)) - u,
                          u - reference.cdf(std::nextafter(x, inf))});
  }
  return static_cast<double>(max_error);
}

template <class Reference>
double check_formula(std::uint64_t seed) {
  Reference reference(seed);
  CAPTURE(seed, reference.formula, reference.range.lower, reference.range.upper);
  double error = 0;
  CHECK_NOTHROW(error = measure_u_error(reference, {reference.formula, reference.range}));
  CHECK(error <= 1e-10);
  return error;
}

template <class Reference>
void check_formulas(const char* kind, std::uint64_t count) {
  double max_error = 0;
  for (std::uint64_t seed = 0; seed < count; ++seed)
    max_error = std::max(max_error, check_formula<Reference>(seed));
  std::cout << fmt::format("{} formulas with {}: max u-error {:.2g}\n", count, kind, max_error);
}

void check_random_mixture(std::uint64_t seed, std::size_t d, double contrast, std::size_t events) {
  const random_mixture reference(seed, d, contrast);
  CAPTURE(seed, reference.formula);
  const entrodraw::multivariate sampler(reference.formula, make_unbounded_box(d));
  check_integral(sampler.integral(), reference.integral());
  const std::vector<double> points = draw_points(sampler, events);
  for (const random_mixture::half_space& side : reference.get_test_half_spaces()) {
    check_mean(events, side.probability,
               [&](std::size_t n) { return side.contains(&points[n * d]) ? 1 : 0; });
  }
}

}  // namespace

TEST_CASE("a million draws pass chi-square and tail counts") { check_draws(1'000'000); }

TEST_CASE("random narrow features in random units are all found") {
  check_formulas<random_density>("narrow features", 200);
  // Regression seeds: a steep slope in a singular panel, a box next to a kink, a peak just beyond a
  // polynomial segment, a breakpoint where f is smooth, a segment that starts on a steep slope,
  // a median in a box of few doubles.
  for (const std::uint64_t seed : {339, 398, 429, 1389, 1534, 1842, 2365, 2846, 5458, 6443, 9419})
    check_formula<random_density>(seed);
}

TEST_CASE("random formulas in which x repeats meet the tolerance") {
  check_formulas<random_derivative>("repeated x", 100);
  check_formula<random_derivative>(5431);  // Its terms cancel exactly at an end of the domain.
}

TEST_CASE("a random mixture of rotated normals has its closed-form probabilities") {
  check_random_mixture(1, 3, 1, 100'000);
  check_random_mixture(2, 5, 1e6, 100'000);
}

TEST_CASE("a billion draws pass chi-square and tail counts", "[.][full]") {
  check_draws(1'000'000'000);
}

TEST_CASE("ten thousand random formulas of each kind meet the tolerance", "[.][full]") {
  check_formulas<random_density>("narrow features", 10'000);
  check_formulas<random_derivative>("repeated x", 10'000);
}

TEST_CASE("a million events from each of 54 random mixtures match their probabilities",
          "[.][full]") {
  const std::uint64_t seed = GENERATE(range(0, 27));
  check_random_mixture(seed, 2 + seed % 9, GENERATE(1.0, 1e6), 1'000'000);
}
