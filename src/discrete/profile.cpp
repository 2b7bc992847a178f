#include "discrete/profile.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

namespace entrodraw::integers {
namespace {

constexpr int term_count = mass_block::term_count;

/// The number of segments that start at or below n.
std::size_t count_started(const mass_profile& profile, std::int64_t n) {
  return std::ranges::upper_bound(profile.firsts, n) - profile.firsts.begin();
}

/// The fraction of a block's probability at or below n, which lies before its last integer.
double get_lower_fraction(const mass_profile& profile, std::size_t segment, std::int64_t n) {
  const mass_block& block = profile.blocks[profile.block_indices[segment] - 1];
  const double t = to_block_coordinate(n - profile.firsts[segment] + 1, block.count);
  return std::clamp(detail::evaluate_polynomial(block.sum, term_count + 1, t), 0.0, 1.0);
}

/// The first n that satisfies a monotone predicate, in the first segment from `segment` on that
/// has probability. The segment's last integer must satisfy it.
template <class Predicate>
std::int64_t bisect_segment(const mass_profile& profile, std::size_t segment,
                            const Predicate& is_reached) {
  while (profile.probabilities[segment] == 0) ++segment;
  std::int64_t first = profile.firsts[segment];
  for (std::int64_t last = profile.get_last(segment); first < last;) {
    const std::int64_t middle = std::midpoint(first, last);
    if (is_reached(middle)) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

}  // namespace

// The Euler-Maclaurin formula, which is finite for a polynomial P and a step h in t:
// the sum of P below t is Q(t) - Q(-1), with Q the sum over k of B_k / k! h^(k-1) P^(k-1).
double make_block(const block_polynomial& weights, std::int64_t count, mass_block& block) {
  constexpr std::array<double, term_count> bernoulli_factors{
      -0.5, 1.0 / 12, 0, -1.0 / 720, 0, 1.0 / 30240, 0, -1.0 / 1209600, 0, 1.0 / 47900160};
  const double step = 2 / static_cast<double>(count);
  block = {.count = count, .mass = {}, .sum = {}};
  for (int k = 0; k < term_count; ++k) block.sum[k + 1] = weights[k] / (k + 1) / step;
  block_polynomial derivative = weights;
  for (const double factor : bernoulli_factors) {
    for (int k = 0; k < term_count; ++k) {
      block.sum[k] += factor * derivative[k];
      derivative[k] = k + 1 < term_count ? derivative[k + 1] * (k + 1) * step : 0;
    }
  }
  block.sum[0] -= detail::evaluate_polynomial(block.sum, term_count + 1, -1);
  const double total = detail::evaluate_polynomial(block.sum, term_count + 1, 1);
  for (double& coefficient : block.sum) coefficient /= total;
  for (int k = 0; k < term_count; ++k) block.mass[k] = weights[k] / total;
  return total;
}

void mass_profile::accumulate() {
  const long double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0L);
  const std::size_t count = probabilities.size();
  lower_sums.resize(count);
  upper_sums.resize(count);
  long double below = 0;
  long double above = 0;
  for (std::size_t i = 0; i < count; ++i) {
    below += probabilities[i];
    lower_sums[i] = static_cast<double>(below / total);
    upper_sums[count - 1 - i] = static_cast<double>(above / total);
    above += probabilities[count - 1 - i];
  }
}

double mass_profile::get_mass(std::size_t segment, std::int64_t n) const {
  if (block_indices[segment] == 0) return probabilities[segment];
  const mass_block& block = blocks[block_indices[segment] - 1];
  const double t = to_block_coordinate(n - firsts[segment], block.count);
  return probabilities[segment] *
         std::max(0.0, detail::evaluate_polynomial(block.mass, term_count, t));
}

double mass_profile::pmf(std::int64_t n) const {
  const std::size_t count = count_started(*this, n);
  return count == 0 || n > get_last(count - 1) ? 0 : get_mass(count - 1, n);
}

double mass_profile::cdf(std::int64_t n) const {
  const std::size_t count = count_started(*this, n);
  if (count == 0) return 0;
  const std::size_t i = count - 1;
  if (n >= get_last(i)) return lower_sums[i];
  const double below = i == 0 ? 0 : lower_sums[i - 1];
  return std::min(lower_sums[i], below + probabilities[i] * get_lower_fraction(*this, i, n));
}

double mass_profile::upper_cdf(std::int64_t n) const {
  const std::size_t count = count_started(*this, n);
  if (count == 0) return 1;
  const std::size_t i = count - 1;
  if (n >= get_last(i)) return upper_sums[i];
  return std::min(i == 0 ? 1 : upper_sums[i - 1],
                  upper_sums[i] + probabilities[i] * (1 - get_lower_fraction(*this, i, n)));
}

std::int64_t mass_profile::quantile(double u) const {
  if (u == 1) return upper_quantile(0);
  const std::size_t segment = std::ranges::lower_bound(lower_sums, u) - lower_sums.begin();
  return bisect_segment(*this, segment, [&](std::int64_t n) { return cdf(n) >= u; });
}

std::int64_t mass_profile::upper_quantile(double q) const {
  const std::size_t segment =
      std::ranges::lower_bound(upper_sums, q, std::greater()) - upper_sums.begin();
  return bisect_segment(*this, segment, [&](std::int64_t n) { return q > 0 && upper_cdf(n) <= q; });
}

void check_probability(double u) {
  if (u >= 0 && u <= 1) return;
  throw invalid_argument(fmt::format("a probability must be between 0 and 1, got {}", u));
}

}  // namespace entrodraw::integers
