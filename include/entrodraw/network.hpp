#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/word.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/multivariate.hpp>
#include <entrodraw/observations.hpp>

namespace entrodraw {

namespace detail {
struct network_state;
}

/// How a network was trained. Errors are probabilities, measured at points it was not trained on.
struct network_report {
  using is_entrodraw_report = void;
  double tolerance = 0;
  /// Against the density that was given. Zero for samples, where the fit is the density.
  double encoder_error = 0;
  /// The largest distance from u to encode(decode(u)).
  double decoder_error = 0;
  std::size_t encoder_units = 0;  ///< The maximum over the variables.
  std::size_t decoder_units = 0;  ///< Zero if the encoder is inverted by root finding.
};

ENTRODRAW_API std::string to_string(const network_report& report);

/// The sigmoid networks of Miller and Horn, evaluated without a table. For the same networks as an
/// ordinary distribution or family, set `options::encoder` and `options::decoder`.
///
/// The encoder v(y; x) maps y onto the unit cube. It is triangular: v_i depends on y_i, the
/// conditions x and the earlier v. With `options::decoder` set to `method::network`, a second
/// network decodes; otherwise the first is inverted. A constructor meets its tolerance, 1e-3 by
/// default, or throws. Where there are no conditions, x may be null.
class ENTRODRAW_API network {
 public:
  /// By stochastic gradient ascent on observations.
  explicit network(const std::vector<column>& y, const std::vector<column>& x = {},
                   const weights& row_weights = weights(), const options& settings = options());
  /// By quadrature on a density.
  explicit network(const distribution<>& f, const options& settings = options());
  /// The same for several variables, of which the first `conditions` are x.
  network(const multivariate& f, std::size_t conditions, const options& settings = options());

  // There is no move constructor, so that a moved-from object can still draw.
  network(const network&) = default;
  network& operator=(const network&) = default;
  ~network() = default;

  [[nodiscard]] const std::vector<variable>& conditions() const noexcept;
  [[nodiscard]] const std::vector<variable>& variables() const noexcept;
  [[nodiscard]] const network_report& report() const noexcept;

  /// Writes v, and returns |dv/dy|, which is the density of y given x.
  double encode(const double* y, double* v, const double* x = nullptr) const;
  /// Throws `invalid_argument` unless each u is in [0, 1].
  void decode(const double* u, double* y, const double* x = nullptr) const;

  /// Writes one y.
  template <class Engine>
  void operator()(double* y, Engine& rng, const double* x = nullptr) const {
    std::array<double, 16> u{};
    for (std::size_t i = 0; i < variables().size(); ++i) {
      u[i] = (static_cast<double>(detail::draw_word(rng) >> 12) + 0.5) * 0x1p-52;
    }
    decode(u.data(), y, x);
  }

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const;
  static network deserialize(std::string_view bytes);

 private:
  explicit network(std::shared_ptr<const detail::network_state> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::network_state> state_;
};

}  // namespace entrodraw
