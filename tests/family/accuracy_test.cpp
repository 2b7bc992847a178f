// The documented error bounds at random parameters, against closed forms and the one-variable
// encoder.

#include <cmath>
#include <numbers>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include "family/support.hpp"
#include "support/catch.hpp"

namespace {

using namespace entrodraw;
using namespace family_test;

constexpr const char* klein_nishina = "(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2";

options make_options(double tolerance) {
  options settings;
  settings.tolerance = tolerance;
  return settings;
}

template <class Reference>
void check_accuracy(const family& f, Reference reference) {
  const measured_errors errors = measure_errors(f, reference);
  CAPTURE(errors.worst_point, errors.worst_tail_point);
  CHECK(errors.outside_count == 0);
  CHECK(errors.threshold_count <= 2);
  CHECK(errors.u_error <= f.report().tolerance);
  CHECK(errors.tail_error <= 1e-3);
  CHECK(f.report().u_error <= f.report().tolerance);
  CHECK(f.report().u_error > errors.u_error / 2);
}

void check_formula(const std::string& formula, domain range, const std::vector<parameter>& ranges,
                   double tolerance = 0) {
  CAPTURE(formula);
  for (const options& settings : {make_options(tolerance), get_table_options(tolerance)}) {
    const family f(formula, range, ranges, settings);
    check_accuracy(f,
                   make_univariate_reference(f, formula, [range](const point&) { return range; }));
    if (f.report().has_table) break;
  }
}

tails get_normal_tails(double z) {
  return {std::erfc(-z / std::numbers::sqrt2) / 2, std::erfc(z / std::numbers::sqrt2) / 2};
}

tails mix_tails(tails a, double weight_a, tails b, double weight_b) {
  const double total = weight_a + weight_b;
  return {(weight_a * a.below + weight_b * b.below) / total,
          (weight_a * a.above + weight_b * b.above) / total};
}

auto make_gamma_cdf(const point& p) {
  return [a = p[0]](double x) {
    return tails{boost::math::gamma_p(a, x), boost::math::gamma_q(a, x)};
  };
}

auto make_beta_cdf(double a, double b, double end = 1) {
  return [=](double x) {
    return tails{boost::math::ibeta(a, b, x / end), boost::math::ibeta(b, a, (end - x) / end)};
  };
}

}  // namespace

TEST_CASE("Physics families meet the tolerance over many decades") {
  check_formula(klein_nishina, {-1, 1}, {{"k", 1e-3, 1e3}});
  check_formula(klein_nishina, {-1, 1}, {{"k", 1e-3, 1e3}}, 1e-10);
  check_formula("x^2*exp(-sqrt(1+x^2)/theta)", {0, inf}, {{"theta", 0.01, 100}});
  check_formula("(1+x^2/n)^(-(n+1)/2)", {-inf, inf}, {{"n", 0.5, 100}});
}

TEST_CASE("A pole whose strength varies") {
  const family gamma("x^(a-1)*exp(-x)", {0, inf}, {{"a", 0.05, 50}});
  check_accuracy(gamma, make_gamma_cdf);
  for (const double a : {0.05, 0.0731, 0.9, 1.0, 3.3, 49.0, 50.0}) {
    const integral_result integral = gamma.integral(a);
    CHECK_THAT(integral.value, WithinAbs(std::tgamma(a), integral.error));
    CHECK(integral.error <= 2e-7 * integral.value);
    CHECK_THAT(gamma.cdf(a, a), WithinAbs(boost::math::gamma_p(a, a), 1e-7));
    CHECK_THAT(gamma.upper_cdf(a + 20, a), WithinRel(boost::math::gamma_q(a, a + 20), 1e-3));
    CHECK_THAT(gamma.pdf(a, a), WithinRel(boost::math::gamma_p_derivative(a, a), 2e-7));
  }
}

TEST_CASE("A callable, or its logarithm, meets the same tolerance") {
  const family gamma(log_density([](double x, double a) { return (a - 1) * std::log(x) - x; }),
                     {0, inf}, {{"a", 0.5, 5}});
  check_accuracy(gamma, make_gamma_cdf);
  std::mt19937_64 rng(4);
  for (double q = 0.5; q > 1e-12; q /= 1.3) {
    const double a = draw_parameter(gamma.parameters()[0], rng);
    for (const double x : {gamma.quantile(q, a), gamma.upper_quantile(q, a)}) {
      CHECK_THAT(gamma.pdf(x, a),
                 WithinRel(boost::math::gamma_p_derivative(a, x), q > 1e-3 ? 1e-7 : 1e-4));
    }
  }
  CHECK(gamma.pdf(-1, 1.7) == 0);
}

TEST_CASE("A parameter range that contains zero") {
  const family tilted("exp(k*x)", {0, 1}, {{"k", -100, 30}});
  check_accuracy(tilted, [](const point& p) {
    return [k = p[0]](double x) {
      return tails{std::expm1(k * x) / std::expm1(k), std::expm1(-k * (1 - x)) / std::expm1(-k)};
    };
  });
  for (const double k : {0.0, -0.0, 1e-300, -1e-300, -5e-324}) {
    CHECK_THAT(tilted.quantile(0.3, k), WithinAbs(0.3, 1e-7));
  }
}

TEST_CASE("A narrow peak that moves over a background") {
  const family line("1+1000*exp(-((x-m)/1e-3)^2/2)", {0, 10}, {{"m", 1, 9}});
  check_accuracy(line, [](const point& p) {
    return [m = p[0]](double x) {
      return mix_tails({x / 10, (10 - x) / 10}, 10, get_normal_tails((x - m) / 1e-3),
                       std::sqrt(2 * std::numbers::pi));
    };
  });
  check_formula("exp(-x)+1e-4/((x-m)^2+1e-8)", {0, 10}, {{"m", 1, 3}});
}

TEST_CASE("A pole that moves inside the domain") {
  const family pole("1/sqrt(abs(x-m))", {0, 1}, {{"m", 0.2, 0.8}});
  check_accuracy(pole, [](const point& p) {
    return [m = p[0]](double x) {
      // The mass from an end to a distance d from it, if the pole is at the distance c.
      const auto get_mass = [gap = std::sqrt(std::abs(x - m))](double d, double c, bool is_past) {
        return is_past ? std::sqrt(c) + gap : d / (std::sqrt(c) + gap);
      };
      const double total = std::sqrt(m) + std::sqrt(1 - m);
      return tails{get_mass(x, m, x > m) / total, get_mass(1 - x, 1 - m, x < m) / total};
    };
  });
  CHECK_THROWS_WITH(family("abs(x-m)^(-0.8)", {0, 1}, {{"m", 0.2, 0.8}}, get_table_options()),
                    contains_text("too sharp"));
}

TEST_CASE("Where one double holds more than the tolerance, draws are right to one double") {
  const family edge("(x-a)^(-0.8)*exp(-x)", {"a", inf}, {{"a", 1, 5}});
  std::mt19937_64 rng(6);
  double max_error = 0;
  for (double u = 1e-3; u < 2e-2; u += 2e-6) {
    const double a = draw_parameter(edge.parameters()[0], rng);
    const double x = edge.quantile(u, a);
    const auto get_cdf = [&](double side) {
      return boost::math::gamma_p(0.2, std::max(0.0, std::nextafter(x, side) - a));
    };
    max_error = std::max({max_error, get_cdf(-inf) - u, u - get_cdf(inf)});
  }
  CHECK(max_error <= 1e-7);
  CHECK_THROWS_WITH(family("exp(-a*(x-1e9)^2)", {-inf, inf}, {{"a", 1, 2}}, get_table_options()),
                    contains_text("too sharp"));

  const family thermal("exp(-(x-1)^2/(2*T))", {-inf, inf}, {{"T", 0, 1}});
  CHECK_THAT(get_normal_tails((thermal.quantile(0.3, 1e-12) - 1) / 1e-6).below,
             WithinAbs(0.3, 1e-7));
}

TEST_CASE("Zeros of f that move") {
  check_formula("sin(k*x)^2", {0, 1}, {{"k", 7, 9}});
  check_formula("(sin(k*x)/x)^2", {-1, 1}, {{"k", 4, 5}});

  const family node([](double x, double m) { return (x - m) * (x - m); }, {0, 1},
                    {{"m", 0.4, 0.5}});
  for (double x = 0.01; x < 1; x += 0.02) {
    const double total = std::pow(0.42, 3) + std::pow(0.58, 3);
    CHECK_THAT(node.cdf(x, 0.42),
               WithinAbs((std::pow(x - 0.42, 3) + std::pow(0.42, 3)) / total, 1e-7));
    CHECK_THAT(node.pdf(x, 0.42), WithinRel(3 * std::pow(x - 0.42, 2) / total, 1e-3));
  }
}

TEST_CASE("A second mode that appears part-way through the range") {
  const family two("exp(-x^2/2)+max(0,p-1)*exp(-(x-12)^2/2)", {-inf, inf}, {{"p", 0, 3}});
  const auto make_reference = [](const point& p) {
    return [weight = std::max(0.0, p[0] - 1)](double x) {
      return mix_tails(get_normal_tails(x), 1, get_normal_tails(x - 12), weight);
    };
  };
  check_accuracy(two, make_reference);
  for (const double excess : {1e-3, 1e-6, 1e-9, 1e-11}) {
    const double p = 1 + excess;
    CHECK_THAT(make_reference({p})(two.upper_quantile(excess / 3, p)).above,
               WithinRel(excess / 3, 1e-3));
  }
  check_formula("exp(-x^4+p*x^2+0.3*x)", {-inf, inf}, {{"p", -2, 8}});
}

TEST_CASE("Jumps and gaps, in x or in the parameter") {
  check_formula("x<c ? 1 : 3", {0, 1}, {{"c", 0.1, 0.9}});
  check_formula("abs(x)>1 ? exp(-abs(x-p)) : 0", {-inf, inf}, {{"p", -0.5, 0.5}});
  const family flip("p>2.7 ? x : 1-x", {0, 1}, {{"p", 1, 10}});
  CHECK_THAT(flip.quantile(0.25, std::nextafter(2.7, 3)), WithinAbs(0.5, 1e-7));
  CHECK_THAT(flip.quantile(0.75, 2.7), WithinAbs(0.5, 1e-7));
}

TEST_CASE("A narrow resonance in the parameter is detected") {
  const auto get_height = [](double p) {
    return 100 / std::pow(1 + std::pow((p - 3.3) / 1e-2, 2), 6);
  };
  const family formula("1+100*x*exp(-((p-3.3)/1e-6)^2)", {0, 1}, {{"p", 1, 10}});
  const family callable([&](double x, double p) { return 1 + x * get_height(p); }, {0, 1},
                        {{"p", 1, 10}});
  CHECK_THAT(formula.integral(3.3).value, WithinRel(51, 1e-7));
  CHECK_THAT(callable.integral(3.3).value, WithinRel(51, 1e-7));
  CHECK_THAT(formula.cdf(0.5, 3.3), WithinAbs(13.0 / 51, 1e-7));
}

TEST_CASE("Limits that depend on the parameter, starting at a threshold") {
  const family spectrum("x^2*(Q-x)^2", {0, "Q"}, {{"Q", 0, 10}});
  check_accuracy(spectrum, [](const point& p) { return make_beta_cdf(3, 3, p[0]); });
  for (const double q : {1e-25, 1e-7, 0.3, 10.0}) {
    CHECK_THAT(spectrum.integral(q).value, WithinRel(std::pow(q, 5) / 30, 1e-7));
    CHECK(spectrum.support(q).upper == q);
    CHECK_THAT(spectrum.quantile(0.5, q), WithinRel(q / 2, 1e-7));
  }
  CHECK(spectrum.integral(0).value == 0);
  CHECK_THROWS_WITH(spectrum.quantile(0.5, 0), contains_text("threshold"));

  const std::string formula = "1/x^2+1/(T-x)^2-1/(x*(T-x))";
  const family moller(formula, {1e-3, [](double t) { return t / 2; }}, {{"T", 2e-3, 100}});
  check_accuracy(moller, make_univariate_reference(moller, formula, [](const point& p) {
                   return domain{1e-3, p[0] / 2};
                 }));
  CHECK(moller.integral(2e-3).value == 0);
  CHECK_THROWS_WITH(moller.at(2e-3), contains_text("threshold"));
}

TEST_CASE("A root at the end of a domain that shrinks to a few doubles") {
  const family spectrum("sqrt(x-1)*(W-x)^2", {1, "W"}, {{"W", 1, 20}});
  const auto make_reference = [](const point& p) {
    return [shifted = make_beta_cdf(1.5, 3, p[0] - 1)](double x) { return shifted(x - 1); };
  };
  check_accuracy(spectrum, make_reference);
  CHECK_NOTHROW(spectrum.at(1 + 1e-7));
  for (const double w : {1 + 1e-12, 1 + 1e-6}) {
    const double expected = std::pow(w - 1, 3.5) * boost::math::beta(1.5, 3);
    CHECK_THAT(spectrum.integral(w).value, WithinAbs(expected, spectrum.integral(w).error));
  }
}

TEST_CASE("An integral that vanishes in a fixed domain") {
  const family thermal("exp(-x/T)", {0, inf}, {{"T", 0, 10}});
  check_accuracy(thermal, [](const point& p) {
    return [t = p[0]](double x) { return tails{-std::expm1(-x / t), std::exp(-x / t)}; };
  });
  CHECK(thermal.integral(0).value == 0);
  CHECK_THROWS_WITH(thermal.quantile(0.5, 0), contains_text("threshold"));
}

TEST_CASE("A limit of arithmetic and square roots is exact, even under a pole") {
  const auto lower_limit = [](double k) { return std::sqrt(1 + k * k) / (1 + 2 * k); };
  const family f("1/sqrt(x-sqrt(1+k^2)/(1+2*k))", {"sqrt(1+k^2)/(1+2*k)", 2}, {{"k", 0.1, 10}});
  for (double k = 0.1; k < 10; k *= 1.13) CHECK(f.support(k).lower == lower_limit(k));
  check_accuracy(f, [&](const point& p) {
    return [from = lower_limit(p[0])](double x) {
      const double below = std::sqrt((x - from) / (2 - from));
      return tails{below, (2 - x) / (2 - from) / (1 + below)};
    };
  });
}

TEST_CASE("Draws stay inside a fitted limit") {
  const auto lower_limit = [](double k) { return 1 / (1 + 2 * k); };
  const family energy("1/x", {lower_limit, 1}, {{"k", 1e-3, 1e3}});
  for (double k = 1e-3; k < 1e3; k *= 1.013) {
    CHECK(energy.quantile(1e-300, k) >= lower_limit(k));
    CHECK_THAT(energy.quantile(0, k), WithinRel(lower_limit(k), 1e-14));
    CHECK_THAT(std::log(energy.quantile(0.3, k)) / std::log(lower_limit(k)), WithinAbs(0.7, 1e-7));
  }
}

TEST_CASE("The error of a fitted limit is reported, or throws if it exceeds the tolerance") {
  const auto lower_limit = [](double k) { return std::exp(k); };
  const family slab("1", {lower_limit, 3}, {{"k", 1, 1.09}});
  double max_error = 0;
  for (double k = 1; k < 1.09; k += 1e-3) {
    max_error = std::max(
        max_error,
        std::abs((slab.quantile(1e-12, k) - lower_limit(k)) / (3 - lower_limit(k)) / 1e-12 - 1));
  }
  CHECK(max_error > 1e-3);
  CHECK(slab.report().tail_error >= max_error);
  CHECK_THROWS_WITH(family("(x-exp(k))^(-0.8)", {lower_limit, 4}, {{"k", 0, 1}}),
                    contains_text("rounding error of a limit"));

  const family closing("1/x", {[](double k) { return 1 / (1 + 2 * k); }, 1}, {{"k", 0, 1}});
  CHECK(closing.report().u_error <= 1e-7);
  CHECK_THAT(closing.integral(1e-5).value, WithinRel(std::log1p(2e-5), 1e-7));
  CHECK_THROWS_WITH(closing.at(1e-9), contains_text("threshold"));
}

TEST_CASE("Two parameters and three, also as a table at a looser tolerance") {
  const family beta("x^(a-1)*(1-x)^(b-1)", {0, 1}, {{"a", 0.5, 1.5}, {"b", 0.7, 2}});
  check_accuracy(beta, [](const point& p) { return make_beta_cdf(p[0], p[1]); });
  CHECK_THAT(beta.integral(0.6, 1.9).value, WithinRel(boost::math::beta(0.6, 1.9), 2e-7));

  const family scaled("x^(a-1)*(Q-x)^(b-1)", {0, "Q"}, {{"a", 2, 3}, {"b", 2, 3}, {"Q", 1, 2}});
  CHECK(scaled.report().tolerance == 1e-7);
  const auto make_reference = [](const point& p) { return make_beta_cdf(p[0], p[1], p[2]); };
  check_accuracy(scaled, make_reference);
  check_accuracy(
      family("x^(a-1)*(Q-x)^(b-1)", {0, "Q"}, scaled.parameters(), get_table_options(1e-5)),
      make_reference);
}
