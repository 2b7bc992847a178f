#include "estimation/missed_peaks.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <utility>

#include <boost/sort/pdqsort/pdqsort.hpp>

#include "multivariate/mixture/mixture_fit.hpp"
#include "multivariate/model/axis_warp.hpp"
#include "observations/compressed_sample.hpp"

namespace entrodraw::estimation {
namespace {

using joint::gaussian;
using joint::point_cloud;

/// The rows whose ranks along a direction are in [first, end).
struct slab {
  std::size_t first;
  std::size_t end;
  double excess;        ///< The observed weight less the expected.
  double significance;  ///< The Poisson log-likelihood ratio.
};

struct projection {
  std::vector<std::pair<double, std::size_t>> order;  ///< Each row's position and index, ascending.
  std::vector<slab> slabs;  ///< The most significant first. No two overlap or are adjacent.

  [[nodiscard]] double significance() const { return slabs.empty() ? 0 : slabs[0].significance; }
};

/// `observed` and `expected` are the cumulative weights at every `bin_size`-th rank.
std::vector<slab> find_slabs(std::span<const double> observed, std::span<const double> expected,
                             std::size_t bin_size) {
  constexpr double min_significance = 9;  // Noise exceeds it in about one direction in 100.
  constexpr double min_expected = 1e-9;
  std::vector<slab> all;
  for (std::size_t width = 1; width < observed.size() / 4; width *= 2) {
    for (std::size_t first = 0, end = width; end < observed.size(); ++first, ++end) {
      const double count = observed[end] - observed[first];
      const double mean = std::max(expected[end] - expected[first], min_expected);
      if (!(count > mean)) continue;
      const double ratio = observations::compute_poisson_log_ratio(count, mean);
      if (!(ratio > min_significance)) continue;
      all.push_back({first * bin_size, end * bin_size, count - mean, ratio});
    }
  }
  std::ranges::sort(all, std::greater(), &slab::significance);
  std::vector<slab> kept;
  for (const slab& s : all) {
    const auto is_touching = [&](const slab& t) { return s.first <= t.end && t.first <= s.end; };
    if (kept.size() < max_missed_peaks && std::ranges::none_of(kept, is_touching))
      kept.push_back(s);
  }
  return kept;
}

projection project_rows(const std::vector<gaussian>& fit, const point_cloud& rows,
                        std::span<const double> direction) {
  constexpr std::size_t bin_count = 200;
  const std::size_t d = rows.dimension;
  const std::size_t bin_size = std::max(rows.size() / bin_count, 2 * d + 2);
  const auto project = [&](const double* x) {
    return std::inner_product(direction.begin(), direction.end(), x, 0.0);
  };
  std::vector<std::pair<double, std::size_t>> order(rows.size());
  for (std::size_t n = 0; n < rows.size(); ++n) order[n] = {project(rows[n]), n};
  boost::sort::pdqsort_branchless(order.begin(), order.end(),
                                  [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<double> observed;
  double total = 0;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    if (n % bin_size == 0) observed.push_back(total);
    total += rows.weights[order[n].second];
  }
  std::vector<double> expected(observed.size());
  for (const gaussian& c : fit) {
    const double mean = project(c.mean.data());
    const std::vector<double> covariance = joint::compute_covariance(c);
    double variance = 0;
    for (std::size_t i = 0; i < d; ++i) variance += direction[i] * project(&covariance[i * d]);
    for (std::size_t edge = 0; edge < expected.size(); ++edge) {
      const double z = (order[edge * bin_size].first - mean) / std::sqrt(variance);
      expected[edge] += total * c.weight * joint::normal_cdf(z);
    }
  }
  return {std::move(order), find_slabs(observed, expected, bin_size)};
}

}  // namespace

bool add_missed_peaks(std::vector<gaussian>& fit, const point_cloud& rows) {
  const std::size_t d = rows.dimension;
  // Row j of the whitener gives the residual of variable j from those before it.
  const std::vector<double> whitener = joint::compute_whitener(joint::merge_components(fit));
  projection best = project_rows(fit, rows, std::span(whitener).first(d));
  for (std::size_t j = 1; j < d; ++j) {
    std::vector<double> axis(d);
    axis[j] = 1;
    for (const auto direction : {std::span<const double>(axis), {&whitener[j * d], d}}) {
      projection other = project_rows(fit, rows, direction);
      if (other.significance() > best.significance()) best = std::move(other);
    }
  }
  joint::normalize_weights(fit, rows.total_weight());
  for (const slab& s : best.slabs) {
    point_cloud inside(d);
    for (const auto& [position, n] : std::span(best.order).first(s.end).subspan(s.first)) {
      inside.add(rows[n], rows.weights[n]);
    }
    fit.emplace_back(joint::fit_gaussian(inside)).weight = s.excess;
  }
  joint::normalize_weights(fit);
  return !best.slabs.empty();
}

}  // namespace entrodraw::estimation
