#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "family/envelope/envelope.hpp"

namespace entrodraw::families {

/// Rebuilds most bins of one variable from their slots and one more word. A bin is read so rarely
/// that its own record would have left every cache.
class bin_decoder {
 public:
  bin_decoder() = default;
  bin_decoder(const envelope& model, const edraw_envelope& e) {
    for (std::size_t c = 0; c < model.components.size(); ++c)
      maps_[c] = model.get_constant_map(c).value_or(std::array{0.0, 1.0});
    for (const edraw_bin& bin : model.bins) {
      words_.push_back((bin.mass * max_component_count + bin.component) * 2 +
                       (bin.is_conditional != 0 ? 1 : 0));
      const edraw_bin copy = decode(e, e.parameter_count, words_.size() - 1);
      if (copy.start != bin.start || copy.end != bin.end || copy.mass != bin.mass ||
          copy.skew != bin.skew)
        words_.back() = 0;
    }
  }

  void prefetch(std::size_t index) const { __builtin_prefetch(&words_[index]); }

  /// e.bins[index], without `preceding`. n is the parameter count.
  [[nodiscard, gnu::always_inline]] edraw_bin decode(const edraw_envelope& e, std::uint32_t n,
                                                     std::size_t index) const {
    const std::uint32_t word = words_[index];
    if (word == 0) return e.bins[index];
    const std::uint32_t* slot = edraw_get_slot(&e, index);
    const auto component = static_cast<std::uint16_t>(word / 2 % max_component_count);
    const auto [origin, scale] = maps_[component];
    const double start = (edraw_get_slot_start(slot, n, e.slot_size) - origin) * scale;
    return {start,
            start + std::abs(edraw_get_half(slot, EDRAW_HALF_WIDTH)),
            static_cast<std::uint32_t>(word / 2 / max_component_count),
            static_cast<float>(edraw_get_half(slot, EDRAW_HALF_SKEW)),
            0,
            component,
            static_cast<std::uint16_t>(word % 2)};
  }

 private:
  std::array<std::array<double, 2>, max_component_count> maps_{};  // The origins and the scales.
  // The mass, the component and `is_conditional`, or 0 if the slot does not give the rest exactly.
  std::vector<std::uint32_t> words_;
};

}  // namespace entrodraw::families
