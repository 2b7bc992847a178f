#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <entrodraw/detail/api.h>

namespace entrodraw::detail {

/// Walker's alias method: one random word selects an index in constant time, without a branch.
///
/// word * size() splits into a column (the high half) and a fraction (the low half),
/// which selects between the column and its alias. An index of zero weight is never selected.
class ENTRODRAW_API alias_table {
 public:
  /// The table that always returns 0.
  alias_table() : columns_(1) {}

  /// Throws `invalid_argument` unless `weights` are finite, non-negative and not all zero.
  explicit alias_table(const std::vector<double>& weights);

  std::size_t size() const noexcept { return columns_.size(); }
  std::size_t bytes() const noexcept { return size() * sizeof(column); }

  /// `word` is uniform over all 64 bits.
  std::size_t operator()(std::uint64_t word) const noexcept {
    __extension__ using uint128 = unsigned __int128;
    const uint128 product = static_cast<uint128>(word) * columns_.size();
    const auto index = static_cast<std::uint64_t>(product >> 64U);
    const column& entry = columns_[index];
    // Compilers turn `?:` into an unpredictable branch.
    const std::uint64_t mask =
        -static_cast<std::uint64_t>(static_cast<std::uint64_t>(product) < entry.threshold);
    return (index & mask) | (entry.alias & ~mask);
  }

 private:
  struct column {
    std::uint64_t threshold = 0;
    std::uint64_t alias = 0;
  };

  std::vector<column> columns_;
};

}  // namespace entrodraw::detail
