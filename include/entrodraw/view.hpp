#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include <entrodraw/detail/envelope_quadrature.h>
#include <entrodraw/detail/envelope_standalone.h>
#include <entrodraw/detail/family_kernel.h>
#include <entrodraw/detail/standalone.h>
#include <entrodraw/detail/compact_kernel.hpp>
#include <entrodraw/detail/host_device.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/family.hpp>

// Views are trivially copyable, so a CUDA kernel can take them as arguments. They own nothing, and
// only a constructor throws: an argument out of range gives NaN. cuda.cuh copies their tables to a
// device.

namespace entrodraw {

namespace detail {

// A narrower integer or a double, converted to a word, would always draw from the lower tail.
template <class Word>
inline constexpr bool is_word = std::is_unsigned_v<Word> && sizeof(Word) == sizeof(std::uint64_t);

inline std::size_t get_guide_size(const edraw_decoder& table) {
  return (std::size_t{1} << (64 - table.shift)) + 1;
}

inline std::size_t count_quintics(const edraw_decoder& table) {
  return table.quintics == nullptr ? 0 : EDRAW_QUINTIC_COUNT;
}

inline std::size_t count_segments(const edraw_decoder& table) {
  if (table.segments == nullptr) return 0;
  return table.guide[get_guide_size(table) - 1] / sizeof(edraw_segment) + 1;
}

inline std::size_t count_ramps(const edraw_decoder& table) {
  return table.ramps == nullptr ? 0 : table.guide[get_guide_size(table) - 1] + std::size_t{2};
}

template <class T, class Copy>
void relocate(const T*& values, std::size_t count, Copy& copy) {
  if (count == 0) return;
  values = static_cast<const T*>(copy(static_cast<const void*>(values), count * sizeof(T)));
}

/// The arrays of a family that code outside the library uses. The envelope is absent unless draws
/// use it and it can be evaluated there. Throws if that leaves neither an envelope nor a table.
inline family_tables get_standalone_tables(const family& source) {
  family_tables tables = access::get_state(source);
  if (tables.tabulated.table_count != 0) return tables;
  const char* cause = tables.envelope_sizes.bins == 0 ? "f, which has no envelope;" : nullptr;
  for (std::size_t i = 0; i < tables.envelope_sizes.instructions; ++i) {
    const std::uint8_t opcode = tables.envelope.code.instructions[i].opcode;
    if (opcode == EDRAW_OP_CALL) cause = "a callable; give f and its limits as formulas, or";
    if (opcode >= EDRAW_OP_BESSEL_I && opcode <= EDRAW_OP_BESSEL_K) cause = "a Bessel function;";
    if (opcode >= EDRAW_OP_END) cause = "a special function such as landau, voigt or gamma_p;";
  }
  if (cause != nullptr && tables.view.parameter_count == 0) {
    throw invalid_argument(
        std::string("the family has no table, and a view or an export cannot draw from ") + cause +
        " train it with sampling set to inversion, which takes up to 3 real parameters");
  }
  tables.envelope.code.call = nullptr;
  tables.envelope.code.context = nullptr;
  if (cause == nullptr && tables.draws_by_rejection) return tables;
  return {tables.view, tables.sizes, {}, {}, false, {}, {}};
}

}  // namespace detail

/// The table of a distribution, which must outlive the view.
class distribution_view {
 public:
  explicit distribution_view(const distribution<>& source)
      : table_{detail::access::get_state(source).decoder(), source.quantile(0),
               source.quantile(1)} {}
  explicit distribution_view(const distribution<>&&) = delete;

  /// The draw that the distribution gives for these 64 random bits.
  template <class Word>
  ENTRODRAW_HOST_DEVICE double draw(Word word) const {
    static_assert(detail::is_word<Word>, "draw takes 64 random bits; quantile takes a uniform");
    return edraw_decode(&table_.decoder, word);
  }

  ENTRODRAW_HOST_DEVICE double quantile(double u) const {
    return edraw_checked_quantile(&table_, u);
  }
  ENTRODRAW_HOST_DEVICE double upper_quantile(double q) const {
    return edraw_checked_upper_quantile(&table_, q);
  }

  /// A view of copies of the tables. `copy(address, bytes)` makes one and returns its address.
  template <class Copy>
  distribution_view relocated(Copy copy) const {
    distribution_view result = *this;
    detail::relocate(result.table_.decoder.quintics, detail::count_quintics(table_.decoder), copy);
    detail::relocate(result.table_.decoder.segments, detail::count_segments(table_.decoder), copy);
    detail::relocate(result.table_.decoder.ramps, detail::count_ramps(table_.decoder), copy);
    detail::relocate(result.table_.decoder.guide, detail::get_guide_size(table_.decoder), copy);
    return result;
  }

 private:
  friend detail::access;
  const edraw_standalone& get_state() const noexcept { return table_; }

  edraw_standalone table_;
};

/// A family of one parameter that draws from tables. Unlike `family_view` it has no code for
/// rejection, so a draw on a GPU needs few registers and no stack.
class compact_family_view {
 public:
  /// The draw that the family gives for these 64 random bits.
  template <class Word>
  ENTRODRAW_HOST_DEVICE double draw(Word word, double p) const {
    static_assert(detail::is_word<Word>, "draw takes 64 random bits");
    return tabulated_.table_count != 0 ? edraw_draw_tabulated(&tabulated_, word, p)
                                       : detail::decode_compactly(table_, word, p);
  }

  ENTRODRAW_HOST_DEVICE static constexpr std::size_t parameter_count() noexcept { return 1; }

 private:
  friend class family_view;
  explicit compact_family_view(const detail::family_tables& tables)
      : table_(tables.view), tabulated_(tables.tabulated) {}

  edraw_family table_;
  edraw_tabulated tabulated_;
};

/// The tables of a family, which must outlive the view. Each call takes one value for each
/// parameter, and returns NaN for any other number of values.
///
/// A view cannot evaluate a callable, or a Bessel or other special function. It draws such a family
/// from its table, and the constructor throws `invalid_argument` if there is none.
class family_view {
 public:
  explicit family_view(const family& source)
      : tables_(detail::get_standalone_tables(source)),
        stored_tables_(&detail::access::get_state(source)),
        parameter_count_(source.parameters().size()),
        tolerance_(source.report().tolerance),
        is_compact_(is_tabulated()
                        ? tables_.tabulated.method != EDRAW_INVERT_MIXTURE
                        : !tables_.draws_by_rejection && detail::is_compact(tables_.view)) {}
  explicit family_view(const family&&) = delete;

  /// The draw that the family gives for these 64 random bits. It may not be monotone
  /// in them, so pass a quasi-random point to `quantile` instead.
  template <class Word, class... Values>
  ENTRODRAW_HOST_DEVICE double draw(Word word, Values... values) const {
    static_assert(detail::is_word<Word>, "draw takes 64 random bits; quantile takes a uniform");
    constexpr std::uint32_t n = sizeof...(Values);
    const double p[max_family_parameters] = {static_cast<double>(values)...};
    if (n != parameter_count_) return edraw_nan();
    const detail::family_tables& tables = get_tables();
    if constexpr (n == 1) {
      if (is_tabulated()) return edraw_tabulated_decode(&tables.tabulated, word, p[0]);
    }
    double x = 0;
    if (tables_.draws_by_rejection && edraw_try_draw(&tables.envelope, n, word, p, &x) != 0)
      return x;
    const double u = edraw_get_fallback_probability(word);
    if constexpr (n <= max_table_parameters) {
      // One call serves both methods, since nvcc is slow to compile each copy of the decoder.
      const std::uint64_t table_word = tables_.draws_by_rejection ? edraw_to_word(u) : word;
      if (tables_.view.parameter_count != 0)
        return edraw_family_decode_n(&tables.view, n, table_word, p);
    }
    return edraw_integrate_quantile(&tables.envelope, n, tolerance_, 0, u, p);
  }

  /// Without a table these integrate f, and return NaN where that cannot reach the tolerance.
  template <class... Values>
  ENTRODRAW_HOST_DEVICE double quantile(double u, Values... values) const {
    return get_quantile(0, u, values...);
  }
  template <class... Values>
  ENTRODRAW_HOST_DEVICE double upper_quantile(double q, Values... values) const {
    return get_quantile(1, q, values...);
  }

  ENTRODRAW_HOST_DEVICE std::size_t parameter_count() const noexcept { return parameter_count_; }

  [[nodiscard]] bool is_compact() const noexcept { return is_compact_; }

  /// A view of the same tables with the same draws. Throws unless `is_compact()`.
  [[nodiscard]] compact_family_view to_compact() const {
    if (is_compact_) return compact_family_view(tables_);
    throw invalid_argument(
        is_tabulated()
            ? "to_compact: the tables are drawn by inversion; leave the sampling automatic"
            : "to_compact requires one parameter, sampling set to inversion, and limits of x "
              "with few operations; otherwise use the family_view");
  }

  /// A view of copies of the tables. `copy(address, bytes)` makes one and returns its address,
  /// which must be a multiple of 16.
  template <class Copy>
  family_view relocated(Copy copy) const {
    family_view result = *this;
    edraw_family& table = result.tables_.view;
    detail::relocate(table.data, tables_.sizes.data, copy);
    detail::relocate(table.nodes, tables_.sizes.nodes, copy);
    detail::relocate(table.boxes, tables_.sizes.boxes, copy);
    detail::relocate(table.box_guide, tables_.sizes.box_guide, copy);
    detail::relocate(table.patch_guide, tables_.sizes.patch_guide, copy);
    edraw_envelope& envelope = result.tables_.envelope;
    const auto& sizes = tables_.envelope_sizes;
    detail::relocate(envelope.aliases, sizes.aliases, copy);
    detail::relocate(envelope.slots, sizes.slots, copy);
    detail::relocate(envelope.bins, sizes.bins, copy);
    detail::relocate(envelope.axis_guide, sizes.axis_guide, copy);
    detail::relocate(envelope.cell_guide, sizes.cell_guide, copy);
    detail::relocate(envelope.splits, sizes.splits, copy);
    detail::relocate(envelope.cells, sizes.cells, copy);
    detail::relocate(envelope.components, sizes.components, copy);
    detail::relocate(envelope.code.instructions, sizes.instructions, copy);
    detail::relocate(envelope.code.constants, sizes.constants, copy);
    edraw_tabulated& tabulated = result.tables_.tabulated;
    detail::relocate(tabulated.tables, tabulated.table_count, copy);
    detail::relocate(tabulated.intervals, tables_.tabulated_sizes.intervals, copy);
    detail::relocate(tabulated.table_guide, tables_.tabulated_sizes.table_guide, copy);
    detail::relocate(tabulated.interval_guide, tables_.tabulated_sizes.interval_guide, copy);
    result.stored_tables_ = &result.tables_;
    detail::relocate(result.stored_tables_, 1, copy);
    return result;
  }

 private:
  static constexpr std::uint32_t max_table_parameters = 3;

  /// Passing the address of a kernel's argument to a call would make each thread copy all of it.
  ENTRODRAW_HOST_DEVICE const detail::family_tables& get_tables() const {
#ifdef __CUDA_ARCH__
    return *stored_tables_;
#else
    return tables_;
#endif
  }

  ENTRODRAW_HOST_DEVICE bool is_tabulated() const { return tables_.tabulated.table_count != 0; }

  template <class... Values>
  ENTRODRAW_HOST_DEVICE double get_quantile(int is_upper, double u, Values... values) const {
    constexpr std::uint32_t n = sizeof...(Values);
    const double p[max_family_parameters] = {static_cast<double>(values)...};
    if (n != parameter_count_) return edraw_nan();
    if constexpr (n == 1) {
      if (is_tabulated()) return edraw_tabulated_quantile(&get_tables().tabulated, is_upper, u, p);
    }
    if constexpr (n <= max_table_parameters) {
      if (tables_.view.parameter_count != 0)
        return edraw_family_quantile(&get_tables().view, n, is_upper, u, p);
    }
    return edraw_integrate_quantile(&get_tables().envelope, n, tolerance_, is_upper, u, p);
  }

  detail::family_tables tables_;
  const detail::family_tables* stored_tables_;  ///< The same arrays, described outside the view.
  std::size_t parameter_count_;
  double tolerance_;
  bool is_compact_;
};

inline distribution_view view_of(const distribution<>& source) { return distribution_view(source); }
/// Its draws are doubles, which round to those of `source`.
inline distribution_view view_of(const distribution<float>& source) {
  const auto shared = detail::access::construct<distribution<>>(detail::access::get_state(source));
  return distribution_view(shared);
}
inline family_view view_of(const family& source) { return family_view(source); }
void view_of(const distribution<>&&) = delete;
void view_of(const distribution<float>&&) = delete;
void view_of(const family&&) = delete;

}  // namespace entrodraw
