// Draws and quantiles of a family inside a cut.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "family/envelope/cut.hpp"
#include "family/fit/slice.hpp"
#include "family/member.hpp"
#include "family/tabulated_family.hpp"

namespace entrodraw {
namespace {

void check_cut(domain cut) {
  if (cut.lower < cut.upper) return;
  throw invalid_argument(
      fmt::format("a cut must have lower < upper, got [{}, {}]", cut.lower, cut.upper));
}

}  // namespace

double family::draw_in_cut(std::uint64_t word, bool is_monotone, domain cut, const point& p) const {
  check_cut(cut);
  if (is_monotone || !state_->rejection)
    return get_cut_quantile(edraw_to_unit(word | 2048), cut, p);
  if (const auto x = families::draw_in_cut(state_->tables.envelope, word, cut, p.data())) return *x;
  return get_cut_quantile(edraw_get_fallback_probability(word), cut, p);
}

double family::get_cut_quantile(double u, domain cut, const point& p) const {
  check_cut(cut);
  if (!(u >= 0 && u <= 1))
    throw invalid_argument(fmt::format("the probability must be in [0, 1], got {}", u));
  if (state_->tabulated) return families::find_tabulated_cut_quantile(*state_, u, cut, p[0]);
  if (state_->rejection) {
    const families::integrated_member member(*state_, p, cut);
    const double x = member.invert(edraw_to_word(u));
    if (u > 0 && u < 1) return x;
    const domain ends = state_->rejection->definition.get_limits(p.data());
    const double end = u == 0 ? std::max(ends.lower, cut.lower) : std::min(ends.upper, cut.upper);
    return std::isfinite(end) ? end : x;
  }
  // Probabilities are measured from the nearer tail, in which the table has relative accuracy.
  const bool is_upper = evaluate_cdf(cut.lower, false, p) > 0.5;
  const double from = evaluate_cdf(cut.lower, is_upper, p);
  const double to = evaluate_cdf(cut.upper, is_upper, p);
  if (from == to) families::throw_empty_cut(parameters(), p.data(), cut);
  const families::accuracy goal{state_->model.summary.tolerance};
  const double error = 2 * goal.get_budget(std::min(std::max(from, to), 0.5)) / std::abs(to - from);
  if (error > 2 * std::max(families::accuracy::tail_tolerance, goal.tolerance)) {
    throw invalid_argument(
        fmt::format("the cut [{}, {}] has a probability of {:.2g}, which the table cannot resolve; "
                    "widen it, or "
                    "train the family from a formula or with keep_callable",
                    cut.lower, cut.upper, std::abs(to - from)));
  }
  const double q = std::lerp(from, to, u);
  return std::clamp(is_upper ? upper_quantile(q, p.data()) : quantile(q, p.data()), cut.lower,
                    cut.upper);
}

}  // namespace entrodraw
