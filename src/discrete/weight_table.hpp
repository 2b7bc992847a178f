#pragma once

#include <memory>
#include <string>
#include <vector>

#include "discrete/family_model.hpp"
#include "discrete/interval_guide.hpp"

namespace entrodraw::integers {

/// The weights of alternatives on one grid. Element i * choice_count + k of the last two arrays is
/// for alternative k, at point i and in the interval after it.
struct weight_grid {
  std::size_t choice_count = 0;
  std::vector<double> points;
  std::vector<double> weights;
  std::vector<interpolation> laws;
};

/// Validates the tables, and resamples them on the union of their grids, which is exact.
weight_grid merge_tables(const std::vector<table>& alternatives);
/// Validates weights that share a grid.
weight_grid make_weight_grid(const std::vector<double>& points,
                             const std::vector<std::vector<double>>& weights, interpolation law);

/// A choice among alternatives whose weights are tabulated against one parameter.
class weight_table final : public family_model {
 public:
  explicit weight_table(weight_grid grid);
  static std::unique_ptr<weight_table> read(io::reader& in, std::span<const parameter> parameters);

  [[nodiscard]] double get_total(double x) const;
  [[nodiscard]] double get_probability(std::int64_t after, std::int64_t last,
                                       const double* p) const override;
  [[nodiscard]] std::size_t count_cells() const override { return guide_.size() - 1; }
  void write(io::writer& out) const override;

 private:
  [[nodiscard]] detail::weight_slice get_slice(double x) const;

  std::vector<double> weights_;
  std::vector<interpolation> laws_;
  interval_guide guide_;
  std::vector<detail::weight_interval> intervals_;
  std::vector<float> cumulative_;
};

}  // namespace entrodraw::integers
