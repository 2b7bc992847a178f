#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/access.hpp>
#include <entrodraw/detail/discrete_kernel.hpp>
#include <entrodraw/detail/stream.hpp>
#include <entrodraw/detail/word.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/integral.hpp>
#include <entrodraw/options.hpp>
#include <entrodraw/report.hpp>
#include <entrodraw/table.hpp>
#include <entrodraw/univariate_density.hpp>

namespace entrodraw {

namespace detail {
struct discrete_state;

/// Fills a range with `draw(word, index)`, for the words that single draws would take.
template <class Range, class Engine, class Draw>
void fill_integers(Range& draws, Engine& rng, const Draw& draw) {
  using value_type = typename std::iterator_traits<decltype(std::begin(draws))>::value_type;
  std::size_t index = 0;
  for (auto&& element : draws) element = static_cast<value_type>(draw(draw_word(rng), index++));
}

/// The largest integer at or below x, within the range of any draw. Throws if x is NaN.
ENTRODRAW_API std::int64_t floor_to_integer(double x);

/// The range of `count` elements at an address.
template <class T>
struct array_range {
  T* first;
  std::size_t count;
  [[nodiscard]] T* begin() const { return first; }
  [[nodiscard]] T* end() const { return first + count; }
};
}  // namespace detail

namespace maxent {
class discrete_distribution;
}

/// The size and the accuracy of a distribution over integers.
struct discrete_report {
  using is_entrodraw_report = void;
  std::size_t state_count = 0;  ///< Integers, and blocks of integers, in its table.
  std::size_t bytes = 0;        ///< Of its tables.
  double tolerance = 0;         ///< 0 for given weights, which are exact within rounding.
  double u_error = 0;           ///< The estimated error in probability.
  std::size_t evaluations = 0;
};

/// One labelled value per line.
ENTRODRAW_API std::string to_string(const discrete_report& report);

/// A RandomNumberDistribution for any probability mass function, and its own `param_type`.
///
/// A constructor trains a model that meets its tolerance, or throws `error`. The model is immutable
/// and copies share it, so drawing is thread-safe.
class ENTRODRAW_API discrete : public detail::streamable<discrete> {
 public:
  using result_type = std::int64_t;
  using param_type = discrete;
  using distribution_type = discrete;

  /// Always draws 0.
  discrete();
  /// `f` is a formula in n (or x), a callable, a `batch`, or `log_density` of any. It may be
  /// unnormalized, and is evaluated only at the integers of `range`, which includes its ends.
  discrete(const univariate_density& f, domain range, const options& settings = options());
  /// weights[i] is the weight of the integer first + i.
  explicit discrete(std::vector<double> weights, std::int64_t first = 0);
  discrete(std::initializer_list<double> weights) : discrete(std::vector<double>(weights)) {}
  /// Integers with their weights, in any order. The weights of a repeated integer are added.
  explicit discrete(const lines& values);

  // There are no move operations, so that a moved-from distribution can still draw.
  discrete(const discrete&) = default;
  discrete& operator=(const discrete&) = default;
  ~discrete() = default;

  /// One draw, from one 64-bit word of any engine. It increases with the word.
  template <class Engine>
  result_type operator()(Engine& rng) const {
    return detail::decode_integer(decoder_, detail::draw_word(rng));
  }
  template <class Engine>
  result_type operator()(Engine& rng, const param_type& other) const {
    return other(rng);
  }

  /// Fills a range with the draws that a loop of single calls would give.
  template <class Range, class Engine>
  void generate_random(Range&& draws, Engine& rng) const {
    detail::fill_integers(draws, rng, [table = decoder_](std::uint64_t word, std::size_t) {
      return detail::decode_integer(table, word);
    });
  }
  template <class Engine>
  void generate_random(result_type* draws, std::size_t count, Engine& rng) const {
    generate_random(detail::array_range<result_type>{draws, count}, rng);
  }

  /// The smallest n of positive probability with cdf(n) >= u. Throws unless u is in [0, 1].
  [[nodiscard]] result_type quantile(double u) const;
  /// The smallest such n with upper_cdf(n) <= q. It stays accurate where 1 - q rounds to 1.
  [[nodiscard]] result_type upper_quantile(double q) const;
  /// The probability of a draw at or below n.
  [[nodiscard]] double cdf(result_type n) const;
  /// The probability of a draw above n. It stays accurate where cdf(n) rounds to 1.
  [[nodiscard]] double upper_cdf(result_type n) const;
  /// The probability of n.
  [[nodiscard]] double pmf(result_type n) const;
  /// The sum of f over the range.
  [[nodiscard]] integral_result integral() const;
  [[nodiscard]] discrete_report report() const noexcept;

  /// The quantiles of 0 and 1, which bound the draws.
  [[nodiscard]] result_type(min)() const noexcept;
  [[nodiscard]] result_type(max)() const noexcept;

  void reset() noexcept {}
  [[nodiscard]] param_type param() const { return *this; }
  void param(const param_type& other) { *this = other; }

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const;
  static discrete deserialize(std::string_view bytes);

  friend bool operator==(const discrete& a, const discrete& b) { return a.equals(b); }
  friend bool operator!=(const discrete& a, const discrete& b) { return !a.equals(b); }

 private:
  friend detail::access;
  friend maxent::discrete_distribution;

  explicit discrete(std::shared_ptr<const detail::discrete_state> state);
  [[nodiscard]] const detail::discrete_decoder& get_state() const noexcept { return decoder_; }
  [[nodiscard]] const std::vector<double>& get_probabilities() const noexcept;
  [[nodiscard]] bool equals(const discrete& other) const;

  std::shared_ptr<const detail::discrete_state> state_;
  detail::discrete_decoder decoder_;
};

}  // namespace entrodraw
