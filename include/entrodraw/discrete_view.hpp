#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/discrete.hpp>
#include <entrodraw/discrete_family.hpp>
#include <entrodraw/view.hpp>

// As the views of view.hpp, except that an argument out of range gives `invalid_integer`.

namespace entrodraw {

/// The smallest std::int64_t, which no distribution draws.
inline constexpr std::int64_t invalid_integer = detail::no_integer;

/// The table of a distribution over integers, which must outlive the view.
class discrete_view {
 public:
  explicit discrete_view(const discrete& source) : table_(detail::access::get_state(source)) {}
  explicit discrete_view(const discrete&&) = delete;

  /// The draw that the distribution gives for these 64 random bits.
  template <class Word>
  ENTRODRAW_HOST_DEVICE std::int64_t draw(Word word) const {
    static_assert(detail::is_word<Word>, "draw takes 64 random bits; quantile takes a uniform");
    return detail::decode_integer(table_, word);
  }

  /// The draw for the largest word below u 2^64.
  ENTRODRAW_HOST_DEVICE std::int64_t quantile(double u) const {
    if (!(u >= 0 && u <= 1)) return invalid_integer;
    const std::uint64_t word = u < 1 ? static_cast<std::uint64_t>(u * 0x1p64) : 0;
    return draw(word == 0 && u < 1 ? word : word - 1);
  }

  /// A view of copies of the tables. `copy(address, bytes)` makes one and returns its address.
  template <class Copy>
  discrete_view relocated(Copy copy) const {
    discrete_view result = *this;
    detail::relocate(result.table_.segments, table_.segment_count, copy);
    detail::relocate(result.table_.blocks, table_.block_count, copy);
    detail::relocate(result.table_.guide, (std::size_t{1} << (64 - table_.shift)) + 1, copy);
    return result;
  }

 private:
  detail::discrete_decoder table_;
};

/// The tables of a family that draws by inversion, which must outlive the view. Each call takes one
/// value for each parameter.
class discrete_family_view {
 public:
  explicit discrete_family_view(const discrete_family& source)
      : tables_(detail::access::get_state(source)) {
    if (tables_.kind != detail::discrete_kind::envelope) return;
    throw invalid_argument(
        "the family draws by rejection, which a view cannot do; train it with sampling set to "
        "inversion, which takes one real parameter beside integer ones");
  }
  explicit discrete_family_view(const discrete_family&&) = delete;

  /// The draw that the family gives for these 64 random bits.
  template <class Word, class... Values>
  ENTRODRAW_HOST_DEVICE std::int64_t draw(Word word, Values... values) const {
    static_assert(detail::is_word<Word>, "draw takes 64 random bits; quantile takes a uniform");
    const double p[] = {static_cast<double>(values)...};
    if (sizeof...(Values) != tables_.parameter_count) return invalid_integer;
    return detail::invert_tables(tables_, sizeof...(Values), p, detail::to_family_probability(word),
                                 word);
  }

  ENTRODRAW_HOST_DEVICE std::size_t parameter_count() const noexcept {
    return tables_.parameter_count;
  }

  template <class... Values>
  ENTRODRAW_HOST_DEVICE std::int64_t quantile(double u, Values... values) const {
    const double p[] = {static_cast<double>(values)...};
    if (sizeof...(Values) != tables_.parameter_count) return invalid_integer;
    return detail::get_table_quantile(tables_, sizeof...(Values), p, u);
  }

  /// A view of copies of the tables. `copy(address, bytes)` makes one and returns its address,
  /// which must be a multiple of 64.
  template <class Copy>
  discrete_family_view relocated(Copy copy) const {
    discrete_family_view result = *this;
    detail::discrete_tables& table = result.tables_;
    const auto& sizes = tables_.sizes;
    detail::relocate(table.locator.guide, sizes.guide, copy);
    detail::relocate(table.locator.starts, sizes.starts, copy);
    detail::relocate(table.shortcut.guide, sizes.shortcut, copy);
    detail::relocate(table.cells, sizes.cells, copy);
    detail::relocate(table.rows, sizes.rows, copy);
    detail::relocate(table.guesses, sizes.guesses, copy);
    detail::relocate(table.intervals, sizes.intervals, copy);
    detail::relocate(table.cumulative, sizes.cumulative, copy);
    detail::relocate(table.weights, sizes.weights, copy);
    detail::relocate(table.laws, sizes.weights, copy);
    return result;
  }

 private:
  detail::discrete_tables tables_;
};

inline discrete_view view_of(const discrete& source) { return discrete_view(source); }
inline discrete_family_view view_of(const discrete_family& source) {
  return discrete_family_view(source);
}
void view_of(const discrete&&) = delete;
void view_of(const discrete_family&&) = delete;

}  // namespace entrodraw
