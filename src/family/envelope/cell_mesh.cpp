#include "family/envelope/cell_mesh.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "family/envelope/envelope.hpp"
#include "family/model/parameter_box.hpp"

namespace entrodraw::families {
namespace {

/// Bins may end at this |t|, if the mass below it is negligible.
constexpr double min_coordinate = 0x1p-1000;
/// ln of the fraction of the envelope below which a bin is omitted. A draw's trials together are
/// less likely than 2^-53 to be affected.
constexpr double log_negligible = -46;
constexpr std::size_t max_bin_count = std::size_t{1} << EDRAW_MAX_BIN_BITS;

double get_outer_end(domain range) { return std::max(-range.lower, range.upper); }
double get_inner_end(domain range) { return std::max(range.lower, -range.upper); }

/// Sums over bins, weighted by their masses in units of exp(log_unit).
struct mesh_totals {
  double log_unit;
  double mass = 0;
  double squeeze = 0;
  double band = 0;
  double cost = 0;

  /// Returns the mass of `bin`.
  double add_bin(const mesh_bin& bin, const trial_costs& costs) {
    const double weight = std::exp(bin.band.log_mass - log_unit);
    mass += weight;
    band += weight * bin.band.get_band_fraction();
    cost += weight * costs.get_cost(bin);
    if (!bin.bound.is_conditional)
      squeeze += weight * (1 - bin.band.depth - bin.band.get_band_fraction());
    return weight;
  }

  void store(cell_mesh& mesh) const {
    const bool has_mass = mass > 0 && mass < inf;
    mesh.log_total = mass < inf ? log_unit + std::log(mass) : inf;
    mesh.squeeze_fraction = has_mass ? squeeze / mass : 0;
    mesh.band_fraction = has_mass ? band / mass : 1;
    mesh.cost = has_mass ? cost / mass : 1;
  }
};

class mesh_fitter {
 public:
  mesh_fitter(weight_bounder& bounder, const decomposition& parts, const cell_box& box,
              const mesh_goal& goal)
      : bounder_(bounder),
        goal_(goal),
        d_(parts.variable_count),
        max_coordinate_(parts.max_coordinate) {
    mesh_.box = box;
    std::vector<std::vector<double>> seeds = bounder.prepare_cell(box);
    const bool has_seeds = !seeds.empty();
    seeds.resize(parts.components.size(), {-inf, -1, 1, inf});
    for (std::size_t c = 0; c < parts.components.size(); ++c) {
      if (!seeds[c].empty() && parts.components[c].group == goal.group)
        add_first_bins({c, parts.components[c].ranges}, 0, seeds[c], has_seeds);
    }
  }

  // Doubling the bins divides their part of the cost by about 4, and is preferred to splitting the
  // cell if it saves more of the total than that would.
  cell_mesh fit() && {
    constexpr double loose_cost = 0.5;
    constexpr double split_saving = 0.2;
    refine(min_cell_size / 2);
    for (std::size_t count = min_cell_size; count <= goal_.max_bin_count; count *= 2) {
      const double previous_cost = mesh_.cost;
      const double previous_log_total = mesh_.log_total;
      refine(count);
      if (live_count_ > count) continue;
      const double next_saving =
          (previous_cost * std::exp(previous_log_total - mesh_.log_total) - mesh_.cost) / 3;
      const bool is_worthwhile =
          next_saving > split_saving * mesh_.cost &&
          (mesh_.cost > loose_cost || next_saving > goal_.min_saving * static_cast<double>(count));
      if (live_count_ < count ||
          !(is_worthwhile || (mesh_.cost > loose_cost && count < goal_.min_bin_count)))
        break;
    }
    return finish();
  }

 private:
  // Splits at 0 and at the seeds. Outside seeds of its own, a bounder has found no mass.
  void add_first_bins(bin_box box, std::size_t axis, std::vector<double> edges, bool has_seeds) {
    if (axis == d_ || axis == box.ranges.size()) {
      add_bin(make_bin(box, {}));
      return;
    }
    const domain range{std::max({box.ranges[axis].lower, edges.front(), -max_coordinate_}),
                       std::min({box.ranges[axis].upper, edges.back(), max_coordinate_})};
    std::vector<double> ends = edges;
    ends.insert(std::ranges::lower_bound(ends, 0.0), 0);
    ends.push_back(range.upper);
    const bool is_wide = has_seeds || get_outer_end(range) > 0x1p20;
    for (double start = range.lower; const double end : ends) {
      if (!(end > start && end <= range.upper) ||
          (!is_wide && std::abs(end) == 1 && end != range.upper))
        continue;
      box.ranges[axis] = {std::exchange(start, end), end};
      add_first_bins(box, axis + 1, edges, has_seeds);
    }
  }

  mesh_bin make_bin(const bin_box& box, const decltype(mesh_bin::depths)& depths) {
    const log_bound bound = bounder_.bound(box);
    return {box, bound, make_band(bound, mesh_.slopes, d_), depths};
  }

  void add_bin(const mesh_bin& bin) {
    if (bin.band.log_mass > -inf || bin.bound.is_negative) mesh_.bins.push_back(bin);
  }

  // The mean of the bins' slopes, weighted by mass.
  void update_slopes() {
    const auto get_log_mass = [](const mesh_bin& bin) {
      return bin.bound.error < inf ? std::min(bin.bound.centre, bin.bound.range.upper) : -inf;
    };
    double max_log = -inf;
    for (const mesh_bin& bin : mesh_.bins) max_log = std::max(max_log, get_log_mass(bin));
    if (max_log == -inf) return;
    parameter_values sums{};
    double total = 0;
    for (const mesh_bin& bin : mesh_.bins) {
      const double mass = std::exp(get_log_mass(bin) - max_log);
      total += mass;
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += mass * bin.bound.cell_slopes[j];
    }
    for (std::size_t j = 0; j < sums.size(); ++j) mesh_.slopes[j] = sums[j] / total;
    for (mesh_bin& bin : mesh_.bins) bin.band = make_band(bin.bound, mesh_.slopes, d_);
  }

  // Sets the totals of the finite bins, and each bin's priority: its reducible part of the cost.
  void update_totals() {
    double max_log = -inf;
    for (const mesh_bin& bin : mesh_.bins)
      max_log = std::max(max_log, bin.band.log_mass < inf ? bin.band.log_mass : -inf);
    max_log_mass_ = max_log;
    mesh_totals totals{.log_unit = max_log};
    live_count_ = 0;
    priorities_.clear();
    for (const mesh_bin& bin : mesh_.bins) {
      const bool is_omitted = is_innermost(bin) || is_negligible(bin);
      priorities_.push_back(
          is_omitted ? 0 : totals.add_bin(bin, goal_.costs) * get_reducible_cost(bin));
      live_count_ += is_omitted ? 0 : 1;
    }
    totals.store(mesh_);
  }

  [[nodiscard]] bool is_negligible(const mesh_bin& bin) const {
    return !(bin.band.log_mass - max_log_mass_ > log_negligible);
  }

  [[nodiscard]] bool is_innermost(const mesh_bin& bin) const {
    return std::any_of(bin.box.ranges.begin(), bin.box.ranges.begin() + d_,
                       [](domain range) { return get_outer_end(range) <= min_coordinate; });
  }

  // Omits the rejections that are due to the parameters.
  [[nodiscard]] double get_reducible_cost(const mesh_bin& bin) const {
    return goal_.costs.get_cost(bin) - goal_.costs.rejection * bin.band.depth;
  }

  // Each pass splits the bins whose priority is near the highest.
  void refine(std::size_t count) {
    constexpr double min_relative_priority = 0.3;
    constexpr double min_priority = 1e-5;
    const std::size_t max_split_count = 2 * count + 150 * d_;
    update_slopes();
    for (update_totals(); live_count_ < count && split_count_ < max_split_count; update_totals()) {
      std::vector<std::pair<double, std::size_t>> candidates;
      const double max_priority = priorities_.empty() ? 0 : std::ranges::max(priorities_);
      for (std::size_t i = 0; i < priorities_.size(); ++i) {
        if (priorities_[i] >= std::max(max_priority * min_relative_priority, min_priority)) {
          candidates.emplace_back(-priorities_[i], i);
        }
      }
      std::ranges::sort(candidates);
      candidates.resize(std::min(candidates.size(), count - live_count_));
      std::ranges::sort(candidates, std::greater(), &std::pair<double, std::size_t>::second);
      bool has_split = false;
      for (const auto& candidate : candidates) has_split = split(candidate.second) || has_split;
      if (!has_split) break;
    }
    update_slopes();
    update_totals();
  }

  // Nothing if the range is a single step between doubles.
  std::optional<std::array<mesh_bin, 2>> bisect(mesh_bin bin, std::size_t axis) {
    const domain range = bin.box.ranges[axis];
    double pivot = choose_bin_pivot(range);
    // Squaring the factor reaches a pole or a narrow peak at 0 in a few steps.
    if (get_inner_end(range) == 0 && !(bin.band.log_mass < inf)) {
      const int exponent = std::ilogb(pivot) - (1 << std::min<int>(bin.depths[axis], 10));
      pivot = std::copysign(std::max(std::ldexp(1.0, exponent), min_coordinate), pivot);
    }
    if (!(pivot > range.lower && pivot < range.upper)) return {};
    ++bin.depths[axis];
    const auto [first, second] = split_bin(bin.box, axis, pivot);
    return {{make_bin(first, bin.depths), make_bin(second, bin.depths)}};
  }

  // Lower is better: the cost of the parts relative to the bin's, with preferences for a tie.
  [[nodiscard]] double rate_split(const mesh_bin& bin, const std::array<mesh_bin, 2>& parts,
                                  std::size_t axis) const {
    constexpr double depth_penalty = 0.01;
    double ratio = 0;
    for (const mesh_bin& part : parts) {
      const double mass =
          part.band.log_mass < inf ? std::exp(part.band.log_mass - bin.band.log_mass) : 0.5;
      ratio += mass * goal_.costs.get_cost(part) / goal_.costs.get_cost(bin);
    }
    const auto [start, end] = bin.box.ranges[axis];
    const bool is_wide = is_logarithmic(start, end) && goal_.costs.get_cost(bin) >= 1;
    return is_wide ? -1 : ratio + depth_penalty * bin.depths[axis];
  }

  bool split(std::size_t index) {
    const mesh_bin bin = mesh_.bins[index];
    std::optional<std::array<mesh_bin, 2>> best;
    double best_rating = inf;
    for (std::size_t axis = 0; axis < d_; ++axis) {
      const auto parts = bisect(bin, axis);
      if (!parts) continue;
      const double rating = d_ == 1 ? 0 : rate_split(bin, *parts, axis);
      if (!best || rating < best_rating) std::tie(best, best_rating) = std::pair(parts, rating);
    }
    if (!best) return false;
    mesh_.bins[index] = mesh_.bins.back();
    mesh_.bins.pop_back();
    ++split_count_;
    for (const mesh_bin& part : *best) add_bin(part);
    return true;
  }

  // Whether the mass beyond an end of the covered range may matter, as next to a strong pole.
  bool has_uncovered_mass() {
    constexpr double log_max_fraction = -32;
    for (const mesh_bin& bin : mesh_.bins) {
      for (std::size_t k = 0; k < d_; ++k) {
        const domain range = bin.box.ranges[k];
        const double outer = get_outer_end(range);
        const bool is_end = outer <= min_coordinate || outer >= max_coordinate_;
        if (!is_end || is_negligible(bin)) continue;
        bin_box edge = bin.box;
        edge.ranges[k] = range.upper > 0 ? domain{outer / 2, outer} : domain{-outer, -outer / 2};
        if (make_band(bounder_.bound(edge), mesh_.slopes, d_).log_mass >
            mesh_.log_total + log_max_fraction)
          return true;
      }
    }
    return false;
  }

  cell_mesh finish() {
    if (live_count_ > max_bin_count || has_uncovered_mass()) mesh_.log_total = inf;
    std::erase_if(mesh_.bins, [&](const mesh_bin& bin) {
      return !bin.bound.is_negative && (is_innermost(bin) || is_negligible(bin));
    });
    std::ranges::sort(mesh_.bins, {}, [](const mesh_bin& bin) {
      const auto& ranges = bin.box.ranges;
      return std::tuple(bin.box.component, ranges[0].lower, ranges[1].lower, ranges[2].lower);
    });
    return std::move(mesh_);
  }

  weight_bounder& bounder_;
  const mesh_goal& goal_;
  std::size_t d_;
  double max_coordinate_;
  cell_mesh mesh_;
  std::vector<double> priorities_;
  std::size_t live_count_ = 0;
  std::size_t split_count_ = 0;
  double max_log_mass_ = -inf;
};

}  // namespace

bool fits_slot(const mesh_bin& bin) {
  const auto [start, end] = bin.box.ranges[0];
  const double width = end - start;
  const bool is_half = width > 0x1p-100 && width < 0x1p100 && round_to_half(width) == width;
  return is_half && !is_logarithmic(start, end);
}

double trial_costs::get_cost(const mesh_bin& bin) const {
  const double rejected = bin.band.depth + (bin.bound.is_conditional ? 0.5 : 0);
  const bool is_slow = bin.bound.is_conditional || !fits_slot(bin);
  return bin.band.get_band_fraction() + rejection * rejected + (is_slow ? slow_path : 0) +
         (bin.bound.is_conditional ? condition : 0);
}

void update_totals(cell_mesh& mesh, const trial_costs& costs) {
  mesh_totals totals{.log_unit = mesh.log_total};
  for (const mesh_bin& bin : mesh.bins) totals.add_bin(bin, costs);
  totals.store(mesh);
}

double choose_bin_pivot(domain range) { return find_round_middle(range.lower, range.upper); }

std::array<bin_box, 2> split_bin(const bin_box& bin, std::size_t axis, double pivot) {
  std::array parts{bin, bin};
  parts[0].ranges[axis].upper = parts[1].ranges[axis].lower = pivot;
  return parts;
}

cell_mesh fit_mesh(weight_bounder& bounder, const decomposition& parts, const cell_box& box,
                   const mesh_goal& goal) {
  return mesh_fitter(bounder, parts, box, goal).fit();
}

}  // namespace entrodraw::families
