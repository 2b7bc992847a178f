#pragma once

#include <array>
#include <cstddef>
#include <queue>
#include <vector>

#include "multivariate/search/metropolis_chains.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Branch and bound on the interval bounds of a formula. The upper bound on a box that contains a
/// peak is at least the height of the peak, however narrow it is and wherever it is nested.
///
/// Each descent starts from the box with the largest bound on its mass, and bisects towards the
/// higher bound until f is nearly constant or its mass is negligible. That box is a leaf.
class box_search {
 public:
  /// `root` must be finite, and f a formula. `target` and `random` must outlive this.
  box_search(target_density& target, random_stream& random, box root);

  /// Adds leaves for as long as some of them violate the envelope, within a limit on the work.
  /// Boxes whose mass is at most exp(log_min_mass) are not bisected.
  void add_leaves(const log_function& log_envelope, double log_min_mass);
  /// The centres of the leaves where f is far above the envelope, weighted by the mass of the leaf
  /// over exp(log_unit).
  [[nodiscard]] point_cloud select_violations(const log_function& log_envelope, double log_unit,
                                              std::size_t first_leaf = 0) const;

 private:
  struct node {
    box bounds;
    std::size_t depth;
    double log_volume;
    double log_min_f;
    double log_max_f;

    [[nodiscard]] bool is_unbounded() const { return log_max_f == inf; }
    [[nodiscard]] double get_priority() const {
      return log_volume + (is_unbounded() ? 0 : log_max_f);
    }
    bool operator<(const node& other) const { return get_priority() < other.get_priority(); }
  };

  node make_node(box bounds, std::size_t depth);
  void descend(node current, point_cloud& leaves);

  target_density* target_;
  random_stream* random_;
  expression::formula formula_;
  /// The second has the unbounded nodes. A pole makes any number of them, so the queues alternate.
  std::array<std::priority_queue<node>, 2> queues_;
  std::size_t node_count_ = 0;
  double log_min_mass_ = -inf;
  point_cloud leaves_;         ///< Their centres. Each weight is ln of the volume.
  std::vector<double> log_f_;  ///< At `leaves_`.
};

}  // namespace entrodraw::joint
