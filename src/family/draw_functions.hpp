#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <entrodraw/family.hpp>

// A draw is written for either an array of parameters or separate values. These add the other form.

namespace entrodraw::families {

/// For `Draw(state, word, values...)`, with one value for each of J.
template <auto Draw, std::size_t... J>
detail::draw_functions adapt_value_draw(std::index_sequence<J...> /*indices*/) {
  return {[](const detail::family_state& state, std::uint64_t word, const double* p) {
            return Draw(state, word, p[J]...);
          },
          reinterpret_cast<void (*)()>(Draw)};
}

/// For `Draw(state, word, p)`, with `count` parameters. That is at least the number of `Values`.
template <auto Draw, class... Values>
detail::draw_functions adapt_array_draw(std::size_t count) {
  if constexpr (sizeof...(Values) < max_family_parameters) {
    if (count > sizeof...(Values)) return adapt_array_draw<Draw, Values..., double>(count);
  }
  const auto draw = +[](const detail::family_state& state, std::uint64_t word, Values... values) {
    const std::array<double, max_family_parameters> p{values...};
    return Draw(state, word, p.data());
  };
  return {Draw, reinterpret_cast<void (*)()>(draw)};
}

}  // namespace entrodraw::families
