#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "family/envelope/bounder.hpp"
#include "family/envelope/compiler.hpp"
#include "family/model/model.hpp"

// A trained envelope. envelope_kernel.h describes the layout of its arrays.

namespace entrodraw::families {

inline constexpr std::uint32_t min_cell_size = 1U << EDRAW_MIN_BIN_BITS;

/// So that a vector of 32 bytes can be loaded from the last slot.
inline constexpr std::size_t slot_padding = 4;

/// The size of a slot for n parameters.
inline std::uint32_t get_slot_size(std::uint32_t n, bool needs_extension) {
  return (edraw_get_extension_index(n) + (needs_extension ? 2 : 1)) / 2 * 2;
}

inline bool has_bins(std::uint32_t link) { return edraw_has_bins(link) != 0; }

/// The inverse of edraw_map_bin.
inline double get_bin_fraction(double start, double end, double t) {
  if (!is_logarithmic(start, end)) return (t - start) / (end - start);
  return edraw_log(t / start) / edraw_log(end / start);
}

/// The inverse of edraw_map_trial.
inline double get_trial_probability(const edraw_bin& bin, double t) {
  const double fraction = get_bin_fraction(bin.start, bin.end, t);
  return (1.0 + bin.skew) * fraction / (1 + bin.skew * fraction);
}

struct envelope_summary {
  double evaluations_per_draw = 0;
  double fallback_fraction = 0;
  std::uint64_t cell_count = 0;
};

struct envelope : compiled_components {
  std::uint32_t variable_count = 1;
  std::uint32_t slot_size = 0;
  std::uint32_t root = EDRAW_UNBOUNDED;
  /// A split links only to later ones.
  std::vector<edraw_cell_split> splits;
  /// The bins of a cell ascend in component, and then in t.
  std::vector<edraw_bin> bins;
  std::vector<std::uint32_t> aliases;
  /// It ends with `slot_padding` words.
  std::vector<std::uint32_t, table_allocator<std::uint32_t>> slots;
  std::vector<double> cells;
  envelope_summary summary;

  // Derived from the other fields by `build_cell_guide`.
  std::vector<std::uint16_t> axis_guide;
  std::vector<std::uint32_t> cell_guide;
  std::array<edraw_cell_axis, max_family_parameters> axes{};
  std::uint32_t parameter_count = 0;

  /// `definition` supplies any callables, and must outlive the result.
  [[nodiscard]] edraw_envelope view(const family_definition* definition) const;
  [[nodiscard]] std::size_t bytes() const;
};

/// The code of `compiled`, with the library's functions for callables and special functions.
edraw_code make_code(const compiled_components& compiled, const family_definition* definition);

}  // namespace entrodraw::families
