#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <vector>

#include <entrodraw/model_file.hpp>

#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/best_map_tracker.hpp"
#include "multivariate/mixture/mixture_map.hpp"
#include "multivariate/serialization.hpp"
#include "multivariate/state.hpp"
#include "multivariate/support.hpp"
#include "random/random_stream.hpp"

namespace {

using entrodraw::inf;
using entrodraw::multivariate;
using std::numbers::pi;
namespace joint = entrodraw::joint;
namespace simd = entrodraw::simd;

/// A resonance along a sine curve, a cut that moves with it, and an unbounded variable whose scale
/// depends on the first. Each factor is a normalized conditional density.
double evaluate_curved_ridge(const double* x) {
  constexpr double width = 0.02;
  const double offset = (x[1] - std::sin(2 * pi * x[0])) / width;
  if (x[2] > 0.5 + x[0] / 2) return 0;
  const double scale = 0.1 + x[0];
  return 2 / (pi * width * std::pow(1 + offset * offset, 2)) / (0.5 + x[0] / 2) *
         std::exp(-x[3] / scale) / scale;
}

const multivariate& get_ridge_sampler() {
  static const multivariate sampler = [] {
    entrodraw::options settings;
    settings.max_evaluations = 50'000;
    settings.tolerance = 5e-3;
    settings.threads = 1;
    return multivariate(evaluate_curved_ridge,
                        {{"x1", 0, 1}, {"x2", -inf, inf}, {"x3", 0, 1}, {"x4", 0, inf}}, settings);
  }();
  return sampler;
}

joint::autoregressive_data draw_network(std::size_t d, entrodraw::random::random_stream& random) {
  joint::autoregressive_data data{std::vector(d, 0.4), std::vector(d, 0.2), 16, 2, {}, 0.1, {}};
  for (std::size_t i = 0; i < d; ++i) {
    auto& weights = data.weights.emplace_back(get_perceptron_shape(data, i).count_weights());
    for (float& weight : weights) weight = static_cast<float>(0.15 * random.normal());
  }
  return data;
}

}  // namespace

TEST_CASE("backpropagation gives the gradient of a conditional's log density") {
  constexpr std::size_t count = 16;
  entrodraw::random::random_stream random(1);
  const joint::autoregressive_data data = draw_network(3, random);
  const simd::perceptron_shape shape = get_perceptron_shape(data, 2);
  const auto axis = joint::standardized_axis({{0, 0, 0}, {1, 1, 1}}, data, 2).conditional;
  std::vector<float> weights = data.weights[2];
  std::vector<float> inputs(shape.input_count * count);
  std::vector<float> hidden(shape.depth * shape.width * count);
  std::vector<float> slopes = hidden;
  std::vector<float> outputs(shape.output_count * count);
  std::array<float, count> y{};
  std::array<float, count> coefficients{};
  for (float& value : inputs) value = static_cast<float>(random.normal());
  for (float& value : y) value = static_cast<float>(random.uniform(axis.lower, axis.upper));
  for (float& value : coefficients) value = static_cast<float>(random.normal());
  const simd::perceptron_block block{inputs.data(),  hidden.data(), slopes.data(),
                                     outputs.data(), count,         count};
  const auto evaluate_loss = [&] {
    std::array<float, count> log_q{};
    simd::run_forward(shape, weights.data(), block);
    simd::differentiate_conditional(axis, y.data(), count, outputs.data(), count, log_q.data());
    double sum = 0;
    for (std::size_t n = 0; n < count; ++n) sum += coefficients[n] * log_q[n];
    return sum;
  };
  evaluate_loss();
  std::vector<float> gradient(weights.size());
  simd::run_backward(shape, weights.data(), block, coefficients.data(), gradient.data());
  constexpr float step = 0.01F;
  double max_error = 0;
  double max_slope = 0;
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] += step;
    const double upper = evaluate_loss();
    weights[k] -= 2 * step;
    const double slope = (upper - evaluate_loss()) / (2 * step);
    weights[k] += step;
    max_error = std::max(max_error, std::abs(slope - gradient[k]));
    max_slope = std::max(max_slope, std::abs(slope));
  }
  CHECK(max_error < 1e-3 * max_slope);
}

TEST_CASE("a conditional has the derivative of its clamped scale and location") {
  namespace row = simd::output_row;
  constexpr std::size_t count = 8;
  constexpr std::array<float, count> log_scales{-20, -15, -1, 2, 3.5, 5, 10, 1000};
  entrodraw::random::random_stream random(3);
  const simd::conditional_axis axis{-3, 3, 0, 0, 0, 0.01};
  std::vector<float> outputs(row::count * count);
  for (std::size_t n = 0; n < count; ++n) {
    outputs[row::log_scale * count + n] = log_scales[n];
    for (std::size_t k = 0; k < simd::component_count; ++k) {
      outputs[(row::offsets + k) * count + n] = static_cast<float>(0.1 * random.normal());
    }
  }
  std::array<float, count> y{};
  y.fill(2.5);
  std::vector<float> derivatives;
  const auto evaluate_log_q = [&](float step) {
    derivatives = outputs;
    for (std::size_t n = 0; n < count; ++n) derivatives[row::log_scale * count + n] += step;
    std::array<float, count> log_q{};
    simd::differentiate_conditional(axis, y.data(), count, derivatives.data(), count, log_q.data());
    return log_q;
  };
  constexpr float step = 0.02F;
  const auto upper = evaluate_log_q(step);
  const auto lower = evaluate_log_q(-step);
  evaluate_log_q(0);
  for (std::size_t n = 0; n < count; ++n) {
    CAPTURE(log_scales[n]);
    const float expected = (upper[n] - lower[n]) / (2 * step);
    CHECK(std::abs(derivatives[row::log_scale * count + n] - expected) < 5e-4);
  }
}

TEST_CASE("a much worse map gives way to the best earlier one, and a slightly worse one does not") {
  const joint::trained_model model = joint::make_untrained_model(make_cube(2, -inf, inf));
  const entrodraw::options settings;
  entrodraw::expression::joint_function f;
  f.is_logarithm = true;
  f.evaluate = [](const double* x, std::size_t count, double* values) {
    for (std::size_t n = 0; n < count; ++n, x += 2)
      values[n] = 900 - (x[0] * x[0] + x[1] * x[1]) / 2;
  };
  joint::target_density target(f, model, settings);
  entrodraw::random::random_stream random(1);
  joint::best_map_tracker tracker;
  // Returns the width of the resulting map.
  const auto submit_width = [&](double width) {
    const joint::map_pointer map = std::make_shared<joint::mixture_map>(
        model.support,
        joint::mixture_data{
            {joint::make_diagonal_gaussian(std::vector(2, 0.0), std::vector(2, width))}, {}});
    const joint::weight_statistics weights(
        target, random, {{map, 4000}}, nullptr,
        [&](const joint::evaluated_block& block) { tracker.add_block(block); });
    return std::get<joint::mixture_data>(tracker.submit_map(map)->data()).components[0].factor[0];
  };
  // The second moment of w is width^4 / (2 width^2 - 1). A gradual decline is measured from the
  // best.
  CHECK(submit_width(4) == 4);
  CHECK(submit_width(1) == 1);
  CHECK(submit_width(1.25) == 1.25);
  CHECK(submit_width(1.4) == 1.4);
  CHECK(submit_width(1.75) == 1);
}

TEST_CASE("an autoregressive map of 64 variables is one-to-one, and draws have its density") {
  constexpr std::size_t d = joint::max_dimension;
  entrodraw::random::random_stream random(2);
  joint::box support{std::vector(d, 0.0), std::vector(d, 1.0)};
  for (std::size_t i = 0; i < d; i += 3) support.upper[i] = inf;
  for (std::size_t i = 0; i < d; i += 4) support.lower[i] = -inf;
  const joint::autoregressive_map map(support, draw_network(d, random));
  joint::proposals drawn;
  map.propose(random.words(), 37, drawn);
  simd::column log_q;
  map.log_proposal(drawn.points.data(), drawn.count, log_q);
  std::vector<double> coordinates;
  for (std::size_t n = 0; n < drawn.count; ++n) {
    std::array<double, d> u{};
    std::array<double, d> x{};
    std::array<double, d> round_trip{};
    CHECK(std::abs(log_q[n] - drawn.log_density[n]) < 1e-4);
    CHECK(map.encode(&drawn.points[n * d], u.data()) == log_q[n]);
    coordinates.insert(coordinates.end(), u.begin(), u.end());
    const double expected = map.decode(u.data(), x.data());
    CHECK(std::abs(map.encode(x.data(), round_trip.data()) - expected) < 1e-9);
    double max_error = 0;
    for (std::size_t i = 0; i < d; ++i)
      max_error = std::max(max_error, std::abs(round_trip[i] - u[i]));
    CHECK(max_error < 1e-9);
  }
  check_mean(coordinates.size(), 0.5, [&](std::size_t n) { return coordinates[n]; });
  check_mean(coordinates.size(), 1.0 / 3,
             [&](std::size_t n) { return std::pow(coordinates[n], 2); });
}

TEST_CASE("a small budget trains an autoregressive map on a curved ridge with a cut") {
  const multivariate& sampler = get_ridge_sampler();
  CHECK(sampler.report().method == "autoregressive network");
  CHECK(sampler.report().evaluations <= 50'000);
  check_integral(sampler.integral(), 1);
  constexpr std::size_t count = 20'000;
  std::vector<double> points(4 * count);
  entrodraw::engine random(1);
  entrodraw::tally counts;
  sampler.generate_random(points, random, counts);
  CHECK(counts.acceptance() > 0.25);
  CHECK(counts.misplaced() < 5e-3);
  const std::array means{0.5, 0.0, 0.375, 0.6};
  for (std::size_t i = 0; i < 4; ++i) {
    check_mean(count, means[i], [&](std::size_t n) { return points[4 * n + i]; });
  }
  std::vector<double> densities(count);
  sampler.generate_weighted(points, densities, random);
  check_mean(count, 1,
             [&](std::size_t n) { return evaluate_curved_ridge(&points[4 * n]) / densities[n]; });
}

TEST_CASE("an autoregressive map stays inside the box for extreme words") {
  const multivariate& sampler = get_ridge_sampler();
  for (const double u : {0, 1}) {
    std::array<double, 4> x{};
    CHECK(sampler.decode(std::array{u, u, u, u}.data(), x.data()) >= 0);
    CHECK(is_inside(sampler, x.data()));
    constant_engine constant{u == 0 ? 0 : constant_engine::max()};
    CHECK(sampler.weighted(x.data(), constant) >= 0);
    CHECK(is_inside(sampler, x.data()));
  }
}

TEST_CASE("a saved autoregressive map gives the same draws, and a corrupt one throws") {
  const std::string bytes = get_ridge_sampler().serialize();
  CHECK(draw_points(multivariate::deserialize(bytes, evaluate_curved_ridge), 100) ==
        draw_points(get_ridge_sampler(), 100));
  const auto check = [&bytes](const char* expected, auto corrupt) {
    joint::trained_model data = joint::read_model(bytes);
    corrupt(std::get<joint::autoregressive_data>(data.map));
    check_error<entrodraw::io_error>(expected,
                                     [&] { multivariate::deserialize(joint::write_model(data)); });
  };
  check("size of a perceptron", [](auto& map) { map.width = 4096; });
  check("wrong size", [](auto& map) { map.weights[2].pop_back(); });
  check("weight is out of range", [](auto& map) { map.weights[1][3] = NAN; });
  check("scale is out of range", [](auto& map) { map.spreads[3] = 0; });
  check("outside the box", [](auto& map) { map.centres[0] = 2; });
}

TEST_CASE("an autoregressive map is the same at any thread count") {
  entrodraw::options settings;
  settings.unweighting = entrodraw::unweighting::partial;
  settings.max_evaluations = 3000;
  settings.threads = 1;
  const multivariate serial("x1+x2*x3", make_cube(3, 0, 1), settings);
  CHECK(serial.report().method == "autoregressive network");
  settings.threads = 3;
  CHECK(multivariate("x1+x2*x3", make_cube(3, 0, 1), settings).serialize() == serial.serialize());
}

TEST_CASE("an autoregressive map of format 2 still loads") {
  const auto sampler =
      entrodraw::load<multivariate>(ENTRODRAW_TEST_DATA "/format2/events/autoregressive.edraw");
  std::array<double, 2> x{};
  // The perceptrons run in single precision, whose rounding depends on the instruction set.
  CHECK_THAT(sampler.decode(std::array{0.3, 0.8}.data(), x.data()), WithinRel(0.4299526, 1e-4));
  CHECK_THAT(x[0], WithinRel(0.7109399, 1e-4));
  CHECK_THAT(x[1], WithinRel(1.161057, 1e-4));
  CHECK_THAT(sampler.integral().value, WithinRel(0.206540221794, 1e-9));
}
