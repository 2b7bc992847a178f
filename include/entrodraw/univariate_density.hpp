#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <entrodraw/callback.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw {

/// f of one variable. It converts from a formula, a callable, a `batch`, or `log_density` of any.
struct univariate_density {
  // NOLINTBEGIN(google-explicit-constructor)
  template <class Text,
            std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>, int> = 0>
  univariate_density(const Text& text) : formula(std::string_view(text)) {}

  template <class Function,
            std::enable_if_t<std::is_invocable_r_v<double, Function&, double>, int> = 0>
  univariate_density(Function callable) : function(std::move(callable)) {}

  template <class Function>
  univariate_density(batch_function<Function> batched)
      : batch_callable(std::move(batched.function)) {}

  template <class Function>
  univariate_density(log_density<Function> logarithm)
      : univariate_density(std::move(logarithm.function)) {
    is_logarithm = true;
  }
  // NOLINTEND(google-explicit-constructor)

  std::string formula;
  basic_callback<double(double)> function;
  basic_callback<void(const double*, std::size_t, double*)> batch_callable;
  bool is_logarithm = false;
};

}  // namespace entrodraw
