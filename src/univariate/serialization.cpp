#include "univariate/serialization.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "support/floating_point.hpp"
#include "univariate/model/ramps.hpp"

namespace entrodraw::io {

using univariate::cdf_segment;
using univariate::mapped_interval;
using univariate::summary;
using univariate::trained_series;

template <>
constexpr auto fields<mapped_interval> =
    std::tuple{&mapped_interval::lower, &mapped_interval::upper, &mapped_interval::anchor,
               &mapped_interval::log_width};
template <>
constexpr auto fields<cdf_segment> = std::tuple{
    &cdf_segment::span,         &cdf_segment::mass,         &cdf_segment::below,
    &cdf_segment::above,        &cdf_segment::upper_weight, &cdf_segment::rate,
    &cdf_segment::series_index, &cdf_segment::shape,        &cdf_segment::joins_smoothly};
template <>
constexpr auto fields<trained_series> = std::tuple{
    &trained_series::log_density, &trained_series::mean_below, &trained_series::mean_above};
template <>
constexpr auto fields<edraw_segment> =
    std::tuple{&edraw_segment::origin, &edraw_segment::scale, &edraw_segment::c};
template <>
constexpr auto fields<edraw_ramp> =
    std::tuple{&edraw_ramp::origin, &edraw_ramp::x, &edraw_ramp::mass, &edraw_ramp::upper_weight};
template <>
constexpr auto fields<summary> =
    std::tuple{&summary::lower,         &summary::upper,      &summary::integral,
               &summary::log_integral,  &summary::mean,       &summary::variance,
               &summary::entropy,       &summary::tolerance,  &summary::encoder_error,
               &summary::decoder_error, &summary::tail_error, &summary::narrowest_peak,
               &summary::evaluations,   &summary::steps};

}  // namespace entrodraw::io

namespace entrodraw::univariate {
namespace {

using io::reader;

constexpr double unit_tolerance = 1e-9;  // For values that should be 1.
constexpr double sum_tolerance = 1e-14;
constexpr double max_stored_value = 1e305;  // Sums of such values do not overflow.

bool is_bounded(double x) { return std::abs(x) <= max_stored_value; }
bool are_bounded(const auto& values) { return std::ranges::all_of(values, is_bounded); }
bool is_probability(double p) { return p >= 0 && p <= 1 + unit_tolerance; }
bool is_sum(double sum, double a, double b) { return std::abs(a + b - sum) <= sum_tolerance; }

bool has_valid_map(const mapped_interval& span) {
  if (span.is_linear()) return true;
  return (span.log_width > 0 ? span.anchor < span.lower : span.anchor > span.upper) &&
         std::abs(span.to_unit(span.upper) - 1) < unit_tolerance;
}

bool has_valid_shape(const cdf_segment& s, std::size_t series_count) {
  using enum segment_shape;
  constexpr double max_rate = 100;
  const auto& [lower, upper, anchor, log_width] = s.span;
  if (!are_bounded(std::array{lower, upper, anchor, log_width, s.rate})) return false;
  if (lower >= upper) return lower == upper && s.shape == point_mass;
  if (s.shape == power) return (anchor == lower || anchor == upper) && s.rate > 0;
  if (s.shape == series) return has_valid_map(s.span) && s.series_index < series_count;
  return s.shape == ramp && has_valid_map(s.span) && is_probability(s.upper_weight) &&
         std::abs(s.rate) < max_rate;
}

void check_component(const component& c) {
  reader::require(!c.segments.empty(), "a component has no segments");
  const cdf_segment* previous = nullptr;
  for (const cdf_segment& s : c.segments) {
    reader::require(is_probability(s.mass) && is_probability(s.below) && is_probability(s.above) &&
                        has_valid_shape(s, c.series.size()),
                    "a segment of the encoder is invalid");
    reader::require(previous == nullptr || s.span.lower >= previous->span.upper,
                    "the segments of the encoder are out of order");
    reader::require(previous == nullptr ? s.below == 0
                                        : is_sum(s.below, previous->below, previous->mass) &&
                                              is_sum(previous->above, s.above, s.mass),
                    "the probabilities of the segments are inconsistent");
    previous = &s;
  }
  reader::require(c.segments.back().above == 0, "there is mass above the last segment");
  for (const trained_series& s : c.series) {
    reader::require(
        are_bounded(s.log_density) && are_bounded(s.mean_below) && are_bounded(s.mean_above),
        "a series is not finite");
  }
}

void check_decoder(const segment_table& segments) {
  constexpr double half = 0x1p63;
  constexpr double max_scale = 0x1p200;
  constexpr double max_t = 1.001;
  const std::size_t count = segments.size();
  reader::require(count >= 3 && count <= decoder::max_segments && segments.front().origin == 0 &&
                      segments.back().origin == 0 && segments.back().scale == 0 &&
                      segments[count - 2].origin < 0 && is_bounded(segments.back().c[0]),
                  "the decoder does not span [0, 1]");
  for (std::size_t k = 0; k + 1 < count; ++k) {
    const edraw_segment& s = segments[k];
    const edraw_segment& next = segments[k + 1];
    const bool ends_lower_half = s.origin >= 0 && next.origin < 0;
    const double end = ends_lower_half ? half : next.origin;
    const double max_end = s.origin < 0 && k + 2 < count ? -0x1p-64 : half;
    reader::require(s.origin <= end && end <= max_end &&
                        (!ends_lower_half || next.origin == -half) && s.c[0] <= next.c[0],
                    "the segments of the decoder are out of order");
    const bool is_constant = std::all_of(&s.c[1], std::end(s.c), [](double c) { return c == 0; });
    const double t = (std::min(end, s.origin < 0 ? -1 : half) - s.origin) * s.scale;
    reader::require(
        are_bounded(s.c) && s.scale >= 0 && s.scale < max_scale && (is_constant || t < max_t),
        "a segment of the decoder is invalid");
  }
}

void check_ramps(const ramp_table& ramps) {
  constexpr double half = 0x1p63;
  constexpr double total = 0x1p64;
  const std::size_t count = ramps.size();
  reader::require(count >= 2 && count <= UINT32_MAX && ramps.front().origin == 0 &&
                      ramps.back().origin == 0 && is_bounded(ramps.back().x),
                  "the ramps do not span [0, 1]");
  for (std::size_t k = 0; k + 1 < count; ++k) {
    const auto& [origin, x, mass, upper_weight] = ramps[k];
    const bool is_last = k + 2 == count;
    const double end = ramps[k + 1].origin;
    const bool has_median = origin >= 0 && (end < 0 || is_last);
    reader::require(std::abs(origin) <= half && is_bounded(x) && x <= ramps[k + 1].x &&
                        (has_median || (origin <= end && (origin >= 0 || end < 0 || is_last))),
                    "the ramps are out of order");
    reader::require(
        upper_weight >= 0 && upper_weight <= 1 && mass >= 0 &&
            std::abs(end - origin + (has_median ? total : 0) - mass) <= sum_tolerance * total,
        "a ramp is invalid");
  }
}

// Reads the encoder, whose components are already counted, and the segments.
void read_segments(reader& in, trained_model& model) {
  double total = 0;
  for (component& c : model.encoder.components) {
    c.segments = in.get_vector<cdf_segment>();
    c.series = in.get_vector<trained_series>();
    check_component(c);
    total += c.mass();
  }
  reader::require(std::abs(total - 1) < unit_tolerance, "the probabilities do not sum to 1");
  const summary& s = model.summary;
  reader::require(s.lower <= model.encoder.min_x() && s.upper >= model.encoder.max_x(),
                  "the support does not contain the encoder");

  model.decoder.segments = in.get_vector<edraw_segment, line_allocator<edraw_segment>>();
  check_decoder(model.decoder.segments);
  const auto bits = in.get<std::uint32_t>();
  reader::require(bits >= 1 && bits <= decoder::max_guide_bits, "the guide's size is out of range");
  model.decoder.build_guide(bits);
  if (in.version() < 2) return;
  const auto quintic_tolerance = in.get<double>();
  reader::require(quintic_tolerance > 0 && quintic_tolerance < 1,
                  "the quintics' tolerance is out of range");
  support::run_guarded([&] { return model.decoder.build_quintics(quintic_tolerance); });
}

}  // namespace

void write_model(io::writer& out, const trained_model& model) {
  out.put(model.summary);
  out.put(model.for_float);
  if (!model.decoder.ramps.empty()) {
    out.require_version(2);
    out.put<std::uint64_t>(0);  // No components.
    out.put_vector(model.decoder.ramps);
    return;
  }
  out.put<std::uint64_t>(model.encoder.components.size());
  for (const component& c : model.encoder.components) {
    out.put_vector(c.segments);
    out.put_vector(c.series);
  }
  out.put_vector(model.decoder.segments);
  out.put(model.decoder.guide_bits);
  if (model.decoder.quintics.empty()) return;
  out.require_version(2);
  out.put(model.decoder.quintic_tolerance);
}

trained_model read_model(io::reader& in) {
  constexpr double min_stored_tolerance = 1e-14;
  trained_model model;
  model.summary = in.get<summary>();
  model.for_float = in.get<bool>();
  model.encoder.components.resize(in.get_count(io::stored_size<cdf_segment>));
  const summary& s = model.summary;
  reader::require(s.tolerance >= min_stored_tolerance && s.tolerance < 1,
                  "the tolerance is out of range");
  if (!model.encoder.components.empty() || in.version() < 2) {
    read_segments(in, model);
    return model;
  }
  const ramp_table& ramps = model.decoder.ramps =
      in.get_vector<edraw_ramp, line_allocator<edraw_ramp>>();
  check_ramps(ramps);
  reader::require(s.lower == ramps.front().x && s.upper == ramps.back().x && !model.for_float,
                  "the summary does not match the ramps");
  support::run_guarded([&] { index_ramps(model); });
  return model;
}

}  // namespace entrodraw::univariate
