#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/envelope_kernel.h>
#include <entrodraw/detail/family_kernel.h>
#include <entrodraw/detail/tabulated_kernel.h>
#include <entrodraw/detail/access.hpp>
#include <entrodraw/detail/stream.hpp>
#include <entrodraw/detail/word.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/family_density.hpp>
#include <entrodraw/family_parameters.hpp>
#include <entrodraw/integral.hpp>
#include <entrodraw/report.hpp>

namespace entrodraw {

namespace detail {
struct family_state;

/// The arrays that the kernels read, and the number of elements in each. A family has a table, an
/// envelope or both, or else is tabulated. One that is absent has a count of 0.
struct family_tables {
  edraw_family view;
  struct {
    std::size_t data, nodes, boxes, box_guide, patch_guide;
  } sizes;
  edraw_envelope envelope;
  struct {
    std::size_t aliases, slots, bins, axis_guide, cell_guide, splits, cells, components,
        instructions, constants;
  } envelope_sizes;
  bool draws_by_rejection;
  edraw_tabulated tabulated;
  struct {
    std::size_t intervals, table_guide, interval_guide;
  } tabulated_sizes;
};

template <class>
using as_double = double;

/// One draw, for a model and this processor. It throws if a parameter is out of range or at a
/// threshold.
struct draw_functions {
  template <class... Values>
  using value_function = double (*)(const family_state&, std::uint64_t word, as_double<Values>...);

  double (*from_array)(const family_state&, std::uint64_t word, const double* p);
  /// A value_function of all the parameters, which then arrive in registers.
  void (*from_values)();
};

/// Parameter j of draw i is first[j][i * stride].
struct parameter_columns {
  std::array<const double*, max_family_parameters> first;
  std::size_t stride;
};
}  // namespace detail

/// How a family was trained, and how accurate it is.
struct family_report {
  using is_entrodraw_report = void;
  /// How it draws: by inversion or by rejection.
  sampling_method method = sampling_method::inversion;
  /// Whether quantiles, probabilities and integrals are read from a table, or else integrate f.
  bool has_table = true;
  /// The estimated mean number of evaluations of f in a draw, over the range of the parameters.
  double evaluations_per_draw = 0;
  /// The fraction of that range in which the envelope fails, so that a draw integrates f.
  double fallback_fraction = 0;
  double tolerance = 0;
  /// The error in probability, measured at points that were not fitted. Without a table, it and
  /// `tail_error` are not measured: they are the tolerance to which f is integrated.
  double u_error = 0;
  /// The relative error of tail probabilities down to 1e-12, measured likewise.
  double tail_error = 0;
  /// For a callable: the search in x can have missed only peaks narrower than this.
  double narrowest_peak = 0;
  std::size_t evaluations = 0;
  std::size_t boxes = 0;    ///< The number of subdivisions of the parameter range.
  std::size_t patches = 0;  ///< Polynomials of the table, or else bins of the envelope.
  std::size_t bytes = 0;
  /// Whether a draw increases with its word.
  bool is_monotone = true;
  /// The largest negative part that was removed from a Legendre series, relative to its integral.
  double clipped_probability = 0;
};

/// One labelled value per line.
ENTRODRAW_API std::string to_string(const family_report& report);

class family_member;

/// Draws from p(x | parameters), with parameters that may change on every call.
///
/// A constructor trains a model that meets its tolerance over the whole range, or throws `error`.
/// The model never changes and copies share it, so drawing is safe from any number of threads.
/// Each method takes one number for each parameter, or one `const double*` to them all, and throws
/// `invalid_argument` if one is NaN or out of range.
class ENTRODRAW_API family {
 public:
  /// `f` is a formula in x and the parameters, a callable `f(x, p...)` or `f(x, const double* p)`,
  /// or `log_density` of either. It need not be normalized.
  family(const family_density& f, const family_domain& range,
         const std::vector<parameter>& parameters, const options& settings = options());
  /// Tables at two or more ascending values of one parameter. A value given twice marks a jump.
  family(const std::vector<family_table>& tables, const family_laws& laws,
         const std::string& name = "p", const options& settings = options());

  // There are no move operations, so that a moved-from family can still draw.
  family(const family&) = default;
  family& operator=(const family&) = default;
  ~family() = default;

  /// One draw, from one 64-bit word of any engine.
  template <class Engine, class... Values>
  [[gnu::always_inline]] double operator()(Engine& rng, Values... values) const {
    const std::uint64_t word = detail::draw_word(rng);
    if constexpr (detail::is_quasi_random<Engine>) return invert(word, values...);
    const auto p = gather_values(values...);
    if (sizeof...(Values) == 1 && tabulated_.method != EDRAW_INVERT_MIXTURE)
      return draw_tabulated(word, p[0]);
    if constexpr (are_numbers<Values...>) {
      using function = detail::draw_functions::value_function<Values...>;
      return reinterpret_cast<function>(draw_.from_values)(*state_, word,
                                                           static_cast<double>(values)...);
    } else {
      return draw_.from_array(*state_, word, p);
    }
  }

  /// One draw from the part of the distribution inside `cut`, which may change on every call.
  template <class Engine, class... Values>
  double operator()(Engine& rng, domain cut, Values... values) const {
    return draw_in_cut(detail::draw_word(rng), detail::is_quasi_random<Engine>, cut,
                       make_point(values...));
  }

  /// For a tabulated family: a draw, with the table and the interval that gave it.
  template <class Engine>
  table_draw draw_located(Engine& rng, double p) const {
    return decode_located(detail::draw_word(rng), p);
  }

  /// One of the tables' extra `columns` at a draw. It is constant in an interval under the
  /// histogram law, and otherwise linear.
  [[nodiscard]] double interpolate_column(const table_draw& draw, std::size_t column) const;

  /// Fills `draws` as a loop of single calls would. `values` is one array for each parameter, or
  /// one array of interleaved parameters.
  template <class Range, class Engine, class... Arrays,
            class = decltype(std::size(std::declval<Range&>()))>
  void generate_random(Range&& draws, Engine& rng, const Arrays&... values) const {
    const std::array<const double*, sizeof...(Arrays)> arrays{std::data(values)...};
    const std::array<std::size_t, sizeof...(Arrays)> sizes{std::size(values)...};
    fill_range(draws, rng,
               make_columns(arrays.data(), sizes.data(), arrays.size(), std::size(draws)));
  }

  /// Parameter j of draw i is values[i * parameters().size() + j].
  template <class Engine>
  void generate_random(double* draws, std::size_t count, Engine& rng, const double* values) const {
    const std::size_t size = count * parameter_count_;
    fill_draws(draws, count, rng, make_columns(&values, &size, 1, count));
  }

  /// The x below which the probability is u. Throws unless u lies in [0, 1].
  template <class... Values>
  [[nodiscard]] double quantile(double u, Values... values) const {
    return u > 0 && u < 1 ? invert(edraw_to_word(u), values...)
                          : get_end_quantile(u, false, make_point(values...));
  }

  /// The quantile of the part of the distribution inside `cut`.
  template <class... Values>
  [[nodiscard]] double quantile(double u, domain cut, Values... values) const {
    return get_cut_quantile(u, cut, make_point(values...));
  }

  /// The x above which the probability is q. It stays accurate where 1 - q rounds to 1.
  template <class... Values>
  [[nodiscard]] double upper_quantile(double q, Values... values) const {
    return q > 0 && q < 1 ? invert(~edraw_to_word(q), values...)
                          : get_end_quantile(q, true, make_point(values...));
  }

  /// The probability of a draw at or below x.
  template <class... Values>
  [[nodiscard]] double cdf(double x, Values... values) const {
    return evaluate_cdf(x, false, make_point(values...));
  }

  /// The probability of a draw above x. It stays accurate where cdf rounds to 1.
  template <class... Values>
  [[nodiscard]] double upper_cdf(double x, Values... values) const {
    return evaluate_cdf(x, true, make_point(values...));
  }

  /// The normalized density.
  template <class... Values>
  [[nodiscard]] double pdf(double x, Values... values) const {
    return evaluate_pdf(x, make_point(values...));
  }

  /// The integral of f over x, such as a total cross-section. It is 0 at a threshold.
  template <class... Values>
  [[nodiscard]] integral_result integral(Values... values) const {
    return evaluate_integral(make_point(values...));
  }

  /// The limits of x.
  template <class... Values>
  [[nodiscard]] domain support(Values... values) const {
    return evaluate_support(make_point(values...));
  }

  /// The standard distribution at fixed parameters. It shares this model, and trains nothing.
  template <class... Values>
  [[nodiscard]] family_member at(Values... values) const;

  [[nodiscard]] const std::vector<parameter>& parameters() const noexcept;
  [[nodiscard]] family_report report() const;

  /// For `save` and `load`. A file cannot store callables, so pass those of a family that keeps
  /// them to `load`, as to the constructor.
  [[nodiscard]] std::string serialize() const;
  static family deserialize(std::string_view bytes);
  static family deserialize(std::string_view bytes, const family_density& f,
                            const family_domain& range);

  friend bool operator==(const family& a, const family& b) { return a.equals(b); }
  friend bool operator!=(const family& a, const family& b) { return !a.equals(b); }

 private:
  friend family_member;
  friend detail::access;
  using point = std::array<double, max_family_parameters>;
  using columns = detail::parameter_columns;

  /// Uniform on [0, 1], independent of its one parameter.
  family();
  explicit family(std::shared_ptr<const detail::family_state> state);
  /// The arrays live as long as any copy of this family.
  [[nodiscard]] const detail::family_tables& get_state() const noexcept;

  template <class... Values>
  static constexpr bool are_numbers = std::conjunction_v<std::is_convertible<Values, double>...>;

  /// The parameters of a call as an array, or as the caller's pointer.
  template <class... Values>
  [[nodiscard, gnu::always_inline]] auto gather_values(Values... values) const {
    if constexpr (are_numbers<Values...>) {
      static_assert(sizeof...(Values) >= 1 && sizeof...(Values) <= max_family_parameters,
                    "pass one value for each parameter of the family");
      if (sizeof...(Values) != parameter_count_) throw_count_mismatch(sizeof...(Values));
      return std::array<double, sizeof...(Values) < 3 ? 3 : sizeof...(Values)>{
          static_cast<double>(values)...};
    } else {
      static_assert(sizeof...(Values) == 1, "pass numbers, or one pointer to an array of them");
      const double* all = (values, ...);  // nvcc 13 crashes on the pack in braces.
      __asm__("" : "+r"(all));  // Or GCC warns of reads that the parameter count prevents.
      return all;
    }
  }

  template <class... Values>
  [[nodiscard]] point make_point(Values... values) const {
    const auto p = gather_values(values...);
    return load_point(&p[0]);
  }

  template <class... Values>
  [[nodiscard, gnu::always_inline]] double invert(std::uint64_t word, Values... values) const {
    if constexpr (sizeof...(Values) <= 3) {
      const auto p = gather_values(values...);
      if (view_.parameter_count != 0) {
        const double x = are_numbers<Values...>
                             ? edraw_family_decode_n(&view_, sizeof...(Values), word, &p[0])
                             : edraw_family_decode(&view_, word, &p[0]);
        if (x == x) return x;  // NOLINT(misc-redundant-expression)
      }
    }
    return invert_without_table(word, make_point(values...));
  }

  [[nodiscard, gnu::always_inline]] double draw_tabulated(std::uint64_t word, double p) const {
    const double x = edraw_draw_tabulated(&tabulated_, word, p);
    if (x != x) throw_undrawable(p);  // NOLINT(misc-redundant-expression)
    return x;
  }

  template <class Engine>
  void fill_draws(double* draws, std::size_t count, Engine& rng, const columns& values) const {
    alignas(64) std::array<std::uint64_t, 512> words;  // NOLINT(*-member-init)
    for (std::size_t first = 0; first < count; first += words.size()) {
      const std::size_t block_size = count - first < words.size() ? count - first : words.size();
      detail::fill_words(rng, words.data(), block_size);
      decode_block(words.data(), detail::is_quasi_random<Engine>, values, first, block_size, draws);
    }
  }

  template <class Range, class Engine>
  void fill_range(Range& draws, Engine& rng, const columns& values) const {
    if constexpr (detail::is_array_of<double, Range>) {
      fill_draws(std::data(draws), std::size(draws), rng, values);
    } else {
      point p{};
      std::size_t offset = 0;
      for (auto&& draw : draws) {
        for (std::size_t j = 0; j < parameter_count_; ++j) p[j] = values.first[j][offset];
        draw = (*this)(rng, p.data());
        offset += values.stride;
      }
    }
  }

  [[noreturn]] void throw_count_mismatch(std::size_t value_count) const;
  [[noreturn]] void throw_undrawable(double p) const;
  [[nodiscard]] table_draw decode_located(std::uint64_t word, double p) const;
  [[nodiscard]] double invert_without_table(std::uint64_t word, const point& p) const;
  [[nodiscard]] double draw_in_cut(std::uint64_t word, bool is_monotone, domain cut,
                                   const point& p) const;
  [[nodiscard]] double get_cut_quantile(double u, domain cut, const point& p) const;
  [[nodiscard]] point load_point(const double* values) const;
  void check_drawable(const point& p) const;
  [[nodiscard]] columns make_columns(const double* const* arrays, const std::size_t* sizes,
                                     std::size_t array_count, std::size_t draw_count) const;
  void decode_block(const std::uint64_t* words, bool is_monotone, const columns& values,
                    std::size_t first, std::size_t count, double* draws) const;
  [[nodiscard]] double get_end_quantile(double probability, bool is_upper, const point& p) const;
  [[nodiscard]] double evaluate_cdf(double x, bool is_upper, const point& p) const;
  [[nodiscard]] double evaluate_pdf(double x, const point& p) const;
  [[nodiscard]] integral_result evaluate_integral(const point& p) const;
  [[nodiscard]] domain evaluate_support(const point& p) const;
  [[nodiscard]] bool equals(const family& other) const;

  std::shared_ptr<const detail::family_state> state_;
  detail::draw_functions draw_;
  // Copies of the state's fields, which save a draw an indirection.
  std::uint32_t parameter_count_;
  edraw_family view_;
  edraw_tabulated tabulated_;
};

/// A family at fixed parameters: a RandomNumberDistribution, and its own `param_type`.
class family_member : public detail::streamable<family_member> {
 public:
  using result_type = double;
  using param_type = family_member;
  using distribution_type = family_member;

  /// Uniform on [0, 1].
  family_member() = default;

  template <class Engine>
  double operator()(Engine& rng) const {
    return family_(rng, values());
  }
  template <class Engine>
  double operator()(Engine& rng, const param_type& other) const {
    return other(rng);
  }

  /// Fills a range with the draws that single calls would give.
  template <class Range, class Engine>
  void generate_random(Range&& draws, Engine& rng) const {
    family::columns constants{};
    for (std::size_t j = 0; j < values_.size(); ++j) constants.first[j] = values() + j;
    family_.fill_range(draws, rng, constants);
  }

  [[nodiscard]] double quantile(double u) const { return family_.quantile(u, values()); }
  [[nodiscard]] double upper_quantile(double q) const {
    return family_.upper_quantile(q, values());
  }
  [[nodiscard]] double cdf(double x) const { return family_.cdf(x, values()); }
  [[nodiscard]] double upper_cdf(double x) const { return family_.upper_cdf(x, values()); }
  [[nodiscard]] double pdf(double x) const { return family_.pdf(x, values()); }
  [[nodiscard]] integral_result integral() const { return family_.integral(values()); }
  [[nodiscard]] domain support() const { return family_.support(values()); }
  [[nodiscard]] family_report report() const { return family_.report(); }

  /// Bounds on the draws, which may be infinite.
  [[nodiscard]] double(min)() const { return support().lower; }
  [[nodiscard]] double(max)() const { return support().upper; }

  void reset() noexcept {}
  [[nodiscard]] param_type param() const { return *this; }
  void param(const param_type& other) { *this = other; }

  /// For the stream operators.
  [[nodiscard]] ENTRODRAW_API std::string serialize() const;
  ENTRODRAW_API static family_member deserialize(std::string_view bytes);

  friend bool operator==(const family_member& a, const family_member& b) {
    return a.values_ == b.values_ && a.family_ == b.family_;
  }
  friend bool operator!=(const family_member& a, const family_member& b) { return !(a == b); }

 private:
  friend family;

  family_member(const family& parent, const family::point& p) : family_(parent), values_(p) {
    family_.check_drawable(values_);
  }

  [[nodiscard]] const double* values() const { return values_.data(); }

  family family_;
  family::point values_{};
};

template <class... Values>
family_member family::at(Values... values) const {
  return {*this, make_point(values...)};
}

}  // namespace entrodraw
