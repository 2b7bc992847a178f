#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <numeric>
#include <string>

/// Counts of values in [0, 1]. Those outside go to the first or the last bin.
struct histogram {
  std::array<double, 50> counts{};

  void add(double value) {
    const auto size = static_cast<double>(counts.size());
    ++counts[static_cast<std::size_t>(std::clamp(value * size, 0.0, size - 1))];
  }
  void merge(const histogram& other) {
    for (std::size_t k = 0; k < counts.size(); ++k) counts[k] += other.counts[k];
  }
  [[nodiscard]] double get_total() const { return std::reduce(counts.begin(), counts.end()); }
};

/// Prints a two-sample chi-squared test, and returns whether it passes. Its false-alarm rate is
/// about 1e-6.
inline bool check_agreement(const std::string& name, const histogram& a, const histogram& b) {
  constexpr double min_count = 20;
  constexpr double max_deviation = 4.75;
  const double ratio = std::sqrt(b.get_total() / a.get_total());
  double chi_squared = 0;
  double freedom = -1;
  for (std::size_t k = 0; k < a.counts.size(); ++k) {
    const double sum = a.counts[k] + b.counts[k];
    if (sum < min_count) continue;
    chi_squared += std::pow(a.counts[k] * ratio - b.counts[k] / ratio, 2) / sum;
    ++freedom;
  }
  // Wilson and Hilferty's normal approximation.
  const double variance = 2 / (9 * freedom);
  const double deviation = (std::cbrt(chi_squared / freedom) - 1 + variance) / std::sqrt(variance);
  const bool agrees = deviation < max_deviation;
  std::printf("%-48s %8.0f and %8.0f entries, chi2 %5.1f / %2.0f  %s\n", name.c_str(),
              a.get_total(), b.get_total(), chi_squared, freedom, agrees ? "agree" : "DIFFER");
  return agrees;
}

/// Maps 1 - cos(theta) from 2e-8 to 2 onto [0, 1], logarithmically.
inline double scale_angle(double cosine) {
  return 1 + std::log10(std::max(1 - cosine, 1e-8) / 2) / 8;
}
