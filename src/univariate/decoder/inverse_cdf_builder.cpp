#include "univariate/decoder/inverse_cdf_builder.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "univariate/model/validity_error.hpp"

namespace entrodraw::univariate {
namespace {

constexpr double max_float = std::numeric_limits<float>::max();
// Far more fits than a trained encoder needs. They bound the time spent on a corrupt one.
constexpr std::size_t base_attempts = 50'000;
constexpr std::size_t attempts_per_knot = 2000;
// How far from its target a segment may end, as a fraction of its width in p.
constexpr double end_tolerance = 1e-3;
constexpr double unaligned_end_tolerance = 0.03;
// The range of the grids that segments are aligned to.
constexpr double max_cell_width = 0x1p64 / int{EDRAW_QUINTIC_COUNT};
constexpr double min_cell_width = max_cell_width / 128;

// Rounds x to a finite float, upward if `direction` is 1 and downward if it is -1.
double round_to_float(double x, float direction) {
  assert(std::abs(direction) == 1);
  const auto nearest = static_cast<float>(std::clamp(x, -max_float, max_float));
  const bool is_wrong_side = (nearest - x) * direction < 0 && std::abs(x) < max_float;
  return is_wrong_side ? std::nextafter(nearest, direction * HUGE_VALF) : nearest;
}

}  // namespace

inverse_cdf_builder::inverse_cdf_builder(trained_model& model, tail from, double tolerance,
                                         double table_end_x)
    : model_(model),
      segments_(model.decoder.segments),
      from_(from),
      cdf_(model.encoder, from),
      tolerance_(tolerance * 0x1p64),
      table_end_x_(table_end_x),
      remaining_attempts_(base_attempts + attempts_per_knot * model.encoder.segment_count()) {}

void inverse_cdf_builder::build(cdf_point start, cdf_point end) {
  constexpr double relative_rounding = 0x1p-50;
  assert(!segments_.empty());
  current_ = start;
  while (current_.p < end.p) {
    const double closed_p = cdf_(current_.x, edge::closed);  // Includes any point mass.
    if (closed_p > cdf_(current_.x)) append_constant(current_.x, std::min(closed_p, end.p));

    cdf_reader::knot knot = cdf_.find_next_knot(current_.x);
    while (knot.is_smooth && knot.x < end.x) knot = cdf_.find_next_knot(knot.x);
    cdf_point next{std::min(knot.x, end.x), 0};
    next.p = std::min(cdf_(next.x), end.p);
    if (next.p > std::max(current_.p, closed_p)) {
      if (end.p - next.p < std::abs(end.p) * relative_rounding) next.p = end.p;
      model_.for_float ? fit_float_interval(next) : fit_interval(next);
    }
    if (next.x == end.x) append_constant(end.x, end.p);
    current_.x = next.x;
  }
}

void inverse_cdf_builder::append(const edraw_segment& segment, cdf_point end) {
  constexpr std::size_t reserved_count = 4;  // Covers this segment, a gap and the sentinel.
  if (segments_.size() + reserved_count > decoder::max_segments) {
    throw limit_exceeded(fmt::format(
        "the decoder exceeds its limit of {} segments near x = {:.6g}; increase the tolerance",
        decoder::max_segments, segment.c[0]));
  }
  const bool follows_gap = segments_.back().c[1] != 0 && segment.c[0] != table_end_x_;
  if (follows_gap) segments_.push_back({segment.origin, 0, {table_end_x_}});
  segments_.push_back(segment);
  current_.p = end.p;
  table_end_x_ = end.x;
}

void inverse_cdf_builder::append_constant(double x, double end_p) {
  if (end_p > current_.p) append({current_.p, 1, {x}}, {x, end_p});
}

// The density must be smooth and positive from `current_` to `end`.
void inverse_cdf_builder::fit_interval(cdf_point end) {
  step_ = end.p - current_.p;
  previous_ideal_step_ = 0;
  last_fit_.reset();
  next_knot_x_ = -inf;
  while (current_.p < end.p) fit_next_segment(end);
}

// As `fit_interval`, but a draw that is rounded to float stays inside the support.
void inverse_cdf_builder::fit_float_interval(cdf_point end) {
  const auto round_inward = [&](double x, float direction) {
    const bool leaves_support =
        std::abs(x) > max_float || model_.encoder.density(round_to_float(x, -direction)) == 0;
    return leaves_support ? round_to_float(x, direction) : x;
  };
  const double first = round_inward(current_.x, 1);
  const double last = round_inward(end.x, -1);
  if (first >= last) {
    append_constant(first == last ? first : std::clamp(current_.x, -max_float, max_float), end.p);
    return;
  }
  if (first != current_.x) append_constant(current_.x = first, std::min(cdf_(first), end.p));
  fit_interval({last, last == end.x ? end.p : std::min(cdf_(last), end.p)});
  append_constant(last, end.p);
}

// The p at which a segment of about `step_` should end: on a boundary of the quintics' cells,
// or of a finer grid if the segment is narrow, so that few cells contain two segments.
double inverse_cdf_builder::get_aligned_end(double max_p) const {
  // The test points do not measure the error where |p| is much smaller than the segment's width.
  constexpr double max_ratio = 4096;
  constexpr double min_relative_step = 0x1p-51;
  const double p = current_.p;
  const double step = std::min(step_, p * (from_ == tail::lower ? max_ratio : 1 / max_ratio - 1));
  const double target = std::max(p + step, p + std::abs(p) * min_relative_step);
  if (target >= max_p) return max_p;
  const double cell = std::min(floor_to_power_of_two(step), max_cell_width);
  const double aligned = cell < min_cell_width ? target : std::floor(target / cell) * cell;
  return aligned > p ? aligned : target;
}

// A point of the CDF near p, or else at the adjacent double. `nodes_` then end at it.
cdf_point inverse_cdf_builder::find_point(double p, cdf_point end) {
  constexpr int max_iterations = 4;
  const double width = p - current_.p;
  const double unaligned_tolerance = unaligned_end_tolerance * std::min(width, std::abs(p));
  const double tolerance =
      std::max(end_tolerance * width, width < min_cell_width ? unaligned_tolerance : 0);
  const auto is_inside = [&](double x) { return x > current_.x && x < end.x; };
  const auto sample_nodes = [&](double x) {
    nodes_.sample(current_.x, x, cdf_);
    return nodes_.p[node_samples::end_index];
  };
  if (p < end.p && last_fit_) {
    // Extrapolating the last fit gives both the initial x and its corrections.
    const double predicted_x = edraw_evaluate_segment(&*last_fit_, p);
    double x = predicted_x;
    for (int i = 0; i < max_iterations && is_inside(x); ++i) {
      const double actual_p = sample_nodes(x);
      if (std::abs(actual_p - p) <= tolerance && actual_p < end.p) return {x, actual_p};
      x += predicted_x - edraw_evaluate_segment(&*last_fit_, actual_p);
    }
  }
  double x = end.x;
  if (p < end.p) {
    x = cdf_.estimate_quantile(p);
    if (!is_inside(x)) x = std::lerp(current_.x, end.x, width / (end.p - current_.p));
    x = model_.encoder.invert(from_, p * 0x1p-64, tolerance * 0x1p-64, current_.x, end.x, x);
    x = std::max(x, std::nextafter(current_.x, end.x));
  }
  const double actual_p = sample_nodes(x);
  return x == end.x ? end : cdf_point{x, std::min(actual_p, end.p)};
}

// Widths change geometrically toward a tail, so the last ratio of widths is extrapolated.
void inverse_cdf_builder::predict_step(double ideal_step, double error_ratio) {
  constexpr double safety_factor = 0.92;
  constexpr double min_growth = 0.3;
  constexpr double max_growth = 2;
  constexpr double min_reliable_ratio = 1e-3;  // A smaller error may be rounding.
  const double growth = previous_ideal_step_ > 0 ? ideal_step / previous_ideal_step_ : 1;
  previous_ideal_step_ = error_ratio > min_reliable_ratio ? ideal_step : 0;
  step_ = safety_factor * ideal_step * std::clamp(growth, min_growth, max_growth);
}

void inverse_cdf_builder::fit_next_segment(cdf_point end) {
  constexpr int max_attempts = 500;
  constexpr double min_relative_width = 0x1p-42;
  constexpr double retry_safety_factor = 0.88;
  constexpr double min_error_ratio = 1e-15;
  constexpr double min_shrink = 1e-3;
  constexpr double max_shrink = 0.9;
  // A segment crosses at most one knot, so that its test points cannot skip a whole cdf_segment.
  if (current_.x >= next_knot_x_) {
    next_knot_x_ = cdf_.find_next_knot(current_.x).x;
    const double knot = next_knot_x_ < end.x ? cdf_.find_next_knot(next_knot_x_).x : end.x;
    max_end_p_ = knot < end.x ? cdf_(knot) : inf;
  }
  const double min_step = get_local_tolerance(tolerance_, current_.p);
  step_ = std::min(step_, std::max(max_end_p_ - current_.p, min_step));
  double shrink = 0.25;  // Applies if the error is infinite.
  for (int attempt = 0; attempt < max_attempts && remaining_attempts_ > 0; ++attempt) {
    --remaining_attempts_;
    double end_p = get_aligned_end(end.p);
    const double width = end_p - current_.p;
    const cdf_point last = find_point(end_p, end);
    // A segment that contains few doubles ends on one of them instead of a cell boundary.
    const bool ends_at_last = std::abs(last.p - end_p) > end_tolerance * width || last.x == end.x ||
                              last.x - current_.x < min_relative_width * std::abs(last.x);
    if (ends_at_last) end_p = last.p;
    if (!(end_p > current_.p)) {
      current_.x = last.x;
      step_ = 2 * width;
      return;
    }
    const auto [segment, error_ratio, residual] =
        fit_segment(current_, last, nodes_, end_p, ends_at_last ? last.x : end.x, tolerance_, cdf_);
    const auto positive_ratio = static_cast<float>(std::max(error_ratio, min_error_ratio));
    const double ideal_step = (end_p - current_.p) * std::pow(positive_ratio, -1.0F / 6);
    if (error_ratio < inf) last_fit_ = segment;
    if (error_ratio <= 1) {
      max_residual_ = std::max(max_residual_, residual);
      current_.x = ends_at_last ? last.x : std::min(edraw_evaluate_segment(&segment, end_p), end.x);
      append(segment, {current_.x, end_p});
      predict_step(ideal_step, error_ratio);
      return;
    }
    const double estimate = std::min(retry_safety_factor * ideal_step / width, max_shrink);
    step_ = std::min(width, step_) * (ideal_step > 0 ? estimate : shrink);
    shrink = std::max(shrink * shrink, min_shrink);
  }
  throw validity_error(fmt::format(
      "the quantile cannot be fitted near x = {:.17g}; increase the tolerance", current_.x));
}

}  // namespace entrodraw::univariate
