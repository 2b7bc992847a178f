// Integer variables, warm starts, stratified integrals and the selection of the map.

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <vector>

#include <entrodraw/model_file.hpp>

#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/map_selection.hpp"
#include "multivariate/mixture/mixture_map.hpp"
#include "multivariate/mixture/rosenblatt_transform.hpp"
#include "multivariate/search/laplace_fit.hpp"
#include "multivariate/serialization.hpp"
#include "multivariate/state.hpp"
#include "multivariate/support.hpp"

namespace {

using entrodraw::inf;
using entrodraw::multivariate;
namespace joint = entrodraw::joint;

/// The relative variance of the weights of the map's own draws.
double measure_variance(const multivariate& sampler) {
  constexpr std::size_t count = 10'000;
  std::vector<double> points(count * sampler.dimension());
  std::vector<double> densities(count);
  entrodraw::engine random(5);
  sampler.generate_weighted(points, densities, random);
  double sum = 0;
  double squares = 0;
  for (std::size_t n = 0; n < count; ++n) {
    const double weight = sampler.pdf(&points[n * sampler.dimension()]) / densities[n];
    sum += weight;
    squares += weight * weight;
  }
  return count * squares / (sum * sum) - 1;
}

constexpr std::array<double, 6> helicity_weights{9, 0, 0.5, 4, 0, 2.5};

/// Given h = x[1], the mean of x[0] is (h + 4) / (h + 5). The sum of the integrals is 16.
double evaluate_helicities(const double* x) {
  if (x[1] != std::round(x[1])) return NAN;
  return helicity_weights.at(static_cast<std::size_t>(x[1] + 2)) * (x[1] + 4) *
         std::pow(x[0], x[1] + 3);
}

}  // namespace

TEST_CASE("an integer variable is summed over, and its values have their probabilities") {
  // The smaller budget trains an autoregressive map, and the larger one cells.
  const auto settings = make_partial_options(GENERATE(12'000, 100'000));
  const multivariate trained(evaluate_helicities, {{"x", 0, 1}, {"h", -2, 3, true}}, settings);
  const auto sampler = multivariate::deserialize(trained.serialize(), evaluate_helicities);
  CAPTURE(sampler.report().method);
  CHECK((sampler.variables()[1].is_integer && sampler.variables()[1].upper == 3));
  CHECK(sampler.report().acceptance > 0.7);
  entrodraw::engine random(1);
  check_integral(sampler.integral(), 16);
  const auto write_helicity = [](const double* x, double* value) { *value = x[1] * x[1]; };
  check_integral(sampler.integrate(20'000, random, 1, write_helicity)[0], 62.5);

  constexpr std::size_t count = 5000;
  std::vector<double> x(2 * count);
  std::vector<double> weights(count);
  sampler.generate_events(x, weights, random);
  check_mean(count, 0, [&](std::size_t n) { return weights[n] * ((x[2 * n + 1] == 1) - 0.25); });
  check_mean(count, 0, [&](std::size_t n) {
    return weights[n] * (x[2 * n] - (x[2 * n + 1] + 4) / (x[2 * n + 1] + 5));
  });
  sampler.generate_weighted(x, weights, random);
  check_mean(count, 16, [&](std::size_t n) { return evaluate_helicities(&x[2 * n]) / weights[n]; });
  CHECK(sampler.decode(std::array{0.5, 1.0}.data(), x.data()) > 0);
  CHECK(x[1] == std::round(x[1]));
  CHECK(sampler.pdf(std::array{0.5, 0.25}.data()) == 0);
  check_error("integer variables", [&] { sampler.map_density(x.data()); });
}

TEST_CASE("a formula, a cut and a channel all see integers") {
  entrodraw::options settings = make_partial_options(60'000);
  check_integral(
      entrodraw::integrate("2^-n*exp(-x)", {{"n", 0, inf, true}, {"x", 0, inf}}, settings), 2);
  check_integral(entrodraw::integrate("n", {{"n", 1, 10, true}}, settings), 55);
  settings.cut = [](const double* x) { return x[0] != 2; };
  const std::vector<entrodraw::variable> variables{{"n", 1, 3, true}, {"x", 0, 1}};
  check_integral(entrodraw::integrate("x^n", variables, settings), 0.75);
  settings.channels = {{[](const double* u, double* x) { x[1] = std::pow(u[1], 1 / (x[0] + 1)); },
                        [](const double* x) { return (x[0] + 1) * std::pow(x[1], x[0]); }}};
  settings.max_evaluations = 8000;
  const auto sampler =
      multivariate::deserialize(multivariate("x^n", variables, settings).serialize(), settings);
  entrodraw::engine random(2);
  check_integral(sampler.integrate(10'000, random), 0.75);
  check_error("integer variable n is [0, 2.5]",
              [] { multivariate("n", {{"n", 0, 2.5, true}, {"x", 0, 1}}); });
  check_error("needs a finite range",
              [&] { multivariate("n", {{"n", 0, inf, true}, {"x", 0, 1}}, settings); });
}

TEST_CASE("a warm start needs fewer evaluations for a nearby f, also in another box") {
  const auto train = [](double mass, double upper, std::size_t evaluations,
                        const multivariate* previous, std::uint64_t seed = 0) {
    const auto f = [=](const double* x) {
      const double offset = (x[1] - mass * std::sin(6 * x[0])) / 0.05;
      return std::exp(-offset * offset) * (1 + x[2] * x[0]);
    };
    entrodraw::options settings = make_partial_options(evaluations);
    settings.warm_start = previous;
    settings.seed = seed;
    return multivariate(f, {{"x", 0, 1}, {"y", -inf, inf}, {"z", 0, upper}}, settings);
  };
  const auto saved = multivariate::deserialize(train(1, 1, 20'000, nullptr).serialize());
  const multivariate warm = train(1.03, 2, 4000, &saved);
  // The variance of a cold start ranges over three decades, so the comparison uses a median.
  std::array<double, 3> cold_variances{};
  for (std::size_t seed = 0; seed < cold_variances.size(); ++seed) {
    cold_variances[seed] = measure_variance(train(1.03, 2, 4000, nullptr, seed));
  }
  std::ranges::sort(cold_variances);
  CHECK(measure_variance(warm) < cold_variances[1] / 3);
  const double expected = 0.15 * std::sqrt(std::numbers::pi);
  CHECK(std::abs(warm.integral().value - expected) < max_sigmas * warm.integral().error);

  entrodraw::options settings;
  settings.warm_start = &saved;
  check_error("warm_start has 3 variables",
              [&] { multivariate("1", make_cube(2, 0, 1), settings); });
  check_error("the range of x2", [&] { multivariate("1", make_cube(3, 0, 1), settings); });
}

TEST_CASE("a warm start keeps a narrow peak that a search would miss") {
  const auto make_function = [](double mass) {
    return [mass](const double* x) {
      const double distance = std::hypot(x[0] - 0.3, x[1] - 0.6) / 1e-7;
      return 1 + mass * 1e14 / std::numbers::pi * std::exp(-distance * distance);
    };
  };
  entrodraw::options settings = make_quick_options();
  settings.max_evaluations = 150'000;
  entrodraw::options hinted = settings;
  hinted.points = {0.3, 0.6};
  const multivariate previous(make_function(1), make_cube(2, 0, 1), hinted);
  settings.warm_start = &previous;
  check_integral(multivariate(make_function(2), make_cube(2, 0, 1), settings).integral(), 3);
}

TEST_CASE("integrate has less variance than the map's own draws") {
  const auto [d, max_evaluations] =
      GENERATE(std::pair{2, 100'000}, std::pair{4, 150'000}, std::pair{3, 5000});
  const multivariate sampler("exp(-9*(x1-0.2)^2-9*(x2-x1)^2)", make_cube(d, 0, 1),
                             make_partial_options(max_evaluations));
  CAPTURE(sampler.report().method);
  constexpr std::size_t count = 65'536;
  entrodraw::engine random(3);
  // One call estimates its variance only to 25%.
  constexpr int call_count = 8;
  double variance = 0;
  for (int call = 0; call < call_count; ++call) {
    const entrodraw::integral_result result = sampler.integrate(count, random);
    variance += count * std::pow(result.error / result.value, 2) / call_count;
    CHECK(std::abs(result.value - sampler.integral().value) <
          max_sigmas * std::hypot(result.error, sampler.integral().error));
  }
  CHECK(variance < measure_variance(sampler));
}

TEST_CASE("a truncated mixture draws the same points in blocks as one at a time") {
  constexpr std::size_t d = 3;
  const joint::box support{{0, -1, -inf}, {1, inf, 0.5}};
  entrodraw::random::random_stream random(4);
  std::vector<joint::gaussian> components(GENERATE(1, 40));
  // Weak correlations take the tails from a series.
  const double correlation = GENERATE(1.0, 0.003, 0.0);
  for (joint::gaussian& component : components) {
    component = {random.uniform(), std::vector<double>(d), std::vector<double>(d * d)};
    for (std::size_t i = 0; i < d; ++i) {
      component.mean[i] = random.normal();
      for (std::size_t j = 0; j < i; ++j)
        component.factor[i * d + j] = correlation * random.normal();
      component.factor[i * d + i] = random.uniform(0.05, 1);
    }
  }
  joint::proposals block;
  joint::draw_uniforms(random.words(), d, 101, block);
  const joint::proposals uniforms = block;
  joint::mixture_map(support, {components, {}}).transform_uniforms(block);
  const joint::gaussian_mixture mixture(components);
  double max_error = 0;
  for (std::size_t n = 0; n < block.count; ++n) {
    joint::rosenblatt_transform transform(mixture, support);
    for (std::size_t i = n * d; i < (n + 1) * d; ++i) {
      max_error =
          std::max(max_error, std::abs(transform.draw(uniforms.points[i]) - block.points[i]));
      transform.condition_on(block.points[i]);
    }
    max_error = std::max(max_error, std::abs(transform.log_density() - block.log_density[n]));
  }
  CHECK(max_error < 1e-8);
}

TEST_CASE("a truncated mixture has its logarithmic density beyond the range of a double") {
  constexpr std::size_t d = 8;
  const double width = GENERATE(1e-70, 1e70);
  const joint::box support{std::vector(d, 0.0), std::vector(d, inf)};
  const joint::gaussian component =
      joint::make_diagonal_gaussian(support.lower, std::vector(d, width));
  entrodraw::random::random_stream random(4);
  joint::proposals block;
  joint::draw_uniforms(random.words(), d, 20, block);
  joint::mixture_map(support, {{component}, {}}).transform_uniforms(block);
  for (std::size_t n = 0; n < block.count; ++n) {
    double expected = d * std::log(std::sqrt(2 / std::numbers::pi) / width);
    for (std::size_t i = n * d; i < (n + 1) * d; ++i)
      expected -= std::pow(block.points[i] / width, 2) / 2;
    CHECK(std::abs(block.log_density[n] - expected) < 1e-8);
  }
}

TEST_CASE("the cost of f selects between enlarging a mixture and training a network") {
  const joint::trained_model model = joint::make_untrained_model(make_cube(8, 0, 1));
  const auto choose_step = [&model](double evaluation_seconds, double acceptance) {
    entrodraw::options settings;
    settings.evaluation_seconds = evaluation_seconds;
    const entrodraw::expression::joint_function f;
    const joint::target_density target(f, model, settings);
    joint::map_selector selector(target);
    selector.remove_step(joint::training_step::chain);
    return selector.choose_step({20, acceptance}, {20, acceptance});
  };
  CHECK(choose_step(1e-7, 0.2) == joint::training_step::short_growth);
  CHECK(choose_step(1e-3, 0.2) == joint::training_step::network);
  CHECK_FALSE(choose_step(1e-3, 0.95).has_value());
}

TEST_CASE("the default budget selects a network if a poor mixture would need more evaluations") {
  using joint::training_step;
  const auto choose_step = [](std::size_t d, double acceptance, const entrodraw::options& settings,
                              bool has_warped) {
    joint::trained_model model = joint::make_untrained_model(make_cube(d, 0, 1));
    model.measured.tolerance = 1e-4;
    const entrodraw::expression::joint_function f;
    const joint::target_density target(f, model, settings);
    joint::map_selector selector(target);
    selector.remove_step(training_step::chain);
    if (has_warped) selector.remove_step(training_step::early_warp);
    return selector.choose_step({50, acceptance}, {50, acceptance});
  };
  entrodraw::options settings;
  for (const std::size_t d : {5, 8, 16, 64}) {
    CAPTURE(d);
    CHECK(choose_step(d, 0.003, settings, false) == training_step::early_warp);
    CHECK(choose_step(d, 0.2, settings, false) == training_step::short_growth);
    if (d < 64) CHECK(choose_step(d, 0.003, settings, true) == training_step::network);
  }
  CHECK(choose_step(3, 0.003, settings, false) == training_step::cells);
  settings.evaluation_seconds = 1e-7;
  CHECK(choose_step(5, 0.003, settings, false) == training_step::cells);
  CHECK(choose_step(8, 0.003, settings, false) == training_step::short_growth);
}

TEST_CASE("a network warps an axis with a pole on a face, and is saved with its integers") {
  const auto sampler = multivariate::deserialize(
      multivariate("n*x^-0.75", {{"n", 1, 3, true}, {"x", 0, 1}}, make_partial_options(30'000))
          .serialize());
  check_integral(sampler.integral(), 24);
  CHECK(measure_variance(sampler) < 0.5);
  joint::trained_model data = joint::read_model(sampler.serialize());
  auto& margins = std::get<joint::autoregressive_data>(data.map).face_margins;
  REQUIRE(margins.size() == 2);
  CHECK(margins[1][0] < 1e-3);
  const auto load = [&data] { multivariate::deserialize(joint::write_model(data)); };
  margins[1][0] = 0;
  check_error<entrodraw::io_error>("face margin", load);
  data.integer_axes = {1};
  check_error<entrodraw::io_error>("integer variable has no range", load);
}

TEST_CASE("a network takes the margin of either face from the exponent of its pole") {
  const multivariate sampler("x^-0.5*(1-y)^-0.25", {{"x", 0, 1}, {"y", 0, 1}},
                             make_partial_options(15'000));
  check_integral(sampler.integral(), 8.0 / 3);
  CHECK(measure_variance(sampler) < 0.1);
  const joint::trained_model data = joint::read_model(sampler.serialize());
  const auto& margins = std::get<joint::autoregressive_data>(data.map).face_margins;
  CHECK_THAT(margins[0][0], WithinRel(1e-12, 1e-3));
  CHECK_THAT(margins[1][1], WithinRel(1e-8, 1e-3));
  CHECK(std::min(margins[0][1], margins[1][0]) > 1e-3);
}

TEST_CASE("a network with few evaluations keeps both modes of f") {
  constexpr std::size_t d = 10;
  constexpr double expected = 8.197921e-6;
  constexpr double minor_fraction = 0.2055;  // Of the mode at 0.05.
  std::string formula = "0";
  for (const double mean : {0.05, 0.9}) {
    formula += "+exp(-(0";
    for (std::size_t i = 1; i <= d; ++i) formula += fmt::format("+(x{}-{})^2", i, mean);
    formula += ")/0.08-200*(x1-x2)^2)";
  }
  const auto f = [](const double* x) {
    double sum = 0;
    for (const double mean : {0.05, 0.9}) {
      double exponent = -200 * std::pow(x[0] - x[1], 2);
      for (std::size_t i = 0; i < d; ++i) exponent -= std::pow(x[i] - mean, 2) / 0.08;
      sum += std::exp(exponent);
    }
    return sum;
  };
  const auto [is_formula, unweighting] =
      GENERATE(std::pair{true, entrodraw::unweighting::full},
               std::pair{true, entrodraw::unweighting::partial},
               std::pair{false, entrodraw::unweighting::partial});
  entrodraw::options settings = make_partial_options(25'000);
  settings.unweighting = unweighting;
  settings.tolerance = 1e-2;
  settings.evaluation_seconds = 1e-2;
  settings.seed = 2;
  std::optional<multivariate> trained;
  try {
    trained = is_formula ? multivariate(formula, make_cube(d, 0, 1), settings)
                         : multivariate(f, make_cube(d, 0, 1), settings);
  } catch (const entrodraw::error& failure) {
    // For about one seed in six, too few evaluations remain to certify the bound.
    CHECK(settings.unweighting == entrodraw::unweighting::full);
    CHECK_THAT(failure.what(), contains_text("max_evaluations"));
  }
  if (!trained) return;
  const multivariate& sampler = *trained;
  const entrodraw::integral_result integral = sampler.integral();
  CHECK(std::abs(integral.value - expected) < max_sigmas * integral.error);
  CHECK_THAT(integral.value, WithinRel(expected, 0.1));

  constexpr std::size_t count = 4000;
  std::vector<double> x(count * d);
  std::vector<double> densities(count);
  entrodraw::engine random(1);
  sampler.generate_weighted(x, densities, random);
  check_mean(count, minor_fraction, [&](std::size_t n) {
    const bool is_minor = std::reduce(&x[n * d], &x[n * d] + d) < 0.475 * d;
    return is_minor ? f(&x[n * d]) / (expected * densities[n]) : 0;
  });
}

TEST_CASE("a Laplace fit reaches a narrow, correlated peak, and gives its covariance") {
  constexpr double width = 1e-4;
  constexpr double correlation = 0.9;
  const joint::trained_model model = joint::make_untrained_model(make_cube(2, 0, 1));
  const entrodraw::options settings;
  entrodraw::expression::joint_function f;
  f.is_logarithm = true;
  f.evaluate = [](const double* x, std::size_t count, double* values) {
    for (std::size_t n = 0; n < count; ++n, x += 2) {
      const double a = (x[0] - 0.3) / width;
      const double b = (x[1] - 0.6) / width;
      values[n] = -(a * a - 2 * correlation * a * b + b * b) / (2 - 2 * correlation * correlation);
    }
  };
  joint::target_density target(f, model, settings);
  constexpr std::array start{0.301, 0.598};
  const double log_f = target.log_value(start.data());
  CHECK_FALSE(joint::fit_laplace(target, start.data(), log_f, 0).has_value());
  const joint::laplace_fit fit =
      joint::fit_laplace(target, start.data(), log_f, 1000).value_or(joint::laplace_fit{});
  CHECK(target.evaluations() < 150);
  REQUIRE(fit.covariance.size() == 4);
  CHECK(std::hypot(fit.centre[0] - 0.3, fit.centre[1] - 0.6) < 1e-3 * width);
  CHECK_THAT(fit.covariance[1] * fit.deviations[0] * fit.deviations[1],
             WithinRel(correlation * width * width, 1e-6));
}

TEST_CASE("a degenerate search path near a pole does not bias the integral") {
  entrodraw::options settings = make_partial_options(8000);
  for (settings.seed = 1; settings.seed <= 3; ++settings.seed) {
    const auto result = entrodraw::integrate("y*x^-0.25", {{"y", 0.5, 3.5}, {"x", 0, 1}}, settings);
    CHECK(std::abs(result.value - 8) < std::min(max_sigmas * result.error, 1.0));
  }
}

TEST_CASE("a model with an integer variable of format 2 still loads") {
  const auto sampler =
      entrodraw::load<multivariate>(ENTRODRAW_TEST_DATA "/format2/events/integers.edraw");
  std::array<double, 2> x{};
  CHECK_THAT(sampler.decode(std::array{0.3, 0.8}.data(), x.data()), WithinRel(0.2313881, 1e-4));
  CHECK(x[0] == 2);
  CHECK_THAT(x[1], WithinRel(0.5869149, 1e-4));
}
