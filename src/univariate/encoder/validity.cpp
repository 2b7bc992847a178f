#include "univariate/encoder/validity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

namespace entrodraw::univariate {
namespace {

[[noreturn]] void throw_divergence(double x) {
  throw validity_error(
      fmt::format("the integral of f diverges at x = {:.6g}; end the domain before it", x));
}

[[noreturn]] void throw_overflow(const density_source& f, double x) {
  f.rethrow_exception({x, x});
  throw validity_error(
      fmt::format("f overflows or underflows near x = {:.6g}, where it has mass, or its integral "
                  "diverges there; give ln f as a log_density, or narrow the domain",
                  x));
}

bool is_overflow(const panel& p, int i) { return (p.overflow_mask >> i & 1U) != 0; }

// The index of the sample at an infinite end of the domain, or -1.
int find_infinite_end(const panel& p, domain range) {
  if (p.span.upper < range.upper && p.span.upper == max_magnitude) return panel::last;
  return p.span.lower > range.lower && p.span.lower == -max_magnitude ? 0 : -1;
}

// A value out of range counts as zero, which is valid only if f |x| is negligible next to it. That
// includes a zero that begins where an intermediate result is out of range, as in 1 / ln(cosh(x)).
void check_overflow(density_source& f, const mesh& panels, extended_float budget) {
  const auto check_neighbour = [&](const panel& p, int i, const panel& q, int j) {
    if (p.log_g[i] > -inf || !(q.f(j) * std::abs(q.x[j]) > budget)) return;
    if (is_overflow(p, i) || f.is_spurious_zero(p.x[i], {q.x[j], q.f(j)}))
      throw_overflow(f, p.x[i]);
  };
  const auto check_pair = [&](const panel& p, int i, const panel& q, int j) {
    check_neighbour(p, i, q, j);
    check_neighbour(q, j, p, i);
  };
  for (std::size_t k = 0; k < panels.size(); ++k) {
    const fitted_panel& p = *panels[k];
    if (k > 0) check_pair(*panels[k - 1], panel::last, p, 0);
    for (int i = 0; i < panel::last && p.is_dropped; ++i) check_pair(p, i, p, i + 1);
  }
}

// The mass outside the range of magnitudes that training covers must be within `budget`.
void check_magnitude(const fitted_panel& p, domain range, extended_float budget) {
  constexpr double min_decay = 1e-3;
  if (p.is_singular && p.span.anchor == 0 && p.mass > budget) {
    throw validity_error(fmt::format(
        "too much of the mass lies within {:.0e} of x = 0, out of the range of doubles; start the "
        "domain above 0, or draw ln x instead",
        p.span.width()));
  }
  const int end = find_infinite_end(p, range);
  if (end < 0 || !std::isfinite(p.log_g[end])) return;
  // Extrapolates the power law through the two outermost samples.
  const int inner = end == 0 ? 1 : panel::last - 1;
  const double decay = (p.log_g[inner] - p.log_g[end]) / std::abs(p.s[inner] - p.s[end]);
  if (p.scale * extended_float::exp(p.log_g[end]) / std::max(decay, min_decay) > budget) {
    throw validity_error(fmt::format(
        "too much of the mass lies beyond x = {:.0e}, out of the range of doubles, or the integral "
        "diverges there; give a finite domain, or draw ln x instead",
        p.x[end]));
  }
}

}  // namespace

void check_divergence(const fitted_panel& p, domain range) {
  constexpr double rounding = 1e-9;
  if (p.is_singular && !p.is_divisible() && !p.error.is_finite()) throw_divergence(p.span.anchor);
  if (p.is_singular || p.scale.is_zero() || p.span.is_linear() || p.span.anchor != 0) return;
  const int outward = p.span.log_width > 0 ? 1 : -1;
  int end = outward > 0 ? panel::last : 0;
  if (find_infinite_end(p, range) != end) return;
  while (is_overflow(p, end)) end -= outward;
  // It diverges if g peaks at the outermost sample in range, unless a callable merely overflowed.
  const extended_float min_divergent_g(1, 1e6);  // 2^1e6.
  if (p.log_g[end] > -rounding && (p.overflow_mask == 0 || p.scale > min_divergent_g))
    throw_divergence(outward * inf);
}

void check_sign(const mesh& panels, extended_float total) {
  constexpr double rounding = 1e-14;  // Relative to the total mass, or to an unresolved panel's.
  for (const auto& p : panels) {
    if (!(p->negative_mass > total * rounding) || p->error > p->negative_mass * (1 / rounding))
      continue;
    throw validity_error(fmt::format(
        "f is negative near x = {:.6g}; restrict the domain, or use entrodraw::integrate for "
        "a signed integrand",
        p->negative_x));
  }
}

void check_nan(const mesh& panels, extended_float total) {
  constexpr double min_magnitude_ratio = 1000;  // Between the mass and a NaN nearer to x = 0.
  if (total.is_zero() || std::ranges::all_of(panels, [](auto& p) { return p->nan_mask == 0; }))
    return;
  domain extent{inf, -inf};  // Of the samples with mass.
  double min_abs_x = inf;
  for (const auto& p : panels) {
    for (int i = 0; i <= panel::last; ++i) {
      if (!(p->f(i) * std::abs(p->x[i]) > total * min_mass_fraction)) continue;
      extent = {std::min(extent.lower, p->x[i]), std::max(extent.upper, p->x[i])};
      min_abs_x = std::min(min_abs_x, std::abs(p->x[i]));
    }
  }
  const double width = extent.upper - extent.lower;
  for (const auto& p : panels) {
    for (std::uint32_t mask = p->nan_mask; mask != 0; mask &= mask - 1) {
      const double x = p->x[std::countr_zero(mask)];
      if (x >= extent.lower - width && x <= extent.upper + width &&
          std::abs(x) * min_magnitude_ratio > min_abs_x)
        throw_not_a_number(x);
    }
  }
}

void check_mesh(density_source& f, const mesh& panels, domain range, double tolerance) {
  constexpr double overflow_safety_factor = 100;
  const extended_float total = get_total_mass(panels);
  const extended_float budget = total * tolerance;
  check_overflow(f, panels, budget / overflow_safety_factor);
  if (total.is_zero()) {
    for (const auto& p : panels) {
      if (p->nan_mask != 0) throw_not_a_number(p->x[std::countr_zero(p->nan_mask)]);
    }
    for (const auto& p : panels) {
      if (p->overflow_mask != 0) throw_overflow(f, p->x[std::countr_zero(p->overflow_mask)]);
    }
    throw zero_mass_error(fmt::format(
        "f has no mass on [{}, {}]: it is zero at every point evaluated; check the domain, list a "
        "narrow peak in `points`, or give ln f as a log_density if f underflows",
        range.lower, range.upper));
  }
  for (const auto& p : panels) check_magnitude(*p, range, budget);
  if (!(get_total_error(panels) > budget)) return;
  const auto& worst = *std::ranges::max_element(
      panels, [](const auto& a, const auto& b) { return a->total_error() < b->total_error(); });
  throw validity_error(fmt::format(
      "f cannot be resolved near x = {:.17g}, where it varies on the scale of the spacing of "
      "doubles; list a pole in `points`, shift the feature to x = 0, or increase the tolerance",
      worst->span.position(0.5)));
}

}  // namespace entrodraw::univariate
