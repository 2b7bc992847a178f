#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <entrodraw/detail/kernel.h>
#include <entrodraw/detail/access.hpp>
#include <entrodraw/detail/sampler.hpp>
#include <entrodraw/detail/stream.hpp>
#include <entrodraw/detail/word.hpp>
#include <entrodraw/error.hpp>

namespace entrodraw {

template <class Real>
class distribution;

/// A weighted sum of distributions. Each has the probability weight / (sum of weights).
class mixture {
 public:
  /// Written as `{weight, distribution}`.
  class term {
   public:
    template <class Real>
    term(double weight, const distribution<Real>& component)
        : value_{weight, detail::access::get_state(component)} {}

   private:
    friend mixture;
    detail::sampler::term value_;
  };

  mixture() = default;
  mixture(std::initializer_list<term> terms) {
    for (const term& item : terms) terms_.push_back(item.value_);
  }

  template <class Real>
  void add(double weight, const distribution<Real>& component) {
    terms_.push_back(term(weight, component).value_);
  }

  [[nodiscard]] bool empty() const noexcept { return terms_.empty(); }

 private:
  friend detail::access;
  [[nodiscard]] const auto& get_state() const { return terms_; }

  std::vector<detail::sampler::term> terms_;
};

/// A RandomNumberDistribution for any density of one variable.
///
/// A constructor trains a model that meets its tolerance, or throws `error`. The model is immutable
/// and copies share it, so drawing is thread-safe.
template <class Real = double>
class distribution : public detail::streamable<distribution<Real>> {
  static_assert(std::is_same_v<Real, double> || std::is_same_v<Real, float>,
                "entrodraw::distribution draws float or double");
  static constexpr bool for_float = std::is_same_v<Real, float>;
  template <class Range>
  using enable_if_range = decltype(std::size(std::declval<Range&>()));

 public:
  using result_type = Real;

  /// A trained model. It has the constructors of the distribution.
  class param_type {
   public:
    using distribution_type = distribution;

    param_type() : sampler_(for_float) {}
    param_type(const univariate_density& f, domain range, const options& settings = options())
        : sampler_(f, range, settings, for_float) {}
    explicit param_type(const table& points, const options& settings = options())
        : sampler_(points, settings, for_float) {}
    explicit param_type(const bins& histogram, const options& settings = options())
        : sampler_(histogram, settings, for_float) {}
    explicit param_type(const lines& values) : sampler_(values, for_float) {}
    explicit param_type(const mixture& sum) : sampler_(detail::access::get_state(sum), for_float) {}

    friend bool operator==(const param_type& a, const param_type& b) {
      return a.sampler_.equals(b.sampler_);
    }
    friend bool operator!=(const param_type& a, const param_type& b) { return !(a == b); }

   private:
    friend distribution;
    explicit param_type(const detail::sampler& model) : sampler_(model) {}

    detail::sampler sampler_;
  };

  /// Uniform on [0, 1].
  distribution() = default;
  /// `f` is a formula in x, a callable, a `batch`, or `log_density` of any. It may be unnormalized.
  distribution(const univariate_density& f, domain range, const options& settings = options())
      : param_(f, range, settings) {}
  explicit distribution(const table& points, const options& settings = options())
      : param_(points, settings) {}
  explicit distribution(const bins& histogram, const options& settings = options())
      : param_(histogram, settings) {}
  explicit distribution(const lines& values) : param_(values) {}
  explicit distribution(const mixture& sum) : param_(sum) {}
  // NOLINTNEXTLINE(modernize-pass-by-value): a model has no move constructor.
  explicit distribution(const param_type& model) : param_(model) {}

  /// One draw, from one 64-bit word of any engine.
  template <class Engine>
  Real operator()(Engine& rng) const {
    return (*this)(rng, param_);
  }

  template <class Engine>
  Real operator()(Engine& rng, const param_type& model) const {
    return decode(model, detail::draw_word(rng));
  }

  /// One draw from the part of the distribution in [cut.lower, cut.upper].
  template <class Engine>
  Real operator()(Engine& rng, domain cut) const {
    return round_result(get_state().decode(detail::draw_word(rng), cut), cut);
  }

  /// Fills a range with the draws that a loop of single calls would give.
  template <class Range, class Engine>
  void generate_random(Range&& draws, Engine& rng) const {
    if constexpr (detail::is_array_of<Real, Range>) {
      generate_random(std::data(draws), std::size(draws), rng);
    } else {
      for (auto&& draw : draws) draw = (*this)(rng);
    }
  }

  template <class Engine>
  void generate_random(Real* draws, std::size_t count, Engine& rng) const {
    if constexpr (std::is_same_v<Engine, engine>) {
      get_state().generate(rng, draws, count, 1);
    } else {
      alignas(64) std::array<std::uint64_t, 512> words;  // NOLINT(*-member-init)
      for (std::size_t offset = 0; offset < count; offset += words.size()) {
        const std::size_t size = count - offset < words.size() ? count - offset : words.size();
        detail::fill_words(rng, words.data(), size);
        get_state().decode(words.data(), draws + offset, size);
      }
    }
  }

  /// As `generate_random`, with the same draws and final state of `rng`, on up to `thread_count`
  /// threads. 0 means one per core.
  void generate_parallel(Real* draws, std::size_t count, engine& rng,
                         unsigned thread_count = 0) const {
    get_state().generate(rng, draws, count, thread_count);
  }

  template <class Range, class = std::enable_if_t<detail::is_array_of<Real, Range>>>
  void generate_parallel(Range&& draws, engine& rng, unsigned thread_count = 0) const {
    generate_parallel(std::data(draws), std::size(draws), rng, thread_count);
  }

  /// The x below which the probability is u. Throws `invalid_argument` unless u is in [0, 1].
  [[nodiscard]] Real quantile(double u) const {
    return is_tabulated(u) ? static_cast<Real>(edraw_quantile(&get_state().decoder(), u))
                           : round_result(get_state().find_extreme_quantile(u, false), support());
  }

  /// The x above which the probability is q. It stays accurate where 1 - q rounds to 1.
  [[nodiscard]] Real upper_quantile(double q) const {
    return is_tabulated(q) ? static_cast<Real>(edraw_upper_quantile(&get_state().decoder(), q))
                           : round_result(get_state().find_extreme_quantile(q, true), support());
  }

  /// The quantile within a cut.
  [[nodiscard]] Real quantile(double u, domain cut) const {
    return round_result(get_state().quantile(u, cut), cut);
  }

  /// The probability of a draw at or below x.
  [[nodiscard]] double cdf(double x) const { return get_state().cdf(x); }
  /// The probability of a draw above x. It stays accurate where cdf(x) rounds to 1.
  [[nodiscard]] double upper_cdf(double x) const { return get_state().upper_cdf(x); }
  /// The normalized density, excluding any `lines`.
  [[nodiscard]] double pdf(double x) const { return get_state().pdf(x); }
  /// The probability of a draw in [cut.lower, cut.upper].
  [[nodiscard]] double probability(domain cut) const { return get_state().probability(cut); }

  /// The same results for `count` arguments, on vector instructions. The output may be the input,
  /// but must not overlap it otherwise. It is unspecified after an invalid argument.
  void quantile(const double* u, Real* x, std::size_t count) const {
    get_state().find_quantiles(u, x, count, false);
  }
  void upper_quantile(const double* q, Real* x, std::size_t count) const {
    get_state().find_quantiles(q, x, count, true);
  }
  void cdf(const double* x, double* u, std::size_t count) const { get_state().cdf(x, u, count); }
  void upper_cdf(const double* x, double* q, std::size_t count) const {
    get_state().upper_cdf(x, q, count);
  }
  void pdf(const double* x, double* f, std::size_t count) const { get_state().pdf(x, f, count); }

  /// The same for two ranges of equal size.
  template <class Input, class Output, class = enable_if_range<Output>>
  void quantile(const Input& u, Output&& x) const {
    check_sizes("quantile", "u", std::size(u), "x", std::size(x));
    evaluate_range<Real>(u, x, [this](auto... arguments) { return this->quantile(arguments...); });
  }
  template <class Input, class Output, class = enable_if_range<Output>>
  void upper_quantile(const Input& q, Output&& x) const {
    check_sizes("upper_quantile", "q", std::size(q), "x", std::size(x));
    evaluate_range<Real>(q, x,
                         [this](auto... arguments) { return this->upper_quantile(arguments...); });
  }
  template <class Input, class Output, class = enable_if_range<Output>>
  void cdf(const Input& x, Output&& u) const {
    check_sizes("cdf", "x", std::size(x), "u", std::size(u));
    evaluate_range<double>(x, u, [this](auto... arguments) { return this->cdf(arguments...); });
  }
  template <class Input, class Output, class = enable_if_range<Output>>
  void upper_cdf(const Input& x, Output&& q) const {
    check_sizes("upper_cdf", "x", std::size(x), "q", std::size(q));
    evaluate_range<double>(x, q,
                           [this](auto... arguments) { return this->upper_cdf(arguments...); });
  }
  template <class Input, class Output, class = enable_if_range<Output>>
  void pdf(const Input& x, Output&& f) const {
    check_sizes("pdf", "x", std::size(x), "f", std::size(f));
    evaluate_range<double>(x, f, [this](auto... arguments) { return this->pdf(arguments...); });
  }

  [[nodiscard]] integral_result integral() const { return get_state().integral(); }
  /// Infinite or NaN if it does not exist.
  [[nodiscard]] double mean() const { return get_state().mean(); }
  /// Infinite if it does not exist.
  [[nodiscard]] double variance() const { return get_state().variance(); }
  /// The domain, without any interval at its ends where f is zero.
  [[nodiscard]] domain support() const { return get_state().support(); }
  [[nodiscard]] distribution_report report() const { return get_state().report(); }

  /// The minimum and maximum draws that any engine can give.
  [[nodiscard]] Real(min)() const { return decode(param_, 0); }
  [[nodiscard]] Real(max)() const { return decode(param_, ~std::uint64_t{0}); }

  void reset() noexcept {}
  [[nodiscard]] param_type param() const { return param_; }
  void param(const param_type& model) { param_ = model; }

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const { return get_state().serialize(); }
  static distribution deserialize(std::string_view bytes) {
    return distribution(detail::sampler::deserialize(bytes, for_float));
  }

  friend bool operator==(const distribution& a, const distribution& b) {
    return a.param_ == b.param_;
  }
  friend bool operator!=(const distribution& a, const distribution& b) { return !(a == b); }

 private:
  friend detail::access;
  explicit distribution(const detail::sampler& model) : param_(param_type(model)) {}
  [[nodiscard]] const detail::sampler& get_state() const noexcept { return param_.sampler_; }

  static Real decode(const param_type& model, std::uint64_t word) {
    return static_cast<Real>(edraw_decode(&model.sampler_.decoder(), word));
  }

  static void check_sizes(const char* function, const char* input, std::size_t input_size,
                          const char* output, std::size_t output_size) {
    if (input_size == output_size) return;
    throw invalid_argument(std::string(function) + ": " + output + ".size() (" +
                           std::to_string(output_size) + ") must equal " + input + ".size() (" +
                           std::to_string(input_size) + ")");
  }

  // `evaluate` takes either one argument, or two pointers and a count.
  template <class Result, class Input, class Output, class Evaluate>
  static void evaluate_range(const Input& input, Output& output, Evaluate evaluate) {
    constexpr bool has_double_array =
        detail::is_array_of<const double, const Input> || detail::is_array_of<double, const Input>;
    if constexpr (has_double_array && detail::is_array_of<Result, Output>) {
      evaluate(std::data(input), std::data(output), std::size(input));
    } else {
      auto result = std::begin(output);
      for (const double argument : input) *result++ = evaluate(argument);
    }
  }

  static bool is_tabulated(double u) { return u >= detail::sampler::min_tabulated && u < 1; }

  // Rounds to the result type without leaving `range`.
  static Real round_result(double x, [[maybe_unused]] domain range) {
    if constexpr (for_float) {
      return detail::round_within(x, range);
    } else {
      return x;
    }
  }

  param_type param_;
};

}  // namespace entrodraw
