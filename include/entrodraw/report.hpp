#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>

#include <entrodraw/detail/api.h>

namespace entrodraw {

/// How a distribution was trained, and how accurate it is.
struct distribution_report {
  using is_entrodraw_report = void;
  double tolerance = 0;
  double u_error = 0;     ///< The error in probability, at points that training did not use.
  double tail_error = 0;  ///< The encoder's relative error in tail probabilities down to 1e-15.
  double objective = 0;   ///< The maximum of I, the integral of f ln|dv/dx|. NaN for a table.
  double entropy = 0;     ///< The differential entropy in nats: -I / (the integral of f).
  /// For a callable, the maximum spacing of the probes: in a finite domain, or within 1e4 widths of
  /// the central 99% of the mass in an infinite one. There, only a peak whose full width is smaller
  /// can be missed. Zero for a formula, whose structure is analyzed instead.
  double narrowest_peak = 0;
  std::size_t steps = 0;  ///< Newton steps, summed over the panels.
  std::size_t evaluations = 0;
  std::size_t panels = 0;  ///< Intervals of the encoder.
  std::size_t rows = 0;    ///< Polynomial segments of the decoder.
  std::size_t bytes = 0;   ///< Of the encoder and the decoder together.
};

/// One labelled value per line.
ENTRODRAW_API std::string to_string(const distribution_report& report);

/// Prints any sampler's report.
template <class Char, class Traits, class Report, class = typename Report::is_entrodraw_report>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                             const Report& report) {
  return out << to_string(report).c_str();
}

}  // namespace entrodraw
