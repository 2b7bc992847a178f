#include "multivariate/cell/cell_learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace entrodraw::joint {

cell_learner::cell_learner(target_density& target, random_stream& random, const point_cloud& cloud,
                           double tolerance)
    : target_(&target),
      random_(&random),
      tolerance_(tolerance),
      lattice_(cloud.dimension),
      envelope_samples_(cloud.dimension) {
  const extent mass(cloud);
  for (std::size_t n = 0, stride = cloud.size() / 16 + 1; n < cloud.size(); n += stride) {
    log_unit_ = std::max(log_unit_, target.log_value(cloud[n]));
  }
  for (const double spread : mass.spread) log_unit_ += std::log(spread);
  create_root(mass);
  cover_points(cloud);
}

void cell_learner::create_root(const extent& mass) {
  const box& support = target_->support();
  nodes_.emplace_back();
  cell& root = cells_.emplace_back();
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    root.lower[i] = support.lower[i];
    root.upper[i] = support.upper[i];
    root.shape[i] = root.is_finite(i) ? 1 : mass.spread[i];
  }
  // A segment needs a finite end, so an axis that has none is split at the median.
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    if (std::isfinite(support.lower[i]) || std::isfinite(support.upper[i])) continue;
    for (std::size_t index = cells_.size(); index-- > 0;) {
      std::array halves{cells_[index], cells_[index]};
      halves[0].upper[i] = halves[1].lower[i] = mass.centre[i];
      replace_cell(index, i, std::move(halves));
    }
  }
  std::vector<std::size_t> indices(cells_.size());
  std::iota(indices.begin(), indices.end(), 0);
  fit_cells(indices);
}

void cell_learner::replace_cell(std::size_t index, std::size_t axis, std::array<cell, 2> halves) {
  const double cut = halves[0].upper[axis];
  for (const std::size_t n : cells_[index].envelope_samples) {
    halves[envelope_samples_[n][axis] < cut ? 0 : 1].envelope_samples.push_back(n);
  }
  const auto lower_node = static_cast<std::uint32_t>(nodes_.size());
  halves[0].node = lower_node;
  halves[1].node = lower_node + 1;
  nodes_[cells_[index].node] = {cut, static_cast<std::int32_t>(axis), lower_node};
  nodes_.push_back({.next = static_cast<std::uint32_t>(index)});
  nodes_.push_back({.next = static_cast<std::uint32_t>(cells_.size())});
  cells_[index] = std::move(halves[0]);
  cells_.push_back(std::move(halves[1]));
}

std::size_t cell_learner::find_unresolved_axis(const cell& leaf) {
  const std::size_t d = target_->dimension();
  point_cloud points(d);  // The outlier, with one coordinate at a time moved onto the lattice.
  for (std::size_t i = 0; i < d; ++i) {
    for (const double t : cell_lattice::get_fractions(leaf, i)) {
      points.add(envelope_samples_[*leaf.outlier])[i] = leaf.side(i).to_position(t);
    }
  }
  const std::vector<double> log_f = target_->log_values(points);
  std::pair<double, std::size_t> lowest{inf, 0};
  for (std::size_t i = 0; i < d; ++i) {
    double max_h = min_magnitude * random_->uniform();  // Breaks ties between axes where h = 0.
    for (std::size_t n = 3 * i; n < 3 * i + 3; ++n) {
      max_h = std::max(max_h, compute_integrand(leaf, points[n], log_f[n]));
    }
    lowest = std::min(lowest, {max_h, i});
  }
  return lowest.second;
}

bool cell_learner::split_worst_cells(double acceptance, std::size_t max_evaluations) {
  constexpr std::size_t max_cells = 400'000;
  const std::size_t count = cells_.size();
  const double envelope = sum_over_cells(&cell::envelope);
  const double mass = sum_over_cells(&cell::mass);
  const double mean_rejected = (envelope - mass) / static_cast<double>(count);
  const double threshold = mass < acceptance * envelope ? mean_rejected : inf;
  // An outlier may be the end of a long ridge, so its cell is split until it is negligible.
  const double negligible_mass = 0.03 * tolerance_ * mass;
  const double outlier_threshold = std::min(threshold, negligible_mass);
  std::vector<std::size_t> changed;
  for (std::size_t index = 0; index < count && cells_.size() < max_cells; ++index) {
    if ((changed.size() + 2) * lattice_.size() > max_evaluations) break;
    const cell& leaf = cells_[index];
    if (leaf.envelope - leaf.mass < (leaf.outlier ? outlier_threshold : threshold)) continue;
    const std::size_t axis = leaf.outlier ? find_unresolved_axis(leaf) : leaf.split_axis;
    if (auto halves = leaf.bisect(axis)) {
      changed.insert(changed.end(), {index, cells_.size()});
      replace_cell(index, axis, std::move(*halves));
    }
  }
  fit_cells(changed);
  return !changed.empty();
}

void cell_learner::fit_cells(std::span<const std::size_t> indices) {
  constexpr std::size_t cells_per_batch = 64;
  const std::size_t count = lattice_.size();
  const std::size_t d = target_->dimension();
  std::vector<double> points(cells_per_batch * count * d);
  std::vector<double> log_f(cells_per_batch * count);
  std::vector<double> padded(simd::pad_to_lanes(count));
  point_cloud face_maxima(d);
  while (!indices.empty()) {
    const auto batch = indices.first(std::min(cells_per_batch, indices.size()));
    indices = indices.subspan(batch.size());
    for (std::size_t k = 0; k < batch.size(); ++k) {
      lattice_.compute_points(cells_[batch[k]], &points[k * count * d]);
    }
    target_->log_values(points.data(), std::span(log_f).first(batch.size() * count));
    for (std::size_t k = 0; k < batch.size(); ++k) {
      cell& leaf = cells_[batch[k]];
      std::copy_n(&log_f[k * count], count, padded.begin());
      lattice_.fit_cell(leaf, padded, log_unit_);
      for (const std::size_t sample : leaf.envelope_samples) raise_envelope(leaf, sample);
      lattice_.add_face_maxima(leaf, &points[k * count * d], &log_f[k * count], face_maxima);
    }
  }
  propagate_face_maxima(face_maxima);
}

double cell_learner::compute_integrand(const cell& leaf, const double* point, double log_f) const {
  double log_h = log_f - log_unit_;
  for (std::size_t i = 0; i < target_->dimension(); ++i) {
    const segment side = leaf.side(i);
    log_h += std::log(side.derivative(side.to_fraction(point[i])));
  }
  return std::exp(std::min(log_h, max_log_integrand));
}

void cell_learner::raise_envelope(cell& leaf, std::size_t sample) {
  constexpr double outlier_ratio = 1.3;  // It indicates a feature that the lattice missed.
  constexpr double margin = 1.03;        // A sample is seldom at the exact maximum.
  const double log_f = envelope_samples_.weights[sample];
  const double h = compute_integrand(leaf, envelope_samples_[sample], log_f);
  if (h > outlier_ratio * leaf.envelope) leaf.outlier = sample;
  if (h > leaf.envelope) leaf.envelope = h * margin;
}

void cell_learner::add_envelope_sample(cell& leaf, const double* point, double log_f) {
  leaf.envelope_samples.push_back(envelope_samples_.size());
  envelope_samples_.add(point, log_f);
  raise_envelope(leaf, leaf.envelope_samples.back());
}

void cell_learner::cover_points(const point_cloud& points) {
  const std::vector<double> log_f = target_->log_values(points);
  for (std::size_t n = 0; n < points.size(); ++n) {
    if (log_f[n] > -inf) add_envelope_sample(find_cell(points[n]), points[n], log_f[n]);
  }
}

void cell_learner::propagate_face_maxima(const point_cloud& maxima) {
  constexpr double min_ratio = 1.1;
  point_cloud uncovered(maxima.dimension);
  for (std::size_t n = 0; n < maxima.size(); ++n) {
    const double* x = maxima[n];
    if (!target_->support().contains(x)) continue;
    const cell& leaf = find_cell(x);
    if (compute_integrand(leaf, x, maxima.weights[n]) > min_ratio * leaf.envelope) uncovered.add(x);
  }
  cover_points(uncovered);
}

// Random points find features between the lattice points. Half of them are divided among the cells
// in proportion to their envelopes, and half equally.
void cell_learner::test_random_points(std::size_t count) {
  constexpr std::size_t batch_size = 4096;
  constexpr double min_envelope = 1e-290;
  const std::size_t d = target_->dimension();
  const double half = static_cast<double>(count) / 2;
  const double per_cell = half / static_cast<double>(cells_.size());
  const double per_envelope = half / std::max(sum_over_cells(&cell::envelope), min_envelope);
  std::vector<double> points;
  std::vector<cell*> owners;
  double quota = random_->uniform();
  for (cell& leaf : cells_) {
    quota += per_cell + per_envelope * leaf.envelope;
    for (auto k = static_cast<std::size_t>(quota); k > 0; --k, --quota) {
      owners.push_back(&leaf);
      for (std::size_t i = 0; i < d; ++i) {
        points.push_back(leaf.side(i).to_position(random_->uniform()));
      }
    }
    if (owners.size() < batch_size && &leaf != &cells_.back()) continue;
    std::vector<double> log_f(owners.size());
    target_->log_values(points.data(), log_f);
    for (std::size_t n = 0; n < owners.size(); ++n) {
      const double* x = &points[n * d];
      cell& owner = *owners[n];
      if (log_f[n] == -inf || compute_integrand(owner, x, log_f[n]) <= owner.envelope) continue;
      add_envelope_sample(owner, x, log_f[n]);
    }
    points.clear();
    owners.clear();
  }
}

double cell_learner::sum_over_cells(double cell::* quantity) const {
  double sum = 0;
  for (const cell& leaf : cells_) sum += leaf.*quantity;
  return sum;
}

void cell_learner::refine(double acceptance, std::size_t max_evaluations) {
  constexpr int max_rounds = 1500;
  constexpr double test_fraction = 0.1;
  // Each pass has a higher goal, so that it refines what the previous pass's random points found.
  constexpr std::array<std::pair<double, double>, 4> passes{
      {{0.6, 0.3}, {0.9, 0.6}, {1, 0.8}, {1, 0.9}}};
  const std::size_t start = target_->evaluations();
  const auto count_remaining = [&](double fraction) {
    const auto allowed = static_cast<std::size_t>(fraction * static_cast<double>(max_evaluations));
    return allowed - std::min(allowed, target_->evaluations() - start);
  };
  for (const auto& [goal_fraction, budget_fraction] : passes) {
    for (int round = 0; round < max_rounds; ++round) {
      if (!split_worst_cells(goal_fraction * acceptance, count_remaining(budget_fraction))) break;
    }
    const std::size_t test_count = 4 * cells_.size() + 30'000;
    test_random_points(std::min(test_count, count_remaining(budget_fraction + test_fraction)));
  }
}

map_pointer cell_learner::make_map() const {
  // Every cell keeps some probability, so that draws can reveal mass that training missed.
  const double offset = 2e-3 * sum_over_cells(&cell::envelope) / static_cast<double>(cells_.size());
  const std::size_t d = target_->dimension();
  cell_data data{.nodes = nodes_, .masses = {}, .shapes = {}};
  for (const cell& leaf : cells_) {
    data.masses.push_back(std::max(leaf.envelope + offset, min_magnitude));
    data.shapes.insert(data.shapes.end(), leaf.shape.data(), leaf.shape.data() + d);
  }
  return std::make_shared<cell_map>(target_->support(), std::move(data));
}

}  // namespace entrodraw::joint
