#pragma once

#include <map>
#include <vector>

#include "family/fit/slice.hpp"
#include "family/tabulated/piecewise_density.hpp"

namespace entrodraw::families {

/// f = f0^(1 - w) f1^w between two tables, for w in [0, 1]. Where either table is 0 on an interval
/// or at a line, f is linear in w instead.
///
/// That is no mixture of the two. But on a short range of w it is close to its cubic Hermite
/// interpolant, which is a mixture of four control tables with Bernstein weights.
class geometric_pair {
 public:
  /// The tables must outlive this, and this must outlive its control tables.
  geometric_pair(const piecewise_density& first, const piecewise_density& second,
                 bool is_unit_base);

  /// The ascending ends of ranges of w on which the cubic meets `goal`, from 0 to 1. Raises
  /// `u_error` to the error of any.
  [[nodiscard]] std::vector<double> divide(accuracy goal, double& u_error) const;

  /// f + step * df/dw at w.
  [[nodiscard]] piecewise_density make_control_table(double w, double step) const;

 private:
  /// An interval of y that lies in at most one piece of each table. y is x, or on a unit base its
  /// fraction of the way across.
  struct overlap {
    double start;
    double end;
    std::array<const density_piece*, 2> pieces;

    [[nodiscard]] bool is_in_both() const { return pieces[0] != nullptr && pieces[1] != nullptr; }
  };
  struct line_pair {
    std::array<double, 2> weights{};
    std::array<std::uint32_t, 2> rows{};
  };

  [[nodiscard]] double to_y(std::size_t side, double x) const;
  /// The density of y in each table.
  [[nodiscard]] std::array<double, 2> evaluate(const overlap& part, double y) const;
  void add_overlap(overlap part);
  [[nodiscard]] bool is_accurate(double start, double end, accuracy goal, double& u_error) const;

  std::array<const piecewise_density*, 2> tables_;
  bool is_unit_base_;
  std::vector<overlap> overlaps_;
  std::map<double, line_pair> lines_;
};

}  // namespace entrodraw::families
