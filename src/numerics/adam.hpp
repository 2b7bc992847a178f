#pragma once

#include <cmath>

#include <Eigen/Core>

namespace entrodraw::numerics {

/// Stochastic gradient ascent by Kingma and Ba's Adam: each step is rate * m / sqrt(v), where m and
/// v are moving averages of the gradient and its square. The rate decays linearly to zero, to
/// remove the noise. `add_gradient(point, gradient)` adds an unbiased estimate to a zero vector.
template <class AddGradient>
void maximize_adam(AddGradient add_gradient, Eigen::VectorXd& point, int steps, double rate) {
  constexpr double m_decay = 0.9;
  constexpr double v_decay = 0.995;
  constexpr double epsilon = 1e-8;
  Eigen::VectorXd gradient(point.size());
  Eigen::ArrayXd m = Eigen::ArrayXd::Zero(point.size());
  Eigen::ArrayXd v = m;
  for (int step = 1; step <= steps; ++step) {
    gradient.setZero();
    add_gradient(point, gradient);
    if (!gradient.allFinite()) continue;
    m += (1 - m_decay) * (gradient.array() - m);
    v += (1 - v_decay) * (gradient.array().square() - v);
    const double debias = std::sqrt(1 - std::pow(v_decay, step)) / (1 - std::pow(m_decay, step));
    point.array() += rate * (steps - step) / steps * debias * m / (v.sqrt() + epsilon);
  }
}

}  // namespace entrodraw::numerics
