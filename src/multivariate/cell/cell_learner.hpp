#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "multivariate/cell/cell_lattice.hpp"
#include "multivariate/cell/cell_map.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Trains a cell map by bisecting the cells that reject the most trials. The objective I is largest
/// when each cell's probability is its mass. The envelope is used instead, since it converges to
/// the mass and leaves no large weights.
class cell_learner {
 public:
  /// `cloud` locates the mass. `target` and `random` must outlive this.
  cell_learner(target_density& target, random_stream& random, const point_cloud& cloud,
               double tolerance);

  /// Splits cells until about `acceptance` is reached, or `max_evaluations` are used.
  void refine(double acceptance, std::size_t max_evaluations);
  /// Raises the envelope to cover f at `points`.
  void cover_points(const point_cloud& points);

  [[nodiscard]] map_pointer make_map() const;

 private:
  void create_root(const extent& mass);
  /// Stores the lower half at `index`, and appends the upper half.
  void replace_cell(std::size_t index, std::size_t axis, std::array<cell, 2> halves);
  /// Splits the cells with outliers and, until `acceptance` is reached, those that reject more than
  /// the mean. Returns whether it split any.
  bool split_worst_cells(double acceptance, std::size_t max_evaluations);
  /// The axis along which the lattice is least able to resolve the cell's outlier.
  [[nodiscard]] std::size_t find_unresolved_axis(const cell& leaf);
  void fit_cells(std::span<const std::size_t> indices);
  /// Propagates face maxima to adjacent cells whose envelope they exceed.
  void propagate_face_maxima(const point_cloud& maxima);
  void test_random_points(std::size_t count);
  void add_envelope_sample(cell& leaf, const double* point, double log_f);
  void raise_envelope(cell& leaf, std::size_t sample);
  cell& find_cell(const double* point) { return cells_[find_leaf(nodes_, point)]; }
  [[nodiscard]] double compute_integrand(const cell& leaf, const double* point, double log_f) const;
  [[nodiscard]] double sum_over_cells(double cell::* quantity) const;

  target_density* target_;
  random_stream* random_;
  double tolerance_;
  cell_lattice lattice_;
  double log_unit_ = -inf;  ///< Integrands are in units of exp(log_unit_).
  std::vector<cell_data::node> nodes_;
  std::vector<cell> cells_;
  point_cloud envelope_samples_;  ///< Each weight is ln f.
};

}  // namespace entrodraw::joint
