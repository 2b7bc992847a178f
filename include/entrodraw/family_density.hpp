#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <entrodraw/callback.hpp>
#include <entrodraw/family_parameters.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw {
namespace detail {

// nvcc would expand an alias of double, and lose the pack.
template <std::size_t>
struct parameter_value {
  using type = double;
};

template <class Function, class... Leading, std::size_t... J>
constexpr bool takes_parameters(std::index_sequence<J...> /*indices*/) {
  return std::is_invocable_r_v<double, Function&, Leading..., typename parameter_value<J>::type...>;
}

/// How many parameters a callable takes after the `Leading` arguments: 1 to `Count`, 0 if it takes
/// them as one `const double*`, and -1 if it does neither.
template <std::size_t Count, class Function, class... Leading>
constexpr int count_parameters() {
  if constexpr (Count == 0) {
    return std::is_invocable_r_v<double, Function&, Leading..., const double*> ? 0 : -1;
  } else if constexpr (takes_parameters<Function, Leading...>(std::make_index_sequence<Count>())) {
    return Count;
  } else {
    return count_parameters<Count - 1, Function, Leading...>();
  }
}

template <class Function, std::size_t... J, class... Leading>
double call_with_parameters(Function& f, std::index_sequence<J...> /*indices*/, const double* p,
                            Leading... x) {
  if constexpr (sizeof...(J) == 0) {
    return f(x..., p);
  } else {
    return f(x..., p[J]...);
  }
}

}  // namespace detail

/// A formula or a callable of the `Leading` arguments and a family's parameters.
template <class... Leading>
struct parametric_function {
  parametric_function() = default;

  // NOLINTBEGIN(google-explicit-constructor)
  template <class Text,
            std::enable_if_t<std::is_convertible_v<const Text&, std::string_view>, int> = 0>
  parametric_function(const Text& text) : formula(std::string_view(text)) {}

  template <class Function,
            int Count = detail::count_parameters<max_family_parameters, Function, Leading...>(),
            std::enable_if_t<Count >= 0, int> = 0>
  parametric_function(Function callable)
      : function([f = std::move(callable)](Leading... x, const double* p) mutable -> double {
          return detail::call_with_parameters(f, std::make_index_sequence<Count>(), p, x...);
        }),
        parameters(Count) {}
  // NOLINTEND(google-explicit-constructor)

  std::string formula;
  basic_callback<double(Leading..., const double*)> function;
  std::size_t parameters = 0;  ///< The parameter count of the callable; 0 if it accepts any.
};

/// The density of a family, or its logarithm.
struct family_density : parametric_function<double> {
  using parametric_function::parametric_function;

  // NOLINTBEGIN(google-explicit-constructor)
  /// From `void(const double* x, std::size_t count, const double* p, std::size_t stride,
  /// double* values)`. The parameters of x[i] start at p[i * stride], and `stride` is often 0.
  template <class Function>
  family_density(batch_function<Function> batched) : batch_callable(batched.function) {
    function = [f = std::move(batched.function)](double x, const double* p) mutable {
      double value = 0;
      f(&x, std::size_t{1}, p, std::size_t{0}, &value);
      return value;
    };
  }

  template <class Function>
  family_density(log_density<Function> logarithm) : family_density(std::move(logarithm.function)) {
    is_logarithm = true;
  }
  // NOLINTEND(google-explicit-constructor)

  /// If this is set, so is `function`.
  basic_callback<void(const double*, std::size_t, const double*, std::size_t, double*)>
      batch_callable;
  bool is_logarithm = false;
};

/// One end of a family's domain: a number, a formula in the parameters, or a callable of them.
struct limit : parametric_function<> {
  using parametric_function::parametric_function;

  // As a template, this would hide the inherited constructor for callables from clang.
  limit(double number)  // NOLINT(google-explicit-constructor)
      : value(number), is_number(true) {}

  double value = 0;
  bool is_number = false;
};

/// The interval that x lies in, which may move with the parameters.
struct family_domain {
  family_domain(limit from, limit to) : lower(std::move(from)), upper(std::move(to)) {}
  family_domain(domain fixed)  // NOLINT(google-explicit-constructor)
      : lower(fixed.lower), upper(fixed.upper) {}

  limit lower;
  limit upper;
};

}  // namespace entrodraw
