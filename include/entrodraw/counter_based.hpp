#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include <entrodraw/discrete_view.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/philox.hpp>
#include <entrodraw/view.hpp>

// Counter-based generation: draw i depends only on the seed, offset + i and its parameters. The
// kernels of cuda.cuh run this code, so the host and every GPU give the same values.

namespace entrodraw {
namespace detail {

template <class View>
inline constexpr bool has_parameters =
    !std::is_same_v<View, distribution_view> && !std::is_same_v<View, discrete_view>;

template <class Result>
ENTRODRAW_HOST_DEVICE Result convert_draw(double x) {
  static_assert(std::is_floating_point_v<Result>, "real draws need an array of double or float");
  return static_cast<Result>(x);
}

/// An invalid integer, or one that `Result` cannot hold, gives NaN or the minimum of `Result`.
template <class Result>
ENTRODRAW_HOST_DEVICE Result convert_draw(std::int64_t n) {
  static_assert(std::is_signed_v<Result>, "integer draws need a signed or floating-point array");
  if constexpr (std::is_floating_point_v<Result>) {
    return n == invalid_integer ? static_cast<Result>(edraw_nan()) : static_cast<Result>(n);
  } else {
    constexpr std::int64_t max = INT64_MAX >> (64 - 8 * sizeof(Result));
    return static_cast<Result>(n >= -max && n <= max ? n : -max - 1);
  }
}

/// The arguments of one call.
template <class Result>
struct draw_request {
  Result* draws;
  std::size_t count;
  std::uint64_t seed;
  std::uint64_t offset;

  template <class View, class... Values>
  ENTRODRAW_HOST_DEVICE void fill_one(const View& view, std::size_t i,
                                      const Values*... parameters) const {
    const philox::word_pair words = philox::get_words(seed, (offset + i) / 2);
    draws[i] = convert_draw<Result>(
        view.draw((offset + i) % 2 == 0 ? words.even : words.odd, parameters[i]...));
  }

  [[nodiscard]] ENTRODRAW_HOST_DEVICE std::size_t count_pairs() const {
    return count / 2 + ((count | offset) & 1U);
  }

  /// Sets both draws of one Philox counter: 2 pair - offset % 2 and the next, if they are in range.
  template <class View>
  ENTRODRAW_HOST_DEVICE void fill_pair(const View& view, std::size_t pair) const {
    struct alignas(2 * sizeof(Result)) result_pair {
      Result even, odd;
    };
    const philox::word_pair words = philox::get_words(seed, offset / 2 + pair);
    const result_pair results{convert_draw<Result>(view.draw(words.even)),
                              convert_draw<Result>(view.draw(words.odd))};
    const std::size_t first = 2 * pair - (offset & 1U);  // It may wrap to -1.
    if (first < count - 1 &&
        reinterpret_cast<std::uintptr_t>(draws + first) % sizeof results == 0) {
      *reinterpret_cast<result_pair*>(draws + first) = results;
      return;
    }
    if (first < count) draws[first] = results.even;
    if (first + 1 < count) draws[first + 1] = results.odd;
  }

  template <class View, class... Values>
  void check(const View& view, const Values*... parameters) const {
    static_assert(has_parameters<View> == (sizeof...(Values) > 0),
                  "pass one array for each parameter of a family, and none for a distribution");
    if constexpr (has_parameters<View>) {
      if (view.parameter_count() != sizeof...(Values)) {
        throw invalid_argument("generate_random: the family has " +
                               std::to_string(view.parameter_count()) + " parameters, but " +
                               std::to_string(sizeof...(Values)) + " arrays were given");
      }
    }
    if (count == 0) return;
    if (draws == nullptr || (... || (parameters == nullptr)))
      throw invalid_argument("generate_random: an array is null, but count is " +
                             std::to_string(count));
    if (count - 1 > ~offset)
      throw invalid_argument("generate_random: offset + count exceeds 2^64; use another seed");
  }
};

}  // namespace detail

/// Sets draws[i], for i below `count`, to the draw of `view` for word offset + i of `philox(seed)`
/// and element i of each array of parameters. An invalid parameter gives NaN, or the minimum of an
/// integer type.
template <class View, class Result, class... Values>
void generate_random(const View& view, Result* draws, std::size_t count, std::uint64_t seed,
                     std::uint64_t offset, const Values*... parameters) {
  const detail::draw_request<Result> request{draws, count, seed, offset};
  request.check(view, parameters...);
  if constexpr (detail::has_parameters<View>) {
    for (std::size_t i = 0; i < count; ++i) request.fill_one(view, i, parameters...);
  } else {
    for (std::size_t pair = 0; pair < request.count_pairs(); ++pair) request.fill_pair(view, pair);
  }
}

}  // namespace entrodraw
