#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <entrodraw/detail/discrete_family_kernel.hpp>
#include <entrodraw/discrete.hpp>
#include <entrodraw/family_density.hpp>

namespace entrodraw {

namespace detail {
struct discrete_family_state;
}

/// How a family of distributions over integers was trained, and how accurate it is.
struct discrete_family_report {
  using is_entrodraw_report = void;
  /// Under rejection a draw evaluates f a few times, and quantiles and probabilities sum it.
  sampling_method method = sampling_method::inversion;
  double tolerance = 0;  ///< 0 for tabulated weights, which are exact within rounding.
  double u_error = 0;    ///< The error in probability, measured at points that were not fitted.
  std::size_t evaluations = 0;
  std::size_t cells = 0;  ///< The number of subdivisions of the parameter range.
  std::size_t bytes = 0;
};

/// One labelled value per line.
ENTRODRAW_API std::string to_string(const discrete_family_report& report);

/// Draws integers from p(n | parameters), with parameters that may change on every call.
///
/// A constructor trains a model that meets its tolerance over the whole range, or throws `error`.
/// The model never changes and copies share it, so drawing is safe from any number of threads.
/// Each method takes one number for each parameter, or one `const double*` to them all, and throws
/// `invalid_argument` if one is NaN or out of range, or if every weight is 0 there.
class ENTRODRAW_API discrete_family {
 public:
  using result_type = std::int64_t;

  /// `f` is a formula in n (or x) and the parameters, a callable `f(n, p...)` or
  /// `f(n, const double* p)`, or `log_density` of either. It need not be normalized. `range`
  /// includes its ends, which may depend on the parameters.
  discrete_family(const family_density& f, const family_domain& range,
                  const std::vector<parameter>& parameters, const options& settings = options());
  /// A choice of an index of `alternatives`. Each tabulates its weight against one parameter on a
  /// grid of its own, outside which the weight is 0.
  explicit discrete_family(const std::vector<table>& alternatives, const std::string& name = "p");
  /// The same on one ascending grid: weights[i][k] is the weight of alternative k at grid[i]. A
  /// value given twice marks a jump.
  discrete_family(const std::vector<double>& grid, const std::vector<std::vector<double>>& weights,
                  interpolation law, const std::string& name = "p");

  // There are no move operations, so that a moved-from family can still draw.
  discrete_family(const discrete_family&) = default;
  discrete_family& operator=(const discrete_family&) = default;
  ~discrete_family() = default;

  /// One draw, from one 64-bit word of any engine.
  template <class Engine, class... Values>
  [[gnu::always_inline]] result_type operator()(Engine& rng, Values... values) const {
    return decode(detail::draw_word(rng), detail::is_quasi_random<Engine>, values...);
  }

  /// Fills `draws` as a loop of single calls would. `values` is one array for each parameter, or
  /// one array of interleaved parameters.
  template <class Range, class Engine, class... Arrays,
            class = decltype(std::size(std::declval<Range&>()))>
  void generate_random(Range&& draws, Engine& rng, const Arrays&... values) const {
    const std::array<std::size_t, sizeof...(Arrays)> sizes{std::size(values)...};
    check_sizes(sizes.data(), sizes.size(), std::size(draws));
    if constexpr (detail::is_array_of<result_type, Range> && sizeof...(Arrays) == 1 &&
                  (std::is_convertible_v<decltype(std::data(values)), const double*> && ...)) {
      if (tables_.shortcut.count != 0)
        return generate_random(std::data(draws), std::size(draws), rng, std::data(values)...);
    }
    detail::fill_integers(draws, rng, [&](std::uint64_t word, std::size_t i) {
      if constexpr (sizeof...(Arrays) == 1) {
        if (tables_.parameter_count != 1)
          return decode_interleaved(word, detail::is_quasi_random<Engine>, std::data(values)..., i);
      }
      return decode(word, detail::is_quasi_random<Engine>, std::data(values)[i]...);
    });
  }

  /// Parameter j of draw i is values[i * parameters().size() + j].
  template <class Engine>
  void generate_random(result_type* draws, std::size_t count, Engine& rng,
                       const double* values) const {
    std::array<std::uint64_t, block_size> words;  // NOLINT(*-member-init)
    for (std::size_t first = 0; first < count; first += block_size) {
      const std::size_t size = count - first < block_size ? count - first : block_size;
      detail::fill_words(rng, words.data(), size);
      decode_block(words.data(), detail::is_quasi_random<Engine>,
                   values + first * tables_.parameter_count, size, draws + first);
    }
  }

  /// The smallest n with cdf(n) >= u. Throws unless u lies in [0, 1].
  template <class... Values>
  [[nodiscard]] result_type quantile(double u, Values... values) const {
    return get_quantile(u, make_point(values...));
  }

  /// The probability of a draw at or below n.
  template <class... Values>
  [[nodiscard]] double cdf(result_type n, Values... values) const {
    return get_probability(detail::no_integer, n, make_point(values...));
  }

  /// The probability of a draw above n.
  template <class... Values>
  [[nodiscard]] double upper_cdf(result_type n, Values... values) const {
    return get_probability(n, INT64_MAX, make_point(values...));
  }

  /// The probability of n.
  template <class... Values>
  [[nodiscard]] double pmf(result_type n, Values... values) const {
    return get_probability(n == detail::no_integer ? n : n - 1, n, make_point(values...));
  }

  /// Whether some weight is positive, as none is below a threshold.
  template <class... Values>
  [[nodiscard]] bool can_draw(Values... values) const {
    return has_weight(make_point(values...));
  }

  /// The sum of tabulated weights, such as a total cross-section. Throws for a formula or callable.
  [[nodiscard]] double total_weight(double value) const;

  [[nodiscard]] const std::vector<parameter>& parameters() const noexcept;
  [[nodiscard]] discrete_family_report report() const;

  /// For `save` and `load`. A file cannot store callables, so pass those of a family that keeps
  /// them to `load`, as to the constructor.
  [[nodiscard]] std::string serialize() const;
  static discrete_family deserialize(std::string_view bytes);
  static discrete_family deserialize(std::string_view bytes, const family_density& f,
                                     const family_domain& range);

  friend bool operator==(const discrete_family& a, const discrete_family& b) {
    return a.state_ == b.state_ || a.serialize() == b.serialize();
  }
  friend bool operator!=(const discrete_family& a, const discrete_family& b) { return !(a == b); }

 private:
  friend detail::access;
  using point = std::array<double, max_family_parameters>;
  static constexpr std::size_t block_size = 256;

  explicit discrete_family(std::shared_ptr<const detail::discrete_family_state> state);
  /// The arrays live as long as any copy of this family.
  [[nodiscard]] const detail::discrete_tables& get_state() const noexcept { return tables_; }

  template <class... Values>
  static constexpr bool are_numbers = std::conjunction_v<std::is_convertible<Values, double>...>;

  template <class... Values>
  [[nodiscard]] point make_point(Values... values) const {
    if constexpr (are_numbers<Values...>) {
      static_assert(sizeof...(Values) >= 1 && sizeof...(Values) <= max_family_parameters,
                    "pass one value for each parameter of the family");
      if (sizeof...(Values) != tables_.parameter_count) throw_count_mismatch(sizeof...(Values));
      return {static_cast<double>(values)...};
    } else {
      static_assert(sizeof...(Values) == 1, "pass numbers, or one pointer to an array of them");
      return load_point(values...);
    }
  }

  template <class... Values>
  [[nodiscard, gnu::always_inline]] result_type decode(std::uint64_t word, bool is_monotone,
                                                       Values... values) const {
    if constexpr (are_numbers<Values...>) {
      const std::array<double, sizeof...(Values)> p{static_cast<double>(values)...};
      if constexpr (sizeof...(Values) == 1) {
        const result_type n = detail::try_shortcut(tables_, p[0], word);
        if (__builtin_expect(static_cast<long>(n != detail::no_integer), 1) != 0) return n;
      }
      if (p.size() == tables_.parameter_count) {
        const result_type n = detail::invert_tables(tables_, sizeof...(Values), p.data(),
                                                    detail::to_family_probability(word), word);
        if (__builtin_expect(static_cast<long>(n != detail::no_integer), 1) != 0) return n;
      }
      return decode_point(word, is_monotone, make_point(values...).data());
    } else {
      return decode_point(word, is_monotone, values...);
    }
  }

  template <class T>
  [[nodiscard]] result_type decode_interleaved(std::uint64_t word, bool is_monotone,
                                               const T* values, std::size_t index) const {
    point p{};
    for (std::size_t j = 0; j < tables_.parameter_count; ++j)
      p[j] = static_cast<double>(values[index * tables_.parameter_count + j]);
    return decode_point(word, is_monotone, p.data());
  }

  [[noreturn]] void throw_count_mismatch(std::size_t value_count) const;
  void check_sizes(const std::size_t* sizes, std::size_t array_count, std::size_t draw_count) const;
  [[nodiscard]] point load_point(const double* values) const;
  [[nodiscard]] result_type decode_point(std::uint64_t word, bool is_monotone,
                                         const double* p) const;
  void decode_block(const std::uint64_t* words, bool is_monotone, const double* values,
                    std::size_t count, result_type* draws) const;
  [[nodiscard]] result_type get_quantile(double u, const point& p) const;
  /// Of a draw in (after, last].
  [[nodiscard]] double get_probability(result_type after, result_type last, const point& p) const;
  [[nodiscard]] bool has_weight(const point& p) const;

  std::shared_ptr<const detail::discrete_family_state> state_;
  detail::discrete_tables tables_;
};

}  // namespace entrodraw
