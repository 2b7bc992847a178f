#include "maxent/solver/newton_system.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include <Eigen/QR>

namespace entrodraw::maxent {
namespace {

/// Bounds for a column, which add up to bounds for a linear combination of columns.
struct column_bounds {
  double magnitude = 0;
  double tolerance = 0;
  double target_noise = 0;
  double max_value = 0;

  void add(double factor, const column& g, double g_magnitude, double mass) {
    magnitude += factor * g_magnitude;
    tolerance += factor * (mass * g.tolerance);
    target_noise += factor * (mass * g.target_noise);
    max_value += factor * std::max(-g.min, g.max);
  }
};

/// A distant state that dominates the Hessian can make the residual of a combination of columns
/// look like rounding, so each column is also tested alone.
bool meets_each_target(const design_matrix& matrix, const gradient_info& rhs,
                       const column_list& free, const column_list& redundant) {
  constexpr double max_residual = 1e-10;
  constexpr double max_redundant_residual = 1e-4;  // It inherits the other columns' rounding.
  return std::ranges::all_of(free, [&](Index j) {
    double limit = max_redundant_residual * (rhs.magnitude[j] + rhs.mass * matrix[j].typical);
    if (std::ranges::count(redundant, j) == 0) limit = max_residual * rhs.magnitude[j];
    return std::abs(rhs.gradient[j]) <= limit + rhs.mass * matrix[j].tolerance;
  });
}

}  // namespace

newton_system::newton_system(const design_matrix& matrix, const VectorXd& weights, VectorXd ridge,
                             column_list columns, origin from)
    : matrix_(matrix),
      weights_(weights),
      ridge_(std::move(ridge)),
      columns_(std::move(columns)),
      origin_(from) {
  if (!matrix.is_factorable() || columns_.empty()) return;
  constexpr double qr_error = 256 * epsilon;
  constexpr double min_noise = 1e-150;
  const Index count = std::ssize(columns_);
  const MatrixXd factor = matrix.factorize(weights, ridge_, columns_, from == origin::mean);
  triangle_ = factor.bottomRightCorner(count, count);
  const double root_mass = std::sqrt(weights.sum());
  noise_.resize(count);
  for (Index k = 0; k < count; ++k) {
    const column& g = matrix[columns_[k]];
    noise_[k] = qr_error * factor.rightCols(count).col(k).norm() + min_noise +
                root_mass * (g.value_noise + (from == origin::target ? g.target_noise / 4 : 0));
  }
}

newton_step newton_system::solve(const gradient_info& rhs, const column_list& free) const {
  assert(std::ranges::includes(columns_, free));
  if (free.empty()) return {VectorXd::Zero(matrix_.cols())};
  return matrix_.is_factorable() ? solve_by_qr(rhs, free) : solve_by_cg(rhs, free);
}

// Column-pivoted QR, with each column in units of its noise. The part of column k that is
// orthogonal to the earlier ones has a norm, the pivot, and a residual. The step removes every such
// residual that exceeds its rounding error.
newton_step newton_system::solve_by_qr(const gradient_info& rhs, const column_list& free) const {
  constexpr double min_pivot = 4;  // A smaller one is noise.
  constexpr double converged_error = 1e-13;
  constexpr double acceptable_error = 1e-10;
  constexpr double max_sensitivity = 0.05;
  constexpr double max_rounding_effect = 1e-11;  // On the probabilities.
  const Index count = std::ssize(free);
  column_list positions;  // Of the free columns in `columns_`.
  MatrixXd scaled(triangle_.rows(), count);
  for (Index k = 0; k < count; ++k) {
    positions.push_back(std::ranges::lower_bound(columns_, free[k]) - columns_.begin());
    scaled.col(k) = triangle_.col(positions[k]) / noise_[positions[k]];
  }
  const Eigen::ColPivHouseholderQR<MatrixXd> qr(scaled);
  const MatrixXd& upper = qr.matrixQR();

  newton_step step{VectorXd::Zero(matrix_.cols())};
  column_list order;
  VectorXd noise(count);
  VectorXd gradient(count);
  VectorXd whitened = VectorXd::Zero(count);
  MatrixXd inverse = MatrixXd::Zero(count, count);  // Of `upper`, without the redundant columns.
  double sensitivity = 0;  // The relative change of a probability that target rounding can cause.
  for (Index k = 0; k < count; ++k) {
    const Index position = positions[qr.colsPermutation().indices()[k]];
    const Index j = order.emplace_back(columns_[position]);
    noise[k] = noise_[position];
    gradient[k] = rhs.gradient[j] / noise[k];

    VectorXd factors = VectorXd::Unit(k + 1, k);  // The orthogonal part, in columns 0 to k.
    for (Index i = 0; i < k; ++i) factors.head(i + 1) -= upper(i, k) * inverse.col(i).head(i + 1);
    column_bounds bounds;
    for (Index i = 0; i <= k; ++i) {
      const Index source = order[i];
      bounds.add(std::abs(factors[i]) / noise[i], matrix_[source], rhs.magnitude[source], rhs.mass);
    }
    const double residual = factors.dot(gradient.head(k + 1));
    double pivot = upper(k, k);
    if (std::abs(pivot) <= min_pivot) {
      step.is_near_boundary = true;
      if (std::abs(residual) <= consistency_tolerance * bounds.magnitude + bounds.tolerance) {
        step.redundant.push_back(j);
        continue;
      }
      pivot = min_pivot;  // A residual without curvature: the line search limits the long step.
    }
    inverse.col(k).head(k + 1) = factors / pivot;
    const double target_error = face_tolerance * bounds.magnitude + bounds.target_noise;
    sensitivity += target_error / pivot * (bounds.max_value / pivot);

    const double rounding = 4 * epsilon * bounds.magnitude;
    if (rounding > max_rounding_effect * std::abs(pivot)) {
      VectorXd& combination = step.near_dependences.emplace_back(VectorXd::Zero(matrix_.cols()));
      combination(order) = factors.cwiseQuotient(noise.head(k + 1));
    }
    if (std::abs(residual) <= rounding) continue;
    whitened[k] = residual / pivot;
    // This bounds the change of any probability, and a tenth of the relative change of the mean.
    const double change =
        std::max(std::abs(whitened[k]), 0.1 * std::abs(residual) / bounds.magnitude);
    step.is_converged &= change <= converged_error;
    step.is_acceptable &= change <= acceptable_error || std::abs(residual) <= 16 * rounding;
  }
  if (!meets_each_target(matrix_, rhs, free, step.redundant)) {
    step.is_converged = step.is_acceptable = false;
  }
  step.is_near_boundary |= !(sensitivity < max_sensitivity);
  step.delta(order) = (inverse * whitened).cwiseQuotient(noise);
  return step;
}

// Conjugate gradients with a diagonal preconditioner. Eigen::ConjugateGradient does not fit: a
// matrix-free operator needs specializations in Eigen::internal, it stops only on the norm of the
// residual and not per entry, and it does not detect the breakdown of a singular system.
newton_step newton_system::solve_by_cg(const gradient_info& rhs, const column_list& free) const {
  constexpr double converged_error = 1e-13;
  const Index size = matrix_.cols();
  newton_step step{.delta = VectorXd::Zero(size), .is_near_boundary = true};
  VectorXd residual = VectorXd::Zero(size);
  VectorXd negligible = VectorXd::Zero(size);
  for (const Index j : free) {
    const column& g = matrix_[j];
    residual[j] = rhs.gradient[j];
    negligible[j] = converged_error * rhs.magnitude[j] + rhs.mass * epsilon * epsilon * g.typical;
    const double acceptable = consistency_tolerance * rhs.magnitude[j] + rhs.mass * g.tolerance;
    step.is_converged &= std::abs(residual[j]) <= negligible[j];
    step.is_acceptable &= std::abs(residual[j]) <= acceptable;
  }
  if (step.is_converged) return step;

  // Redundant targets disagree in their last bits, which an undamped step would amplify. Damping
  // must stay below the ridge, or it would stall a conflict between soft targets.
  constexpr double min_damping = 1e-14;
  constexpr double max_damping = 1e-6;
  const bool is_centred = origin_ == origin::mean;
  double damping = step.is_acceptable && is_centred ? max_damping : min_damping;
  for (const Index j : free) {
    if (ridge_[j] > 0) damping = std::clamp(0.01 * ridge_[j] * ridge_[j], min_damping, damping);
  }
  const column_moments moments = matrix_.compute_moments(weights_, free);
  VectorXd regularizer = VectorXd::Zero(size);
  VectorXd diagonal = VectorXd::Ones(size);
  for (const Index j : free) {
    regularizer[j] = ridge_[j] * ridge_[j] + damping * moments.square[j] + 1e-200;
    const double mean = is_centred ? moments.mean[j] : 0;
    diagonal[j] = std::max(moments.square[j] - mean * mean, 0.0) + regularizer[j];
  }

  VectorXd per_state;
  const auto apply_hessian = [&](const VectorXd& vector) -> VectorXd {
    matrix_.multiply(vector, per_state);
    const double mean = is_centred ? weights_.dot(per_state) : 0;
    per_state = weights_.array() * (per_state.array() - mean);
    return matrix_.compute_moments(per_state, free).mean + regularizer.cwiseProduct(vector);
  };
  VectorXd direction = residual.cwiseQuotient(diagonal);
  double squared_norm = residual.dot(direction);
  const double threshold = rhs.cg_tolerance * squared_norm;
  const size_t max_iterations = std::min<size_t>(4 * free.size() + 50, 2000);
  for (size_t iteration = 0; squared_norm > threshold; ++iteration) {
    step.is_truncated = iteration == max_iterations;
    if (step.is_truncated) break;
    const VectorXd product = apply_hessian(direction);
    const double length = squared_norm / direction.dot(product);
    if (!(length > 0) || std::isinf(length)) break;
    step.delta += length * direction;
    residual -= length * product;
    if ((residual.array().abs() <= negligible.array() / 4).all()) break;
    const VectorXd preconditioned = residual.cwiseQuotient(diagonal);
    const double previous = std::exchange(squared_norm, residual.dot(preconditioned));
    direction = preconditioned + squared_norm / previous * direction;
  }
  return step;
}

newton_step analyze_columns(const design_matrix& matrix, const column_list& columns,
                            bool check_targets) {
  if (!matrix.is_factorable()) return {};
  const VectorXd uniform = VectorXd::Ones(matrix.rows()) / static_cast<double>(matrix.rows());
  const auto moments = matrix.compute_moments(uniform, columns);
  const newton_system system(matrix, uniform, VectorXd::Zero(matrix.cols()), columns,
                             newton_system::origin::mean);
  return system.solve({(check_targets ? -1.0 : 0.0) * moments.mean, moments.absolute}, columns);
}

}  // namespace entrodraw::maxent
