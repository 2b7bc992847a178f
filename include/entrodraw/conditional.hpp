#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/word.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/multivariate.hpp>

namespace entrodraw {

/// What was fitted.
struct conditional_report {
  using is_entrodraw_report = void;
  std::string method;     ///< Such as "3 Gaussians, warped".
  std::size_t bytes = 0;  ///< Of the saved model.
};

ENTRODRAW_API std::string to_string(const conditional_report& report);

/// Draws a vector y given a vector x, which may change on every call. See `estimate_conditional`.
///
/// It is immutable and copies share it, so drawing is thread-safe. Every method that takes x throws
/// `invalid_argument` if a value is NaN or out of range.
class ENTRODRAW_API conditional {
 public:
  // There is no move constructor, so that a moved-from object can still draw.
  conditional(const conditional&) = default;
  conditional& operator=(const conditional&) = default;
  ~conditional() = default;

  [[nodiscard]] const std::vector<variable>& conditions() const noexcept;
  [[nodiscard]] const std::vector<variable>& variables() const noexcept;
  [[nodiscard]] conditional_report report() const;

  /// Writes one y.
  template <class Engine>
  void operator()(double* y, Engine& rng, const double* x) const {
    std::array<std::uint64_t, 16> words{};  // One for each variable, at most.
    for (std::size_t i = 0; i < variables().size(); ++i) words[i] = detail::draw_word(rng);
    draw(y, words.data(), x);
  }

  /// A probability in each variable that is on a point mass, and a density in the others.
  [[nodiscard]] double pdf(const double* y, const double* x) const;
  [[nodiscard]] double log_pdf(const double* y, const double* x) const;

  /// The sampler of two or more variables at one x. It draws faster, and needs no training.
  [[nodiscard]] multivariate at(const std::vector<double>& x) const;
  /// The same where y is one variable.
  [[nodiscard]] distribution<> distribution_at(const std::vector<double>& x) const;

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const;
  static conditional deserialize(std::string_view bytes);

 private:
  friend detail::access;
  struct state;
  /// `fitted` is a joint density whose first variables are the conditions.
  conditional(const multivariate& fitted, std::vector<variable> conditions);
  void draw(double* y, const std::uint64_t* words, const double* x) const;

  std::shared_ptr<const state> state_;
};

}  // namespace entrodraw
