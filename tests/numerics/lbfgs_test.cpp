#include "numerics/lbfgs.hpp"

#include "support/catch.hpp"

namespace {

using Eigen::VectorXd;
using entrodraw::numerics::maximize_lbfgs;

struct smooth_objective {
  VectorXd last_gradient;
  const VectorXd& gradient() const { return last_gradient; }
  bool is_stationary() const { return last_gradient.norm() < 1e-9; }
};

/// Rosenbrock's function, negated: not concave, with its maximum at (1, 1).
struct rosenbrock : smooth_objective {
  double evaluate(const VectorXd& x) {
    const double residual = x[1] - x[0] * x[0];
    last_gradient = Eigen::Vector2d(2 * (1 - x[0]) + 400 * x[0] * residual, -200 * residual);
    return -(1 - x[0]) * (1 - x[0]) - 100 * residual * residual;
  }
};

/// The sum of ln x - rate x, which is NaN for x < 0 and has its maximum at 1 / rate.
struct log_barrier : smooth_objective {
  Eigen::ArrayXd rate = Eigen::Array3d(1e3, 1, 1e-2);
  double evaluate(const VectorXd& x) {
    last_gradient = x.array().inverse() - rate;
    return (x.array().log() - rate * x.array()).sum();
  }
};

struct preconditioned_log_barrier : log_barrier {
  void precondition(VectorXd& vector) const { vector.array() /= rate.square(); }
};

}  // namespace

TEST_CASE("L-BFGS maximizes Rosenbrock's function, and reports reaching max_steps") {
  rosenbrock objective;
  VectorXd point = Eigen::Vector2d(-1.2, 1);
  CHECK_FALSE(maximize_lbfgs(objective, point, 3).converged);
  REQUIRE(maximize_lbfgs(objective, point, 100).converged);
  CHECK_THAT(point[0], WithinAbs(1, 1e-8));
  CHECK_THAT(point[1], WithinAbs(1, 1e-8));
}

TEMPLATE_TEST_CASE("L-BFGS backtracks from infeasible points", "", log_barrier,
                   preconditioned_log_barrier) {
  TestType objective;
  VectorXd point = VectorXd::Constant(3, 0.5);
  REQUIRE(maximize_lbfgs(objective, point, 300).converged);
  for (int i = 0; i < 3; ++i) CHECK_THAT(point[i], WithinRel(1 / objective.rate[i], 1e-6));
}
