#include "family/fit/density_fit.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

namespace entrodraw::families {
namespace {

// The exact ln pdf on slice i, as a function of the t of a patch's draw.
auto make_log_density(const box_samples& samples, const patch& fitted, std::size_t i) {
  return [&s = samples.slices[i], flags = fitted.flags,
          t_map = edraw_get_t_map(fitted.data.data(), samples.basis.dimension()),
          section = patch_section(fitted.data, samples.basis, i)](double t) {
    const double y = is_implicit(flags) ? t / t_map[1] + t_map[0] : section(t);
    const auto& [lower, upper] = s.fitted_limits;
    return std::log(s.encoder.density(flags == 0 ? y : edraw_map_to_x(flags, y, lower, upper)));
  };
}

}  // namespace

std::vector<double> fit_log_density(const box_samples& samples, const patch& fitted) {
  constexpr double max_error = 1e-3;  // The slope of the patch is as accurate as this.
  constexpr double max_t = 0.995;     // The ends themselves may lie across a jump.
  box_basis& basis = samples.basis;
  const int degree = static_cast<int>(basis.nodes_per_axis()) - 1;
  const chebyshev_transform transform(degree + 2);
  std::vector<double> y;
  y.reserve(basis.node_count() * transform.size());
  for (std::size_t i = 0; i < basis.node_count(); ++i) {
    const auto exact = make_log_density(samples, fitted, i);
    for (std::size_t k = 0; k < transform.size(); ++k) y.push_back(exact(transform.zero(k)));
  }
  std::vector<double> data{static_cast<double>(degree)};
  for (int n = 0; n <= degree; n += 2) {
    std::ranges::copy(interleave(basis.fit(degree - n, transform.apply(n, y)),
                                 basis.fit(degree - n, transform.apply(n + 1, y))),
                      std::back_inserter(data));
  }

  const std::array checks{-max_t, transform.zero(degree / 2),
                          std::cos(2 * std::numbers::pi / (degree + 2)), max_t};
  for (std::size_t i = 0; i < basis.size(); ++i) {
    const auto exact = make_log_density(samples, fitted, i);
    for (const double t : checks) {
      const double value =
          evaluate_log_density(data.data(), basis.dimension(), basis.coordinates(i), t);
      if (!(std::abs(value - exact(t)) < max_error)) return {0};
    }
  }
  return data;
}

double evaluate_log_density(const double* data, std::size_t dimension, const point& z, double t) {
  const int degree = static_cast<int>(data[0]);
  edraw_reader reader{data + 1, 2};
  double sum = 0;
  double even = 1;  // T_n(t)
  double odd = t;   // T_(n+1)(t)
  for (int n = 0; n <= degree; n += 2) {
    const edraw_pair c = edraw_horner(&reader, dimension, degree - n, z.data());
    sum = sum + c.v[0] * even + c.v[1] * odd;
    even = 2 * t * odd - even;
    odd = 2 * t * even - odd;
  }
  return sum;
}

}  // namespace entrodraw::families
