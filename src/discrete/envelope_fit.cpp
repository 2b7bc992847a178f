#include "discrete/envelope_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include <entrodraw/error.hpp>

#include "family/model/parameter_box.hpp"
#include "random/random_stream.hpp"

namespace entrodraw::integers {
namespace {

/// An envelope extends until the tails are this small.
constexpr double min_envelope_tail = 1e-15;

/// Far inside the margin of an envelope.
constexpr double sample_tolerance = 1e-3;

/// The distribution at one point of a cell.
struct member_sample {
  parameter_values p;
  mass_profile profile;
  double median = 0;  ///< Continuous in the parameters.
  double spread = 1;  ///< About a standard deviation, and at least 1.
};
using sample_list = std::vector<std::shared_ptr<const member_sample>>;

double get_reference(const mass_profile& profile, std::int64_t shift, int radius) {
  double reference = 0;
  for (std::int64_t n = shift - radius; n <= shift + radius; ++n)
    reference = std::max(reference, profile.pmf(n));
  return reference;
}

/// Calls visit(bin, largest probability, count) for each part of a segment that lies in one bin.
template <class Visitor>
void visit_bins(const mass_profile& profile, std::int64_t shift,
                const std::vector<std::int64_t>& edges, const Visitor& visit) {
  for (std::size_t i = 0, bin = 0; i < profile.firsts.size() && bin + 1 < edges.size();) {
    const std::int64_t segment_last = profile.get_last(i);
    const std::int64_t bin_last = shift + edges[bin + 1] - 1;
    const std::int64_t first = std::max(profile.firsts[i], shift + edges[bin]);
    const std::int64_t last = std::min(segment_last, bin_last);
    if (first == last) visit(bin, profile.get_mass(i, first), 1.0);
    if (first < last) {
      visit(bin,
            std::max({profile.get_mass(i, first), profile.get_mass(i, std::midpoint(first, last)),
                      profile.get_mass(i, last)}),
            static_cast<double>(last - first + 1));
    }
    ++(segment_last <= bin_last ? i : bin);
  }
}

struct envelope_test {
  double excess = 0;     ///< A bound on the probability above the envelope.
  double max_ratio = 0;  ///< Of f to the envelope.
};

/// The envelope of one cell, for one choice of its shift and radius.
class envelope_candidate {
 public:
  envelope_candidate(const parameter_cell& cell, std::vector<double> shifts, std::uint8_t radius,
                     const sample_list& samples)
      : cell_(cell) {
    envelope.shifts = std::move(shifts);
    envelope.radius = radius;
    choose_edges(samples);
    envelope.heights.resize(envelope.edges.size() - 1);
    double max_reference = 0;
    for (const auto& sample : samples) {
      // A median that the interpolation misses by more has structure between the samples.
      if (envelope.shifts.size() > 1 && std::abs(envelope.get_shift(cell, sample->p.data()) -
                                                 sample->median) > 0.25 + 0.4 * sample->spread)
        return;
      for (const std::int64_t shift : list_shifts(*sample)) {
        const double reference = get_reference(sample->profile, shift, radius);
        if (reference == 0) return;
        max_reference = std::max(max_reference, reference);
        visit_bins(sample->profile, shift, envelope.edges,
                   [&](std::size_t bin, double mass, double) {
                     envelope.heights[bin] = std::max(envelope.heights[bin], mass / reference);
                   });
      }
    }
    // The margin grows in the tails, where f changes fastest with the parameters.
    for (double& height : envelope.heights) {
      const double margin = height > 0 ? 1.2 * std::exp(0.14 * std::abs(std::log(height))) : 1;
      test_heights_.push_back(height * std::cbrt(margin));
      height *= margin;
    }
    envelope.accumulate();
    cost = 1 + 2 * radius + max_reference * envelope.areas.back();
  }

  /// Compares a sample with the envelope, as if that had only a part of its margin.
  [[nodiscard]] envelope_test test_sample(const member_sample& sample) const {
    constexpr double min_relevant_mass = 1e-10;
    const mass_profile& profile = sample.profile;
    const std::int64_t shift = list_shifts(sample).front();
    const double reference = get_reference(profile, shift, envelope.radius);
    envelope_test result{profile.cdf(shift + envelope.edges.front() - 1) +
                         profile.upper_cdf(shift + envelope.edges.back() - 1)};
    visit_bins(profile, shift, envelope.edges, [&](std::size_t bin, double mass, double count) {
      const double bound = test_heights_[bin] * reference;
      result.excess += std::max(0.0, mass - bound) * count;
      // The reference itself is always at its bound.
      if (mass > min_relevant_mass && mass != reference)
        result.max_ratio = std::max(result.max_ratio, mass / bound);
    });
    return result;
  }

  cell_envelope envelope;
  double cost = inf;  ///< The largest mean number of evaluations of f in a draw.

 private:
  /// The shifts to which points near the sample may round.
  [[nodiscard]] std::vector<std::int64_t> list_shifts(const member_sample& sample) const {
    const double shift = envelope.get_shift(cell_, sample.p.data());
    const auto nearest = static_cast<std::int64_t>(std::floor(shift + 0.5));
    if (envelope.shifts.size() == 1) return {nearest};
    return {nearest, nearest - 1, nearest + 1};
  }

  /// Bins that widen away from the shift, and bins between the quantiles of the first sample.
  void choose_edges(const sample_list& samples) {
    constexpr int quantile_count = 24;
    std::vector<std::int64_t>& edges = envelope.edges;
    std::int64_t first = 0;
    std::int64_t end = 1;
    double spread = inf;
    for (const auto& sample : samples) {
      const std::int64_t shift = list_shifts(*sample).front();
      first = std::min(first, sample->profile.quantile(min_envelope_tail) - shift - 1);
      end = std::max(end, sample->profile.upper_quantile(min_envelope_tail) - shift + 2);
      spread = std::min(spread, sample->spread);
    }
    edges = {first, 1, end};
    const auto min_width = static_cast<std::int64_t>(std::ceil(spread / 4));
    for (std::int64_t k = 0; k < std::min(std::max(end, -first), max_integer);
         k += std::max(min_width, k / 6)) {
      edges.insert(edges.end(), {k, -k});
    }
    const std::int64_t shift = list_shifts(*samples.front()).front();
    const mass_profile& profile = samples.front()->profile;
    for (int i = 1; i < quantile_count; ++i) {
      const std::int64_t n = profile.quantile(1.0 * i / quantile_count);
      edges.push_back(n - shift);
      if (profile.pmf(n) * quantile_count > 0.5) edges.push_back(n - shift + 1);
    }
    for (std::int64_t& edge : edges)
      edge = std::clamp(edge, std::max(first, -max_integer), std::min(end, max_integer));
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  }

  parameter_cell cell_;
  std::vector<double> test_heights_;
};

class envelope_trainer {
 public:
  envelope_trainer(const family_source& source, families::training_budget& budget)
      : source_(source),
        parameters_(source.definition.parameters),
        budget_(budget),
        first_evaluation_(budget.get_evaluation_count()) {}

  /// Breadth first, so that a limit on the work leaves cells of similar quality.
  envelope_tree run() {
    envelope_tree tree(parameters_);
    auto& nodes = tree.nodes;
    std::vector<depth_list> depths(1);
    // These throw if the tolerance cannot be met, as for a tail beyond the largest integer.
    for (std::size_t index = 0; index < std::size_t{1} << parameters_.size(); ++index)
      (void)source_.sum_member(get_corner(nodes[0].cell, index).data(), &budget_);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      budget_.check();
      const parameter_cell cell = nodes[i].cell;
      const double work =
          std::max(static_cast<double>(nodes.size()) / 4e3,
                   static_cast<double>(budget_.get_evaluation_count() - first_evaluation_) / 1e7);
      if (work > max_work || try_fit(cell, work, nodes[i].leaf)) continue;
      const std::size_t axis = choose_axis(cell, depths[i]);
      if (axis == parameters_.size()) continue;
      tree.split(parameters_, i, axis, cell.get_middle(parameters_, axis));
      depth_list depth = depths[i];
      ++depth[axis];
      depths.insert(depths.end(), 2, depth);
    }
    if (!has_mass_) throw invalid_argument("f is 0 at every point tried; correct f or its range");
    return tree;
  }

  double u_error = 0;

 private:
  using depth_list = std::array<int, max_family_parameters>;
  /// The permitted cost of a draw doubles with each unit of work. Beyond this, draws sum f.
  static constexpr double max_work = 6;

  [[nodiscard]] parameter_values get_center(const parameter_cell& cell) const {
    parameter_values p{};
    for (std::size_t j = 0; j < parameters_.size(); ++j) p[j] = cell.get_middle(parameters_, j);
    return p;
  }

  /// Bit j of `index` selects the upper end of parameter j.
  [[nodiscard]] parameter_values get_corner(const parameter_cell& cell, std::size_t index) const {
    parameter_values p{};
    for (std::size_t j = 0; j < parameters_.size(); ++j)
      p[j] = (index >> j & 1U) != 0 ? cell.upper[j] : cell.lower[j];
    return p;
  }

  /// The density is uniform, or else highest near the ends, where the shape changes fastest.
  parameter_values draw_point(const parameter_cell& cell) {
    parameter_values p{};
    for (std::size_t j = 0; j < parameters_.size(); ++j) {
      const double u = random_.uniform();
      const double fraction =
          random_.uniform() < 0.5 ? u : u * u * u / (u * u * u + std::pow(1 - u, 3));
      p[j] = std::lerp(cell.lower[j], cell.upper[j], fraction);
      if (parameters_[j].is_integer) p[j] = std::round(p[j]);
    }
    return p;
  }

  std::shared_ptr<const member_sample> get_sample(const parameter_values& p) {
    constexpr std::size_t max_cached_segments = 1'000'000;
    if (const auto found = cache_.find(p); found != cache_.end()) return found->second;
    auto sample = std::make_shared<member_sample>(
        p, source_.sum_member(p.data(), &budget_, sample_tolerance));
    const mass_profile& profile = sample->profile;
    if (!profile.empty()) {
      has_mass_ = true;
      const std::int64_t n = profile.quantile(0.5);
      sample->median = static_cast<double>(n) + 0.5 -
                       std::clamp((profile.cdf(n) - 0.5) / (profile.pmf(n) + 1e-300), 0.0, 1.0);
      sample->spread =
          std::max(1.0, static_cast<double>(profile.quantile(0.84) - profile.quantile(0.16)) / 2);
    }
    cached_segments_ += profile.firsts.size() + 16;
    if (cached_segments_ > max_cached_segments) {
      cache_.clear();
      cached_segments_ = 0;
    }
    return cache_[p] = sample;
  }

  /// Thresholds are left out: a draw there finds no reference, and sums f.
  void add_sample(const parameter_values& p, sample_list& samples) {
    auto sample = get_sample(p);
    if (!sample->profile.empty() && std::ranges::count(samples, sample) == 0)
      samples.push_back(std::move(sample));
  }

  /// The center, the corners, and the middles of the faces and, in few dimensions, of the edges.
  sample_list sample_grid(const parameter_cell& cell) {
    const std::size_t dimension = parameters_.size();
    const parameter_values center = get_center(cell);
    sample_list samples;
    add_sample(center, samples);
    for (std::size_t index = 0; index < std::size_t{1} << dimension; ++index) {
      const parameter_values corner = get_corner(cell, index);
      add_sample(corner, samples);
      for (std::size_t j = 0; j < dimension; ++j) {
        parameter_values face = center;
        parameter_values edge = corner;
        std::swap(face[j], edge[j]);
        add_sample(face, samples);
        if (dimension <= 3) add_sample(edge, samples);
      }
    }
    return samples;
  }

  sample_list sample_test_points(const parameter_cell& cell) {
    sample_list samples;
    for (std::size_t j = 0; j < parameters_.size(); ++j) {
      for (int i = 0; i < 4; ++i) add_sample(draw_point(cell), samples);
      parameter_values p = get_center(cell);
      for (const double x :
           source_.find_feature_points(p, j, std::array{cell.lower[j], p[j], cell.upper[j]})) {
        p[j] = parameters_[j].is_integer ? std::round(x) : x;
        add_sample(p, samples);
      }
    }
    return samples;
  }

  [[nodiscard]] envelope_candidate choose_candidate(const parameter_cell& cell,
                                                    const sample_list& samples) {
    const mass_profile& profile = samples.front()->profile;
    std::int64_t mode = profile.quantile(0.5);
    double max_mass = profile.pmf(mode);
    for (std::size_t i = 0; i < profile.firsts.size(); ++i) {
      const double mass = profile.get_mass(i, profile.firsts[i]);
      if (mass <= max_mass) continue;
      mode = profile.firsts[i];
      max_mass = mass;
    }
    envelope_candidate best(cell, {static_cast<double>(mode)}, 0, samples);
    std::vector<double> medians;
    for (std::size_t index = 0; index < std::size_t{1} << parameters_.size(); ++index) {
      const auto corner = get_sample(get_corner(cell, index));
      medians.push_back(corner->profile.empty() ? samples.front()->median : corner->median);
    }
    for (const int radius : {0, 1}) {
      if (best.cost < 2 + 2 * radius) break;
      envelope_candidate moving(cell, medians, static_cast<std::uint8_t>(radius), samples);
      if (moving.cost < best.cost) best = std::move(moving);
    }
    return best;
  }

  /// Tests fresh points, and then searches at random, also around the point that is nearest to a
  /// violation. The search is longer where sums are cheap, as narrow members vary irregularly.
  bool audit_candidate(const parameter_cell& cell, const envelope_candidate& candidate) {
    constexpr std::size_t search_evaluations = 6000;
    const std::size_t end = budget_.get_evaluation_count() + search_evaluations;
    const std::size_t dimension = parameters_.size();
    sample_list samples = sample_test_points(cell);
    envelope_test worst;
    parameter_values worst_point = get_center(cell);
    for (std::size_t step = 0; step < 64 * dimension; ++step) {
      for (const auto& sample : std::exchange(samples, {})) {
        const envelope_test test = candidate.test_sample(*sample);
        // Far below the tolerance, since few points are tested.
        if (!(test.excess <= source_.tolerance / 1024)) return false;
        if (test.max_ratio > worst.max_ratio) worst_point = sample->p;
        worst = {std::max(worst.excess, test.excess), std::max(worst.max_ratio, test.max_ratio)};
      }
      if (step >= 4 * dimension && budget_.get_evaluation_count() > end) break;
      parameter_values p = draw_point(cell);
      for (std::size_t j = 0; j < dimension && step % 3 != 2; ++j) {
        if (j != step / 3 % dimension) p[j] = worst_point[j];
      }
      add_sample(p, samples);
    }
    u_error = std::max(u_error, worst.excess);
    return true;
  }

  /// Returns false if the cell must be split.
  bool try_fit(const parameter_cell& cell, double work, cell_envelope& result) {
    const sample_list samples = sample_grid(cell);
    if (samples.empty()) return sample_test_points(cell).empty();
    envelope_candidate best = choose_candidate(cell, samples);
    const double max_cost =
        (3.75 + 0.5 * static_cast<double>(parameters_.size()) + 6 * best.envelope.radius) *
        std::exp2(std::max(0.0, work - 0.5));
    if (!(best.cost <= max_cost)) return false;
    if (!audit_candidate(cell, best)) return false;
    result = std::move(best.envelope);
    return true;
  }

  /// The divisible axis whose line through the center needs the loosest envelope. It
  /// is the number of parameters if there is none.
  std::size_t choose_axis(const parameter_cell& cell, const depth_list& depths) {
    std::size_t best_axis = parameters_.size();
    double best_score = -1;
    for (std::size_t j = 0; j < parameters_.size(); ++j) {
      if (cell.lower[j] == cell.upper[j]) continue;
      parameter_cell line{get_center(cell), get_center(cell)};
      line.lower[j] = cell.lower[j];
      line.upper[j] = cell.upper[j];
      const sample_list samples = sample_grid(line);
      const double cost = samples.empty() ? 1 : choose_candidate(line, samples).cost;
      // The depth decides where the line misses what the cell needs.
      const double score = std::log(std::min(cost, 1e6)) + 1.0 / (1 + depths[j]);
      if (score <= best_score) continue;
      best_axis = j;
      best_score = score;
    }
    return best_axis;
  }

  const family_source& source_;
  std::span<const parameter> parameters_;
  families::training_budget& budget_;
  std::size_t first_evaluation_;
  random::random_stream random_{0};
  std::map<parameter_values, std::shared_ptr<const member_sample>> cache_;
  std::size_t cached_segments_ = 0;
  bool has_mass_ = false;
};

}  // namespace

envelope_tree fit_envelope(const family_source& source, families::training_budget& budget,
                           double& u_error) {
  envelope_trainer trainer(source, budget);
  envelope_tree result = trainer.run();
  u_error = trainer.u_error;
  return result;
}

}  // namespace entrodraw::integers
