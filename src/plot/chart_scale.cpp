#include "plot/chart_scale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>

namespace entrodraw::plot {
namespace {

/// Scales linear positions so that the width of any range of doubles is finite.
constexpr double prescale = 0.125;
/// Keeps a tick that rounding puts just outside the range. In steps or decades.
constexpr double tolerance = 1e-9;
constexpr int min_label_digits = 5;

/// Rounds to 1, 2 or 5 times a power of ten.
double round_step(double raw_step) {
  constexpr double max_ratio = 1.5;  // Of `raw_step` to the result.
  const double decade = std::pow(10.0, std::floor(std::log10(raw_step)));
  for (const double factor : {1, 2, 5}) {
    if (raw_step < max_ratio * factor * decade) return factor * decade;
  }
  return 10 * decade;
}

std::string format_label(double value, int digits) {
  std::string label = fmt::format("{:.{}g}", value, digits);
  const std::size_t e = label.find('e');
  if (e == std::string::npos) return label;
  return fmt::format("{}e{}", label.substr(0, e), std::stoi(label.substr(e + 1)));
}

std::vector<tick> make_linear_ticks(double lower, double upper, int count) {
  constexpr int max_short_digits = 7;  // Longer labels need twice the spacing.
  const double raw_step = upper / count - lower / count;
  const double largest = std::max(std::abs(lower), std::abs(upper));
  if (!std::isnormal(raw_step)) return {};
  const int digits = static_cast<int>(std::log10(largest / raw_step)) + 2;
  const double step = round_step(digits > max_short_digits ? 2 * raw_step : raw_step);
  const double first = std::ceil(lower / step - tolerance);
  std::vector<tick> ticks;
  for (int index = 0; index <= 2 * count && first + index <= upper / step + tolerance; ++index) {
    const double value = (first + index) * step + 0.0;  // Adding zero turns -0 into 0.
    ticks.push_back({value, format_label(value, std::max(digits, min_label_digits)), ""});
  }
  return ticks;
}

/// Here and below, `lower` and `upper` are base-10 logarithms.
std::vector<tick> make_decade_ticks(double lower, double upper, int count) {
  std::vector<tick> ticks;
  const int stride = static_cast<int>(round_step(std::max(1.0, (upper - lower) / count)));
  for (int power = static_cast<int>(std::ceil(lower - tolerance)); power <= upper + tolerance;
       ++power) {
    if (power % stride == 0) ticks.push_back({std::pow(10.0, power), "10", std::to_string(power)});
  }
  return ticks;
}

std::vector<tick> make_125_ticks(double lower, double upper) {
  std::vector<tick> ticks;
  for (int power = static_cast<int>(std::floor(lower)); power <= upper; ++power) {
    for (const double factor : {1, 2, 5}) {
      const double value = factor * std::pow(10.0, power);
      const double position = std::log10(value);
      if (position < lower - tolerance || position > upper + tolerance) continue;
      ticks.push_back({value, format_label(value, min_label_digits), ""});
    }
  }
  return ticks;
}

}  // namespace

chart_scale::chart_scale(const chart::axis& axis, std::span<const double> data, double margin)
    : is_logarithmic_(axis.logarithmic),
      lower_(std::numeric_limits<double>::infinity()),
      upper_(-lower_) {
  for (const double value : data) {
    if (!is_plottable(value)) continue;
    lower_ = std::min(lower_, to_position(value));
    upper_ = std::max(upper_, to_position(value));
  }
  if (lower_ > upper_) lower_ = upper_ = 0;
  if (is_plottable(axis.lower)) lower_ = to_position(axis.lower);
  if (is_plottable(axis.upper)) upper_ = to_position(axis.upper);
  if (upper_ <= lower_) {
    const double half_width = is_logarithmic_ || lower_ == 0 ? 0.5 : std::abs(lower_) / 2;
    upper_ = lower_ + half_width;
    if (!is_plottable(axis.lower)) lower_ -= half_width;
    return;
  }
  const double padding = margin * (upper_ - lower_);
  if (!is_plottable(axis.lower) && (is_logarithmic_ || lower_ != 0)) lower_ -= padding;
  if (!is_plottable(axis.upper)) upper_ += padding;
}

bool chart_scale::is_plottable(double value) const {
  return std::isfinite(value) && (!is_logarithmic_ || value > 0);
}

double chart_scale::to_position(double value) const {
  return is_logarithmic_ ? std::log10(std::max(value, 0.0)) : value * prescale;
}

double chart_scale::to_fraction(double value) const {
  constexpr double max_fraction = 100;  // Keeps SVG coordinates short and finite.
  const double fraction = (to_position(value) - lower_) / (upper_ - lower_);
  return std::isnan(fraction) ? 0 : std::clamp(fraction, -max_fraction, max_fraction);
}

std::vector<tick> chart_scale::make_ticks(int count) const {
  constexpr double max_125_decades = 2.5;
  assert(count > 0);
  if (!is_logarithmic_) return make_linear_ticks(lower_ / prescale, upper_ / prescale, count);
  if (upper_ - lower_ < 1)
    return make_linear_ticks(std::pow(10, lower_), std::pow(10, upper_), count);
  if (upper_ - lower_ < max_125_decades) return make_125_ticks(lower_, upper_);
  return make_decade_ticks(lower_, upper_, count);
}

}  // namespace entrodraw::plot
