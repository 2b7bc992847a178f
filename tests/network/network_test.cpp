// Seeds are fixed, and each margin is at least four standard deviations of the sampling error.

#include <array>
#include <cmath>
#include <sstream>

#include <entrodraw/estimate.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/network.hpp>

#include "network/sigmoid_layer.hpp"
#include "support/catch.hpp"
#include "support/estimate_cases.hpp"

namespace {

using namespace entrodraw;
using namespace estimate_cases;
using values = std::vector<double>;

options make_network_options(method encoder, method decoder) {
  options settings;
  settings.encoder = encoder;
  settings.decoder = decoder;
  return settings;
}

}  // namespace

TEST_CASE("the network's gradient and CDF agree with its density") {
  networks::sigmoid_layer layer(3, 2, false);
  values point = draw_sample(layer.parameters().size(), 2, normal);
  const std::array c{0.3, -0.8};
  const auto evaluate = [&](const values& parameters, double* gradient) {
    layer.set_parameters(parameters.data());
    return networks::evaluate_log_density(layer, 0.4, c.data(), gradient);
  };
  values gradient(point.size());
  const double log_density = evaluate(point, gradient.data());
  const double cdf_delta = networks::evaluate_cdf(layer, 0.4 + 1e-6, c.data()) -
                           networks::evaluate_cdf(layer, 0.4, c.data());
  CHECK_THAT(cdf_delta / 1e-6, WithinRel(std::exp(log_density), 1e-4));
  CHECK_THAT(networks::evaluate_cdf(layer, 1e3, c.data()), WithinAbs(1, 1e-12));
  for (std::size_t k = 0; k < point.size(); ++k) {
    values perturbed = point;
    perturbed[k] += 1e-7;
    CHECK_THAT((evaluate(perturbed, nullptr) - log_density) / 1e-7, WithinAbs(gradient[k], 1e-5));
  }
}

TEST_CASE("networks trained on a formula report their true error") {
  for (const options& settings : {make_network_options(method::network, method::standard),
                                  make_network_options(method::standard, method::network),
                                  make_network_options(method::network, method::network)}) {
    const distribution<> fit("x*exp(-x)", {0, inf}, settings);
    double max_error = 0;
    for (int i = 1; i < 1000; ++i) {
      const double x = fit.quantile(i / 1000.0);
      max_error = std::max(max_error, std::abs(1 - (1 + x) * std::exp(-x) - i / 1000.0));
    }
    CHECK(fit.report().tolerance == 1e-3);
    CHECK(fit.report().u_error <= 1e-3);
    CHECK(max_error <= 1.01 * fit.report().u_error);
    CHECK(max_error > 0.1 * fit.report().u_error);
    CHECK_THAT(fit.integral().value, WithinRel(1, 1e-7));
  }
  options narrow = make_network_options(method::network, method::standard);
  narrow.hidden_units = 1;
  CHECK_THROWS_WITH(distribution<>("exp(-(x-2)^2)+exp(-(x+2)^2)", {-inf, inf}, narrow),
                    contains_text("network encoder"));
  CHECK_THROWS_WITH(multivariate("1+x*y", {{"x", 0, 1}, {"y", 0, 1}}, narrow),
                    contains_text("entrodraw::network"));
}

TEST_CASE("networks learn from samples") {
  const distribution<> fit = estimate(marron_wand(8).sample(3000, 1), {-inf, inf},
                                      make_network_options(method::network, method::network));
  for (const double x : {-1.0, 0.5, 1.2, 1.8}) {
    CHECK_THAT(fit.cdf(x),
               WithinAbs(0.75 * normal_cdf(x) + 0.25 * normal_cdf(3 * (x - 1.5)), 0.035));
  }
  CHECK(fit.pdf(1.5) > 1.1 * fit.pdf(0.8));
  CHECK(fit.report().u_error <= 1e-3);
}

TEST_CASE("a triangular network learns a vector given a condition") {
  const values x = draw_sample(3000, 1, normal);
  values y1 = draw_sample(3000, 2, normal);
  values y2 = draw_sample(3000, 3, normal);
  for (std::size_t i = 0; i < x.size(); ++i) y2[i] = (y1[i] = x[i] + y1[i] / 2) - y2[i] / 2;
  const auto net = from_bytes<network>(to_bytes(network({{"y1", y1}, {"y2", y2}}, {{"x", x}})));
  const double given = 0.5;
  const std::array y{0.75, 0.5};
  std::array<double, 2> v{};
  std::array<double, 2> decoded{};
  CHECK_THAT(net.encode(y.data(), v.data(), &given),
             WithinRel(std::pow(normal_pdf(0.25, 0, 0.5), 2), 0.25));
  CHECK_THAT(v[0], WithinAbs(normal_cdf(0.5), 0.06));
  CHECK_THAT(v[1], WithinAbs(normal_cdf(-0.5), 0.06));
  net.decode(v.data(), decoded.data(), &given);
  CHECK_THAT(decoded[1], WithinAbs(y[1], 1e-7));
  CHECK_THROWS_WITH(net.decode(v.data(), decoded.data()), contains_text("value of x"));
}

TEST_CASE("a conditional network learns a formula") {
  options settings = make_network_options(method::network, method::network);
  settings.tolerance = 0.01;
  const network net(multivariate("exp(-(y-x)^2/2)", {{"x", 0, 1}, {"y", -inf, inf}}), 1, settings);
  for (const double x : {0.1, 0.8}) {
    const double u = 0.9;
    double y = 0;
    net.decode(&u, &y, &x);
    CHECK_THAT(normal_cdf(y - x), WithinAbs(u, 0.01));
  }
}

TEST_CASE("a network's report prints, and is kept when it is saved") {
  options settings = make_network_options(method::network, method::network);
  settings.hidden_units = 5;
  settings.tolerance = 0.01;
  const network net(distribution<>("x*exp(-x)", {0, inf}), settings);
  const network_report& report = net.report();
  CHECK(report.encoder_error > 0);
  CHECK(report.decoder_error > 0);
  CHECK(report.encoder_error + report.decoder_error <= report.tolerance);
  std::ostringstream printed;
  printed << report;
  CHECK_THAT(printed.str(), contains_text("(tolerance 0.01)"));
  CHECK_THAT(printed.str(),
             contains_text("5 in the encoder, " + std::to_string(report.decoder_units) +
                           " in the decoder"));
  CHECK(to_string(from_bytes<network>(to_bytes(net)).report()) == printed.str());
}

TEST_CASE("network errors have their own types") {
  const distribution<> f("exp(-x^2)", {-inf, inf});
  options too_wide;
  too_wide.hidden_units = 257;
  CHECK_THROWS_AS(network(f, too_wide), invalid_argument);
  CHECK_THROWS_AS(network(multivariate("1+x*y", {{"x", 0, 1}, {"y", 0, 1}}), 2), invalid_argument);
  options cancelling;
  cancelling.on_progress = [](const progress&) { return false; };
  CHECK_THROWS_AS(network(f, cancelling), cancelled);

  const network net({{"y", draw_sample(50, 1, normal)}}, {{"x", draw_sample(50, 2, normal)}});
  const std::array valid{0.5};
  const std::array invalid{1e3};
  double y = 0;
  CHECK_THROWS_AS(net.decode(invalid.data(), &y, valid.data()), invalid_argument);
  CHECK_THROWS_AS(net.decode(valid.data(), &y, invalid.data()), invalid_argument);
  CHECK_THROWS_AS(from_bytes<network>(to_bytes(net).substr(0, 100)), io_error);
}
