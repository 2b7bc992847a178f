#include "maxent/solver/face.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "maxent/solver/newton_system.hpp"
#include "numerics/newton.hpp"

namespace entrodraw::maxent {
namespace {

bool is_out_of_range(const column& g) {
  return g.max < -g.tolerance || (g.is_equality() && g.min > g.tolerance);
}

bool is_always_satisfied(const column& g) {
  if (g.min < -g.tolerance) return false;
  return g.is_equality() ? g.max <= g.tolerance : g.min >= -2 * g.value_noise || g.max <= 0;
}

bool is_target_at_end(const column& g) { return g.max <= 0 || (g.is_equality() && g.min >= 0); }

/// Clears `is_kept` for the states whose value is not the end of the range that the target is at.
void exclude_other_values(const column& g, std::vector<bool>& is_kept) {
  const double end_value = g.max <= 0 ? g.max : g.min;
  const auto is_excluded = [&](double value) {
    return std::abs(g.centre(value) - end_value) > 2 * g.value_noise;
  };
  size_t next = 0;
  const auto visit_zeros_before = [&](size_t state) {
    for (; is_excluded(0) && next < state; ++next) is_kept[next] = false;
    next = state + 1;
  };
  for (size_t k = 0; k < g.values.size(); ++k) {
    const size_t state = g.is_sparse ? g.states[k] : k;
    visit_zeros_before(state);
    if (is_excluded(g.values[k])) is_kept[state] = false;
  }
  visit_zeros_before(is_kept.size());
}

/// Searches for a supporting hyperplane through the targets, by Newton's method on the barrier
/// sum_i ln(1 - c . g_i). That has a maximum only if the targets are interior. Otherwise c
/// diverges, and the steps converge to the hyperplane's normal. Unlike the dual, the barrier
/// weights all states equally, however improbable.
///
/// The surplus of an inequality acts as one more state, a ray, with g = -typical in its own column.
/// Arrays over points hold the states and then the rays.
class hyperplane_search {
 public:
  enum class location { inside, on_face, outside };

  explicit hyperplane_search(const design_matrix& matrix)
      : matrix_(matrix),
        free_(matrix.list_constrained()),
        rays_(ArrayXd::Zero(matrix.cols())),
        slack_(ArrayXd::Ones(matrix.rows() + matrix.cols())) {
    for (const Index j : free_) rays_[j] = matrix[j].is_inequality() ? matrix[j].typical : 0;
    // Redundant equalities would let c diverge along a null direction.
    column_list equalities = free_;
    std::erase_if(equalities, [&](Index j) { return rays_[j] > 0; });
    for (const Index j : analyze_columns(matrix, equalities, true).redundant) std::erase(free_, j);
  }

  /// Assumes that the probable states of `hint` are on the face, and that its multipliers have
  /// diverged along the normal. Returns whether that determines the result.
  bool try_hint(const dual_solution& hint) {
    is_tight_.resize(slack_.size());
    is_tight_ << (hint.probabilities.array() > negligible_mass),
        (hint.means.array() > negligible_mass);
    heights_ = compute_heights(hint.multipliers);
    const newton_step correction = correct_normal(hint.multipliers);
    is_tight_.resize(0);
    if (matrix_.is_factorable() && correction.redundant.empty()) return true;
    const VectorXd normal = hint.multipliers - correction.delta;
    return classify_plane(normal, compute_heights(normal)) && result_ == location::on_face;
  }

  bool is_stationary() {
    constexpr double coarse_cg_tolerance = 1e-8;
    constexpr double fine_cg_tolerance = 1e-24;
    result_ = location::inside;
    VectorXd weights = slack_.head(matrix_.rows()).inverse();
    const column_moments moments = matrix_.compute_moments(weights, free_);
    const VectorXd rays = rays_ / slack_.tail(matrix_.cols());
    gradient_info rhs{rays - moments.mean, rays + moments.absolute, weights.sum(),
                      coarse_cg_tolerance};
    weights = weights.cwiseAbs2();
    VectorXd normal = solve_system(weights, rays, rhs).delta;
    heights_ = compute_heights(normal);
    if (!matrix_.is_factorable() && (heights_ > -0.5 * slack_).all()) {
      rhs.cg_tolerance = fine_cg_tolerance;  // A coarse step may overlook a narrow conflict.
      normal = solve_system(weights, rays, rhs).delta;
      heights_ = compute_heights(normal);
    }
    const auto was_tight = std::exchange(is_tight_, heights_ > -0.5 * slack_);
    // If all are tight, (1 + height / slack) / slack is a positive solution of the constraints.
    if (is_tight_.all() || classify_plane(normal, heights_)) return true;
    if (was_tight.size() == 0 || (was_tight != is_tight_).any()) return false;
    normal -= correct_normal(normal).delta;
    return classify_plane(normal, compute_heights(normal));
  }

  bool advance() {
    constexpr double max_decrease = 0.9;  // Of any slack, relative to it.
    const ArrayXd decrease = heights_ / slack_;
    const double max_length = max_decrease / std::max(decrease.maxCoeff(), max_decrease);
    const auto gain = [&](double length) { return (1 - length * decrease).log().sum(); };
    const double length = numerics::backtrack(gain, -decrease.sum(), max_length, 0);
    slack_ -= length * heights_;
    return length > 0;
  }

  location result() const { return result_; }
  const std::vector<bool>& is_on_plane() const { return is_on_plane_; }

 private:
  newton_step solve_system(const VectorXd& weights, const VectorXd& rays,
                           const gradient_info& rhs) const {
    const newton_system system(matrix_, weights, rays, free_, newton_system::origin::target);
    return system.solve(rhs, free_);
  }

  /// normal . g for each point.
  ArrayXd compute_heights(const VectorXd& normal) const {
    VectorXd state_heights;
    matrix_.multiply(normal, state_heights);
    ArrayXd heights(slack_.size());
    heights << state_heights.array(), -rays_ * normal.array();
    return heights;
  }

  /// The least-squares step to subtract from `normal` so that its plane contains the tight points.
  newton_step correct_normal(const VectorXd& normal) const {
    constexpr double cg_tolerance = 1e-22;
    const VectorXd weights = is_tight_.head(matrix_.rows()).cast<double>();
    const VectorXd rays = rays_ * is_tight_.tail(matrix_.cols()).cast<double>();
    const VectorXd residuals = weights.array() * heights_.head(matrix_.rows());
    const column_moments moments = matrix_.compute_moments(residuals, free_);
    const VectorXd ray_terms = rays.cwiseAbs2().cwiseProduct(normal);
    const gradient_info rhs{moments.mean + ray_terms, moments.absolute + ray_terms.cwiseAbs(),
                            residuals.lpNorm<1>(), cg_tolerance};
    return solve_system(weights, rays, rhs);
  }

  /// Returns whether the plane proves the targets on a face or outside, within the data's rounding.
  bool classify_plane(const VectorXd& normal, const ArrayXd& heights) {
    constexpr double cg_face_tolerance = 1e-10;
    const ArrayXd magnitudes = matrix_.multiply_absolute(normal);
    double noise = 0;
    double tolerance = 0;
    double typical = 0;
    for (Index j = 0; j < matrix_.cols(); ++j) {
      noise += std::abs(normal[j]) * (matrix_[j].target_noise + 4 * epsilon * matrix_[j].typical);
      tolerance += std::abs(normal[j]) * matrix_[j].tolerance;
      typical += std::abs(normal[j]) * matrix_[j].typical;
    }
    const double width = matrix_.is_factorable() ? face_tolerance : cg_face_tolerance;
    ArrayXd errors(slack_.size());
    errors << width * magnitudes + noise, width * typical + noise * rays_;
    if (!(heights <= errors).all()) return false;
    if ((heights.head(matrix_.rows()) < -consistency_tolerance * magnitudes - tolerance).all()) {
      result_ = location::outside;
      return true;
    }
    const double max_height = std::min(heights.head(matrix_.rows()).maxCoeff(), 0.0);
    is_on_plane_.resize(slack_.size());
    for (Index i = 0; i < slack_.size(); ++i) {
      is_on_plane_[i] = !(heights[i] < -0.5 * slack_[i] && heights[i] < max_height - 4 * errors[i]);
      if (!is_on_plane_[i]) result_ = location::on_face;
    }
    return result_ == location::on_face;
  }

  const design_matrix& matrix_;
  column_list free_;
  ArrayXd rays_;
  ArrayXd slack_;                 ///< 1 - c . g
  ArrayXd heights_;               ///< step . g
  Eigen::ArrayX<bool> is_tight_;  ///< The step adds less than half of the slack, as on a face.
  location result_ = location::inside;
  std::vector<bool> is_on_plane_;
};

double sum_excluded_mass(const dual_solution& hint, const std::vector<bool>& is_kept) {
  double mass = 0;
  for (Index i = 0; i < hint.probabilities.size(); ++i)
    mass += is_kept[i] ? 0 : hint.probabilities[i];
  return mass;
}

bool is_infeasible(design_matrix matrix, const std::vector<size_t>& constraints) {
  for (column& g : matrix.columns()) {
    if (!std::ranges::binary_search(constraints, g.constraint_index))
      g.type = constraint_type::none;
  }
  face current(std::move(matrix));
  return !find_smallest_face(current);
}

}  // namespace

state_list map_indices(state_list indices, const state_list& states) {
  if (states.empty()) return indices;
  for (size_t& index : indices) index = states[index];
  return indices;
}

face::face(design_matrix original) : matrix(std::move(original)) {
  for (column& g : matrix.columns()) {
    if (!g.is_hard()) g.type = constraint_type::none;
  }
}

void face::keep_states(const std::vector<bool>& is_kept) {
  state_list kept;
  for (Index i = 0; i < matrix.rows(); ++i) {
    if (is_kept[i]) kept.push_back(i);
  }
  if (std::ssize(kept) == matrix.rows()) return;
  // The removed states may have had as much probability as the rounding of some target conceals,
  // and that fraction of every other column's mean.
  double removed_mass = 1e-12;
  for (const column& g : matrix.columns()) {
    if (g.max > g.min) removed_mass = std::max(removed_mass, g.target_noise / (g.max - g.min));
  }
  removed_mass = std::min(removed_mass, negligible_mass);
  matrix = matrix.select_rows(kept);
  for (column& g : matrix.columns()) g.tolerance = std::max(g.tolerance, removed_mass * g.typical);
  if (hint) hint->probabilities = VectorXd(hint->probabilities(kept));
  states = map_indices(std::move(kept), states);
}

bool apply_simple_bounds(face& current) {
  for (;;) {
    std::vector<bool> is_kept;
    for (column& g : current.matrix.columns()) {
      if (!g.is_hard()) continue;
      if (is_out_of_range(g)) return false;
      if (!is_always_satisfied(g)) {
        if (!is_target_at_end(g)) continue;
        is_kept.resize(current.matrix.rows(), true);
        exclude_other_values(g, is_kept);
      }
      g.type = constraint_type::none;
    }
    if (is_kept.empty()) return true;
    if (std::ranges::count(is_kept, true) == 0) return false;
    current.keep_states(is_kept);
  }
}

bool find_smallest_face(face& current) {
  constexpr int max_steps = 300;
  while (apply_simple_bounds(current)) {
    if (current.matrix.list_constrained().empty()) return true;
    hyperplane_search search(current.matrix);
    const bool is_decided = current.hint && search.try_hint(*current.hint);
    if (!is_decided) numerics::iterate_newton(search, max_steps);
    if (search.result() == hyperplane_search::location::inside) return true;
    if (search.result() == hyperplane_search::location::outside) return false;
    // Rounding can put the targets on a plane whose other states the hint shows to be needed.
    if (current.hint && sum_excluded_mass(*current.hint, search.is_on_plane()) > negligible_mass)
      return true;

    // An inequality whose ray is off the plane can have no surplus.
    auto is_ray_on_plane = search.is_on_plane().begin() + current.matrix.rows();
    for (column& g : current.matrix.columns()) {
      if (!*is_ray_on_plane++ && g.is_inequality()) g.type = constraint_type::equality;
    }
    current.keep_states(search.is_on_plane());
  }
  return false;
}

// A deletion filter: removes groups of constraints, halving in size, while the rest still conflict.
std::vector<size_t> find_conflict(const design_matrix& matrix) {
  constexpr double min_budget = 1e8;  // In visits of a stored value.
  std::vector<size_t> conflict;
  double stored_count = 0;
  for (const column& g : matrix.columns()) {
    if (!g.is_hard()) continue;
    const size_t index = g.constraint_index;
    if (is_out_of_range(g)) return {index};
    if (conflict.empty() || conflict.back() != index) conflict.push_back(index);
    stored_count += static_cast<double>(g.values.size());
  }
  const double column_cost = stored_count / static_cast<double>(conflict.size());
  double budget = std::max(min_budget, 4 * stored_count);
  for (Index group_size = std::ssize(conflict); group_size > 1;) {
    group_size = (group_size + 1) / 2;
    for (Index end = std::ssize(conflict); end > 0 && budget > 0; end -= group_size) {
      std::vector<size_t> rest = conflict;
      rest.erase(rest.begin() + std::max<Index>(end - group_size, 0), rest.begin() + end);
      const auto m = static_cast<double>(rest.size());
      budget -= static_cast<double>(matrix.rows()) + m * (column_cost + 4 * std::min(m, 500.0));
      if (is_infeasible(matrix, rest)) conflict = std::move(rest);
    }
  }
  return conflict;
}

}  // namespace entrodraw::maxent
