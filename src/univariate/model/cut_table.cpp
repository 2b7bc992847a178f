#include "univariate/model/cut_table.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "numerics/root_finding.hpp"
#include "support/floating_point.hpp"

namespace entrodraw::univariate {
namespace {

std::size_t get_cut_capacity(const trained_model& model) {
  constexpr std::size_t max_capacity = 1 << 17;
  constexpr std::size_t max_component_fits = 1 << 19;  // About a second.
  if (!model.decoder.ramps.empty()) return 0;
  // Each segment adds two knots, or a knot and a point mass. Subdivision is like the decoder's.
  const std::size_t capacity = 2 * model.encoder.segment_count() + model.decoder.segments.size();
  const bool is_affordable =
      capacity <= max_capacity && capacity * model.encoder.components.size() <= max_component_fits;
  return is_affordable ? capacity : 0;
}

// The first end of a segment above x, or infinity.
double find_next_end(const encoder& v, double x) {
  double next = inf;
  for (const component& c : v.components) {
    const std::size_t index = c.find(x, edge::closed);
    if (index == c.segments.size()) continue;
    const mapped_interval& span = c.segments[index].span;
    next = std::min(next, x < span.lower ? span.lower : span.upper);
  }
  return next;
}

// Nearly the geometric mean if the ends have one sign, since they may be many decades apart.
double find_split_point(double lower, double upper) {
  return lower > 0 || upper < 0 ? numerics::find_median_double(lower, upper)
                                : numerics::find_midpoint(lower, upper);
}

double get_max_error(const cut_interval& interval) {
  return std::max(interval.cdf.error, interval.quantile.error);
}

}  // namespace

cut_table::cut_table(const trained_model& model)
    : model_(model),
      capacity_(get_cut_capacity(model)),
      tolerance_(std::min(tolerance_fraction * model.summary.tolerance, relative_tolerance)),
      by_x_(capacity_),
      by_p_(capacity_) {
  intervals_.reserve(capacity_);
}

void cut_table::build() {
  const std::scoped_lock lock(mutex_);
  if (!is_built_.load(std::memory_order_relaxed) && capacity_ > 0) {
    const support::floating_point_guard guard;
    const edraw_decoder decoder = model_.decoder.view();
    range_ = {model_.encoder.min_x(), model_.encoder.max_x()};
    median_ = std::max(range_.lower, std::min(range_.upper, edraw_quantile(&decoder, 0.5)));
    lower_mass_ = model_.encoder.signed_probability(tail::lower, median_, edge::open);
    add_smooth_intervals();
    subdivide_intervals();
    build_indexes();
  }
  is_built_.store(true, std::memory_order_release);
}

// Adds to a heap, whose top is the inaccurate interval with the most mass.
void cut_table::add_interval(double lower, double upper, double parent_error) {
  constexpr double min_cut_fraction = 4e-4;  // Of its tail, for a cut to meet the tolerance.
  constexpr double min_split_mass = 1e-12;
  constexpr double min_relative_mass = 1e-6;  // It ends the subdivision around a zero of f.
  constexpr double max_noise = 1e-11;
  constexpr double min_gain = 4;
  const tail from = lower < median_ ? tail::lower : tail::upper;
  cut_interval& added =
      intervals_.emplace_back(fit_cut_interval(model_.encoder, from, lower, upper));
  const double error = get_max_error(added);
  const bool is_noise = error < max_noise && error * min_gain > parent_error;
  const double middle = find_split_point(lower, upper);
  if (error > min_cut_fraction * tolerance_ && !is_noise && middle > lower && middle < upper &&
      added.mass > std::max(min_split_mass, min_relative_mass * std::abs(added.lower_p))) {
    added.priority = added.mass;
  }
  std::ranges::push_heap(intervals_, {}, &cut_interval::priority);
}

void cut_table::add_smooth_intervals() {
  const auto has_point_mass = [](const component& c, double x) {
    return c.find(x, edge::open) != c.find(x, edge::closed);
  };
  for (double x = range_.lower;;) {
    const std::vector<component>& components = model_.encoder.components;
    if (std::ranges::any_of(components, [&](const auto& c) { return has_point_mass(c, x); }))
      add_interval(x, x, inf);
    if (x == range_.upper) return;
    const double next = std::min(find_next_end(model_.encoder, x), x < median_ ? median_ : inf);
    add_interval(x, next, inf);
    x = next;
  }
}

void cut_table::subdivide_intervals() {
  while (intervals_.size() < capacity_ && intervals_.front().priority > 0) {
    std::ranges::pop_heap(intervals_, {}, &cut_interval::priority);
    const cut_interval parent = intervals_.back();
    intervals_.pop_back();
    const double middle = find_split_point(parent.lower, parent.upper);
    add_interval(parent.lower, middle, get_max_error(parent));
    add_interval(middle, parent.upper, get_max_error(parent));
  }
  std::ranges::sort(intervals_, {}, [](const auto& i) { return std::pair(i.lower, i.upper); });
}

void cut_table::build_indexes() {
  lower_count_ =
      std::ranges::count_if(intervals_, [&](const auto& i) { return i.lower < median_; });
  upper_count_ = intervals_.size() - lower_count_;
  // Cuts fall in the tails more often than draws do, hence the square roots.
  for (std::size_t k = 0; k < intervals_.size(); ++k) {
    by_x_.add_interval(intervals_[k].lower, std::sqrt(intervals_[k].mass));
    by_p_.add_interval(get_interval_by_p(k).lower_p, std::sqrt(get_interval_by_p(k).mass));
  }
  by_x_.build_guide(range_.upper, std::array{median_, 0.0, range_.lower, range_.upper});
  by_p_.build_guide(lower_mass_, std::array{0.0});
}

}  // namespace entrodraw::univariate
