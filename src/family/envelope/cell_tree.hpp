#pragma once

#include <cstddef>
#include <memory>
#include <queue>
#include <utility>
#include <vector>

#include "family/envelope/cell_check.hpp"
#include "family/envelope/envelope.hpp"
#include "family/model/training_budget.hpp"

namespace entrodraw::families {

/// The cells of an envelope for one decomposition, which are split where that saves the most
/// evaluations of f for each bin. The envelope is valid at every stage.
class cell_tree {
 public:
  /// `definition` is null unless f is to be bounded by sampling. It must outlive the tree, as must
  /// `parameters`.
  cell_tree(std::span<const parameter> parameters, decomposition parts,
            const family_definition* definition, double tolerance);
  cell_tree(const cell_tree&) = delete;  // The bounder refers to the members.
  cell_tree& operator=(const cell_tree&) = delete;
  ~cell_tree() = default;

  /// Splits cells until the totals reach either limit, no split is worth its memory, or time is up.
  void refine(std::size_t max_bin_count, std::size_t max_work, const training_budget& budget);

  /// Thins the bands of the cells in which that saves the most, for up to `max_work`. It must be
  /// the last step, and f must be a formula.
  void tighten(std::size_t max_work, const training_budget& budget);

  /// The mean cost of a draw, in instructions of a program, counting large costs logarithmically.
  [[nodiscard]] double get_cost() const;
  /// The mean cost of computing an origin and a scale that vary, in the same unit.
  [[nodiscard]] double get_map_cost() const;
  [[nodiscard]] std::size_t get_evaluation_count() const {
    return bounder_->get_evaluation_count();
  }
  /// Points at which f was negative or NaN.
  [[nodiscard]] std::vector<weight_bounder::check_point> list_invalid_points() const;
  /// The cells that have no envelope, from the largest.
  [[nodiscard]] std::vector<cell_box> list_unbounded_cells() const;

  [[nodiscard]] envelope build_envelope() const;

 private:
  struct node {
    cell_mesh mesh;
    std::size_t group = 0;
    std::size_t min_bin_count = 0;
    std::array<int, max_family_parameters> depths{};
    double weight = 0;
    double trial_count = 0;  ///< The estimated mean in a draw.
    /// Of a draw, in evaluations of f. It is infinite if the cell has no envelope.
    double cost = inf;
    std::optional<weight_bounder::check_point> invalid_point = std::nullopt;
    /// A cell that has one must be split along it, and has no bins.
    std::optional<std::size_t> unresolved_axis = std::nullopt;
    std::size_t axis = 0;
    double pivot = 0;
    std::size_t first_child = 0;  ///< 0 in a leaf.
  };

  [[nodiscard]] node fit_leaf(node leaf, const cell_box& box) const;
  void rate_leaf(node& leaf) const;
  void add_leaf(const node& initial, const cell_box& box);
  void schedule_split(std::size_t index);
  [[nodiscard]] parameter_values estimate_savings(const cell_mesh& mesh) const;
  [[nodiscard]] double estimate_saving(const cell_mesh& mesh, std::span<const mesh_bin* const> bins,
                                       std::size_t axis) const;
  [[nodiscard]] std::uint32_t append_cell(const node& leaf, envelope& output) const;
  [[nodiscard]] auto get_leaves() const;

  std::span<const parameter> parameters_;
  decomposition parts_;
  compiled_components code_;
  cell_context context_;
  trial_costs costs_;
  double min_saving_;  // In evaluations for each draw, by one more bin.
  std::unique_ptr<weight_bounder> bounder_;
  std::vector<node> nodes_;
  std::priority_queue<std::pair<double, std::size_t>> queue_;
  std::size_t bin_count_ = 0;
};

}  // namespace entrodraw::families
