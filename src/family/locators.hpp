#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "family/model/model.hpp"

// The first lookups of a draw in half the instructions of the kernels. A parameter near 0 is
// reported as out of range, so a caller must confirm that result.

namespace entrodraw::families {

/// The part of an axis that has one sign, with its guide. The bits of its doubles ascend with their
/// magnitudes, so one comparison checks both ends.
template <class Entry>
class bit_range {
 public:
  bit_range() = default;
  /// `axis` is an edraw_axis or an edraw_cell_axis, and `guide` its entries for this sign.
  template <class Axis>
  bit_range(const Axis& axis, const Entry* guide, bool is_negative = false)
      : shift_(axis.shift - 1) {
    const std::uint64_t sign = is_negative ? std::uint64_t{1} << 63 : 0;
    const double min_abs =
        std::max(is_negative ? -axis.upper : axis.lower, edraw_from_bits(axis.first << shift_));
    const double max_abs = is_negative ? -axis.lower : axis.upper;
    if (!(min_abs > 0 && min_abs <= max_abs)) return;
    lower_ = sign | edraw_to_bits(min_abs);
    size_ = edraw_to_bits(max_abs) - edraw_to_bits(min_abs) + 1;
    origin_ =
        reinterpret_cast<std::uintptr_t>(guide) - (axis.first + (sign >> shift_)) * sizeof(Entry);
  }

  [[nodiscard]] bool contains(double p) const { return edraw_to_bits(p) - lower_ < size_; }
  [[nodiscard]] const Entry& get_entry(double p) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return *reinterpret_cast<const Entry*>(origin_ + (edraw_to_bits(p) >> shift_) * sizeof(Entry));
  }

 private:
  std::uint64_t shift_ = 0;
  std::uint64_t lower_ = 0;
  std::uint64_t size_ = 0;
  std::uintptr_t origin_ = 0;  // The address of the entry for leading bits of 0, which may wrap.
};

/// For an envelope, which must outlive it.
class cell_locator {
 public:
  cell_locator() = default;
  explicit cell_locator(const edraw_envelope& e) : cell_guide_(e.cell_guide) {
    for (std::uint32_t j = 0; j < e.parameter_count; ++j) {
      const edraw_cell_axis& axis = e.axes[j];
      const std::uint16_t* guide = e.axis_guide + axis.offset;
      ranges_[j] = {axis_range(axis, guide),
                    axis_range(axis, guide + axis.sign_offset, /*is_negative=*/true)};
      is_integer_[j] = axis.is_integer != 0;
      has_integers_ = has_integers_ || is_integer_[j];
      is_signed_ = is_signed_ || axis.lower < 0;
    }
  }

  /// Whether a parameter may be negative.
  [[nodiscard]] bool is_signed() const { return is_signed_; }

  /// edraw_get_cell_link. Unless `IsSigned`, a negative parameter is reported as out of range.
  template <bool IsSigned>
  [[nodiscard, gnu::always_inline]] std::uint32_t get_link(std::uint32_t n, const double* p) const {
    std::size_t index = 0;
    EDRAW_UNROLL
    for (std::uint32_t j = 0; j < n; ++j) {
      const axis_range& range = ranges_[j][IsSigned ? edraw_to_bits(p[j]) >> 63 : 0];
      if (!range.contains(p[j])) [[unlikely]]
        return EDRAW_OUT_OF_RANGE;
      index += range.get_entry(p[j]);
    }
    if (has_integers_) [[unlikely]] {
      EDRAW_UNROLL
      for (std::uint32_t j = 0; j < n; ++j) {
        if (is_integer_[j] && p[j] != static_cast<std::int32_t>(p[j])) return EDRAW_OUT_OF_RANGE;
      }
    }
    return cell_guide_[index];
  }

 private:
  using axis_range = bit_range<std::uint16_t>;

  std::array<std::array<axis_range, 2>, max_family_parameters> ranges_;
  const std::uint32_t* cell_guide_ = nullptr;
  std::array<bool, max_family_parameters> is_integer_{};
  bool has_integers_ = false;
  bool is_signed_ = false;
};

/// For a table of one parameter that is not negative.
class box_locator {
 public:
  /// What the fast path reads of a box.
  struct entry {
    double centre = 0;
    double width = 1;
    double warp = 0;
    const std::uint32_t* patch_guide = slow_guide.data();

    /// edraw_get_coordinate.
    [[nodiscard]] double get_coordinate(double p) const {
      return (p - centre) / (edraw_multiply(warp, p - centre) + width);
    }
  };

  box_locator() = default;
  explicit box_locator(const edraw_family& table) {
    if (table.parameter_count != 1 || table.axes[0].lower < 0 || table.axes[0].first == 0) return;
    entries_.resize(table.axes[0].cell_count);
    range_ = bit_range(table.axes[0], entries_.data());
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (table.box_guide[i] % link_unit != 0) continue;
      const std::size_t index = table.box_guide[i] / link_unit;
      const edraw_box& box = table.boxes[index];
      entries_[i] = {box.centre[0], box.width[0], box.warp[0],
                     table.patch_guide + index * EDRAW_PATCH_GUIDE_SIZE};
    }
  }

  [[nodiscard]] bool is_usable() const { return !entries_.empty(); }

  /// Where no single box is known, each link of the patch guide has flags.
  [[nodiscard, gnu::always_inline]] const entry& get_entry(double p) const {
    if (!range_.contains(p)) [[unlikely]]
      return slow_entry;
    return range_.get_entry(p);
  }

 private:
  static constexpr auto slow_guide = [] {
    std::array<std::uint32_t, EDRAW_PATCH_GUIDE_SIZE> links{};
    links.fill(EDRAW_SPLIT);
    return links;
  }();

  static const entry slow_entry;

  bit_range<entry> range_;  // It points into `entries_`, so a locator may be moved but not copied.
  std::vector<entry> entries_;
};

inline constexpr box_locator::entry box_locator::slow_entry{};

}  // namespace entrodraw::families
