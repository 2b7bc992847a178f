#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <numbers>
#include <random>
#include <sstream>
#include <thread>

#include <boost/random/sobol.hpp>

#include <entrodraw/model_file.hpp>

#include "multivariate/mixture/gaussian.hpp"
#include "multivariate/serialization.hpp"
#include "multivariate/state.hpp"
#include "multivariate/support.hpp"

namespace {

using entrodraw::inf;
using entrodraw::invalid_argument;
using entrodraw::multivariate;
using std::numbers::pi;
using point = std::array<double, 16>;
namespace joint = entrodraw::joint;

struct example {
  multivariate sampler;
  std::string method;
  double integral;
};

entrodraw::options make_moderate_options() {
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 3'000'000;
  return settings;
}

/// One of each kind of map.
const std::vector<example>& get_examples() {
  static const std::vector<example> all{
      {{"abs(x1)*exp(-x1^2+x2)*(x3>0.3)", {{"x1", -inf, inf}, {"x2", -inf, 0}, {"x3", 0, 1}}},
       "cells",
       0.7},
      {{"exp(-x1^2-(x2-x1)^2-x3^2-x4^2)", make_unbounded_box(4), make_quick_options()},
       "Gaussians",
       pi * pi},
      {{"exp(-x1^2-(x2-x1)^2-x3^2-x4^2)", make_cube(4, -inf, 1e9), make_quick_options()},
       "Gaussians",
       pi * pi},
      {{"(x1+x2+x3+x4)*exp(-x5-x6)/sqrt(x1*x2*x3*x4)",
        {{"x1", 0, 1}, {"x2", 0, 1}, {"x3", 0, 1}, {"x4", 0, 1}, {"x5", 0, inf}, {"x6", 0, inf}},
        make_moderate_options()},
       "warped",
       64.0 / 3},
      {{"exp(-((x1-x2)^2+(x1^2-1)^2+(x2-x3)^2+(x2^2-1)^2+(x3-x4)^2+(x3^2-1)^2+(x4-x5)^2+(x4^2-1)^2+"
        "(x5-x6)^2+(x5^2-1)^2+(x6-x7)^2+(x6^2-1)^2+(x7-x8)^2+(x7^2-1)^2+(x8-x1)^2+(x8^2-1)^2))",
        make_unbounded_box(8), make_moderate_options()},
       "chain",
       0.64285054127}};
  return all;
}

/// Two Gaussians, truncated to the box, with no f.
multivariate make_fitted_sampler() {
  const joint::gaussian correlated{3, {0.1, 0.9}, {0.5, 0, -0.4, 0.2}};
  const joint::gaussian diagonal = joint::make_diagonal_gaussian({0.8, 0.2}, std::array{0.05, 0.3});
  return joint::make_multivariate(make_cube(2, 0, 1), {{correlated, diagonal}, {}});
}

double evaluate_f(const multivariate& sampler, const double* x) {
  return sampler.pdf(x) * sampler.integral().value;
}

double ridge(const double* x) { return std::exp(-3 * std::abs(x[0] - x[1])); }

}  // namespace

TEST_CASE("encode inverts decode, and both give the map's density") {
  std::vector<multivariate> samplers{make_fitted_sampler()};
  for (const example& each : get_examples()) {
    CHECK_THAT(each.sampler.report().method, contains_text(each.method));
    samplers.push_back(each.sampler);
  }
  std::mt19937_64 random(1);
  for (const multivariate& sampler : samplers) {
    INFO(sampler.report().method);
    double max_u_error = 0;
    double max_density_error = 0;
    for (int trial = 0; trial < 300; ++trial) {
      point u{};
      point x{};
      point round_trip{};
      std::ranges::generate(u, [&] { return std::generate_canonical<double, 53>(random); });
      const double density = sampler.decode(u.data(), x.data());
      REQUIRE(is_inside(sampler, x.data()));
      for (const double actual :
           {sampler.encode(x.data(), round_trip.data()), sampler.map_density(x.data())}) {
        max_density_error = std::max(max_density_error, std::abs(actual / density - 1));
      }
      for (std::size_t i = 0; i < sampler.dimension(); ++i) {
        max_u_error = std::max(max_u_error, std::abs(round_trip[i] - u[i]));
      }
    }
    CHECK(max_u_error < 1e-9);
    CHECK(max_density_error < 1e-8);
  }
}

TEST_CASE("a sampler that was moved from still draws") {
  multivariate source("x1+x2", make_cube(2, 0, 1), make_quick_options());
  const multivariate target = std::move(source);
  CHECK(draw_points(source, 10) == draw_points(target, 10));  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("weighted draws and Sobol points give the integral") {
  for (const example& each : get_examples()) {
    INFO(each.sampler.report().method);
    const std::size_t d = each.sampler.dimension();
    constexpr std::size_t count = 8192;
    std::vector<double> points(count * d);
    std::vector<double> densities(count);
    std::mt19937 random(2);
    each.sampler.generate_weighted(points, densities, random);
    CHECK(std::abs(each.sampler.map_density(points.data()) / densities[0] - 1) < 1e-8);
    check_mean(count, each.integral, [&](std::size_t n) {
      return evaluate_f(each.sampler, &points[n * d]) / densities[n];
    });

    boost::random::sobol sobol(d);
    check_mean(count, each.integral, [&](std::size_t) {
      point u{};
      point x{};
      for (std::size_t i = 0; i < d; ++i) u[i] = std::ldexp(static_cast<double>(sobol()), -64);
      const double density = each.sampler.decode(u.data(), x.data());
      return evaluate_f(each.sampler, x.data()) / density;
    });
    check_integral(each.sampler.integrate(50'000, random), each.integral);
  }
}

TEST_CASE("a map with no f draws from its own normalized density") {
  const auto sampler = entrodraw::from_bytes<multivariate>(make_fitted_sampler().serialize());
  constexpr int cells = 200;
  double mass = 0;
  double product = 0;
  for (int i = 0; i < cells; ++i) {
    for (int j = 0; j < cells; ++j) {
      const std::array x{(i + 0.5) / cells, (j + 0.5) / cells};
      const double probability = sampler.pdf(x.data()) / (cells * cells);
      mass += probability;
      product += probability * x[0] * x[1];
    }
  }
  CHECK(std::abs(mass - 1) < 1e-4);
  const std::vector<double> points = draw_points(sampler, 100'000);
  check_mean(100'000, product, [&](std::size_t n) { return points[2 * n] * points[2 * n + 1]; });
  CHECK(sampler.pdf(std::array{0.5, 1.5}.data()) == 0);
}

TEST_CASE("single draws follow f, also from an engine with 31 bits") {
  const multivariate& sampler = get_examples()[1].sampler;
  std::minstd_rand random(4);
  entrodraw::tally counts;
  check_mean(20'000, 0.5, [&](std::size_t) {
    point x{};
    sampler(x.data(), random, counts);
    return x[0] * x[1];
  });
  CHECK(counts.events == 20'000);
}

TEST_CASE("extreme words and the corners of the cube give points inside the box") {
  for (const example& each : get_examples()) {
    for (const int bit : {0, 1}) {
      point x{};
      point u{};
      u.fill(bit);
      each.sampler.decode(u.data(), x.data());
      CHECK(is_inside(each.sampler, x.data()));
      constant_engine constant{bit == 0 ? 0 : constant_engine::max()};
      CHECK(each.sampler.weighted(x.data(), constant) >= 0);
      CHECK(is_inside(each.sampler, x.data()));
      try {
        each.sampler(x.data(), constant);
      } catch (const invalid_argument& failure) {
        CHECK_THAT(failure.what(), contains_text("engine is random"));
      }
      CHECK(is_inside(each.sampler, x.data()));
    }
  }
}

TEST_CASE("overweights are tallied with their weights") {
  double factor = 1;
  const multivariate sampler([&factor](const double* x) { return x[0] < 0.1 ? factor : 1; },
                             make_cube(2, 0, 1), make_quick_options());
  factor = 3;
  entrodraw::engine random(5);
  entrodraw::tally counts;
  std::vector<double> points(2 * 50'000);
  sampler.generate_random(points, random, counts);
  std::size_t scaled_count = 0;
  for (std::size_t n = 0; n < 50'000; ++n) scaled_count += points[2 * n] < 0.1 ? 1 : 0;
  CHECK(counts.overweights >= scaled_count);
  CHECK(std::abs(counts.largest_weight - 3) < 0.3);
  CHECK(std::abs(counts.misplaced() - 0.2 / 1.2) < 0.02);

  factor = -1;
  check_error("negative", [&] { sampler.generate_random(points, random); });
}

TEST_CASE("a draw throws if f has changed so that no trial is accepted") {
  double value = 1;
  const auto f = [&value](const double*) { return value; };
  const multivariate sampler(f, make_cube(2, 0, 1), make_quick_options());
  value = 0;
  check_error("consecutive trials were rejected", [&] { draw_points(sampler, 1); });
}

TEST_CASE("a report prints with operator<<") {
  const entrodraw::multivariate_report& report = get_examples()[0].sampler.report();
  std::ostringstream out;
  out << report;
  CHECK(out.str() == to_string(report));
  CHECK_THAT(out.str(), contains_text("method          " + report.method + "\n"));
  CHECK_THAT(out.str(), contains_text("(tolerance 0.0001)"));
  CHECK_THAT(out.str(), contains_text(fmt::format("evaluations     {}\n", report.evaluations)));
}

TEST_CASE("a saved model gives the same draws") {
  for (const example& each : get_examples()) {
    const std::string bytes = entrodraw::to_bytes(each.sampler);
    const auto loaded = entrodraw::from_bytes<multivariate>(bytes);
    CHECK(draw_points(loaded, 500) == draw_points(each.sampler, 500));
    CHECK(loaded.integral().error == each.sampler.integral().error);
    CHECK(loaded.report().bytes == bytes.size());
  }
}

TEST_CASE("a saved callable needs the same f again") {
  const multivariate sampler(ridge, make_cube(2, 0, 1), make_quick_options());
  const std::string bytes = sampler.serialize();
  CHECK(draw_points(entrodraw::from_bytes<multivariate>(bytes, ridge), 100) ==
        draw_points(sampler, 100));
  check_error("not the function", [&] {
    entrodraw::from_bytes<multivariate>(bytes, [](const double* x) { return 1.001 * ridge(x); });
  });
  const auto without_f = entrodraw::from_bytes<multivariate>(bytes);
  check_error("pass it to load", [&] { draw_points(without_f, 1); });
  point x{};
  entrodraw::engine random;
  CHECK(without_f.weighted(x.data(), random) > 0);
}

TEST_CASE("a file of the first format still loads") {
  const auto ring = entrodraw::load<multivariate>(ENTRODRAW_TEST_DATA "/samples/ring.edraw");
  check_integral(ring.integral(), std::pow(pi, 1.5) / 10);
  const std::vector<double> points = draw_points(ring, 20'000);
  check_mean(20'000, 0.51,
             [&](std::size_t n) { return std::hypot(points[2 * n], points[2 * n + 1]); });
}

TEST_CASE("a file with a valid checksum and corrupt contents throws io_error") {
  const auto check = [](std::size_t index, const char* expected, auto corrupt) {
    joint::trained_model data = joint::read_model(get_examples()[index].sampler.serialize());
    corrupt(data);
    check_error<entrodraw::io_error>(expected,
                                     [&] { multivariate::deserialize(joint::write_model(data)); });
  };
  const auto get_cells = [](auto& data) -> auto& { return std::get<joint::cell_data>(data.map); };
  const auto get_mixture = [](auto& data) -> auto& {
    return std::get<joint::mixture_data>(data.map);
  };
  check(0, "not a tree", [&](auto& data) { get_cells(data).nodes[0].next = 0; });
  check(0, "not a tree", [&](auto& data) { get_cells(data).nodes[0].axis = 3; });
  check(0, "outside its cell", [&](auto& data) { get_cells(data).nodes[0].cut = NAN; });
  check(0, "no mass", [&](auto& data) { get_cells(data).masses[1] = -1; });
  check(0, "shape", [&](auto& data) { get_cells(data).shapes[2] = 0; });
  check(0, "bound", [](auto& data) { data.measured.log_bound += 50; });
  check(0, "not the function", [](auto& data) { data.formula += "+1"; });
  check(0, "corrupt", [](auto& data) { data.formula += "+("; });
  check(1, "no width", [&](auto& data) { get_mixture(data).components[0].factor[0] = 0; });
  check(1, "dimension", [&](auto& data) { get_mixture(data).components[0].mean.pop_back(); });
  check(3, "unsorted", [&](auto& data) { get_mixture(data).knots[0][5] = 2; });
  const auto get_chain = [](auto& data) -> auto& { return std::get<joint::chain_data>(data.map); };
  check(4, "out of order",
        [&](auto& data) { std::swap(get_chain(data).links[0], get_chain(data).links[1]); });
  check(4, "wrong size", [&](auto& data) { get_chain(data).links[2].tables[0].pop_back(); });
  check(4, "weight is out of range",
        [&](auto& data) { get_chain(data).links[2].tables[1][7] = 0; });
  check(3, "no range", [](auto& data) { data.support.upper[0] = -1; });
}

TEST_CASE("training is the same at any thread count, and uses threads only if thread_safe") {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> used_other_thread = false;
  const auto slow = [&](const double* points, std::size_t count, double* values) {
    if (std::this_thread::get_id() != caller) used_other_thread = true;
    if (count > 256) std::this_thread::sleep_for(std::chrono::microseconds(count));
    for (std::size_t n = 0; n < count; ++n) values[n] = ridge(points + 2 * n);
  };
  entrodraw::options settings = make_quick_options();
  settings.threads = 3;
  const multivariate serial(entrodraw::batch(slow), make_cube(2, 0, 1), settings);
  CHECK_FALSE(used_other_thread);
  settings.thread_safe = true;
  const multivariate parallel(entrodraw::batch(slow), make_cube(2, 0, 1), settings);
  CHECK(used_other_thread);
  CHECK(serial.serialize() == parallel.serialize());
}

TEST_CASE("training respects its limits, reports progress and can be cancelled") {
  std::size_t calls = 0;
  const auto counted = [&calls](const double* x) { return ++calls, ridge(x); };
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 60'000;
  std::vector<std::string> stages;
  settings.on_progress = [&stages](const entrodraw::progress& now) {
    stages.emplace_back(now.stage);
    return true;
  };
  const multivariate sampler(counted, make_cube(2, 0, 1), settings);
  CHECK(calls <= 60'000);
  CHECK(sampler.report().evaluations == calls);
  CHECK(stages.back() == "checking on fresh points");

  const auto train = [&] { multivariate(counted, make_cube(2, 0, 1), settings); };
  settings.max_evaluations = 3000;
  check_error<entrodraw::limit_exceeded>("max_evaluations (3000)", train);
  settings.max_evaluations = 0;
  settings.max_seconds = 1e-6;
  check_error<entrodraw::limit_exceeded>("max_seconds (1e-06)", train);
  settings.max_seconds = 0;
  settings.on_progress = [](const entrodraw::progress& now) { return now.evaluations == 0; };
  check_error<entrodraw::cancelled>("cancelled", train);
}

TEST_CASE("an f that is not a density throws invalid_argument") {
  const auto check = [](const char* expected, const char* f, const auto& variables) {
    INFO(f);
    check_error(expected, [&] { multivariate(f, variables); });
  };
  check("NaN at x1", "sqrt(1-x1^2-x2^2)", make_cube(2, -1, 1));
  check("negative", "x1-0.001", make_cube(2, 0, 1));
  check("log_density", "exp(900*x1)", make_cube(2, 0, 1));
  check("zero at all", "0*x1", make_cube(2, 0, 1));
  check("integrable", "1", make_unbounded_box(2));
  check("integrable", "exp(-x1^2-x2^2-x3^2)", make_unbounded_box(4));
  check("integrable", "1/((x1-0.3)^2+(x2-0.4)^2)", make_cube(2, 0, 1));
  check("integrable", "1/x1+x2", make_cube(2, 0, 1));
}

TEST_CASE("a fitted mixture that is degenerate throws a plain error") {
  const joint::gaussian singular{1, {0.5, 0.5}, {1, 0, 1, 0}};
  check_error<entrodraw::error>(
      "degenerate", [&] { joint::make_multivariate(make_cube(2, 0, 1), {{singular}, {}}); });
}

TEST_CASE("invalid arguments throw invalid_argument") {
  const auto check = [](const char* expected, const std::vector<entrodraw::variable>& variables,
                        const entrodraw::options& settings = {}) {
    check_error(expected, [&] { multivariate("x1", variables, settings); });
  };
  check("2 to 64", make_cube(1, 0, 1));
  check("2 to 64", make_cube(65, 0, 1));
  check("range of x1", make_cube(2, 1, 0));
  check("range of x1", make_cube(2, 0, NAN));
  const std::vector<entrodraw::variable> duplicates{{"x1", 0, 1}, {"x1", 0, 1}};
  CHECK_THROWS_AS(multivariate("x1", duplicates), entrodraw::error);
  CHECK_THROWS_WITH(multivariate("x1", duplicates), contains_text("x1"));
  entrodraw::options settings;
  settings.points = {0.5, 0.5, 0.5};
  check("size 3; give 2 coordinates for each", make_cube(2, 0, 1), settings);
  settings.points = {0.5, 1.5};
  check("x2 = 1.5", make_cube(2, 0, 1), settings);
  settings.tolerance = 1e-7;
  check("1e-6", make_cube(2, 0, 1), settings);
  settings = {};
  settings.max_seconds = -1;
  check("max_seconds is negative (-1)", make_cube(2, 0, 1), settings);

  const multivariate sampler = make_fitted_sampler();
  entrodraw::engine random;
  point x{};
  check_error("multiple", [&] { sampler.generate_random(std::vector<double>(3), random); });
  check_error("densities", [&] { sampler.generate_weighted(x, std::vector<double>(3), random); });
  check_error("u[1] = 1.5 is out of range",
              [&] { sampler.decode(std::array{0.5, 1.5}.data(), x.data()); });
  check_error("x = (0.5, 1.5) is outside",
              [&] { sampler.encode(std::array{0.5, 1.5}.data(), x.data()); });
  check_error("without an f", [&] { multivariate::deserialize(sampler.serialize(), ridge); });
  check_error("at least 1000, got 999", [&] { get_examples()[0].sampler.integrate(999, random); });
}

#ifdef __GLIBC__
TEST_CASE("a caller may trap floating-point exceptions") {
  feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
  const multivariate sampler("x1<x2 ? exp(-x2) : 0", make_cube(2, 0, entrodraw::inf));
  const std::array<double, 2> outside{2, 1};
  const double first = draw_points(sampler, 10'000)[0];
  const double density = sampler.pdf(outside.data());
  CHECK(fedisableexcept(FE_ALL_EXCEPT) == (FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO));
  CHECK(first > 0);
  CHECK(density == 0);
}
#endif
