// Seeds are fixed. The limit on a divergence is several times its mean over seeds, so that each
// check would fail by chance less than once in a thousand.

#include <array>
#include <cmath>
#include <sstream>

#include <entrodraw/engine.hpp>
#include <entrodraw/estimate.hpp>
#include <entrodraw/model_file.hpp>

#include "io/model_file.hpp"
#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

namespace {

using namespace entrodraw;
using namespace estimate_cases;

/// y1 given x is normal around x^2, and y2 given y1 is normal around y1 / 2.
std::vector<column> make_chain_columns(std::size_t rows) {
  generator g(3);
  std::vector<column> all{{"x", {}}, {"y1", {}}, {"y2", {}}};
  for (std::size_t i = 0; i < rows; ++i) {
    const double x = normal(g);
    const double y = x * x + 0.5 * normal(g);
    all[0].values.push_back(x);
    all[1].values.push_back(y);
    all[2].values.push_back(y / 2 + 0.3 * normal(g));
  }
  return all;
}

}  // namespace

TEST_CASE("a joint estimate captures a nonlinear dependence") {
  const std::vector<column> data = make_chain_columns(4000);
  const auto fit = from_bytes<multivariate>(to_bytes(estimate_joint({data[0], data[1]})));
  generator g(9);
  double kl_sum = 0;
  for (int i = 0; i < 4000; ++i) {
    const double x = normal(g);
    const std::array point{x, x * x + 0.5 * normal(g)};
    kl_sum +=
        std::log(normal_pdf(x) * normal_pdf(point[1], x * x, 0.5)) - fit.log_pdf(point.data());
  }
  CHECK(std::abs(kl_sum / 4000) < 0.05);
}

TEST_CASE("a joint estimate finds a narrow ridge on a wide background") {
  const test_density residual = make_normal_mixture("ridge", {{0.9, 0, 1}, {0.1, 0.5, 0.02}});
  column x("x", marron_wand(1).sample(3000, 1));
  column y("y", residual.sample(3000, 2));
  for (std::size_t i = 0; i < 3000; ++i) y.values[i] += x.values[i] / 4;
  const conditional fit = estimate_conditional({y}, {x});
  const double given = 1;
  const auto pdf = [&](double offset) {
    const double value = given / 4 + offset;
    return fit.pdf(&value, &given);
  };
  CHECK(compute_kl_divergence(residual, pdf, 4000) < 0.02);  // It is 0.1 if the ridge is missed.
}

TEST_CASE("a joint estimate respects its bounds, with rounded or collinear columns") {
  const std::vector<double> energy = exponential().sample(1500, 1);
  const std::vector<double> cosine =
      draw_sample(1500, 2, [](generator& g) { return std::round(10 * (2 * uniform(g) - 1)) / 10; });
  const multivariate fit = estimate_joint({{"e", energy, {0, inf}}, {"c", cosine, {-1, 1}}});
  engine rng(1);
  std::vector<double> points(20'000);
  fit.generate_random(points, rng);
  double corner_probability = 0;
  for (std::size_t i = 0; i < points.size(); i += 2) {
    REQUIRE((points[i] > 0 && std::abs(points[i + 1]) < 1));
    corner_probability += points[i] < 0.3 && points[i + 1] < 0 ? 1e-4 : 0;
  }
  CHECK_THAT(corner_probability, WithinAbs((1 - std::exp(-0.3)) / 2, 0.03));

  std::array<double, 2> point{};
  std::vector<double> doubled = energy;
  for (double& x : doubled) x *= 2;
  estimate_joint({{"a", energy}, {"b", doubled}})(point.data(), rng);
  CHECK_THAT(point[1], WithinAbs(2 * point[0], 0.05));
}

TEST_CASE("a conditional estimate draws a vector, also beyond the data") {
  std::vector<column> data = make_chain_columns(4000);
  data[0].range = {-10, inf};
  const auto fit =
      from_bytes<conditional>(to_bytes(estimate_conditional({data[1], data[2]}, {data[0]})));
  engine rng(2);
  const double x = 1.2;
  const multivariate slice = fit.at({x});
  std::array<double, 2> y{};
  std::array<double, 2> mean{};
  for (int i = 0; i < 5000; ++i) {
    fit(y.data(), rng, &x);
    for (const int j : {0, 1}) mean[j] += y[j] / 5000;
  }
  CHECK_THAT(mean[0], WithinAbs(1.44, 0.12));
  CHECK_THAT(mean[1], WithinAbs(0.72, 0.08));
  y = {1.44, 0.72};
  CHECK_THAT(fit.pdf(y.data(), &x), WithinRel(normal_pdf(0, 0, 0.5) * normal_pdf(0, 0, 0.3), 0.2));
  CHECK_THAT(slice.pdf(y.data()), WithinRel(fit.pdf(y.data(), &x), 1e-9));

  const std::array extremes{-10.0, 10.0};
  fit(y.data(), rng, extremes.data());
  CHECK(std::isfinite(y[0] + y[1]));
  CHECK_THROWS_WITH(fit(y.data(), rng, &extremes[1]), contains_text("x = 10 is out of range"));
}

TEST_CASE("one variable given another is an ordinary family") {
  std::vector<column> data = make_chain_columns(2000);
  data[1].range = {-3, 20};
  options network_options;
  network_options.encoder = method::network;
  for (const options& settings : {options(), network_options}) {
    const family fit = estimate_family(data[2], data[1], weights(), settings);
    CHECK_THAT(fit.quantile(0.5, 1.2), WithinAbs(0.6, 0.06));
    CHECK_THAT(fit.cdf(0.3, 0), WithinAbs(0.841, 0.05));
    CHECK(std::isfinite(fit.quantile(0.5, 20)));
    CHECK(fit.report().u_error <= 1e-3);
  }
}

TEST_CASE("a fit that cannot be tabulated as a family names the alternative") {
  const std::vector<column> data = make_chain_columns(50);
  options limited;
  limited.max_evaluations = 10;
  CHECK_THROWS_WITH(estimate_family(data[1], data[0], weights(), limited),
                    contains_text("estimate_conditional"));
  CHECK_THROWS_AS(estimate_family(data[1], data[0], weights(), limited), limit_exceeded);
}

TEST_CASE("a conditional estimate takes several conditions") {
  const std::vector<column> data = make_chain_columns(2000);
  const distribution<> y2 =
      estimate_conditional({data[2]}, {data[0], data[1]}).distribution_at({0.5, 0.6});
  CHECK_THAT(y2.mean(), WithinAbs(0.3, 0.06));
  CHECK_THAT(std::sqrt(y2.variance()), WithinAbs(0.3, 0.05));
}

TEST_CASE("tabulating a family can be cancelled") {
  const std::vector<column> data = make_chain_columns(50);
  options cancelling;
  cancelling.on_progress = [](const progress&) { return false; };
  CHECK_THROWS_AS(estimate_family(data[1], data[0], weights(), cancelling), cancelled);
  CHECK_THROWS_WITH(estimate_family(data[1], data[0], weights(), cancelling),
                    !contains_text("estimate_conditional"));
}

TEST_CASE("a conditional reports its method and size, also after loading") {
  const std::vector<column> data = make_chain_columns(200);
  const conditional fit = estimate_conditional({data[1]}, {data[0]});
  const conditional_report report = fit.report();
  CHECK_THAT(report.method, contains_text("Gaussians"));
  CHECK(report.bytes == to_bytes(fit).size());
  std::ostringstream printed;
  printed << report;
  CHECK_THAT(printed.str(), contains_text(report.method));
  CHECK_THAT(printed.str(), contains_text(std::to_string(report.bytes) + " bytes"));
  CHECK(to_string(from_bytes<conditional>(to_bytes(fit)).report()) == printed.str());
}

TEST_CASE("joint and conditional estimates reject invalid arguments") {
  std::vector<column> data = make_chain_columns(50);
  const std::vector<column> few{{"a", {1, 2, 3}}, {"b", {1, 2, 4}}};
  CHECK_THROWS_WITH(estimate_joint(few), contains_text("too few"));
  CHECK_THROWS_AS(estimate_joint(few), invalid_argument);
  CHECK_THROWS_AS(estimate_joint({data[0]}), invalid_argument);
  CHECK_THROWS_AS(estimate_conditional({data[1]}, {}), invalid_argument);
  const conditional fit = estimate_conditional({data[1]}, {data[0]});
  CHECK_THROWS_AS(fit.at({0}), invalid_argument);
  CHECK_THROWS_AS(fit.distribution_at({0, 0}), invalid_argument);
  CHECK_THROWS_AS(fit.distribution_at({1e3}), invalid_argument);
  data[0].range = {-1e200, 1e200};
  CHECK_THROWS_AS(estimate_conditional({data[1]}, {data[0]}), invalid_argument);
}

TEST_CASE("a conditional file with invalid conditions is corrupt") {
  using ranges = std::vector<std::array<double, 2>>;
  const std::vector<column> data = make_chain_columns(50);
  const std::string density = to_bytes(estimate_joint({data[0], data[1]}));
  const auto load_with = [&](const ranges& conditions) {
    io::writer out(model_type::conditional);
    out.put_string(density);
    out.put_vector(conditions);
    return from_bytes<conditional>(out.finish());
  };
  CHECK(load_with(ranges(1, {0, 1})).conditions().size() == 1);
  CHECK_THROWS_AS(load_with(ranges()), io_error);
  CHECK_THROWS_AS(load_with(ranges(1, {1, 0})), io_error);
  CHECK_THROWS_AS(load_with(ranges(2, {0, 1})), io_error);
}
