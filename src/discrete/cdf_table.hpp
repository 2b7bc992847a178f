#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "discrete/family_model.hpp"
#include "discrete/interval_guide.hpp"

namespace entrodraw::integers {

using detail::cdf_cell;
using detail::cdf_row;

/// The stored part of a `cdf_table`: the cells of each member in turn. The first integer parameter
/// varies fastest from one member to the next.
struct cdf_polynomials {
  std::vector<std::uint32_t> member_ends;
  std::vector<double> starts;
  std::vector<std::int64_t> firsts;
  std::vector<std::uint32_t> row_counts;
  std::vector<cdf_row> rows;
};

/// The number of combinations of values of the integer parameters.
double count_members(std::span<const parameter> parameters);
/// The index of the first real parameter, or else the number of parameters.
std::size_t find_real_axis(std::span<const parameter> parameters);
/// The range of that parameter, or else [0, 0].
domain get_real_range(std::span<const parameter> parameters);
/// A cell that has only its map from the closed interval `range` to t.
cdf_cell make_cell_map(domain range);

/// A family with at most one real parameter, in which the CDF of each integer is a piecewise
/// polynomial.
class cdf_table final : public family_model {
 public:
  cdf_table(cdf_polynomials source, std::span<const parameter> parameters);
  static std::unique_ptr<cdf_table> read(io::reader& in, std::span<const parameter> parameters);

  [[nodiscard]] double get_probability(std::int64_t after, std::int64_t last,
                                       const double* p) const override;
  [[nodiscard]] std::size_t count_cells() const override { return cells_.size(); }
  void write(io::writer& out) const override;

 private:
  void add_shortcut(domain range);

  cdf_polynomials source_;
  std::vector<std::uint16_t> shortcut_guide_;
  interval_guide guide_;
  std::vector<cdf_cell> cells_;
  std::vector<detail::row_guess> guesses_;
};

}  // namespace entrodraw::integers
