#include <cmath>
#include <functional>
#include <numbers>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/export.hpp>
#include <entrodraw/view.hpp>

#include "codegen/mock_device_memory.hpp"
#include "support/catch.hpp"

namespace {

using entrodraw::family;
using entrodraw::inf;

entrodraw::options make_rejection_options() {
  entrodraw::options settings;
  settings.sampling = entrodraw::sampling_method::rejection;
  settings.keep_callable = true;
  return settings;
}

struct closed_form {
  std::string formula;
  entrodraw::family_domain range;
  double (*integrate)(double x, double a);  // From the lower limit, for a in [1, 2].
  double upper;                             // Or where the rest is negligible.
};

// The integral of exp(-((t - centre) / width)^2) over t < x.
double integrate_peak(double x, double centre, double width) {
  return width * std::erfc((centre - x) / width) / (2 * std::numbers::inv_sqrtpi);
}

const std::vector<closed_form> closed_forms{
    // A pole.
    {"x^(a/2-1)", {0, 1}, [](double x, double a) { return std::pow(x, a / 2); }, 1},
    // A limit, and a jump, inside bins.
    {"1+(x>1.3*a)",
     {"a", 3},
     [](double x, double a) { return x - a + std::max(x - 1.3 * a, 0.0); },
     3},
    // Peaks that are too low to refine the envelope, but whose mass is 30 times the tolerance.
    {"1+0.02*exp(-((x-a/3)/1e-4)^2)",
     {0, 1},
     [](double x, double a) { return x + 0.02 * integrate_peak(x, a / 3, 1e-4); },
     1},
    {"1+1e-12/((x-a/3)^2+1e-12)",
     {0, 1},
     [](double x, double a) {
       return x + 1e-6 * (std::atan(1e6 * (x - a / 3)) + std::atan(1e6 * a / 3));
     },
     1},
    {"1+0.1*((x-a/3)^2<1e-10)",
     {0, 1},
     [](double x, double a) { return x + 0.1 * std::clamp(x - a / 3 + 1e-5, 0.0, 2e-5); },
     1},
    // A scale that varies, so that the slots give t rather than x.
    {"exp(-x*a^200)",
     {0, inf},
     [](double x, double a) { return -std::expm1(-x * std::pow(a, 200)); },
     40},
    // Components that overlap.
    {"exp(-x^2)+1e4*exp(-((x-a)/1e-4)^2)",
     {-inf, inf},
     [](double x, double a) { return integrate_peak(x, 0, 1) + 1e4 * integrate_peak(x, a, 1e-4); },
     40},
};

}  // namespace

TEST_CASE("a view without a table gives the library's draws, and quantiles within the tolerance") {
  const closed_form& form = closed_forms[GENERATE(range(std::size_t{0}, closed_forms.size()))];
  INFO(form.formula);
  const family sampler(form.formula, form.range, {{"a", 1, 2}}, make_rejection_options());
  REQUIRE_FALSE(sampler.report().has_table);
  const entrodraw::family_view view(sampler);
  entrodraw::engine rng(1);
  std::uniform_real_distribution<> uniform;
  for (int i = 0; i < 2000; ++i) {
    const double a = 1 + uniform(rng);
    entrodraw::engine copy = rng;
    REQUIRE(view.draw(copy(), a) == sampler(rng, a));
    if (i % 50 != 0) continue;
    const double u = uniform(rng);
    const double total = form.integrate(form.upper, a);
    CHECK_THAT(form.integrate(view.quantile(u, a), a) / total, WithinAbs(u, 1e-8));
    CHECK_THAT(form.integrate(view.upper_quantile(u, a), a) / total, WithinAbs(1 - u, 1e-8));
    CHECK_THAT(form.integrate(view.quantile(1e-10, a), a) / total, WithinRel(1e-10, 1e-3));
  }
}

TEST_CASE("a relocated view of an envelope outlives the original") {
  mock_device_memory device;
  std::optional<family> sampler(
      family("x^n*exp(-x)", {0, "a*b*c"},
             {entrodraw::integer("n", 0, 1), {"a", 0, 1}, {"b", 1, 1.1}, {"c", 40, 41}}));
  const entrodraw::family_view view = view_of(*sampler).relocated(std::ref(device));
  entrodraw::engine rng(1);
  entrodraw::engine copy = rng;
  std::vector<double> expected(1000);
  sampler->at(1, 0.5, 1, 40).generate_random(expected, copy);
  sampler.reset();
  for (const double x : expected) REQUIRE(view.draw(rng(), 1, 0.5, 1, 40) == x);
  CHECK_THAT(view.upper_quantile(1e-12, 0, 1, 1, 40), WithinAbs(12 * std::log(10), 1e-3));
  CHECK_THAT(view.quantile(0, 0, 1, 1, 40), WithinAbs(0, 1e-15));

  CHECK(std::isnan(view.quantile(1.5, 0, 1, 1, 40)));
  CHECK(std::isnan(view.quantile(0.5, 0, 1, 1)));
  // Not an integer, out of range, NaN, and at a threshold.
  for (const auto& [n, a] : {std::pair{0.5, 1.0}, {2, 1}, {0, std::nan("")}, {0, 0}}) {
    CHECK(std::isnan(view.quantile(0.5, n, a, 1, 40)));
    CHECK(std::isnan(view.draw(rng(), n, a, 1, 40)));
  }
}

TEST_CASE("a family that only the library can evaluate is viewed and exported by its table") {
  const auto [f, cause] = GENERATE(Catch::Generators::table<entrodraw::family_density, std::string>(
      {{"besseli(0,a*x)", "Bessel"}, {[](double x, double a) { return a + x; }, "callable"}}));
  entrodraw::options settings = make_rejection_options();
  const family without_table(f, {0, 1}, {{"a", 1, 2}}, settings);
  CHECK_THROWS_WITH(view_of(without_table), contains_text(cause) && contains_text("inversion"));
  CHECK_THROWS_AS(to_source(without_table, entrodraw::language::c, "f"),
                  entrodraw::invalid_argument);

  settings.sampling = entrodraw::sampling_method::automatic;
  const family with_table(f, {0, 1}, {{"a", 1, 2}}, settings);
  CHECK(view_of(with_table).draw(edraw_to_word(0.3), 1.5) == with_table.quantile(0.3, 1.5));
  CHECK_THAT(to_source(with_table, entrodraw::language::c, "f"), !contains_text("_execute"));
}
