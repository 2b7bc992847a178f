// Probabilities, densities and integrals of a family, found by inverting its table, or else by
// integrating f.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "family/fit/density_fit.hpp"
#include "family/member.hpp"
#include "family/tabulated_family.hpp"
#include "numerics/root_finding.hpp"

namespace entrodraw {
namespace {

using families::point;

constexpr double table_rounding = 1e-14;

void check_not_nan(double x) {
  if (std::isnan(x)) throw invalid_argument("x is not a number");
}

/// A pair of tables of format 1 at a parameter between them. y is x, or its fraction of a unit
/// base.
class interpolated_table {
 public:
  interpolated_table(const double* table, double p) : table_(table) {
    edraw_get_table_weights(table_, p, weights_.data());
  }

  [[nodiscard]] double integral() const { return interpolate(table_ + EDRAW_INTEGRAL); }
  [[nodiscard]] domain support() const {
    return {to_x(get_interval(0)[0]), to_x(get_interval(size())[0])};
  }

  [[nodiscard]] double evaluate_pdf(double x) const {
    const double scale = is_unit_base() ? max_x() - min_x() : 1;
    const double y = is_unit_base() ? (x - min_x()) / scale : x;
    std::size_t k = 0;
    for (std::size_t step = std::bit_floor(size()); step > 0; step /= 2) {
      if (k + step < size() && get_interval(k + step)[0] <= y) k += step;
    }
    const double* interval = get_interval(k);
    if (y < interval[0] || y > interval[1]) return 0;
    const double width = interval[1] - interval[0];
    return std::lerp(interpolate(interval + EDRAW_START_WEIGHT),
                     interpolate(interval + EDRAW_END_WEIGHT), (y - interval[0]) / width) /
           integral() / width / scale;
  }

 private:
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(table_[0]); }
  [[nodiscard]] const double* get_interval(std::size_t k) const {
    return table_ + EDRAW_HEADER_SIZE + EDRAW_INTERVAL_SIZE * k;
  }
  [[nodiscard]] double interpolate(const double* pair) const {
    return pair[0] == pair[1] ? pair[0] : edraw_interpolate(pair, weights_.data());
  }
  [[nodiscard]] bool is_unit_base() const {
    return !std::equal(table_ + EDRAW_MIN_X, table_ + EDRAW_MAX_X, table_ + EDRAW_MAX_X);
  }
  [[nodiscard]] double min_x() const { return interpolate(table_ + EDRAW_MIN_X); }
  [[nodiscard]] double max_x() const { return interpolate(table_ + EDRAW_MAX_X); }
  [[nodiscard]] double to_x(double y) const {
    return is_unit_base() ? std::lerp(min_x(), max_x(), y) : y;
  }

  const double* table_;
  std::array<double, 2> weights_{};
};

/// A family's decoder at fixed parameters, which must be in range.
class member_decoder {
 public:
  member_decoder(const edraw_family& view, const families::parameter_values& p)
      : view_(view),
        p_{p[0], p[1], p[2]},
        box_(*edraw_find_box(&view, edraw_get_box_link(&view, view.parameter_count, p.data()),
                             p.data(), z_.data())) {}

  [[nodiscard]] std::optional<interpolated_table> get_table() const {
    if (box_.patch_root % families::link_unit != EDRAW_TABLE) return {};
    return interpolated_table(edraw_get_data(&view_, box_.patch_root), p_[0]);
  }

  [[nodiscard]] integral_result get_integral() const {
    if (const auto table = get_table()) {
      return {table->integral(), table_rounding * table->integral(), std::log(table->integral())};
    }
    const edraw_pair log_integral = edraw_evaluate_in_box(
        &view_, edraw_get_data(&view_, box_.polynomial), box_.degree, z_.data());
    if (box_.patch_root == EDRAW_EMPTY) return {0, log_integral.v[1], -inf};
    const double value = std::exp(log_integral.v[0]);
    return {value, value * log_integral.v[1], log_integral.v[0]};
  }

  /// The limits of x, each moved inward by `error_factor` times its error.
  [[nodiscard]] domain get_limits(double error_factor) const {
    const edraw_pair lower = edraw_evaluate_limit(&view_, 0, p_.data());
    const edraw_pair upper = edraw_evaluate_limit(&view_, 1, p_.data());
    return {lower.v[0] + error_factor * lower.v[1], upper.v[0] - error_factor * upper.v[1]};
  }

  [[nodiscard]] double decode(std::uint64_t word) const {
    return edraw_family_decode(&view_, word, p_.data());
  }

  /// The greatest word whose draw is at most x, or 0, to 1e-11 of its distance q from the nearer
  /// end. The secant method on q takes about ten draws, where bisecting the word takes 64.
  [[nodiscard]] std::uint64_t find_word(double x) const {
    constexpr double relative_tolerance = 1e-11;
    constexpr double half = 0x1p63;
    const double median = decode(std::uint64_t{1} << 63);
    const bool is_upper = median <= x;
    const auto to_word = [is_upper](double q) {
      return static_cast<std::uint64_t>(q) ^ (is_upper ? ~std::uint64_t{0} : 0);
    };
    // It increases with q, and is never 0, since many words may give x.
    const auto get_residual = [&](double draw) {
      const double difference = draw == x ? -std::numeric_limits<double>::min() : draw - x;
      return is_upper ? -difference : difference;
    };
    domain bracket{0, half};
    double last_q = half;
    double last_residual = get_residual(median);
    const auto evaluate = [&](double q) -> numerics::root_iterate {
      const double residual = get_residual(decode(to_word(q)));
      const double change = std::exchange(last_residual, residual) - residual;
      const double step = (std::exchange(last_q, q) - q) * (change == 0 ? 0 : -residual / change);
      const double far_end = residual < 0 ? bracket.upper : bracket.lower;
      const double min_step = std::max(relative_tolerance * q / 2, 1.0);
      if (std::abs(far_end - q) <= 2 * min_step)
        return {residual, std::clamp(q + step, std::min(q, far_end), std::max(q, far_end)), true};
      const bool is_short = std::abs(step) < min_step;  // Passing the root closes the bracket.
      return {residual, q + (is_short ? std::copysign(min_step, -residual) : step), false};
    };
    const auto bisect = [](double lower, double upper) {
      if (lower == 0) return std::max(upper * (upper / half) / 2, 1.0);
      return upper > 4 * lower ? std::sqrt(lower * upper) : (lower + upper) / 2;
    };
    return to_word(numerics::find_root(evaluate, bracket, half / 2, bisect));
  }

  /// The density at a word's draw: the one stored with its patch, or else the patch's du/dx.
  [[nodiscard]] double evaluate_pdf(std::uint64_t word) const {
    const std::uint32_t n = view_.parameter_count;
    std::array<double, 2> u{};
    edraw_get_probabilities(word, u.data());
    const std::uint32_t link = edraw_find_leaf(&view_, box_.patch_root, u.data(), z_.data());
    const double* patch = edraw_get_data(&view_, link);
    const double* t_map = edraw_get_t_map(patch, n);
    edraw_section section{};
    edraw_make_section(patch, n, z_.data(), &section);
    edraw_reduce_section(&section, n, z_.data());
    const auto [lower, upper] = get_limits(0);
    const double span = edraw_make_affine_map(0, lower, upper).span;

    double argument = u[(link & EDRAW_UPPER_TAIL) != 0 ? 1 : 0];
    double du = 1;  // Per unit of the argument.
    if (link % families::link_unit == 0) {
      argument *= 0x1p63;
      du = 0x1p-63;
    } else if ((link & EDRAW_TABLE) == EDRAW_CURVED) {
      const edraw_pair band = edraw_evaluate_curve(&view_, t_map + 2, z_.data());
      argument = (argument - band.v[0]) / band.v[1];
      du = band.v[1];
    } else if ((link & EDRAW_TABLE) == EDRAW_LOG_PROBABILITY) {
      du = argument;
      argument = edraw_log(argument);
    }
    const double t = families::is_implicit(link) ? edraw_invert_reduced(&section, n, argument)
                                                 : (argument - t_map[0]) * t_map[1];
    if (const double* stored = patch + families::get_density_offset(n, link); *stored != 0) {
      return std::exp(families::evaluate_log_density(stored, n, z_, t));
    }
    double slope = 0;
    const double y = edraw_evaluate_reduced(&section, n, t, &slope);
    if (families::is_implicit(link)) return std::max(slope * t_map[1] / span, 0.0);
    if (families::is_exponential(link & EDRAW_CLAMPED)) slope *= span * std::exp(y);
    return std::abs(du / (slope * t_map[1]));
  }

 private:
  const edraw_family& view_;
  point p_;
  point z_{};
  const edraw_box& box_;
};

}  // namespace

integral_result family::evaluate_integral(const point& p) const {
  if (state_->tabulated) {
    families::check_values(parameters(), p.data());
    const double value = families::tabulated_member(tabulated_, p[0]).get_integral();
    return {value, value * std::max(table_rounding, state_->model.summary.u_error),
            value > 0 ? std::log(value) : -inf};
  }
  if (!state_->has_table()) return families::integrated_member(*state_, p).get_integral();
  if (edraw_get_box_link(&view_, parameter_count_, p.data()) == EDRAW_EMPTY) {
    families::check_values(parameters(), p.data());
  }
  return member_decoder(view_, p).get_integral();
}

domain family::evaluate_support(const point& p) const {
  if (state_->tabulated) return families::get_drawable_member(*state_, p[0]).get_support();
  check_drawable(p);
  if (!state_->has_table()) return state_->rejection.value().definition.get_limits(p.data());
  const member_decoder member(view_, p);
  const auto table = member.get_table();
  return table ? table->support() : member.get_limits(1);
}

double family::get_end_quantile(double probability, bool is_upper, const point& p) const {
  if (probability != 0 && probability != 1) {
    throw invalid_argument(fmt::format("the probability must be in [0, 1], got {}", probability));
  }
  const bool is_upper_end = is_upper == (probability == 0);
  const domain ends = evaluate_support(p);
  const double end = is_upper_end ? ends.upper : ends.lower;
  return std::isfinite(end) ? end : invert(is_upper_end ? ~std::uint64_t{0} : 0, p.data());
}

double family::evaluate_cdf(double x, bool is_upper, const point& p) const {
  check_not_nan(x);
  if (state_->tabulated)
    return families::get_drawable_member(*state_, p[0]).evaluate_cdf(x, is_upper);
  if (!state_->has_table())
    return families::integrated_member(*state_, p).evaluate_cdf(x, is_upper);
  const domain ends = evaluate_support(p);
  if (x <= ends.lower || x >= ends.upper) return is_upper == (x <= ends.lower) ? 1 : 0;
  const std::uint64_t word = member_decoder(view_, p).find_word(x);
  return static_cast<double>(is_upper ? ~word : word) * 0x1p-64;
}

double family::evaluate_pdf(double x, const point& p) const {
  check_not_nan(x);
  if (state_->tabulated) return families::get_drawable_member(*state_, p[0]).evaluate_pdf(x);
  if (!state_->has_table()) return families::integrated_member(*state_, p).evaluate_pdf(x);
  check_drawable(p);
  const member_decoder member(view_, p);
  if (const auto table = member.get_table()) return table->evaluate_pdf(x);
  const domain ends = member.get_limits(-1);
  if (x < ends.lower || x > ends.upper || std::isinf(x)) return 0;
  if (state_->formula) {
    const double log_f = families::evaluate_log(*state_->formula, x, p);
    if (!std::isnan(log_f)) return std::exp(log_f - member.get_integral().logarithm);
  }
  const std::uint64_t word = member.find_word(x);
  const double density = member.evaluate_pdf(word);
  // In a gap, or beyond the last draw, the nearest draw is far from x and the density is 0.
  constexpr double rounding = 1e-15;
  const double u = static_cast<double>(std::min(word, ~word)) * 0x1p-64;
  const double max_mass = 8 * families::accuracy{state_->model.summary.tolerance}.get_budget(u);
  const double distance = std::abs(member.decode(word) - x) - rounding * std::abs(x);
  return distance * density > max_mass + rounding ? 0 : density;
}

}  // namespace entrodraw
