// Families that draw by rejection, against references and the one-variable sampler.

#include <cmath>
#include <numbers>
#include <random>

#include <fmt/format.h>
#include <entrodraw/model_file.hpp>

#include "family/cases.hpp"
#include "family/envelope/cell_tree.hpp"
#include "family/envelope_support.hpp"
#include "family/support.hpp"
#include "support/catch.hpp"

namespace {

using namespace entrodraw;
using namespace family_test;

std::vector<double> draw_values(const family& f, std::mt19937_64& rng) {
  std::vector<double> p;
  for (const parameter& range : f.parameters()) {
    const double value = draw_parameter(range, rng);
    p.push_back(range.is_integer ? std::round(value) : value);
  }
  return p;
}

/// Compares the kernel's accepted density and the CDF with a one-variable encoder of `formula`: at
/// random quantiles, and on both sides of each end of its segments, where any discontinuity is.
/// Returns false if there is nothing to compare at p.
bool compare_with_univariate(const family& f, const std::string& formula,
                             const std::vector<double>& p) {
  CAPTURE(formula, p);
  if (f.integral(p.data()).logarithm == -inf) return false;
  std::vector<constant> values;
  for (const parameter& range : f.parameters()) values.push_back({range.name, p[values.size()]});
  const expression::formula bound(formula, {"x"}, values);
  univariate::formula_source source(bound);
  options settings;
  settings.tolerance = 1e-9;
  const univariate::trained_model exact =
      univariate::train_encoder(source, f.support(p.data()), settings);
  const edraw_envelope& e = detail::access::get_state(f).envelope;
  double cdf_error = 0;
  std::vector<std::array<double, 2>> ratios;  // Each with the mass that it represents.
  for (const univariate::cdf_segment& segment : exact.encoder.components.front().segments) {
    for (const double s : {1e-4, 0.13, 0.37, 0.62, 0.89, 1 - 1e-4}) {
      const double x = segment.span.position(s);
      const double mass = exact.encoder.density(x) * std::abs(segment.span.jacobian(x)) / 6;
      // A double next to a moving origin is too coarse to recover t from.
      if (!(mass > 1e-14) || segment.span.width() < 1e-7 * std::abs(x)) continue;
      cdf_error =
          std::max(cdf_error, std::abs(f.cdf(x, p.data()) - exact.encoder.signed_probability(
                                                                univariate::tail::lower, x)));
      const std::optional<double> density = get_accepted_density(e, p.data(), x);
      if (density)
        ratios.push_back(
            {*density / std::exp(families::evaluate_log(bound, x, {}) - exact.summary.log_integral),
             mass});
    }
  }
  CHECK(cdf_error <= 1e-7);
  if (ratios.empty()) return false;
  const double reference = std::ranges::max(ratios, {}, [](const auto& r) { return r[1]; })[0];
  double density_error = 0;
  for (const auto& [ratio, mass] : ratios) density_error += mass * std::abs(ratio / reference - 1);
  // Under a very loose envelope all trials fail, and the draw integrates f.
  const double acceptance =
      reference / std::ldexp(1, int{EDRAW_MIN_BIN_BITS} + EDRAW_THRESHOLD_BITS);
  if (reference > 0)
    CHECK(density_error * std::min(1.0, acceptance * double{EDRAW_MAX_TRIALS}) <= 1e-7);
  return true;
}

void check_family(const family& f, const std::string& formula, int point_count = 12) {
  CAPTURE(formula);
  std::mt19937_64 rng(8);
  int compared_count = 0;
  for (int i = 0; i < point_count; ++i) {
    const std::vector<double> p = draw_values(f, rng);
    if (!compare_with_univariate(f, formula, p)) continue;
    CAPTURE(p);
    if (++compared_count == 1) CHECK(measure_draws(f, p) < 6);
  }
  CHECK(compared_count > 0);
}

family train_and_check(const std::string& formula, const family_domain& range,
                       const std::vector<parameter>& parameters) {
  CAPTURE(formula);
  const family f(formula, range, parameters);
  check_family(f, formula);
  CHECK(f.report().fallback_fraction < 0.01);
  return f;
}

/// A term in x, a and b with a kink, a jump, a narrow peak, a pole or cancellation.
std::string make_random_term(std::mt19937_64& rng) {
  const auto draw = [&](double lower, double upper) {
    return std::uniform_real_distribution<>(lower, upper)(rng);
  };
  const std::array coefficients{draw(-1, 1), draw(-1, 1), draw(0.3, 1.5),
                                std::pow(10, draw(-5, -1))};
  const auto [along_a, along_b, offset, width] = coefficients;
  const std::string distance =
      fmt::format("(x-({:.3f}*a+{:.3f}*b+{:.3f}))", along_a, along_b, offset);
  switch (rng() % 8) {
    case 0: return fmt::format("abs{}", distance);
    case 1: return fmt::format("({}>0 ? 2 : a*b)", distance);
    case 2: return fmt::format("exp(-({0}/{1:.2g})^2)/{1:.2g}", distance, width);
    case 3: return fmt::format("{1:.2g}/({0}^2+({1:.2g})^2)", distance, width);
    case 4: return fmt::format("abs{}^(-0.4)", distance);
    case 5: return "(exp(-x*a)-exp(-x*(a+1e-4*b)))*1e4";
    case 6: return fmt::format("exp(-x*max(a,b+{:.3f}))", along_a);
    default: return fmt::format("b^floor(3*x+{:.3f}*a)", along_a);
  }
}

/// The envelope of a formula on [0, 1], before and after its bands are tightened.
std::array<families::envelope, 2> fit_and_tighten(const std::string& formula,
                                                  const std::vector<parameter>& parameters,
                                                  std::size_t max_bin_count) {
  const options settings;
  const families::family_definition definition(formula, {0, 1}, parameters, settings);
  const families::training_budget budget(settings, false);
  families::cell_tree tree(
      parameters,
      families::decompose_absolute(families::envelope_problem::from_definition(definition)),
      nullptr, 1e-7);
  tree.refine(max_bin_count, SIZE_MAX, budget);
  const families::envelope before = tree.build_envelope();
  tree.tighten(SIZE_MAX / 2, budget);
  return {before, tree.build_envelope()};
}

}  // namespace

TEST_CASE("The reference families meet the tolerance with default options") {
  for (const family_case& source : read_cases()) {
    CAPTURE(source.name);
    const family f = source.train();
    for (const auto& [p, x_cdf] : source.references) {
      CAPTURE(p);
      for (const auto& [x, probability] : x_cdf)
        CHECK_THAT(f.cdf(x, p.data()), WithinAbs(probability, 1e-7));
      compare_with_univariate(f, source.formula, p);
    }
    check_family(f, source.formula, 6);
    CHECK(f.report().bytes < 8'000'000);
    CHECK(f.report().evaluations_per_draw < 0.2);
  }
}

TEST_CASE("Random formulas with moving features agree with the one-variable sampler") {
  std::mt19937_64 rng(14);
  const std::array<family_domain, 3> domains{{{0, 2}, {"max(a,b)/4", "1+a"}, {0, "min(2,3*a+b)"}}};
  options settings;
  settings.max_evaluations = 150'000;  // A loose envelope is as exact as a tight one.
  for (int i = 0; i < 12; ++i) {
    std::string formula = "(" + make_random_term(rng) + ")";
    formula += rng() % 3 == 0 ? "*(0.1+" : "+(";
    formula += make_random_term(rng) + ")";
    CAPTURE(formula, i);
    const family f(formula, domains[i % domains.size()], {{"a", 0.1, 1}, {"b", 0.2, 1.5}},
                   settings);
    check_family(f, formula);
  }
}

TEST_CASE("A pole at a position that is rounded, beside another term") {
  train_and_check("1+abs(x-(0.684*a-0.797*b+1.316))^(-0.4)", {0, 2},
                  {{"a", 0.1, 1}, {"b", 0.2, 1.5}});
}

TEST_CASE("Poles at limits that move") {
  train_and_check("1/sqrt(a^2-x^2)*exp(b*x)", {"-a", "a"}, {{"a", 0.1, 10}, {"b", -1, 1}});
  train_and_check("(x-a)^(-0.7)*exp(-b*x)", {"a", inf}, {{"a", -3, 5}, {"b", 0.5, 2}});
}

TEST_CASE("Factors and scales that vary widely with the parameters leave the envelope tight") {
  const auto check_tight = [](const std::string& formula, const family_domain& range,
                              const std::vector<parameter>& parameters) {
    CAPTURE(formula);
    CHECK(train_and_check(formula, range, parameters).report().evaluations_per_draw < 0.3);
  };
  const std::vector<parameter> thermal{{"m", 0, 10}, {"T", 0.01, 10}};
  check_tight("x^2/(exp(sqrt(x^2+m^2)/T)-1)", {0, inf}, thermal);
  check_tight("x*sqrt(x^2-m^2)*exp(-x/T)", {"m", inf}, thermal);
  check_tight("exp(-(m+1)*cosh(x)/T)", {-inf, inf}, thermal);
  check_tight("x^(a-1)*exp(-x/s)", {0, inf}, {{"a", 0.5, 1000}, {"s", 1e-3, 1e3}});
  check_tight("(1+((x-m)/s)^2/n)^(-(n+1)/2)", {-inf, inf},
              {{"m", -5, 5}, {"s", 1e-3, 1e3}, {"n", 1, 30}});
  check_tight("x^a*(Q-x)^2/(1+x)", {0, "Q"}, {{"Q", 1e-3, 1e3}, {"a", -0.5, 20}});
  check_tight("x*besselk(1,sqrt(x^2+1)/T)*besseli(0,x*r/T)*besselj(1,x)^2", {0, 5},
              {{"T", 0.1, 0.2}, {"r", 0, 0.8}});
}

TEST_CASE("A limit of x is the scale of a power law above it") {
  const auto check_scaled = [](const std::string& formula, const family_domain& range,
                               const std::vector<parameter>& parameters) {
    options settings;
    settings.sampling = sampling_method::rejection;
    const family f(formula, range, parameters, settings);
    check_family(f, formula, 4);
    CHECK(detail::access::get_state(f).envelope.has_moving_map == 1);
    return f;
  };
  check_scaled("x^-2.5+1/(1-x)", {"c", 0.5}, {{"c", 1e-30, 0.01}});
  // The limit is NaN for c < 0.
  const family f = check_scaled("x^(-2-b)", {"1e-3+sqrt(c)", 1}, {{"b", 0, 1}, {"c", -1e-9, 0.1}});
  engine rng(2);
  CHECK_THROWS_AS(f(rng, 0.5, -1e-10), invalid_argument);
}

TEST_CASE(
    "A slot gives the position that its bin does, and is extended only where that is needed") {
  options settings;
  settings.sampling = sampling_method::rejection;
  settings.max_evaluations = 50'000;
  const auto check_slots = [&](const std::string& formula, domain range, std::uint32_t slot_size) {
    CAPTURE(formula);
    const family f(formula, {range.lower, range.upper}, {{"a", -1, 2}, {"b", 1, 2}}, settings);
    const detail::family_tables& tables = detail::access::get_state(f);
    const edraw_envelope& e = tables.envelope;
    CHECK(e.slot_size == slot_size);
    engine rng(4);
    std::array<double, EDRAW_REGISTER_COUNT> registers{};
    const std::array p{0.5, 1.5};
    edraw_set_parameters(registers.data(), 2, p.data());
    double max_error = 0;
    std::size_t fast_count = 0;
    for (std::uint32_t i = 0; i < tables.envelope_sizes.bins; ++i) {
      if ((e.aliases[i] & EDRAW_SLOW) != 0) continue;
      ++fast_count;
      const std::uint64_t word = rng();
      double jacobian = 1;
      const double t =
          edraw_map_trial(e.bins + i, edraw_to_unit(edraw_get_position(word)), &jacobian);
      const double expected =
          edraw_map_coordinate(&e.code, e.components + e.bins[i].component, t, registers.data());
      const double value = edraw_decode_slot(&e, 2, edraw_get_slot(&e, i), word);
      const double x = edraw_map_slot_value(&e, 2, value, p.data(), registers.data());
      max_error = std::max(max_error, std::abs(x - expected) / (std::abs(x) + 100 * jacobian));
    }
    CHECK(max_error < 1e-15);
    CHECK(fast_count > tables.envelope_sizes.bins / 2);
    check_family(f, formula, 3);
  };
  check_slots("exp(a*x-b*x^2)", {-inf, inf}, 4);
  check_slots("exp(a*x+b*x^2)/sqrt(pi-x)", {0, std::numbers::pi}, 6);
  check_slots("x^a/((x-3.0969)^2+1e-14*b)", {3, 3.2}, 6);
}

TEST_CASE("Sub-boxes thin the bands without adding bins") {
  const auto [before, after] =
      fit_and_tighten("cosh(a*x)+r*sinh(a*x)", {{"a", 1, 3}, {"r", 0, 1}}, 500);
  CHECK(after.bins.size() == before.bins.size());
  CHECK(after.summary.evaluations_per_draw < 0.7 * before.summary.evaluations_per_draw);
}

TEST_CASE("Sub-boxes do not make a very loose envelope accept trials where it omits bins") {
  for (const double coefficient : {225'886.0, 316'241.0, 4e6}) {
    CAPTURE(coefficient);
    // f is 1, but its bound above 1/2 is so high that the bins below that are negligible.
    const families::envelope model = fit_and_tighten(
        fmt::format("exp({}*(x>0.5)*(sin(a)^2+cos(a)^2-1))", coefficient), {{"a", 1, 2}}, 1)[1];
    CHECK(model.root != EDRAW_VANISHING);
    const edraw_envelope e = model.view(nullptr);
    const double a = 1.5;
    double x = 0;
    CHECK(edraw_draw_by_rejection(&e, 1, 1, model.root, 1, &a, EDRAW_MAX_TRIALS, &x) == 0);
  }
}

TEST_CASE("A pole of an exponent at a limit of x is not taken for a peak") {
  options settings;
  settings.max_evaluations = 150'000;
  for (const std::string formula : {"exp(-1/(x-m)^2)", "exp(-1/sqrt(x+m+1)-x)"}) {
    const family f(formula, {0, 2}, {{"m", -1, 1}}, settings);
    check_family(f, formula);
    CHECK(f.report().fallback_fraction == 0);
    CHECK(f.report().evaluations_per_draw < 0.1);
  }
}

TEST_CASE("Parts of the range that need different coordinates") {
  const family f =
      train_and_check("x^(a-1)*(1-x)^(b-1)", {0, 1}, {{"a", 0.1, 1000}, {"b", 0.1, 1000}});
  engine rng(3);
  const domain cut{0.01, 0.9};
  for (const double b : {0.2, 40.0}) {
    CHECK(measure_chi_square([&] { return f(rng, cut, 2, b); },
                             [&](double u) { return f.quantile(u, cut, 2, b); }, 4000) < 6);
  }
}

TEST_CASE("Parameters in units beyond the range of a float") {
  train_and_check("exp(x*a*1e-60)+x*b*1e60", {0, 1}, {{"a", 1e60, 3e60}, {"b", 1e-60, 5e-60}});
  train_and_check("exp(x*(a-1e9))+x*b", {0, 1}, {{"a", 1e9, 1e9 + 3}, {"b", 0, 5}});
}

TEST_CASE("Values beyond the range of doubles") {
  train_and_check("x^(a-1)*exp(-x/s)/gamma(a)", {0, inf}, {{"a", 100, 150}, {"s", 10, 20}});
  train_and_check("exp(b*(x-m))/(1+exp(b*(x-m)))^2", {-inf, inf}, {{"m", -5, 5}, {"b", 1, 3}});
}

TEST_CASE("A difference that vanishes in most of the range is not taken to be zero") {
  const auto check_point = [](const std::string& formula, const family_domain& range,
                              const std::vector<parameter>& ranges, const std::vector<double>& p) {
    options settings;
    settings.sampling = sampling_method::rejection;
    CHECK(measure_draws(family(formula, range, ranges, settings), p, 4000) < 6);
  };
  check_point("1/sqrt(1+exp(-E)-x)", {-1, 1}, {{"E", 0, 1000}}, {0.5});
  check_point("1/((sqrt(x)-m)^2+0.01)", {0, 1000}, {{"m", -1, 30}}, {-0.5});
}

TEST_CASE("Powers of zero, and branches that are not taken") {
  const std::string power = "max(0,1-x/m)^a";
  CHECK(measure_draws(family(power, {0, 2}, {{"m", 0.5, 1.5}, {"a", 0, 3}}), {1, 0}, 2000) < 6);
  const std::string sum = "w^1.5*x+w^2.5*x^2+exp(-a*x)";
  CHECK(compare_with_univariate(family(sum, {0, 1}, {{"w", 0, 10}, {"a", 1, 5}}), sum, {0, 2}));
  train_and_check("exp(-a*x)+(x>1 ? (x-1)^1.5 : 0)*b", {0, 2}, {{"a", 1, 2}, {"b", 0, 1}});
}

TEST_CASE("Special functions that leave the range of doubles") {
  const family tail("exp(l^2*2-l*x)*erfc((4*l-x)/sqrt(8))", {"-inf", "inf"}, {{"l", 15, 20}});
  CHECK(compare_with_univariate(tail, "exp(l^2*2-l*x)*erfc((4*l-x)/sqrt(8))", {19}));
  options settings;
  settings.sampling = sampling_method::rejection;
  CHECK(measure_draws(family("exp(-x)*besseli(0,x)*exp(-(x-m)^2/50)", {600, 800}, {{"m", 690, 730}},
                             settings),
                      {712}, 1000) < 6);
}

TEST_CASE("A narrow feature in a limit, or oblique to two parameters, is not missed by a table") {
  const family bulge("1+x", {0, "1+0.5*exp(-(E-3.3)^2/1e-6)"}, {{"E", 0, 10}});
  CHECK_THAT(bulge.integral(3.3).value, WithinRel(2.625, 1e-7));
  const family ridge("1+x*(abs(E-3.3*a)<0.001)", {0, 1}, {{"E", 1, 10}, {"a", 1, 2}});
  CHECK_THAT(ridge.integral(3.3, 1).value, WithinRel(1.5, 1e-7));
  const family window("1+atan2(1e-9,x-E+37.3)-atan2(1e-9,x-E+37.31)", {0, 1}, {{"E", 0, 1000}});
  CHECK_THAT(window.integral(37.8).value, WithinRel(1 + 0.01 * std::numbers::pi, 1e-6));
}

TEST_CASE("A formula's isolated peak is not lost beside a callable limit") {
  const auto get_upper = [](double) { return 1.0; };
  CHECK_THROWS_WITH(
      family("1+1e4*exp(-((x-0.37)^2+(E-3.3)^2)/1e-8)", {0, get_upper}, {{"E", 0, 10}}),
      contains_text("give each limit as a number or a formula"));
}

TEST_CASE("Six real parameters") {
  train_and_check("u*exp(-((x-m)/s)^2/2)+v*exp(-((x-n)/t)^2/2)", {-inf, inf},
                  {{"u", 0.5, 1},
                   {"v", 0.1, 1},
                   {"m", -100, 100},
                   {"n", -100, 100},
                   {"s", 0.01, 0.02},
                   {"t", 1, 2}});
}

TEST_CASE("Integer parameters") {
  const family f = train_and_check("(1+(-1)^n*x^n*a)", {-1, 1}, {integer("n", 0, 7), {"a", 0, 1}});
  CHECK_THAT(f.integral(2, 0.6).value, WithinRel(2.4, 1e-7));
  engine rng;
  CHECK_THROWS_WITH(f(rng, 2.5, 0.5), contains_text("n must be an integer, got 2.5"));
  CHECK_THROWS_WITH(f.cdf(0, 2.5, 0.5), contains_text("must be an integer"));
  CHECK_THROWS_WITH(f(rng, 8, 0.5), contains_text("outside the trained range"));
}

TEST_CASE("A part of the range without mass is a threshold") {
  const family f = train_and_check("sqrt(x-a)*(b-x)", {"a", "b"}, {{"a", 0, 2}, {"b", 1, 3}});
  const family g = train_and_check("max(0,a+b*x-1)", {0, 1}, {{"a", 0, 2}, {"b", 0, 1}});
  engine rng;
  CHECK(f.integral(1.5, 1.2).value == 0);
  CHECK(g.integral(0.3, 0.6).value == 0);
  CHECK_THROWS_WITH(f(rng, 1.5, 1.2), contains_text("a = 1.5, b = 1.2 is at a threshold"));
  CHECK_THROWS_WITH(g.at(0.3, 0.6), contains_text("threshold"));
  // Next to it trials fail, and draws integrate f.
  CHECK(measure_draws(f, {1.5, 1.5 + 1e-7}, 2000) < 6);
  CHECK(measure_draws(g, {0.5, 0.5 + 1e-5}, 2000) < 6);
  CHECK_THAT(g.integral(0.5, 0.6).value, WithinRel(0.01 / 1.2, 1e-7));
  CHECK_THROWS_WITH(family("0*x", {0, 1}, {{"a", 0, 2}}), contains_text("no mass"));
}

TEST_CASE("A formula that is negative in a small part of the range is refused") {
  CHECK_THROWS_WITH(
      family("1-3*exp(-((x-0.3)^2+(a-0.61)^2+(b-0.2)^2)/1e-5)", {0, 1}, {{"a", 0, 1}, {"b", 0, 1}}),
      contains_text("negative"));
}

TEST_CASE("A callable is corrected by rejection only with keep_callable") {
  const auto steps = [](double x, double a, double b) {
    return std::exp(-x * std::max(a, b)) * (x > a + b ? 3 : 1);
  };
  const std::vector<parameter> ranges{{"a", 1, 2}, {"b", 1, 2}};
  CHECK_THROWS_WITH(family(steps, {0, inf}, {integer("a", 1, 2), ranges[1]}),
                    contains_text("keep_callable"));
  CHECK_THROWS_WITH(family(steps, {0, "a-b"}, ranges), contains_text("keep_callable"));
  options settings;
  settings.keep_callable = true;
  const family f(steps, {0, inf}, ranges, settings);
  CHECK(f.report().method == sampling_method::rejection);
  check_family(f, "exp(-x*max(a,b))*(x>a+b ? 3 : 1)", 60);

  const std::string bytes = to_bytes(f);
  const auto decay = [](double x, double a, double) { return std::exp(-x * a); };
  CHECK_THROWS_WITH(from_bytes<family>(bytes), contains_text("pass f and its domain"));
  CHECK_THROWS_WITH(from_bytes<family>(bytes, decay, family_domain(0, inf)),
                    contains_text("are not those"));
  const auto loaded = from_bytes<family>(bytes, steps, family_domain(0, inf));
  engine rng(2);
  for (engine copy = rng; const double a : {1.0, 1.3, 1.7, 2.0})
    CHECK(f(rng, a, 1.5) == loaded(copy, a, 1.5));
}

TEST_CASE("A kept callable with callable limits, a pole and a moving peak") {
  options settings;
  settings.keep_callable = true;
  settings.sampling = sampling_method::rejection;
  const auto line = [](double x, double m) {
    return 1 / std::sqrt(x) + 50 * std::exp(-std::pow((x - m) / 3e-3, 2));
  };
  const family f(line, {0, [](double m) { return std::exp(m); }}, {{"m", 0.2, 1}}, settings);
  check_family(f, "1/sqrt(x)+50*exp(-((x-m)/3e-3)^2)", 60);
  CHECK(f.report().fallback_fraction < 0.01);
}

TEST_CASE("A callable's narrow line on a background is bounded wherever it moves") {
  options settings;
  settings.keep_callable = true;
  settings.sampling = sampling_method::rejection;
  const auto line = [](double x, double m, double s, double c) {
    return std::exp(-x) + c * std::exp(-std::pow((x - m) / s, 2));
  };
  const family f(line, {0, 10}, {{"m", 1, 9}, {"s", 0.01, 0.3}, {"c", 0, 1}}, settings);
  for (int i = 0; i < 80; ++i)
    CHECK(compare_with_univariate(f, "exp(-x)+c*exp(-((x-m)/s)^2)", {1.05 + i / 10.0, 0.012, 0.3}));
}

TEST_CASE("A callable that is 0 / 0 at x = 0 has an envelope") {
  options settings;
  settings.keep_callable = true;
  settings.sampling = sampling_method::rejection;
  const auto sinc = [](double x, double k) { return std::pow(std::sin(k * x), 2) / (x * x); };
  const family f(sinc, {-3, 3}, {{"k", 1, 1.2}}, settings);
  check_family(f, "sin(k*x)^2/x^2");
  CHECK(f.report().fallback_fraction == 0);
}

TEST_CASE("A callable's peak that is narrow in both x and the parameter is found") {
  const auto peak = [](double x, double e) {
    return 1 + 100 * std::exp(-(std::pow(x - 0.4, 2) + std::pow(e - 3.3, 2)) / 1e-4);
  };
  options settings;
  for (const bool is_kept : {false, true}) {
    settings.keep_callable = is_kept;
    settings.sampling = is_kept ? sampling_method::rejection : sampling_method::automatic;
    const family f(peak, {0, 1}, {{"E", 0, 10}}, settings);
    for (double e = 3.25; e < 3.35; e += 0.0031) {
      const double expected =
          1 + std::sqrt(std::numbers::pi) * std::exp(-std::pow(e - 3.3, 2) / 1e-4);
      CHECK_THAT(f.integral(e).value, WithinRel(expected, 1e-7));
      if (is_kept) compare_with_univariate(f, "1+100*exp(-((x-0.4)^2+(E-3.3)^2)/1e-4)", {e});
    }
  }
}

TEST_CASE("A table of a callable with steps is right next to each, or is refused") {
  const auto staircase = [](double x, double m) { return std::pow(m, std::floor(x)); };
  options settings;
  settings.keep_callable = GENERATE(false, true);
  try {
    const family f(staircase, {0, 3}, {{"m", 0.1, 2}}, settings);
    for (double m = 0.1; m < 2; m += 0.0137) {
      const double total = 1 + m + m * m;
      for (const double d : {-1e-3, -1e-5, 1e-5, 1e-3}) {
        CHECK_THAT(f.cdf(1 + d, m), WithinAbs((1 + (d < 0 ? d : d * m)) / total, 1e-7));
        CHECK_THAT(f.cdf(2 + d, m), WithinAbs((1 + m + d * (d < 0 ? m : m * m)) / total, 1e-7));
      }
    }
  } catch (const error& failure) {
    CHECK(!settings.keep_callable);
    CHECK_THAT(failure.what(), contains_text("keep_callable"));
  }
}
