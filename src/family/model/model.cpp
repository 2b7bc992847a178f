#include "family/model/model.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <algorithm>
#include <cassert>
#include <cmath>
#include <new>
#include <tuple>
#include <utility>

namespace entrodraw::families {
namespace {

std::uint64_t get_magnitude_bits(double p) { return edraw_to_bits(p) << 1; }

// The nonzero values at which the tree of boxes splits one parameter.
std::vector<double> list_splits(const trained_model& model, std::uint32_t axis) {
  std::vector<double> splits;
  for (std::vector pending{model.root}; !pending.empty();) {
    const std::uint32_t link = pending.back();
    pending.pop_back();
    if ((link & EDRAW_SPLIT) == 0) continue;
    const edraw_split_node& node = model.nodes[link / link_unit];
    if (node.variable == axis && node.pivot != 0)
      splits.push_back(node.pivot < 0 ? std::nextafter(node.pivot, -inf) : node.pivot);
    pending.insert(pending.end(), {node.children[0], node.children[1]});
  }
  return splits;
}

// The coarsest cells that contain no split, or else the finest that number at most `max_cells`.
edraw_axis choose_axis(const parameter& range, const std::vector<double>& splits,
                       std::uint64_t max_cells) {
  const bool spans_zero = range.lower <= 0 && range.upper >= 0;
  const double largest = std::max(std::abs(range.lower), std::abs(range.upper));
  double smallest = spans_zero ? largest : std::min(std::abs(range.lower), std::abs(range.upper));
  for (const double p : splits) {
    // Cell 0 then starts 5 octaves below the smallest split, and at most 40 below `largest`.
    if (spans_zero) smallest = std::min(smallest, std::max(std::abs(p) / 32, largest * 0x1p-40));
  }
  const auto count_cells = [&](unsigned shift) {
    return (get_magnitude_bits(largest) >> shift) - (get_magnitude_bits(smallest) >> shift) + 1;
  };
  unsigned shift = 63;
  const auto is_aligned = [&](double p) { return get_magnitude_bits(p) << (64 - shift) == 0; };
  while (shift > 1 && count_cells(shift - 1) <= max_cells &&
         !std::ranges::all_of(splits, is_aligned)) {
    --shift;
  }
  const auto count = static_cast<std::uint32_t>(count_cells(shift));
  return {.lower = range.lower,
          .upper = range.upper,
          .first = get_magnitude_bits(smallest) >> shift,
          .shift = shift,
          .stride = 1,
          .sign_offset = spans_zero ? count : 0,
          .cell_count = spans_zero ? 2 * count : count};
}

// The minimum and maximum of the parameter in a cell.
std::pair<double, double> get_cell_range(const edraw_axis& axis, std::uint32_t cell) {
  const bool is_negative = axis.upper < 0 || (axis.sign_offset != 0 && cell >= axis.sign_offset);
  const std::uint64_t index = cell - (is_negative ? axis.sign_offset : 0);
  const auto inner = index == 0 ? 0 : edraw_from_bits((axis.first + index) << (axis.shift - 1));
  const std::uint64_t end = ((axis.first + index + 1) << (axis.shift - 1)) - 1;
  const auto outer = edraw_from_bits(std::min(end, edraw_to_bits(inf)));
  return {std::clamp(is_negative ? -outer : inner, axis.lower, axis.upper),
          std::clamp(is_negative ? -inner : outer, axis.lower, axis.upper)};
}

// The deepest link under `link` whose subtree contains all keys from `lower` to `upper`.
std::uint32_t find_subtree(const forest& trees, std::uint32_t link, const point& lower,
                           const point& upper) {
  while ((link & EDRAW_SPLIT) != 0) {
    const edraw_split_node& node = trees.nodes[link / link_unit];
    const bool is_above = lower[node.variable] >= node.pivot;
    if (node.curve != 0 || is_above != (upper[node.variable] >= node.pivot)) break;
    link = node.children[is_above ? 1 : 0];
  }
  return link;
}

}  // namespace

// Draws access the table at random, and with small pages most would miss the TLB.
void* allocate_table(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  const bool is_large = bytes >= huge_page;
  void* table = boost::alignment::aligned_alloc(is_large ? huge_page : link_unit, bytes);
  if (table == nullptr) throw std::bad_alloc();
#ifdef __linux__
  if (is_large) madvise(table, bytes, MADV_HUGEPAGE);  // A failure only costs speed.
#endif
  return table;
}

int bound_bytecode::append(int opcode, double a, double b, double c) {
  data_.insert(data_.end(), {static_cast<double>(opcode), a, b, c});
  return static_cast<int>(max_table_parameters) + static_cast<int>(data_[0]++);
}

std::uint32_t forest::add_bytecode(const bound_bytecode& code) {
  assert(!code.is_too_long());
  return add_data(code.data()) | EDRAW_BYTECODE;
}

std::uint32_t forest::add_data(std::span<const double> values) {
  const std::size_t start = data.size();
  data.insert(data.end(), values.begin(), values.end());
  data.resize((data.size() + block_size - 1) / block_size * block_size);
  return static_cast<std::uint32_t>(start * sizeof(double));
}

std::uint32_t forest::add_node(const edraw_split_node& node) {
  nodes.push_back(node);
  return static_cast<std::uint32_t>(nodes.size() - 1) * link_unit + EDRAW_SPLIT;
}

std::uint32_t forest::add_tree(const forest& other, std::uint32_t root) {
  const auto node_offset = static_cast<std::uint32_t>(nodes.size() * link_unit);
  const std::uint32_t data_offset = add_data(std::span(other.data).subspan(block_size)) - link_unit;
  const auto relocate = [&](std::uint32_t link) {
    return link + ((link & EDRAW_SPLIT) != 0 ? node_offset : data_offset);
  };
  for (edraw_split_node node : other.nodes) {
    if (node.curve != 0) node.curve = relocate(node.curve);
    for (std::uint32_t& child : node.children) child = relocate(child);
    nodes.push_back(node);
  }
  return relocate(root);
}

std::uint32_t trained_model::add_box(const edraw_box& box) {
  // The kernel divides by the width even where a box needs no coordinate.
  std::ranges::replace(boxes.emplace_back(box).width, 0.0, 1.0);
  return static_cast<std::uint32_t>(boxes.size() - 1) * link_unit;
}

std::uint32_t trained_model::add_empty_box(double integral_error) {
  edraw_box box{};
  box.patch_root = EDRAW_EMPTY;
  box.polynomial = add_data(std::array{-inf, std::min(integral_error, max_magnitude)});
  return add_box(box);
}

void trained_model::build_guides() {
  constexpr std::array<std::uint64_t, 3> max_cells_per_axis{4096, 128, 24};  // For n = 1, 2, 3.
  const std::size_t n = parameters.size();
  std::uint32_t cell_count = 1;
  for (std::uint32_t j = 0; j < n; ++j) {
    axes[j] = choose_axis(parameters[j], list_splits(*this, j), max_cells_per_axis[n - 1]);
    axes[j].stride = cell_count;
    cell_count *= axes[j].cell_count;
  }
  box_guide.resize(cell_count);
  for (std::uint32_t cell = 0; cell < cell_count; ++cell) {
    point lower{};
    point upper{};
    for (std::size_t j = 0; j < n; ++j) {
      const std::uint32_t index = cell / axes[j].stride % axes[j].cell_count;
      std::tie(lower[j], upper[j]) = get_cell_range(axes[j], index);
    }
    box_guide[cell] = find_subtree(*this, root, lower, upper);
  }

  const auto box_count = std::ranges::partition_point(boxes, has_patches) - boxes.begin();
  patch_guide.resize(box_count * EDRAW_PATCH_GUIDE_SIZE);
  for (double end = 0; end < 1;) {
    const double u = end;
    end = u + get_guide_cell_width(std::min(u, std::nextafter(1 - u, 0.0)));
    const point upper{std::nextafter(end, -1.0), std::nextafter(end - 1, -1.0), 0};
    const std::size_t cell = edraw_get_patch_cell(edraw_to_word(u));
    for (std::ptrdiff_t i = 0; i < box_count; ++i) {
      patch_guide[i * EDRAW_PATCH_GUIDE_SIZE + cell] =
          find_subtree(*this, boxes[i].patch_root, {u, u - 1, 0}, upper);
    }
  }
}

edraw_family trained_model::view() const {
  return {.data = data.data(),
          .nodes = nodes.data(),
          .boxes = boxes.data(),
          .box_guide = box_guide.data(),
          .patch_guide = patch_guide.data(),
          .axes = {axes[0], axes[1], axes[2]},
          .limits = {limits[0], limits[1]},
          .parameter_count = static_cast<std::uint32_t>(parameters.size())};
}

std::size_t trained_model::bytes() const {
  return data.size() * sizeof(double) + nodes.size() * sizeof(edraw_split_node) +
         boxes.size() * sizeof(edraw_box) +
         (box_guide.size() + patch_guide.size()) * sizeof(std::uint32_t);
}

}  // namespace entrodraw::families
