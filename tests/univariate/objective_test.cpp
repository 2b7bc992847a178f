#include <cmath>
#include <numbers>

#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "support/univariate_cases.hpp"
#include "univariate/encoder/formula_source.hpp"
#include "univariate/encoder/panel_objective.hpp"
#include "univariate/known_density.hpp"
#include "univariate/training.hpp"

using entrodraw::distribution;
using entrodraw::inf;
using entrodraw::univariate::finalize_model;
using entrodraw::univariate::make_distribution;
using entrodraw::univariate::panel_objective;
using entrodraw::univariate::train_encoder;

TEST_CASE("the gradient and curvature of the objective match finite differences") {
  const auto& nodes = entrodraw::numerics::gauss_rule::get().nodes;
  panel_objective objective((1 + (5 * nodes.array()).sin().square()).matrix(), 0);
  const panel_objective::vector a = panel_objective::vector::LinSpaced(0.3, -0.1);
  objective.evaluate(a);
  const panel_objective::vector gradient = objective.gradient();
  const panel_objective::matrix curvature = objective.curvature();
  constexpr double h = 1e-5;
  for (int k = 0; k < panel_objective::size; ++k) {
    const panel_objective::vector step = h * panel_objective::vector::Unit(k);
    const double before = objective.evaluate(a - step);
    const panel_objective::vector gradient_before = objective.gradient();
    CHECK_THAT((objective.evaluate(a + step) - before) / (2 * h), WithinAbs(gradient(k), 1e-8));
    CHECK(((gradient_before - objective.gradient()) / (2 * h) - curvature.col(k)).norm() < 1e-8);
  }
}

TEST_CASE("the maximum of the objective, divided by the integral, is minus the entropy") {
  using std::numbers::pi;
  const auto [formula, lower, upper, entropy] =
      GENERATE(table<std::string, double, double, double>({
          {"7*exp(-x^2/8)", -inf, inf, std::log(8 * pi) / 2 + 0.5},
          {"exp(-3*x)", 0, inf, 1 - std::log(3)},
          {"1/(1+x^2)", -inf, inf, std::log(4 * pi)},
          {"1/sqrt(x*(1-x))", 0, 1, std::log(pi / 4)},
          {"x*exp(-x)", 0, inf, 1 + std::numbers::egamma},
      }));
  CAPTURE(formula);
  const distribution<> d(formula, {lower, upper});
  CHECK_THAT(d.report().objective / d.integral(), WithinAbs(-entropy, 1e-9));
}

TEST_CASE("from a cold start, maximization alone meets the tolerance") {
  for (const univariate_case& c : univariate_cases()) {
    if (c.group != "textbook") continue;
    CAPTURE(c.name);
    entrodraw::univariate::formula_source f({c.formula, {"x"}, {}});
    const auto model = train_encoder(f, c.range, {}, /*is_cold_start=*/true);
    const distribution<> d = make_distribution(finalize_model(model, 1e-10, /*for_float=*/false));
    CHECK(d.report().steps > d.report().panels);
    for (const auto& [x, u] : c.cdf) CHECK_THAT(d.cdf(x), WithinAbs(u, 1e-10));
    CHECK(u_error(c, [&](double u) { return d.quantile(u); }, d) <= 1e-10);
  }
}
