#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/callback.hpp>
#include <entrodraw/distribution.hpp>

// Variables related by a function g, where one of the variables or g itself is unknown.

namespace entrodraw {

/// The function g: a callable, or a formula in x, or in x1 and x2.
template <class... Arguments>
struct relation {
  // NOLINTBEGIN(google-explicit-constructor)
  template <class Text,
            std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>, int> = 0>
  relation(const Text& text) : formula(std::string_view(text)) {}

  template <class Function,
            std::enable_if_t<std::is_invocable_r_v<double, Function&, Arguments...>, int> = 0>
  relation(Function callable) : function(std::move(callable)) {}
  // NOLINTEND(google-explicit-constructor)

  std::string formula;
  basic_callback<double(Arguments...)> function;
};

/// The distribution of g(X). g need not be monotone or continuous. The default tolerance is 1e-4,
/// which also bounds the relative error of tail probabilities. See docs/estimate.md.
ENTRODRAW_API distribution<> transformed(const distribution<>& x, const relation<double>& g,
                                         const options& settings = options());

/// Y = g(X), from samples of X. X is bounded where g becomes NaN, as at 0 for ln x.
ENTRODRAW_API distribution<> estimate_output(const relation<double>& g,
                                             const std::vector<double>& x_samples,
                                             domain x_bounds = {-inf, inf},
                                             const options& settings = options());

/// X, from samples of Y = g(X). Throws unless g is strictly monotone within `x_bounds`.
ENTRODRAW_API distribution<> estimate_input(const relation<double>& g,
                                            const std::vector<double>& y_samples,
                                            domain x_bounds = {-inf, inf},
                                            const options& settings = options());

enum class trend : std::uint8_t { rising, falling };

/// The monotone g that maps one distribution to another.
class ENTRODRAW_API calibration {
 public:
  /// An increasing g and a decreasing one fit equally well, so the caller must choose.
  calibration(const distribution<>& x, const distribution<>& y, trend direction)
      : x_(x), y_(y), direction_(direction) {}

  double operator()(double x) const;
  [[nodiscard]] calibration inverse() const { return {y_, x_, direction_}; }

  [[nodiscard]] const distribution<>& input() const { return x_; }
  [[nodiscard]] const distribution<>& output() const { return y_; }

 private:
  distribution<> x_;
  distribution<> y_;
  trend direction_;
};

/// g, from samples of X and of Y = g(X) that need not be paired, or equal in number.
ENTRODRAW_API calibration estimate_calibration(const std::vector<double>& x_samples,
                                               const std::vector<double>& y_samples,
                                               trend direction, domain x_bounds = {-inf, inf},
                                               domain y_bounds = {-inf, inf});

enum class noise : std::uint8_t {
  additive,        ///< Y = X1 + X2.
  multiplicative,  ///< Y = X1 X2, with X2 positive.
};

/// The noise X2, from samples of X1 and of Y that need not be paired. X2 must be independent of X1.
/// The result is the simplest normal mixture that fits. Throws if none does, or if a constant does.
ENTRODRAW_API distribution<> estimate_noise(noise kind, const std::vector<double>& x1_samples,
                                            const std::vector<double>& y_samples,
                                            const options& settings = options());

/// The same for Y = g(X1, X2), where g is monotone in X2 over the finite `x2_bounds`.
ENTRODRAW_API distribution<> estimate_noise(const relation<double, double>& g,
                                            const std::vector<double>& x1_samples,
                                            const std::vector<double>& y_samples, domain x2_bounds,
                                            const options& settings = options());

}  // namespace entrodraw
