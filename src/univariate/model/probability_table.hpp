#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

enum class query : std::uint8_t { cdf, upper_cdf, pdf };

/// The result of a query at x, without a table.
double evaluate_encoder(const encoder& v, query kind, double x);

/// One query of an encoder as polynomials in x, on cells that are found without a search.
///
/// The leading bits of y = 1 + |x - centre| * scale select a cell, and the others are the argument
/// of its polynomial. So the cells widen with the distance from the centre. A cell has a polynomial
/// only if that agrees with the encoder to `tolerance`; in the others, c[0] is NaN.
struct probability_table {
  static constexpr double tolerance = 0x1p-46;  ///< Relative.
  static constexpr int cell_shift = 46;         ///< There are 64 cells in an octave of y.
  static constexpr double max_y = 16;           ///< Its cell has no polynomial.
  static constexpr auto first_key = std::bit_cast<std::uint64_t>(1.0) >> cell_shift;

  struct alignas(64) polynomial {
    std::array<double, 8> c;

    /// Estrin's scheme.
    [[nodiscard]] double evaluate(double t) const {
      const double t2 = t * t;
      const double low = (c[1] + c[2] * t) + (c[3] + c[4] * t) * t2;
      const double high = (c[5] + c[6] * t) + c[7] * t2;
      return c[0] + (low + high * (t2 * t2)) * t;
    }
  };

  /// The table is empty if its polynomials would cover too little of the probability.
  static probability_table fit(const trained_model& model, query kind);

  /// NaN where the encoder must be evaluated instead.
  [[nodiscard]] double evaluate(double x) const {
    const double distance = x - centre;
    if (!(std::abs(distance) < max_distance)) return NAN;
    const double y = std::abs(distance) * scale + 1;
    const std::uint64_t key = std::bit_cast<std::uint64_t>(y) >> cell_shift;
    const polynomial& cell = cells[2 * (key - first_key) + (std::signbit(distance) ? 1 : 0)];
    return cell.evaluate(y - std::bit_cast<double>(key << cell_shift));
  }

  double centre = 0;
  double scale = 1;               ///< A power of two.
  double max_distance = 0;        ///< The distance at `max_y`, or 0 if the table is empty.
  std::vector<polynomial> cells;  ///< Alternately above and below the centre.
};

/// The tables of a model. Each is fitted by its first query, in a thread-safe way.
class probability_tables {
 public:
  const probability_table& get_table(const trained_model& model, query kind) {
    const auto index = static_cast<std::size_t>(kind);
    std::call_once(flags_[index], [&] { tables_[index] = probability_table::fit(model, kind); });
    return tables_[index];
  }

 private:
  std::array<std::once_flag, 3> flags_;
  std::array<probability_table, 3> tables_;
};

}  // namespace entrodraw::univariate
