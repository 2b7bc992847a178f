#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.h>
#include <entrodraw/entrodraw.hpp>

#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

template <class Handle>
auto make_owner(Handle* handle, void (*free)(Handle*)) {
  REQUIRE(handle != nullptr);
  return std::shared_ptr<Handle>(handle, free);
}

auto make_owner(entrodraw_distribution* d) { return make_owner(d, entrodraw_distribution_free); }
auto make_engine() {
  return make_owner(entrodraw_engine_new(7, 3, nullptr), entrodraw_engine_free);
}

void check_failure(const entrodraw_error& error, int status, const std::string& text) {
  CHECK(error.status == status);
  CHECK_THAT(error.message, contains_text(text));
}

}  // namespace

TEST_CASE("C gives the draws and probabilities of C++") {
  const entrodraw_constant rate{"k", 2};
  entrodraw_options settings{};
  settings.constants = &rate;
  settings.constant_count = 1;
  settings.tolerance = 1e-12;
  settings.is_logarithm = 1;
  entrodraw_error error{ENTRODRAW_REFUSED, "stale"};
  const auto trained =
      make_owner(entrodraw_distribution_from_formula("-k*x", 0, INFINITY, &settings, &error));
  CHECK(error.status == ENTRODRAW_OK);
  CHECK(error.message[0] == '\0');

  const scratch_directory directory;
  const std::string path = directory.path("model");
  REQUIRE(entrodraw_distribution_save(trained.get(), path.c_str(), &error) == ENTRODRAW_OK);
  const auto d = make_owner(entrodraw_distribution_load(path.c_str(), &error));
  const auto reference = entrodraw::load<entrodraw::distribution<>>(path);

  std::vector<double> draws(1500);
  std::vector<double> expected(draws.size());
  const auto rng = make_engine();
  entrodraw::engine reference_rng(7, 3);
  entrodraw_distribution_fill(d.get(), rng.get(), draws.data(), draws.size(), &error);
  reference.generate_random(expected, reference_rng);
  CHECK(draws == expected);
  CHECK(entrodraw_distribution_draw(d.get(), rng.get(), &error) == reference(reference_rng));

  CHECK_THAT(entrodraw_distribution_quantile(d.get(), 0.75, &error), WithinRel(std::log(2), 1e-9));
  CHECK_THAT(entrodraw_distribution_upper_quantile(d.get(), 0.25, &error),
             WithinRel(std::log(2), 1e-9));
  CHECK_THAT(entrodraw_distribution_cdf(d.get(), 1, &error), WithinRel(-std::expm1(-2), 1e-9));
  CHECK_THAT(entrodraw_distribution_upper_cdf(d.get(), 1, &error), WithinRel(std::exp(-2), 1e-9));
  CHECK_THAT(entrodraw_distribution_pdf(d.get(), 1, &error), WithinRel(2 * std::exp(-2), 1e-9));
  entrodraw_integral integral;
  entrodraw_distribution_integral(d.get(), &integral, &error);
  CHECK_THAT(integral.value, WithinRel(0.5, 1e-11));
  entrodraw_report report;
  entrodraw_distribution_report(d.get(), &report, &error);
  CHECK(report.tolerance == 1e-12);
  CHECK(report.error == reference.report().u_error);
}

TEST_CASE("C builds tables, bins, lines and mixtures") {
  const std::array<double, 3> x{0, 1, 3};
  const std::array<double, 3> y{1, 1, 2};
  const auto table = make_owner(
      entrodraw_distribution_from_table(x.data(), y.data(), 3, ENTRODRAW_LINEAR, nullptr, nullptr));
  const auto make_bins = [&](int kind) {
    return make_owner(
        entrodraw_distribution_from_bins(x.data(), y.data(), 2, kind, nullptr, nullptr));
  };
  const auto lines = make_owner(entrodraw_distribution_from_lines(x.data(), y.data(), 3, nullptr));
  const std::array parts{table.get(), lines.get()};
  const auto mixture =
      make_owner(entrodraw_distribution_from_mixture(parts.data(), &y[1], 2, nullptr));
  const auto cdf_at_one = [](const auto& d) {
    return entrodraw_distribution_cdf(d.get(), 1, nullptr);
  };
  CHECK_THAT(cdf_at_one(table), WithinAbs(0.25, 1e-12));
  CHECK_THAT(cdf_at_one(make_bins(ENTRODRAW_COUNTS)), WithinAbs(0.5, 1e-12));
  CHECK_THAT(cdf_at_one(make_bins(ENTRODRAW_DENSITIES)), WithinAbs(1.0 / 3, 1e-12));
  CHECK_THAT(cdf_at_one(mixture), WithinAbs((0.25 + 2 * 0.5) / 3, 1e-12));
}

TEST_CASE("failures reach C as a status and a message") {
  entrodraw_error error;
  CHECK(entrodraw_distribution_from_formula("x+y", 0, 1, nullptr, &error) == nullptr);
  check_failure(error, ENTRODRAW_REFUSED, "y");
  CHECK(entrodraw_distribution_from_formula(nullptr, 0, 1, nullptr, &error) == nullptr);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "formula is null");
  CHECK(entrodraw_distribution_from_table(nullptr, nullptr, 0, 257, nullptr, &error) == nullptr);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "ENDF law from 1 to 5, got 257");
  CHECK(std::isnan(entrodraw_distribution_draw(nullptr, make_engine().get(), nullptr)));

  const std::string long_path(3000, 'a');
  CHECK(entrodraw_distribution_load(long_path.c_str(), &error) == nullptr);
  CHECK(std::string(error.message).size() < sizeof error.message);

  const auto throwing_density = [](double, void*) -> double { throw std::logic_error("from f"); };
  CHECK(entrodraw_distribution_from_function(throwing_density, nullptr, 0, 1, nullptr, &error) ==
        nullptr);
  check_failure(error, ENTRODRAW_UNEXPECTED, "from f");

  entrodraw_options settings{};
  settings.on_progress = [](const char*, std::size_t, void*) { return 0; };
  CHECK(entrodraw_distribution_from_formula("x", 0, 1, &settings, &error) == nullptr);
  check_failure(error, ENTRODRAW_REFUSED, "cancelled");

  const auto d = make_owner(entrodraw_distribution_from_formula("x", 0, 1, nullptr, nullptr));
  CHECK(std::isnan(entrodraw_distribution_quantile(d.get(), 2, &error)));
  check_failure(error, ENTRODRAW_REFUSED, "[0, 1]");
  CHECK(entrodraw_distribution_fill(d.get(), make_engine().get(), nullptr, 0, &error) ==
        ENTRODRAW_OK);
  CHECK(entrodraw_distribution_fill(d.get(), make_engine().get(), nullptr, 1, &error) ==
        ENTRODRAW_BAD_ARGUMENT);
}

TEST_CASE("only a misuse of the C interface is a bad argument") {
  entrodraw_error error;
  const scratch_directory directory;
  entrodraw_distribution_load(directory.path("missing").c_str(), &error);
  check_failure(error, ENTRODRAW_REFUSED, "missing");
  entrodraw_distribution_from_formula("-1", 0, 1, nullptr, &error);
  check_failure(error, ENTRODRAW_REFUSED, "negative");

  entrodraw_options settings{};
  settings.max_evaluations = 10;
  entrodraw_distribution_from_formula("exp(x)", 0, 1, &settings, &error);
  check_failure(error, ENTRODRAW_REFUSED, "max_evaluations");
  settings.threads = -2;
  entrodraw_distribution_from_formula("exp(x)", 0, 1, &settings, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "threads is negative (-2)");

  entrodraw_distribution_from_bins(nullptr, nullptr, 0, 7, nullptr, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "ENTRODRAW_DENSITIES, got 7");
  entrodraw_distribution_from_function(nullptr, nullptr, 0, 1, nullptr, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "f is null");
  entrodraw_family_from_formula("x", nullptr, nullptr, 0, nullptr, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "ends is null");

  const auto die =
      make_owner(entrodraw_maxent_solve(6, nullptr, 0, nullptr, &error), entrodraw_maxent_free);
  std::int32_t state = 0;
  entrodraw_maxent_fill(die.get(), make_engine().get(), INT32_MAX, &state, 1, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "first = 2147483647");
}

TEST_CASE("C draws from the caller's generator") {
  double u = 0.25;
  const auto rng =
      make_owner(entrodraw_engine_from_uniform(
                     [](void* data) { return *static_cast<double*>(data); }, &u, 53, nullptr),
                 entrodraw_engine_free);
  const auto d = make_owner(entrodraw_distribution_from_formula("x", 0, 1, nullptr, nullptr));
  entrodraw_error error;
  CHECK_THAT(entrodraw_distribution_draw(d.get(), rng.get(), &error), WithinAbs(0.5, 1e-9));
  u = 7;
  CHECK(std::isnan(entrodraw_distribution_draw(d.get(), rng.get(), &error)));
  check_failure(error, ENTRODRAW_REFUSED, "generator returned 7");
}

TEST_CASE("C draws from a family") {
  const std::array<entrodraw_end, 2> ends{{{0, nullptr}, {0, "2*e"}}};
  const entrodraw_range energy{"e", 1, 3};
  entrodraw_error error;
  const auto f =
      make_owner(entrodraw_family_from_formula("x", ends.data(), &energy, 1, nullptr, &error),
                 entrodraw_family_free);
  std::array<double, 3> e{1, 2, 3};
  std::array<double, 3> draws{};
  entrodraw_family_fill(f.get(), make_engine().get(), e.data(), draws.data(), 3, &error);
  const auto rng = make_engine();
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(entrodraw_family_draw(f.get(), rng.get(), &e[i], &error) == draws[i]);
    CHECK_THAT(entrodraw_family_quantile_at(f.get(), 0.25, &e[i], &error), WithinRel(e[i], 1e-6));
  }
  e[2] = 4;
  entrodraw_family_fill(f.get(), rng.get(), e.data(), draws.data(), 3, &error);
  check_failure(error, ENTRODRAW_REFUSED, "e = 4");
}

TEST_CASE("C trains a family that keeps its function, and draws in a cut") {
  const std::array<entrodraw_parameter, 2> parameters{{{"n", 0, 2, 1}, {"a", 1, 2, 0}}};
  entrodraw_constant break_point{"a", 1.5};
  entrodraw_options settings{};
  settings.is_logarithm = 1;
  entrodraw_family_definition definition{};
  definition.function = [](double x, const double* p, void*) { return p[0] * std::log(p[1] * x); };
  definition.ends[0].value = 1;
  definition.ends[1].formula = "1+a";
  definition.parameters = parameters.data();
  definition.parameter_count = parameters.size();
  definition.break_points = &break_point;
  definition.break_point_count = 1;
  entrodraw_error error;
  const auto train = [&] {
    return entrodraw_family_from_definition(&definition, &settings, &error);
  };
  CHECK(train() == nullptr);
  check_failure(error, ENTRODRAW_REFUSED, "keep_callable");
  definition.keep_callable = 1;
  const auto trained = make_owner(train(), entrodraw_family_free);

  const scratch_directory directory;
  const std::string path = directory.path("model");
  entrodraw_family_save(trained.get(), path.c_str(), nullptr);
  CHECK(entrodraw_family_load(path.c_str(), &error) == nullptr);
  check_failure(error, ENTRODRAW_REFUSED, "callable");
  const auto f = make_owner(
      entrodraw_family_load_with_function(path.c_str(), definition.function, nullptr, 1, &error),
      entrodraw_family_free);
  entrodraw_sampling_report report{};
  entrodraw_family_sampling_report(f.get(), &report, &error);
  CHECK((report.method == ENTRODRAW_REJECTION && report.has_table == 0));
  CHECK(report.evaluations_per_draw > 0);

  std::array<double, 2> p{1, 2};
  CHECK_THAT(entrodraw_family_quantile_in_cut(f.get(), 0.5, 2, 9, p.data(), &error),
             WithinAbs(std::sqrt(6.5), 1e-7));
  const double x =
      entrodraw_family_draw_in_cut(f.get(), make_engine().get(), 2, 2.1, p.data(), &error);
  CHECK((x >= 2 && x <= 2.1));
  CHECK(entrodraw_family_draw_in_cut(trained.get(), make_engine().get(), 2, 2.1, p.data(),
                                     &error) == x);
  p[0] = 0.5;
  entrodraw_family_draw(f.get(), make_engine().get(), p.data(), &error);
  check_failure(error, ENTRODRAW_REFUSED, "integer");

  break_point.name = "b";
  CHECK(train() == nullptr);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "'b'");
  definition.sampling = 3;
  CHECK(train() == nullptr);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "sampling");
  definition.formula = "x";
  CHECK(train() == nullptr);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "exactly one");
}

TEST_CASE("C draws several variables") {
  const std::array<entrodraw_range, 2> square{{{"x", 0, 1}, {"y", 0, 2}}};
  const auto f = [](const double* p, void*) { return p[0] + p[1]; };
  const auto trained = make_owner(
      entrodraw_multivariate_from_function(f, nullptr, square.data(), 2, nullptr, nullptr),
      entrodraw_multivariate_free);
  const scratch_directory directory;
  const std::string path = directory.path("model");
  entrodraw_multivariate_save(trained.get(), path.c_str(), nullptr);
  const auto m = make_owner(entrodraw_multivariate_load(path.c_str(), f, nullptr, 0, nullptr),
                            entrodraw_multivariate_free);
  const auto reference = entrodraw::load<entrodraw::multivariate>(
      path, [&](const double* p) { return f(p, nullptr); });

  std::vector<double> points(200);
  std::vector<double> expected(points.size());
  entrodraw_tally counts{};
  entrodraw::tally expected_counts;
  entrodraw::engine reference_rng(7, 3);
  entrodraw_multivariate_fill(m.get(), make_engine().get(), points.data(), 100, &counts, nullptr);
  reference.generate_random(expected, reference_rng, expected_counts);
  CHECK(points == expected);
  CHECK(counts.events == 100);
  CHECK(counts.evaluations == expected_counts.evaluations);

  entrodraw_integral integral;
  entrodraw_multivariate_integral(m.get(), &integral, nullptr);
  CHECK_THAT(integral.value, WithinRel(3, 1e-2));
  entrodraw_report report;
  entrodraw_multivariate_report(m.get(), &report, nullptr);
  CHECK(report.error == reference.report().misplaced);
}

TEST_CASE("C generates signed events with a cut and an integer variable, and integrates") {
  const std::array<entrodraw_range, 2> ranges{{{"x", 0, 1}, {"n", -2, 1}}};
  const std::array<int, 2> is_integer{0, 1};
  entrodraw_options options{};
  options.max_evaluations = 4000;
  options.threads = 1;
  options.unweighting = ENTRODRAW_PARTIAL_UNWEIGHTING;
  options.is_integer = is_integer.data();
  options.cut = [](const double* p, void*) { return p[0] < 0.5 ? 1 : 0; };
  entrodraw_error error;
  const auto m =
      make_owner(entrodraw_multivariate_from_formula("x+n", ranges.data(), 2, &options, &error),
                 entrodraw_multivariate_free);
  std::array<double, 2> point{};
  double weight = 0;
  entrodraw_multivariate_fill_events(m.get(), make_engine().get(), point.data(), &weight, 1,
                                     nullptr, &error);
  CHECK((point[0] < 0.5 && point[1] == std::round(point[1])));
  CHECK(weight * (point[0] + point[1]) > 0);

  std::array<entrodraw_integral, 2> integrals{};
  const auto copy_point = [](const double* p, double* values, void*) { std::copy_n(p, 2, values); };
  entrodraw_multivariate_integrate(m.get(), make_engine().get(), 10'000, copy_point, nullptr,
                                   integrals.data(), 2, &error);
  CHECK_THAT(integrals[1].value, WithinAbs(2.75, 5 * integrals[1].error));
  entrodraw_multivariate_integrate(m.get(), make_engine().get(), 10'000, nullptr, nullptr,
                                   integrals.data(), 2, &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "count must be 1");
  entrodraw_integrate_formula("x-1", ranges.data(), 1, &options, integrals.data(), &error);
  CHECK_THAT(integrals[0].value, WithinAbs(-0.375, 5 * integrals[0].error));
  options.unweighting = 2;
  entrodraw_integrate_formula("x", ranges.data(), 1, &options, integrals.data(), &error);
  check_failure(error, ENTRODRAW_BAD_ARGUMENT, "unweighting must be");
}

TEST_CASE("C solves for maximum entropy, and reports infeasible constraints") {
  const std::array<double, 3> prices{1, 2, 3};
  entrodraw_constraint mean{prices.data(), 1.75, 1.75, 0};
  entrodraw_error error;
  const auto menu =
      make_owner(entrodraw_maxent_solve(3, &mean, 1, nullptr, &error), entrodraw_maxent_free);
  std::size_t count = 0;
  const double* p = entrodraw_maxent_probabilities(menu.get(), &count);
  REQUIRE(count == 3);
  CHECK_THAT(p[0] + 2 * p[1] + 3 * p[2], WithinAbs(1.75, 1e-10));
  CHECK_THAT(p[1] * p[1], WithinRel(p[0] * p[2], 1e-9));

  mean.lower = mean.upper = 4;
  CHECK(entrodraw_maxent_solve(3, &mean, 1, nullptr, &error) == nullptr);
  CHECK(error.status == ENTRODRAW_INFEASIBLE);
}
