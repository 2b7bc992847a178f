#pragma once

#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include <entrodraw/callback.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::detail {

/// A function of several variables, in whichever form it was given.
struct joint_input {
  std::string formula;
  /// Takes the points, their count, their dimension and the output values. Empty for a formula.
  basic_callback<void(const double*, std::size_t, std::size_t, double*)> evaluate;
  bool is_logarithm = false;
  bool is_batch = false;
};

inline joint_input make_joint_input(joint_input f) { return f; }

template <class Function>
joint_input make_joint_input(Function f) {
  joint_input input;
  if constexpr (std::is_constructible_v<std::string, Function>) {
    input.formula = std::string(std::move(f));
  } else {
    static_assert(std::is_invocable_r_v<double, Function&, const double*>,
                  "f must be a formula, a callable that takes const double*, or a batch");
    // The loop is compiled with f, so f can be inlined in it.
    input.evaluate = [f = std::move(f)](const double* points, std::size_t count,
                                        std::size_t dimension, double* values) mutable {
      for (std::size_t n = 0; n < count; ++n) values[n] = f(points + n * dimension);
    };
  }
  return input;
}

template <class Function>
joint_input make_joint_input(batch_function<Function> f) {
  joint_input input;
  input.is_batch = true;
  input.evaluate = [f = std::move(f.function)](const double* points, std::size_t count, std::size_t,
                                               double* values) mutable {
    f(points, count, values);
  };
  return input;
}

template <class Function>
joint_input make_joint_input(log_density<Function> f) {
  joint_input input = make_joint_input(std::move(f.function));
  input.is_logarithm = true;
  return input;
}

}  // namespace entrodraw::detail
