#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <entrodraw/detail/discrete_family_kernel.hpp>

namespace entrodraw::integers {

/// The intervals of the real parameter, for each member: each combination of integer parameters.
class interval_guide {
 public:
  interval_guide() = default;
  /// Member k has the intervals from member_ends[k - 1] to member_ends[k]. They ascend, and cover
  /// `range`. Each member gets about `cell_count` cells of the guide.
  interval_guide(std::vector<double> starts, std::span<const std::uint32_t> member_ends,
                 domain range, std::size_t cell_count);

  [[nodiscard]] std::span<const double> starts() const { return {starts_.data(), size()}; }
  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  /// Sets the locator, the axes and their sizes.
  void fill_tables(std::span<const parameter> parameters, detail::discrete_tables& tables) const;

 private:
  std::vector<double> starts_;
  std::vector<detail::interval_range> cells_;
  detail::interval_locator locator_{};
  std::uint32_t cells_per_member_ = 0;
};

}  // namespace entrodraw::integers
