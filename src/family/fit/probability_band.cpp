#include "family/fit/probability_band.hpp"

#include <iterator>

namespace entrodraw::families {
namespace {

// The range of (x - origin) / span that the band covers anywhere in the box.
domain get_argument_range(const box_samples& samples, const probability_band& band) {
  double first = inf;
  double last = -inf;
  for (std::size_t i = 0; i < samples.slices.size(); ++i) {
    const auto [origin, span] = samples.slices[i].get_affine_map(band.is_upper);
    first = std::min(first, (band.get_bracket(i).lower - origin) / span);
    last = std::max(last, (band.get_bracket(i).upper - origin) / span);
  }
  const double margin = (last - first) / 50;  // An edge may extend further between two slices.
  return {first - margin, last + margin};
}

}  // namespace

probability_band::probability_band(const curve& from, const curve& to) : lower(from), upper(to) {
  is_upper = from.get_u(0, false) + to.u[0] + to.get_offset(false) > 1;
}

double probability_band::get_max_width() const {
  double result = 0;
  for (std::size_t i = 0; i < lower.u.size(); ++i) result = std::max(result, width(i));
  return result;
}

domain probability_band::get_bracket(std::size_t i) const {
  return {lower.quantiles[i].x, std::max(lower.quantiles[i].x, upper.quantiles[i].x)};
}

polynomial probability_band::interpolate(double fraction) const {
  polynomial c(lower.coefficients.size());
  for (std::size_t k = 0; k < c.size(); ++k) {
    const bool is_constant = k + 1 == c.size();
    c[k] =
        std::lerp(lower.coefficients[k] + (is_constant ? lower.get_offset(is_upper) : 0),
                  upper.coefficients[k] + (is_constant ? upper.get_offset(is_upper) : 0), fraction);
  }
  return c;
}

bool band_fitter::is_feasible(const box_samples& samples, const probability_band& band) {
  constexpr double max_budget_ratio = 10;
  constexpr double max_probability = 1 - 1e-5;  // Beyond it, u is counted from the wrong tail.
  if (band.is_flat()) return band.is_in_body() || band.is_in_tail();
  for (std::size_t i = 0; i < samples.slices.size(); ++i) {
    const double ratio =
        samples.goal.get_budget(band.first(i)) / samples.goal.get_budget(band.last(i));
    const double far_end = std::abs(band.is_upper ? band.first(i) : band.last(i));
    if (is_ratio_beyond(ratio, max_budget_ratio) || far_end > max_probability) return false;
  }
  return true;
}

band_fitter::band_fitter(const box_samples& samples, const probability_band& band,
                         bool is_logarithmic)
    : samples_(samples),
      band_(band),
      grid_(patch_grid::get(samples.basis.dimension())),
      is_logarithmic_(is_logarithmic) {
  const std::size_t size = grid_.size();
  targets_.reserve(samples.basis.node_count() * size);
  quantiles_.reserve(samples.basis.node_count() * size);
  for (std::size_t i = 0; i < samples.basis.node_count(); ++i) {
    const domain bracket = band.get_bracket(i);
    for (std::size_t k = 0; k < size; ++k) {
      // The first guess is the same fraction of the bracket as at an adjacent node.
      double fraction = (grid_.zero(k) + 1) / 2;
      if (i > 0) {
        const std::size_t adjacent = samples.basis.get_predecessor(i);
        const auto [lower, upper] = band.get_bracket(adjacent);
        fraction = (quantiles_[adjacent * size + k].x - lower) / (upper - lower);
      }
      const double u = i > 0 && band.is_flat() ? targets_[k] : to_probability(i, grid_.zero(k));
      targets_.push_back(u);
      quantiles_.push_back(samples.slices[i].find_quantile(
          u, get_newton_tolerance(samples.goal, u, band.width(i)), bracket,
          std::lerp(bracket.lower, bracket.upper, fraction)));
    }
  }
}

double band_fitter::to_probability(std::size_t i, double t) const {
  const double first = band_.first(i);
  const double last = band_.last(i);
  return is_logarithmic_ ? first * std::pow(last / first, (t + 1) / 2)
                         : std::lerp(first, last, (t + 1) / 2);
}

std::vector<double> band_fitter::fit_data(std::uint32_t form, std::span<const double> y) const {
  // The argument of a flat patch is ln|u|, word / 2 or u. That of a curved one is in [0, 1].
  const auto to_argument = [&](double u) {
    if (is_logarithmic_) return edraw_log(u);
    return form == 0 ? (band_.is_upper ? u + 1 : u) * 0x1p63 : u;
  };
  if (band_.is_flat()) {
    return grid_.fit(samples_.basis, y, {to_argument(band_.first(0)), to_argument(band_.last(0))});
  }
  std::vector<double> data = grid_.fit(samples_.basis, y, {0, 1});
  const polynomial start = band_.interpolate(0);
  polynomial width = band_.interpolate(1);
  for (std::size_t k = 0; k < width.size(); ++k) width[k] -= start[k];
  std::ranges::copy(interleave(start, width), std::back_inserter(data));
  return data;
}

bool band_fitter::verify(std::uint32_t form, std::span<const double> y, patch& result) const {
  const box_basis& basis = samples_.basis;
  const auto check = [&](std::size_t i, double u, double ordinate) {
    const double budget = samples_.goal.get_budget(u);
    const double u_error = samples_.slices[i].get_error(form, u, ordinate, budget);
    result.error.add(u_error, u);
    return u_error <= budget;
  };
  std::vector<double> check_targets(grid_.size());
  for (std::size_t i = 0; i < basis.size(); ++i) {
    const patch_section section(result.data, basis, i);
    for (std::size_t k = 0; k < grid_.size(); ++k) {
      if (i == 0 || !band_.is_flat()) check_targets[k] = to_probability(i, grid_.extremum(k));
      if (!check(i, check_targets[k], section(grid_.extremum(k)))) return false;
      const double ordinate = section(grid_.zero(k));
      if (i >= basis.node_count()) {
        if (!check(i, to_probability(i, grid_.zero(k)), ordinate)) return false;
        continue;
      }
      // At a node, a small residual saves evaluating the encoder.
      const std::size_t j = i * grid_.size() + k;
      const double residual =
          std::abs(ordinate - y[j]) * samples_.slices[i].get_sensitivity(form, quantiles_[j]);
      if (residual < samples_.goal.get_budget(targets_[j]) / 2) continue;
      if (!check(i, targets_[j], ordinate)) return false;
    }
  }
  return true;
}

std::optional<patch> band_fitter::fit(std::uint32_t form) const {
  std::vector<double> y(quantiles_.size());
  for (std::size_t j = 0; j < y.size(); ++j) {
    y[j] = samples_.slices[j / grid_.size()].get_ordinate(form, targets_[j], quantiles_[j]);
    if (!std::isfinite(y[j])) return {};
  }
  patch result{.flags = form, .data = fit_data(form, y), .error = {}};
  if (form != 0 && band_.is_upper) result.flags |= EDRAW_UPPER_TAIL;
  if (is_logarithmic_) result.flags |= EDRAW_LOG_PROBABILITY;
  if (!band_.is_flat()) result.flags |= EDRAW_CURVED;
  if (!verify(form, y, result)) return {};
  return result;
}

std::optional<patch> fit_implicit(const box_samples& samples, const probability_band& band) {
  const domain range = get_argument_range(samples, band);
  if (!std::isnormal(2 / (range.upper - range.lower))) return {};
  patch result;
  result.flags = EDRAW_IMPLICIT | (band.is_upper ? EDRAW_UPPER_TAIL : 0);
  const auto get_u = [&](std::size_t i, double t) {
    const auto& [lower, upper] = samples.slices[i].fitted_limits;
    const double y = std::lerp(range.lower, range.upper, (t + 1) / 2);
    const double x = edraw_map_to_x(result.flags, y, lower, upper);
    return samples.slices[i].get_probability(band.is_upper, x);
  };

  box_basis& basis = samples.basis;
  const patch_grid& grid = patch_grid::get(basis.dimension());
  const std::size_t size = grid.size();
  std::vector<double> u(basis.node_count() * size);
  for (std::size_t j = 0; j < u.size(); ++j) u[j] = get_u(j / size, grid.zero(j % size));
  result.data = grid.fit(basis, u, range);

  for (std::size_t i = 0; i < basis.size(); ++i) {
    const patch_section section(result.data, basis, i);
    const double outer_edge = std::ranges::min({band.first(i), band.last(i)}, {}, get_tail);
    const auto check = [&](double u_error) {
      result.error.add(u_error, outer_edge);
      return u_error <= samples.goal.get_budget(outer_edge);
    };
    for (std::size_t k = 0; k < size; ++k) {
      for (const double t : {grid.extremum(k), grid.zero(k)}) {
        if (!check(std::abs(section(t) - get_u(i, t)))) return {};
      }
    }
    // A probability outside the range of the polynomial is drawn at t = -1 or 1.
    if (!check(std::max(get_u(i, -1) - band.first(i), band.last(i) - get_u(i, 1)))) return {};
  }
  return result;
}

}  // namespace entrodraw::families
