#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <entrodraw/detail/alias_table.hpp>

#include "multivariate/model/map.hpp"
#include "multivariate/model/segment.hpp"

namespace entrodraw::joint {

/// A k-d tree of boxes, each with one `segment` for each variable. The one-to-one map partitions
/// the unit cube as the tree partitions the box, in proportion to the probability of each child.
class cell_map final : public proposal_map {
 public:
  /// Every cut must lie inside its node, and every side of a leaf must have a finite end.
  cell_map(box support, cell_data data);

  void propose(detail::word_source words, std::size_t trials, proposals& result) const override;
  void propose_factored(detail::word_source words, std::size_t trials, proposals& result,
                        simd::column& factors) const override;
  void log_proposal(const double* points, std::size_t count, simd::column& log_q) const override;
  double encode(const double* x, double* u) const override;
  double decode(const double* u, double* x) const override;
  void transform_uniforms(proposals& block) const override;
  [[nodiscard]] map_pointer make_widened() const override;
  [[nodiscard]] double trial_cost() const override;
  [[nodiscard]] map_data data() const override { return data_; }

 private:
  void build_records();
  [[nodiscard]] const double* get_record(std::size_t leaf) const;

  box support_;
  std::array<double, simd::max_lanes> min_corner_{};
  std::array<double, simd::max_lanes> max_corner_{};
  cell_data data_;
  detail::alias_table leaf_table_;
  std::vector<double> records_;  ///< For each leaf, all that a draw reads: see simd::cell_block.
  std::vector<double> lower_probabilities_;  ///< Of each node's lower child, given the node.
};

/// The index of the leaf that contains `point`.
inline std::size_t find_leaf(const std::vector<cell_data::node>& nodes, const double* point) {
  const cell_data::node* node = nodes.data();
  while (node->axis >= 0) node = &nodes[node->next + (point[node->axis] < node->cut ? 0 : 1)];
  return node->next;
}

}  // namespace entrodraw::joint
