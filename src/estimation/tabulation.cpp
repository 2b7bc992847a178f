#include "estimation/tabulation.hpp"

#include <algorithm>
#include <cmath>

#include "univariate/known_density.hpp"
#include "univariate/model/validity_error.hpp"

namespace entrodraw::estimation {
namespace {

using observations::compressed_sample;

table tabulate_piecewise(const estimated_density& fitted, const compressed_sample& sample) {
  constexpr double margin_in_widths = 100;
  const double margin = margin_in_widths * (sample.data_range.upper - sample.data_range.lower);
  const double lower = std::max(sample.bounds.lower, sample.data_range.lower - margin);
  const double upper = std::min(sample.bounds.upper, sample.data_range.upper + margin);
  std::vector<double> knots = fitted.list_breakpoints();
  knots.insert(knots.end(), sample.x.begin(), sample.x.end());
  knots.insert(knots.end(), {lower, upper});
  std::erase_if(knots, [&](double x) { return !(x >= lower && x <= upper); });
  // A pole on a bound is flattened halfway to the nearest point.
  const double min_x = std::lerp(lower, sample.x.front(), lower == sample.bounds.lower ? 0.5 : 0);
  const double max_x = std::lerp(upper, sample.x.back(), upper == sample.bounds.upper ? 0.5 : 0);
  return univariate::tabulate_log_linear(
      [&](double x) { return fitted.log_pdf(std::clamp(x, min_x, max_x)); }, knots);
}

}  // namespace

distribution<> tabulate_density(const estimated_density& fitted, const compressed_sample& sample,
                                options settings, estimate_report& report) {
  constexpr std::size_t default_max_evaluations = 300'000;
  if (settings.max_evaluations == 0) settings.max_evaluations = default_max_evaluations;
  try {
    return univariate::train_known_distribution([&](double x) { return fitted.log_pdf(x); },
                                                sample.bounds, fitted.list_breakpoints(), settings,
                                                univariate::decoder_layout::quintics);
  } catch (const univariate::validity_error& failure) {
    report.fallback_reason = failure.what();
  } catch (const limit_exceeded& failure) {
    report.fallback_reason = failure.what();
  }
  report.tabulation = tabulation_method::piecewise;
  return distribution<>(tabulate_piecewise(fitted, sample), settings);
}

}  // namespace entrodraw::estimation
