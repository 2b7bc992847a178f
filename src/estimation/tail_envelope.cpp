#include "estimation/tail_envelope.hpp"

#include <algorithm>
#include <cmath>

namespace entrodraw::estimation {

// The test statistic is the squared coefficient of variation of the distances from the median. It
// is 0.57 for a normal density and 1 for an exponential one, and each threshold is about three
// standard errors above that.
tail_envelope::tail_envelope(const observations::compressed_sample& sample, double sign,
                             bool may_be_heavy) {
  constexpr double inflation_rows = 10;  // The extremes of a small sample underestimate its width.
  double weight = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < sample.x.size(); ++i) {
    const double distance = sign * (sample.x[i] - sample.median);
    if (!(distance > 0)) continue;
    weight += sample.weight[i];
    sum += sample.weight[i] * distance;
    squares += sample.weight[i] * distance * distance;
  }
  const auto exceeds = [&](double mean, double margin) {
    return sum > 0 && weight * squares / sum / sum - 1 > mean + margin / std::sqrt(weight);
  };
  const auto [lower, upper] = sample.data_range;
  if (may_be_heavy && exceeds(1, 6)) {
    decay_ = decay::log_normal;
    scale_ = 2 * (upper - lower);
  } else if (exceeds(0.57, 2.2)) {
    decay_ = decay::exponential;
    scale_ = sum / weight;
  } else {
    const double extent = std::abs((sign < 0 ? lower : upper) - sample.median);
    const double min_scale = std::min((upper - lower) / 4, 2 * sample.spread);
    scale_ = std::max(extent / 2, min_scale) * (1 + inflation_rows / sample.size);
  }
}

double tail_envelope::log_factor(double distance) const {
  constexpr double exponential_rate = 0.8;
  constexpr double exponential_onset = 8;  // Nearer the data than this, the factor is almost 1.
  const double t = distance / scale_;
  if (decay_ == decay::normal) return -t * t / 2;
  if (decay_ == decay::log_normal) return -std::pow(std::asinh(t), 2) / 8;
  return -exponential_rate * (std::hypot(t, exponential_onset) - exponential_onset);
}

}  // namespace entrodraw::estimation
