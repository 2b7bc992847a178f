// The members of `sampler` that evaluate its encoder: probabilities, extreme quantiles and cuts.

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/format.h>
#include <entrodraw/detail/sampler.hpp>
#include <entrodraw/error.hpp>

#include "univariate/arguments.hpp"
#include "univariate/model/cut_table.hpp"
#include "univariate/model/model.hpp"
#include "univariate/model/probability_table.hpp"

namespace entrodraw::detail {
namespace {

using univariate::check_not_nan;
using univariate::check_probability;
using univariate::cut_table;
using univariate::edge;
using univariate::encoder;
using univariate::query;
using univariate::tail;

// The signed probabilities of a cut's ends, measured from the nearer tail.
struct cut_range {
  tail from = tail::lower;
  double lower = 0;
  double upper = 0;

  cut_range(const encoder& v, domain cut) {
    if (!(cut.lower <= cut.upper)) {
      throw invalid_argument(fmt::format(
          "the cut [{}, {}] is empty or invalid; give lower <= upper", cut.lower, cut.upper));
    }
    lower = v.signed_probability(from, cut.lower, edge::open);
    if (lower > 0.5) lower = v.signed_probability(from = tail::upper, cut.lower, edge::open);
    upper = v.signed_probability(from, cut.upper);
  }

  [[nodiscard]] double mass() const { return std::clamp(upper - lower, 0.0, 1.0); }
};

// `cut_table::find_quantile` by Newton's method on the encoder, for any cut.
[[gnu::noinline]] double solve_cut_quantile(const univariate_model& model, domain cut, double u,
                                            double q) {
  constexpr double min_tail_fraction = 1e-10;
  const encoder& v = model.encoder;
  const cut_range range(v, cut);
  const double mass = range.mass();
  if (mass < cut_table::min_mass || mass < min_tail_fraction * std::abs(range.lower)) {
    throw invalid_argument(
        fmt::format("the cut [{}, {}] has no mass, or too little ({:.1g}) to draw from accurately; "
                    "train on that domain instead",
                    cut.lower, cut.upper, mass));
  }
  tail from = range.from;
  double target = u < q ? range.lower + u * mass : range.upper - q * mass;
  if (target > 0.5) target = v.signed_probability(from = tail::upper, cut.upper) - q * mass;
  if (!std::isfinite(target)) throw io_error("the model is corrupt: its CDF overflows; retrain it");

  const edraw_decoder decoder = model.decoder.view();
  const double max_p = from == tail::upper ? -1 : 0x1.fffffffffffffp62;
  const double guess = edraw_signed_quantile(&decoder, std::clamp(target * 0x1p64, -0x1p63, max_p));
  const double tolerance = std::min(model.summary.tolerance * cut_table::tolerance_fraction * mass,
                                    cut_table::relative_tolerance * std::abs(target));
  return v.invert(from, target, tolerance, std::max(cut.lower, v.min_x()),
                  std::min(cut.upper, v.max_x()), guess);
}

[[gnu::always_inline]] inline double find_cut_quantile(const univariate_model& model,
                                                       cut_table& table, domain cut, double u,
                                                       double q) {
  const std::optional<double> x = table.find_quantile(cut, u, q);
  return x ? *x : solve_cut_quantile(model, cut, u, q);
}

double evaluate_query(const univariate_model& model, univariate::probability_tables& tables,
                      query kind, double x) {
  check_not_nan(x);
  const double tabulated = tables.get_table(model, kind).evaluate(x);
  return std::isnan(tabulated) ? evaluate_encoder(model.encoder, kind, x) : tabulated;
}

}  // namespace

float round_within(double x, domain range) noexcept {
  constexpr double max = std::numeric_limits<float>::max();
  const auto nearest = static_cast<float>(std::clamp(x, -max, max));
  const auto is_inside = [&](double y) { return y >= range.lower && y <= range.upper; };
  if (is_inside(nearest)) return nearest;
  const float inward = std::nextafter(nearest, nearest < range.lower ? HUGE_VALF : -HUGE_VALF);
  return is_inside(inward) && std::isfinite(inward) ? inward : nearest;
}

double sampler::cdf(double x) const {
  return evaluate_query(trained(), *probability_tables_, query::cdf, x);
}

double sampler::upper_cdf(double x) const {
  return evaluate_query(trained(), *probability_tables_, query::upper_cdf, x);
}

double sampler::pdf(double x) const {
  return evaluate_query(trained(), *probability_tables_, query::pdf, x);
}

double sampler::probability(domain cut) const { return cut_range(trained().encoder, cut).mass(); }

double sampler::find_extreme_quantile(double u, bool is_upper) const {
  constexpr double relative_tolerance = 1e-9;
  check_probability(u);
  assert(u < min_tabulated || u == 1);
  if (u == 0 || u == 1) {
    const bool is_max = is_upper == (u == 0);
    const double end = is_max ? model_->summary.upper : model_->summary.lower;
    if (std::isfinite(end)) return end;
    return is_max ? trained().encoder.max_x() : trained().encoder.min_x();
  }
  const encoder& v = trained().encoder;
  // The last quantile that the decoder gives brackets the root.
  const double x = (is_upper ? edraw_upper_quantile : edraw_quantile)(&decoder_, min_tabulated);
  return is_upper ? v.invert(tail::upper, -u, relative_tolerance * u, x, v.max_x(), x)
                  : v.invert(tail::lower, u, relative_tolerance * u, v.min_x(), x, x);
}

double sampler::quantile(double u, domain cut) const {
  constexpr double min_u = 0x1p-65;  // That of word 0.
  check_probability(u);
  return find_cut_quantile(trained(), *cut_table_, cut, std::max(u, min_u), std::max(1 - u, min_u));
}

double sampler::decode(std::uint64_t word, domain cut) const {
  // Converting an unsigned word would take a branch that is mispredicted half of the time.
  const auto to_unit = [](std::uint64_t w) {
    return (static_cast<double>(static_cast<std::int64_t>(w >> 1)) + 0.25) * 0x1p-63;
  };
  return find_cut_quantile(trained(), *cut_table_, cut, to_unit(word), to_unit(~word));
}

}  // namespace entrodraw::detail
