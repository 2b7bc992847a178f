#pragma once

#include <cmath>
#include <string>

#include <entrodraw/error.hpp>

namespace entrodraw {

namespace detail {
[[noreturn]] inline void throw_invalid_rotation(double norm_squared, double mu, double u) {
  throw invalid_argument(
      "rotate_direction: |direction| must be 1, mu in [-1, 1] and u in [0, 1], got " +
      std::to_string(std::sqrt(norm_squared)) + ", " + std::to_string(mu) + " and " +
      std::to_string(u));
}
}  // namespace detail

/// The unit vector whose angle to `direction` has the cosine `mu`, at an azimuth of `u` turns.
///
/// `Vector` has `[]` and is built from three doubles, like `std::array<double, 3>`, `G4ThreeVector`
/// and `TVector3`. The origin of the azimuth depends only on `direction`.
template <class Vector>
[[nodiscard, gnu::always_inline]] inline Vector rotate_direction(const Vector& direction, double mu,
                                                                 double u) {
  constexpr double max_norm_error = 1e-5;  // Admits a direction that was stored as floats.
  const double x = direction[0];
  const double y = direction[1];
  const double z = direction[2];
  const double norm_squared = x * x + y * y + z * z;
  const double sin_squared = (1 - mu) * (1 + mu);
  const double half_azimuth = 3.141592653589793 * (u - 0.5);
  if (!(std::abs(norm_squared - 1) < max_norm_error && sin_squared >= 0 && u >= 0 && u <= 1)) {
    detail::throw_invalid_rotation(norm_squared, mu, u);
  }
  // n / d is Lambert's continued fraction for the tangent. The azimuth is accurate to 1e-12, and
  // its cosine and sine, in the ratio d^2 - n^2 to 2 n d, are normalized exactly.
  const double a2 = half_azimuth * half_azimuth;
  const double a4 = a2 * a2;
  const double n = half_azimuth * ((34459425 - 4729725 * a2) + a4 * ((135135 - 990 * a2) + a4));
  const double d = (34459425 - 16216200 * a2) + a4 * ((945945 - 13860 * a2) + 45 * a4);
  const double scale = std::sqrt(sin_squared) * (1 / (d * d + n * n));
  const double local_x = scale * (d * d - n * n);
  const double local_y = scale * (2 * n * d);
  // The reflection that exchanges `direction` and a pole, the farther one so that nothing cancels.
  const double sign = std::copysign(1.0, z);
  const double projection = x * local_x + y * local_y;
  const double factor = mu - projection * (1 / (1 + std::abs(z)));
  return Vector{local_x + factor * x, local_y + factor * y, mu * z - sign * projection};
}

}  // namespace entrodraw
