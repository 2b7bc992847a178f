#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <entrodraw/detail/family_kernel.h>
#include <boost/align/aligned_alloc.hpp>
#include <entrodraw/family_parameters.hpp>

// The table of a family. family_kernel.h describes the layout of its arrays. n is the parameter
// count.

namespace entrodraw::families {

inline constexpr std::size_t max_table_parameters = 3;

/// Values of a table's parameters. Unused elements are 0.
using point = std::array<double, max_table_parameters>;

inline constexpr std::uint32_t link_unit = EDRAW_FLAGS + 1;
/// The doubles in each block that a link can address.
inline constexpr std::size_t block_size = link_unit / sizeof(double);
/// Bounds the magnitude of parameters and tabulated values, so that their differences are finite.
inline constexpr double max_magnitude = 1e300;

inline bool has_valid_range(const parameter& p) {
  return -max_magnitude <= p.lower && p.lower < p.upper && p.upper <= max_magnitude;
}

/// The number of terms in a polynomial of a total degree.
constexpr std::size_t count_terms(std::size_t variable_count, std::size_t degree) {
  std::size_t count = 1;
  for (std::size_t j = 1; j <= variable_count; ++j) count = count * (degree + j) / j;
  return count;
}

/// The total degree of a patch in z and t, and of a curve in z.
inline int get_curve_degree(std::size_t n) {
  return 2 * edraw_get_patch_degree(static_cast<std::uint32_t>(n)) + 1;
}

// Sizes in doubles: of the coefficients of a patch, and of a pair of curves.
inline std::size_t get_patch_size(std::size_t n) {
  return count_terms(n + 1, get_curve_degree(n) / 2) << (n + 1);
}
inline std::size_t get_curve_size(std::size_t n) { return 2 * count_terms(n, get_curve_degree(n)); }

/// The offset of ln pdf in a patch: after its coefficients, its map to t and any curves.
inline std::size_t get_density_offset(std::size_t n, std::uint32_t link) {
  return get_patch_size(n) + 2 + ((link & EDRAW_TABLE) == EDRAW_CURVED ? get_curve_size(n) : 0);
}

constexpr bool is_implicit(std::uint32_t link) {
  return (link & ~std::uint32_t{EDRAW_UPPER_TAIL}) % link_unit == EDRAW_IMPLICIT;
}

/// The form of a patch is its flags that select the map to x, or 0 on the fast path.
constexpr bool is_exponential(std::uint32_t form) {
  return form == EDRAW_FROM_LOWER || form == EDRAW_FROM_UPPER;
}

/// False for the boxes of a limit of x.
inline bool has_patches(const edraw_box& box) { return box.patch_root != 0; }

/// The width of the cells of a patch guide at a tail probability.
constexpr double get_guide_cell_width(double tail) { return tail < 0x1p-5 ? 0x1p-12 : 0x1p-8; }

/// Instructions that compute a limit of x. Appending one returns the index of its result.
class bound_bytecode {
 public:
  bound_bytecode() = default;
  explicit bound_bytecode(double constant) { append_constant(constant); }

  int append(int opcode, double a, double b = 0, double c = 0);
  int append_constant(double value) { return append(EDRAW_CONST, value); }

  [[nodiscard]] bool is_too_long() const { return data_[0] > double{EDRAW_MAX_INSTRUCTIONS}; }
  double operator()(const point& p) const { return edraw_run_bytecode(data_.data(), p.data()); }
  [[nodiscard]] std::span<const double> data() const { return data_; }

 private:
  std::vector<double> data_{0};
};

void* allocate_table(std::size_t bytes);

/// Aligns a table to cache lines, and requests huge pages for a large one.
template <class T>
struct table_allocator {
  using value_type = T;

  table_allocator() = default;
  template <class Other>
  explicit table_allocator(table_allocator<Other> /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_table(count * sizeof(T))); }
  void deallocate(T* table, std::size_t /*count*/) { boost::alignment::aligned_free(table); }
  bool operator==(const table_allocator&) const = default;
};

/// Binary trees of split nodes, and the data that they link to.
struct forest {
  /// The first block is unused, since a link of 0 means "no curve".
  std::vector<double, table_allocator<double>> data = decltype(data)(block_size);
  std::vector<edraw_split_node> nodes;

  // Each returns a link. A node may link only to earlier nodes.
  std::uint32_t add_data(std::span<const double> values);
  std::uint32_t add_node(const edraw_split_node& node);
  std::uint32_t add_bytecode(const bound_bytecode& code);
  /// Copies a tree of patches from another forest.
  std::uint32_t add_tree(const forest& other, std::uint32_t root);
};

struct family_summary {
  double tolerance = 0;
  double u_error = 0;
  double tail_error = 0;
  double narrowest_peak = 0;
  std::uint64_t evaluations = 0;
  std::uint64_t patches = 0;
};

struct trained_model : forest {
  static constexpr std::size_t max_bytes = std::size_t{1} << 29;

  std::vector<parameter> parameters;
  /// The boxes of the decoder, followed by those of the limits of x.
  std::vector<edraw_box> boxes;
  std::uint32_t root = 0;
  std::array<std::uint32_t, 2> limits{};
  family_summary summary;
  /// The formula for f, if there is one, from which `pdf` is computed.
  std::string formula;
  std::vector<constant> constants;
  bool is_logarithm = false;

  // Derived from the other fields by `build_guides`.
  std::array<edraw_axis, max_table_parameters> axes{};
  std::vector<std::uint32_t> box_guide;
  std::vector<std::uint32_t> patch_guide;

  std::uint32_t add_box(const edraw_box& box);
  /// Adds a box at a threshold, where the integral is reported as 0 with this error.
  std::uint32_t add_empty_box(double integral_error);
  void build_guides();

  [[nodiscard]] edraw_family view() const;
  [[nodiscard]] std::size_t bytes() const;
};

}  // namespace entrodraw::families
