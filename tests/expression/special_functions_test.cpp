#include "expression/special_functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/discrete.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/export.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/formula.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/multivariate.hpp>

#include "expression/special_bounds.hpp"
#include "support/catch.hpp"
#include "support/random_numbers.hpp"

namespace {

using entrodraw::domain;
using entrodraw::inf;
using entrodraw::expression::operation;

/// A range of any width, at a distance from 0 of about `1 / scale` to `scale`, within `valid`.
domain draw_range(random_numbers& random, domain valid, double scale) {
  const double sign = valid.lower < 0 && random.uniform_index(2) == 0 ? -1 : 1;
  const double lower = sign * random.log_uniform(1 / scale, std::min(scale, valid.upper));
  const double upper = lower + std::abs(lower) * random.log_uniform(1e-4, 10);
  return {std::clamp(lower, valid.lower, valid.upper), std::clamp(upper, valid.lower, valid.upper)};
}

std::array<domain, 3> draw_box(random_numbers& random, operation op) {
  const auto [a, b, c] = get_special_domains(op);
  std::array box{draw_range(random, a, 1000), draw_range(random, b, 50), draw_range(random, c, 50)};
  const bool has_fixed_parameters = random.uniform_index(2) == 0;
  for (domain* range : {&box[1], &box[2]}) {
    if (has_fixed_parameters) range->upper = range->lower;
    if (has_integer_parameters(op))
      *range = {std::floor(range->lower), std::floor(std::min(range->upper, 50.0))};
  }
  return box;
}

/// Whether the bounds on `box` hold at random points in it.
bool is_enclosed(random_numbers& random, operation op, const std::array<domain, 3>& box) {
  using entrodraw::expression::extended_float;
  const auto shape = analyze_special(op, box);
  for (int k = 0; k < 8; ++k) {
    std::array<double, 3> point{};
    for (std::size_t j = 0; j < 3; ++j) {
      point[j] = random.uniform(box[j].lower, box[j].upper);
      if (j > 0 && has_integer_parameters(op)) point[j] = std::round(point[j]);
    }
    const extended_float value = apply(op, extended_float(point[0]), point[1], point[2]);
    const extended_float rounding = (abs(value) + (op >= operation::log_landau ? 1 : 0)) * 1e-12;
    if (value.is_nan() || value + rounding < shape.bounds.lower ||
        value - rounding > shape.bounds.upper)
      return false;
    if (!shape.deviation || box[0].lower == box[0].upper) continue;
    const double fraction = (point[0] - box[0].lower) / (box[0].upper - box[0].lower);
    const double distance =
        static_cast<double>(value) - std::lerp(shape.ends.lower, shape.ends.upper, fraction);
    const double margin = 1e-12 * (1 + std::abs(shape.ends.lower) + std::abs(shape.ends.upper));
    if (distance < shape.deviation->lower - margin || distance > shape.deviation->upper + margin)
      return false;
  }
  return true;
}

}  // namespace

TEST_CASE("special functions match mpmath, also beyond the range of a double") {
  // The logarithm of each, from 30-digit arithmetic.
  const std::vector<std::pair<std::string, double>> cases{
      {"landau(-12)", -59869.560653035125},
      {"landau(-3)", -7.3026831781252752},
      {"landau(0.0)", -1.7211845500573492},
      {"landau(1.99)", -2.2511813414297726},
      {"landau(7.0)", -3.7779957565989733},
      {"landau(1000000.0)", -27.63099533034435},
      {"synchrotron(1e-12)", -8.44509198489349},
      {"synchrotron(0.03)", -0.48840098747060901},
      {"synchrotron(1)", -0.42859636164534911},
      {"synchrotron(1000.0)", -996.31956838657199},
      {"voigt(0,sqrt(0.5),1)", -1.4219704528579483},
      {"voigt(3,sqrt(0.5),0.001)", -9.0797443248988669},
      {"voigt(7,sqrt(0.5),1e-12)", -32.63578461555553},
      {"voigt(2,sqrt(0.5),50)", -5.0585499196860463},
      {"voigt(2000000000.0,sqrt(0.5),1)", -43.977555920862113},
      {"fermi(82,1e-06,200)", 9.6349982578432589},
      {"fermi(82,1,200)", 2.9964587389241803},
      {"fermi(-30,0.01,200)", -4.7933179274031516},
      {"gamma_p(300,10)", -734.09653895773933},
      {"gamma_q(2.5,1e4)", -9986.469022316259},
      {"1-gamma_p(2.5,100)", -93.361965454124596},
      {"ibeta(400,30,0.1)", -820.52428413268513},
      {"expint(3,0.1)", -0.87636964406864511},
      {"e1(1000)", -1006.9087537832978},
      {"ei(1)", 0.63928100882126903},
      {"-ei(-800)", -806.68585939233841},
      {"airy_ai(-2)", -1.4810120324046453},
      {"airy_ai(1000)", -21084.843522026387},
      {"-airy_ai_prime(101)", -676.80321358289281},
      {"airy_bi(200)", 1883.7211757178141},
      {"airy_bi_prime(1)", -0.069954833960837371},
      {"abs(legendre(30,7,0.3))", 20.989614430323805},
      {"legendre(7,3,0.5)", 4.7594787073767356},
      {"zeta(3)", 0.18403417539149142},
      {"digamma(10)", 0.81170884148308416},
      {"erfinv(0.5)", -0.74037238988086375},
  };
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK_THAT(entrodraw::evaluate_formula("log(" + text + ")"),
               WithinAbs(expected, 2e-14 * std::max(1.0, std::abs(expected))));
  }
}

TEST_CASE("the bounds of a special function enclose its values on random boxes") {
  random_numbers random(17);
  for (int code = static_cast<int>(operation::lgamma) + 1;
       code <= static_cast<int>(entrodraw::expression::last_operation); ++code) {
    const auto op = static_cast<operation>(code);
    for (int trial = 0; trial < 300; ++trial) {
      const std::array box = draw_box(random, op);
      CAPTURE(code, box[0].lower, box[0].upper, box[1].lower, box[1].upper, box[2].lower,
              box[2].upper);
      CHECK(is_enclosed(random, op, box));
    }
  }
}

TEST_CASE("densities with special functions have their known integrals") {
  constexpr double pi = std::numbers::pi;
  struct integral_case {
    const char* formula;
    domain range;
    double expected;
  };
  const std::vector<integral_case> cases{
      {"landau(x,3,2)", {-inf, inf}, 2},
      {"voigt(x-3,1,0.5)", {-inf, inf}, 1},
      {"synchrotron(x)/x", {0, inf}, 5 * pi / 3},
      {"airy_ai(x)", {0, inf}, 1.0 / 3},
      {"legendre(20,x)^2", {-1, 1}, 2.0 / 41},
      {"1-gamma_p(3.5,x)", {0, inf}, 3.5},
      {"e1(x)-ei(-x)", {0, inf}, 2},
      {"ibeta(3e6,7e6,x)", {0, 1}, 0.7},
      {"erfinv(x)", {0, 1}, std::numbers::inv_sqrtpi},
      {"ROOT::Math::crystalball_pdf(x,1.5,3,1)", {-inf, inf}, 1},
      // Narrow peaks on a background.
      {"1+landaun(x,0.5,1e-7)", {0, 1}, 2 - 2.0000059e-7},
      {"1+voigt(x-0.6617,1e-7,1e-20)", {0, 1}, 2},
      {"1+1e7*synchrotron(1e7*abs(x-0.3))", {0, 1}, 1 + 16 * pi / (9 * std::sqrt(3))},
      {"1+3e7*airy_ai(1e7*abs(x-0.3))", {0, 1}, 3},
      {"1+1e13*gamma_q(3,1e13*x)", {0, 1}, 4},
      {"1+1e7*expint(2,1e7*abs(x-0.3))", {0, 1}, 2},
  };
  for (const integral_case& c : cases) {
    CAPTURE(c.formula);
    CHECK_THAT(entrodraw::distribution<>(c.formula, c.range).integral().value,
               WithinRel(c.expected, 2e-10));
  }
  CHECK_THAT(entrodraw::distribution<>("landau(x,0,1)", {-inf, inf}).cdf(0),
             WithinAbs(0.28683288, 1e-8));
}

TEST_CASE("a family draws from a special function after loading, and refuses to export it") {
  entrodraw::options settings;
  settings.sampling = entrodraw::sampling_method::rejection;
  const entrodraw::family trained("ibeta(2,1,x)*gamma_q(1,k*x)*exp(k*x)", {0, 1}, {{"k", 1, 1.1}},
                                  settings);
  const auto loaded = entrodraw::from_bytes<entrodraw::family>(entrodraw::to_bytes(trained));
  CHECK_THAT(loaded.cdf(0.5, 1.05), WithinAbs(0.125, 1e-7));
  constexpr int draw_count = 20'000;
  entrodraw::engine rng(1);
  double sum = 0;
  for (int k = 0; k < draw_count; ++k) sum += loaded(rng, 1.05);
  CHECK_THAT(sum / draw_count, WithinAbs(0.75, 0.007));  // Five standard errors.
  CHECK_THROWS_WITH(entrodraw::to_source(loaded, entrodraw::language::c, "f"),
                    contains_text("special function") && contains_text("inversion"));
}

TEST_CASE("each special function has an envelope in a family") {
  entrodraw::options settings;
  settings.sampling = entrodraw::sampling_method::rejection;
  for (const std::string call :
       {"airy_ai(-u)", "airy_ai_prime(u)", "airy_bi(u)", "airy_bi_prime(u)", "ei(u)", "erfinv(u)",
        "erfcinv(u)", "digamma(u)", "zeta(1+u)", "legendre(9,u)", "landau(u)", "synchrotron(u)",
        "voigt(u,1,k)", "gamma_p(k,u)", "gamma_q(2,u)", "expint(2,u)", "fermi(9,u,20)",
        "ibeta(2,k,u)"}) {
    CAPTURE(call);
    const entrodraw::family f("u = 0.5+0.1*k*x; 5+" + call, {0, 1}, {{"k", 1, 1.1}}, settings);
    CHECK(f.report().fallback_fraction == 0);
    CHECK(f.report().evaluations_per_draw < 0.1);
  }
}

TEST_CASE("integer distributions take special functions") {
  CHECK_THAT(entrodraw::discrete("binomial(10,n)", {0, 20}).cdf(4), WithinAbs(386.0 / 1024, 1e-10));
  CHECK_THAT(entrodraw::discrete("3^n/n!", {0, inf}).pmf(0), WithinRel(std::exp(-3.0), 1e-10));
  CHECK_THAT(entrodraw::discrete("1e-9+voigt(n-7e8,3,1e-9)", {1, 1e9}).integral().value,
             WithinRel(2, 1e-9));
}

TEST_CASE("several variables take special functions, and their narrow peak is found") {
  entrodraw::options settings;
  settings.max_evaluations = 200'000;
  settings.threads = 1;
  const entrodraw::multivariate peak(
      "u = voigt(x-0.3,1e-5,1e-12); u*voigt(y-0.6,1e-5,1e-12)+ibeta(2,1,y)",
      {{"x", 0, 1}, {"y", 0, 1}}, settings);
  CHECK_THAT(peak.integral().value, WithinAbs(4.0 / 3, 5 * peak.integral().error + 1e-6));
  CHECK(peak.integral().error < 0.02);
}
