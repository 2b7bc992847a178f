#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "family/model/definition.hpp"
#include "io/model_file.hpp"

namespace entrodraw::integers {

using families::parameter_values;

/// A closed range of each parameter.
struct parameter_cell {
  parameter_values lower{};
  parameter_values upper{};

  /// A pivot, which is above the lower end if the axis is divisible.
  [[nodiscard]] double get_middle(std::span<const parameter> parameters, std::size_t axis) const;
};

/// A k-d tree over the parameters. Two children are adjacent, and are appended in the order of
/// their parents.
template <class Leaf>
struct parameter_tree {
  struct node {
    std::uint32_t first_child = 0;  ///< 0 in a leaf.
    std::uint32_t axis = 0;
    double pivot = 0;
    parameter_cell cell;
    Leaf leaf;
  };

  explicit parameter_tree(std::span<const parameter> parameters) : nodes(1) {
    for (std::size_t j = 0; j < parameters.size(); ++j) {
      nodes[0].cell.lower[j] = parameters[j].lower;
      nodes[0].cell.upper[j] = parameters[j].upper;
    }
  }

  /// Appends the part below `pivot`, and the part from `pivot` on.
  void split(std::span<const parameter> parameters, std::size_t index, std::size_t axis,
             double pivot) {
    const parameter_cell cell = nodes[index].cell;
    nodes[index] = {static_cast<std::uint32_t>(nodes.size()),
                    static_cast<std::uint32_t>(axis),
                    pivot,
                    cell,
                    {}};
    (nodes.emplace_back().cell = cell).upper[axis] =
        parameters[axis].is_integer ? pivot - 1 : std::nextafter(pivot, -inf);
    (nodes.emplace_back().cell = cell).lower[axis] = pivot;
  }

  [[nodiscard]] const node& find_leaf(const double* p) const {
    const node* found = nodes.data();
    while (found->first_child != 0)
      found =
          &nodes[found->first_child + static_cast<std::uint32_t>(p[found->axis] >= found->pivot)];
    return *found;
  }

  [[nodiscard]] std::size_t count_leaves() const { return (nodes.size() + 1) / 2; }

  /// A leaf has `write(out)`, and a static `read(in, parameters)`.
  void write(io::writer& out) const {
    out.put<std::uint64_t>(count_leaves());
    for (const node& item : nodes) {
      out.put(item.first_child == 0);
      if (item.first_child == 0) {
        item.leaf.write(out);
      } else {
        out.put(item.axis);
        out.put(item.pivot);
      }
    }
  }

  static parameter_tree read(io::reader& in, std::span<const parameter> parameters) {
    const std::size_t leaf_count = in.get_count(16);
    parameter_tree tree(parameters);
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      if (in.get<bool>()) {
        tree.nodes[i].leaf = Leaf::read(in, parameters);
        continue;
      }
      const auto axis = in.get<std::uint32_t>();
      const auto pivot = in.get<double>();
      const parameter_cell& cell = tree.nodes[i].cell;
      io::reader::require(tree.count_leaves() < leaf_count && axis < parameters.size() &&
                              pivot > cell.lower[axis] && pivot <= cell.upper[axis],
                          "a split is invalid");
      tree.split(parameters, i, axis, pivot);
    }
    return tree;
  }

  std::vector<node> nodes;
};

}  // namespace entrodraw::integers
