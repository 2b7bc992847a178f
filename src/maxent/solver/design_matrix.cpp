#include "maxent/solver/design_matrix.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "numerics/compensated.hpp"

namespace entrodraw::maxent {
namespace {

using kernels::block_rows, kernels::value_range;

/// States per chunk. Their weights or sums stay in the L1 cache while every column is visited.
constexpr size_t chunk_size = 1024;

/// Reads the stored values of consecutive states, and fills in the zeros of a sparse column.
class chunk_reader {
 public:
  std::span<const double> operator()(const column& g, size_t first, size_t count) {
    if (!g.is_sparse) return g.values.subspan(first, count);
    std::fill_n(buffer_.begin(), count, 0.0);
    size_t k = std::ranges::lower_bound(g.states, first) - g.states.begin();
    for (; k < g.states.size() && g.states[k] < first + count; ++k) {
      buffer_[g.states[k] - first] = g.values[k];
    }
    return {buffer_.data(), count};
  }

 private:
  std::array<double, chunk_size> buffer_{};
};

void bind_feature(column& g, const feature& source) {
  g.values = source.values();
  g.states = source.states();
  g.is_sparse = source.is_sparse();
}

value_range find_stored_range(const column& g, size_t row_count) {
  if (g.values.empty()) return {0, 0};
  const value_range stored = kernels::find_range(g.values);
  if (g.values.size() == row_count) return stored;
  return {std::min(stored.min, 0.0), std::max(stored.max, 0.0)};
}

void set_range(column& g, value_range stored) {
  g.min = std::min(g.centre(stored.min), g.centre(stored.max));
  g.max = std::max(g.centre(stored.min), g.centre(stored.max));
}

/// Whether `value` ends in four zero bits, as small integers do and most rounded results do not.
bool is_likely_exact(double value) { return std::bit_cast<std::uint64_t>(value) % 16 == 0; }

double estimate_median_magnitude(const column& g) {
  constexpr size_t sample_size = 64;
  std::vector<double> sample;
  for (size_t k = 0; k < g.values.size(); k += (g.values.size() / sample_size) | 1U) {
    if (const double value = g.centre(g.values[k]); value != 0) sample.push_back(std::abs(value));
  }
  if (sample.empty()) return std::max(-g.min, g.max);
  std::ranges::sort(sample);
  return sample[sample.size() / 2];
}

/// The magnitude of the operands that values near the target may have been computed from. A feature
/// can span many decades, so this is at most `max_ratio` times the target or the nearer end.
double estimate_typical_magnitude(const column& g) {
  constexpr double max_ratio = 1e3;
  const double median = estimate_median_magnitude(g);
  const double nearer_end = std::min(std::abs(g.min), std::abs(g.max));
  const double bound = max_ratio * std::max(std::abs(g.centre.target), nearer_end);
  if (median <= bound || g.centre.target != 0) return std::min(median, bound);
  // The nearer end may be a rounded zero, as in cos(pi / 2), so use the next larger value.
  double next = median;
  for (const double value : g.values) {
    const double magnitude = std::abs(g.centre(value));
    if (magnitude > max_ratio * nearer_end) next = std::min(next, magnitude);
  }
  return std::max(bound, next);
}

/// Sets the scale, range and noise of `g`. On entry `g.centre` holds its sign and signed target.
void calibrate_column(column& g, size_t row_count) {
  const value_range stored = find_stored_range(g, row_count);
  const double target = g.centre.target * g.centre.scale;
  // Halved, so that the differences cannot overflow.
  const double half_distance =
      std::max(std::abs(stored.min / 2 - target / 2), std::abs(stored.max / 2 - target / 2));
  const double unit = half_distance > 0 ? half_distance : std::max(std::abs(target), 1.0);
  const double scale = std::ldexp(1.0, -std::clamp(std::ilogb(unit) + 2, -1000, 1022));
  g.centre = {g.centre.scale * scale, g.centre.target * scale};
  if (g.is_soft()) g.sigma = std::clamp(g.sigma * scale, 1e-300, max_sigma);
  set_range(g, stored);
  g.typical = estimate_typical_magnitude(g);

  // Rounding grows with the offset, but is capped at these fractions of a range that is not noise.
  constexpr double max_noise = 1e-5;
  constexpr double max_summation_noise = 1e-10;
  const double ulp = epsilon * std::abs(g.centre.target);
  const bool is_exact = std::ranges::all_of(g.values, is_likely_exact);
  const double range = g.max - g.min > (is_exact ? 0 : 4 * ulp) ? g.max - g.min : inf;
  g.value_noise = is_exact ? 0 : std::min(2 * ulp, max_noise * range) + epsilon * g.typical;
  g.target_noise = std::min(8 * ulp, max_noise * range);
  g.tolerance = g.target_noise + 4 * epsilon * g.typical +
                std::min(std::sqrt(row_count) * ulp, max_summation_noise * range);
}

kernels::power_sums sum_sparse_powers(const column& g, const double* weights, double total_weight) {
  constexpr size_t terms_per_sum = 64;
  long double linear = 0;
  kernels::power_sums sums;
  for (size_t first = 0; first < g.values.size(); first += terms_per_sum) {
    double partial_sum = 0;
    for (size_t k = first; k < std::min(first + terms_per_sum, g.values.size()); ++k) {
      const double value = g.values[k] * g.centre.scale;
      const double weighted = weights[g.states[k]] * value;
      partial_sum += weighted;
      sums.absolute += std::abs(weighted);
      sums.square += weighted * value;
    }
    linear += partial_sum;
  }
  const double shift = g.centre.target * total_weight;
  return {static_cast<double>(linear - shift), sums.absolute + std::abs(shift),
          sums.square + g.centre.target * g.centre.target * total_weight};
}

double sum_accurately(const VectorXd& values) {
  constexpr Index terms_per_sum = 256;
  long double sum = 0;
  for (Index i = 0; i < values.size(); i += terms_per_sum) {
    sum += values.segment(i, std::min(terms_per_sum, values.size() - i)).sum();
  }
  return static_cast<double>(sum);
}

}  // namespace

std::vector<target> list_targets(const problem& input) {
  std::vector<target> targets;
  targets.reserve(input.constraints().size());
  for (const constraint& each : input.constraints()) targets.push_back(each.average);
  return targets;
}

double get_jitter(size_t index) {
  const double magnitude = 0.5 + std::fmod(std::numbers::phi * static_cast<double>(index), 1.0) / 2;
  return index % 2 == 0 ? magnitude : -magnitude;
}

design_matrix::design_matrix(const problem& input, std::span<const target> targets,
                             const state_list& support)
    : row_count_(input.states()), on_progress_(&input.on_progress) {
  assert(targets.size() == input.constraints().size());
  for (size_t k = 0; k < targets.size(); ++k) {
    const auto add_column = [&](constraint_type type, double sign, double bound) {
      columns_.push_back({{}, {}, false, {sign, sign * bound}, type, k, targets[k].sigma});
      bind_feature(columns_.back(), input.constraints()[k].values);
    };
    const auto [lower, upper, sigma] = targets[k];
    if (lower == upper) {
      add_column(sigma > 0 ? constraint_type::soft : constraint_type::equality, 1, lower);
      continue;
    }
    if (lower > -inf) add_column(constraint_type::inequality, 1, lower);
    if (upper < inf) add_column(constraint_type::inequality, -1, upper);
    if (lower == -inf && upper == inf) add_column(constraint_type::none, 1, 0);
  }
  if (!support.empty()) keep_rows(support);

  double stored_count = 0;
  for (column& g : columns_) {
    calibrate_column(g, row_count_);
    stored_count += static_cast<double>(g.values.size());
  }
  // A factored step costs m^2 (n + 4 m), and an iterated one about 200 times the stored values.
  constexpr double max_small_width = 64;
  constexpr double negligible_cost = 1e9;
  const auto m = static_cast<double>(columns_.size());
  const double cost = m * m * (static_cast<double>(row_count_) + 4 * m);
  is_factorable_ = m <= max_small_width || cost <= std::max(negligible_cost, 400 * stored_count);
}

void design_matrix::keep_rows(const state_list& kept) {
  assert(!kept.empty() && kept.back() < row_count_);
  state_list new_indices;  // Plus one; zero for a removed state.
  if (std::ranges::any_of(columns_, &column::is_sparse)) {
    new_indices.resize(row_count_);
    for (size_t i = 0; i < kept.size(); ++i) new_indices[kept[i]] = i + 1;
  }
  auto features = std::make_shared<std::vector<feature>>();
  features->reserve(columns_.size());
  for (column& g : columns_) {
    std::vector<double> values;
    state_list states;
    if (g.is_sparse) {
      for (size_t k = 0; k < g.states.size(); ++k) {
        if (new_indices[g.states[k]] == 0) continue;
        states.push_back(new_indices[g.states[k]] - 1);
        values.push_back(g.values[k]);
      }
      features->push_back(sparse(std::move(states), std::move(values)));
    } else {
      values.resize(kept.size());
      std::ranges::transform(kept, values.begin(), [&](size_t i) { return g.values[i]; });
      features->emplace_back(std::move(values));
    }
    bind_feature(g, features->back());
  }
  owned_features_ = std::move(features);
  row_count_ = kept.size();
}

design_matrix design_matrix::select_rows(const state_list& kept) const {
  design_matrix subset = *this;
  subset.keep_rows(kept);
  for (column& g : subset.columns_) set_range(g, find_stored_range(g, kept.size()));
  return subset;
}

column_list design_matrix::list_constrained() const {
  column_list constrained;
  for (Index j = 0; j < cols(); ++j) {
    if (columns_[j].type != constraint_type::none) constrained.push_back(j);
  }
  return constrained;
}

VectorXd design_matrix::append_combination(const VectorXd& factors) {
  const VectorXd& values =
      *appended_values_.emplace_back(std::make_shared<const VectorXd>(multiply_precisely(factors)));
  column combination{{values.data(), row_count_}, {}, false, {}, constraint_type::equality};
  calibrate_column(combination, row_count_);
  VectorXd scaled_factors = combination.centre.scale * factors;
  for (Index j = 0; j < cols(); ++j) {
    combination.target_noise += std::abs(scaled_factors[j]) * columns_[j].target_noise;
    combination.tolerance += std::abs(scaled_factors[j]) * columns_[j].tolerance;
  }
  columns_.push_back(combination);
  return scaled_factors;
}

VectorXd design_matrix::multiply_precisely(const VectorXd& factors) const {
  numerics::compensated_dot shift;
  for (Index j = 0; j < cols(); ++j) shift.add(-factors[j], columns_[j].centre.target);
  std::vector sums(row_count_, shift);
  for (Index j = 0; j < cols(); ++j) {
    const column& g = columns_[j];
    for (size_t k = 0; k < g.values.size() && factors[j] != 0; ++k) {
      sums[g.is_sparse ? g.states[k] : k].add(factors[j], g.values[k] * g.centre.scale);
    }
  }
  VectorXd values(rows());
  std::ranges::transform(sums, values.begin(), &numerics::compensated_dot::value);
  return values;
}

VectorXd design_matrix::multiply_absolute(const VectorXd& factors) const {
  VectorXd sums;
  accumulate(factors.cwiseAbs(), true, sums);
  return sums;
}

void design_matrix::accumulate(const VectorXd& factors, bool absolute, VectorXd& sums) const {
  assert(factors.size() == cols());
  const auto get_term = [absolute](double value) { return absolute ? std::abs(value) : value; };
  sums.setZero(rows());
  column_list dense;
  double shift = 0;
  for (Index j = 0; j < cols(); ++j) {
    const column& g = columns_[j];
    if (factors[j] == 0) continue;
    if (!skips_zeros(g)) {
      dense.push_back(j);
      continue;
    }
    shift += factors[j] * get_term(-g.centre.target);
    for (size_t k = 0; k < g.states.size(); ++k) {
      sums.data()[g.states[k]] += factors[j] * get_term(g.values[k] * g.centre.scale);
    }
  }
  if (shift != 0) sums.array() += shift;
  chunk_reader read_chunk;
  for (size_t first = 0; first < row_count_; first += chunk_size) {
    for (const Index j : dense) {
      const auto chunk = read_chunk(columns_[j], first, std::min(chunk_size, row_count_ - first));
      kernels::add_scaled(chunk, columns_[j].centre, factors[j], absolute, sums.data() + first);
    }
  }
}

column_moments design_matrix::compute_moments(const VectorXd& weights,
                                              const column_list& selected) const {
  assert(weights.size() == rows());
  // Short sums, added in extended precision, keep rounding from growing with the state count.
  std::vector<long double> means(columns_.size());
  column_moments moments{VectorXd::Zero(cols()), VectorXd::Zero(cols()), VectorXd::Zero(cols())};
  const auto add_sums = [&](Index j, const kernels::power_sums& sums) {
    moments.mean[j] = static_cast<double>(means[j] += sums.linear);
    moments.absolute[j] += sums.absolute;
    moments.square[j] += sums.square;
  };
  const double total_weight = is_factorable_ ? 0 : sum_accurately(weights);
  column_list dense;
  for (const Index j : selected) {
    if (skips_zeros(columns_[j])) {
      add_sums(j, sum_sparse_powers(columns_[j], weights.data(), total_weight));
    } else {
      dense.push_back(j);
    }
  }
  chunk_reader read_chunk;
  for (size_t first = 0; first < row_count_; first += chunk_size) {
    for (const Index j : dense) {
      const auto chunk = read_chunk(columns_[j], first, std::min(chunk_size, row_count_ - first));
      add_sums(j, kernels::sum_powers(chunk, columns_[j].centre, weights.data() + first));
    }
  }
  return moments;
}

MatrixXd design_matrix::factorize(const VectorXd& weights, const VectorXd& ridge,
                                  const column_list& selected, bool with_intercept) const {
  const Index width = std::ssize(selected) + (with_intercept ? 1 : 0);
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> triangle(width, width);
  triangle.setZero().diagonal().tail(std::ssize(selected)) = ridge(selected);

  struct alignas(64) block_column : std::array<double, block_rows> {};
  std::vector<block_column> block(width + 1);
  block_column& root_weights = block.back();
  chunk_reader read_chunk;
  for (size_t first = 0; first < row_count_; first += block_rows) {
    const size_t count = std::min(block_rows, row_count_ - first);
    if (count < block_rows) std::ranges::fill(block, block_column{});
    for (size_t i = 0; i < count; ++i) root_weights[i] = std::sqrt(weights.data()[first + i]);
    auto next = block.begin();
    if (with_intercept) *next++ = root_weights;
    for (const Index j : selected) {
      const auto chunk = read_chunk(columns_[j], first, count);
      kernels::multiply(chunk, columns_[j].centre, root_weights.data(), (next++)->data());
    }
    kernels::update_qr(triangle.data(), reinterpret_cast<double*>(block.data()), width);
  }
  return triangle;
}

}  // namespace entrodraw::maxent
