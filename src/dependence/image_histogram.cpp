#include "dependence/image_histogram.hpp"

#include <algorithm>
#include <cmath>

#include "dependence/pushforward.hpp"

namespace entrodraw::dependence {
namespace {

/// Visits the nodes of a segment tree that cover the leaves [first, last). Node k has the children
/// 2k and 2k + 1, and leaf i is node `leaf_count` + i.
void for_each_covering_node(std::size_t first, std::size_t last, std::size_t leaf_count,
                            const auto& visit) {
  for (first += leaf_count, last += leaf_count; first < last; first /= 2, last /= 2) {
    if (first % 2 == 1) visit(first++);
    if (last % 2 == 1) visit(--last);
  }
}

struct range_sums {
  double density = 0;
  double error = 0;
  double cell_count = 0;
};

std::vector<double> list_edges(const image_mesh& mesh) {
  std::vector<double> edges;
  for (const uniform_mass& point : mesh.point_masses()) {
    if (is_usable(point.lower)) edges.push_back(point.lower);
  }
  for (const image_cell& cell : mesh.cells()) {
    if (cell.is_undefined()) continue;
    edges.insert(edges.end(), {cell.min_y, cell.max_y});
    for (const mesh_node& node : cell.nodes) {
      if (node.y > cell.min_y && node.y < cell.max_y) edges.push_back(node.y);
    }
  }
  std::ranges::stable_sort(edges);  // Merge sort is faster on these long monotone runs.
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
  return edges;
}

}  // namespace

image_histogram::image_histogram(const image_mesh& mesh) {
  const std::vector<double> edges = list_edges(mesh);
  const std::size_t count = edges.size();
  const auto find_edge = [&](double y) -> std::size_t {
    return std::ranges::lower_bound(edges, y) - edges.begin();
  };
  bins_.resize(count);
  std::vector<range_sums> tree(2 * count);
  const auto add_mass = [&](const uniform_mass& part) {
    if (part.mass == 0 || !is_usable(part.lower)) return;
    if (part.lower == part.upper) {
      bins_[find_edge(part.lower)].point_mass += part.mass;
      return;
    }
    const double density = part.mass / (part.upper - part.lower);
    for_each_covering_node(find_edge(part.lower), find_edge(part.upper), count,
                           [&](std::size_t k) { tree[k].density += density; });
  };
  std::ranges::for_each(mesh.point_masses(), add_mass);
  for (const image_cell& cell : mesh.cells()) {
    std::ranges::for_each(cell.image, add_mass);
    auto& [first, last] = cell_ranges_.emplace_back();
    if (cell.error > 0) {
      first = find_edge(cell.min_y);
      last = find_edge(cell.max_y);
    }
    // The mass where g overflows is missing from the outermost bin.
    if (const double y = cell.nodes[1].y; cell.is_undefined() && !std::isnan(y) && count > 1) {
      tree[y < 0 ? count : 2 * count - 2].error += cell.mass;
    }
    for_each_covering_node(first, last, count, [&](std::size_t k) {
      tree[k].error += cell.error;
      tree[k].cell_count += 1;
    });
  }
  for (std::size_t k = 2; k < tree.size(); ++k) {
    tree[k].density += tree[k / 2].density;
    tree[k].error += tree[k / 2].error;
    tree[k].cell_count += tree[k / 2].cell_count;
  }
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    image_bin& bin = bins_[i];
    bin.lower = edges[i];
    bin.upper = edges[std::min(i + 1, count - 1)];
    bin.mass = tree[count + i].density * (bin.upper - bin.lower);
    bin.below = sum += bin.point_mass + bin.mass;
    bin.error = tree[count + i].error;
    bin.cell_count = tree[count + i].cell_count;
  }
  sum = 0;
  for (std::size_t i = count; i-- > 0;) {
    bins_[i].above = sum + bins_[i].mass;
    sum = bins_[i].above + bins_[i].point_mass;
  }
}

std::vector<double> image_histogram::allocate_errors(
    const std::function<double(const image_bin&)>& get_max_error) const {
  const std::size_t count = bins_.size();
  std::vector<double> tree(2 * count, inf);
  for (std::size_t i = 0; i < count; ++i) {
    const double max_error = get_max_error(bins_[i]);
    if (bins_[i].error > max_error) tree[count + i] = max_error / bins_[i].cell_count;
  }
  for (std::size_t k = count; k-- > 1;) tree[k] = std::min(tree[2 * k], tree[2 * k + 1]);
  std::vector<double> limits;
  for (const auto& [first, last] : cell_ranges_) {
    double& limit = limits.emplace_back(inf);
    for_each_covering_node(first, last, count,
                           [&](std::size_t k) { limit = std::min(limit, tree[k]); });
  }
  return limits;
}

univariate::encoder image_histogram::make_encoder() const {
  univariate::encoder result;
  univariate::component& part = result.components.emplace_back();
  for (const image_bin& bin : bins_) {
    if (bin.point_mass > 0) {
      part.segments.push_back({.span = {bin.lower, bin.lower},
                               .mass = bin.point_mass,
                               .shape = univariate::segment_shape::point_mass});
    }
    if (bin.mass > 0) part.segments.push_back({.span = {bin.lower, bin.upper}, .mass = bin.mass});
  }
  part.normalize(1);
  return result;
}

}  // namespace entrodraw::dependence
