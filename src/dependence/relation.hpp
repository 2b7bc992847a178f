#pragma once

#include <array>
#include <functional>

#include <entrodraw/dependence.hpp>

#include "expression/block_evaluator.hpp"

namespace entrodraw::dependence {

template <class... Arguments>
expression::formula parse_relation(const relation<Arguments...>& g, const options& settings) {
  using names = std::vector<std::string>;
  return {g.formula, sizeof...(Arguments) == 1 ? names{"x"} : names{"x1", "x2"},
          settings.constants};
}

/// The result must not outlive `g`.
template <class... Arguments>
std::function<double(Arguments...)> make_function(const relation<Arguments...>& g,
                                                  const options& settings) {
  if (g.function) return std::cref(g.function);
  const expression::formula parsed = parse_relation(g, settings);
  return [evaluate = expression::block_evaluator(parsed)](Arguments... arguments) {
    const std::array point{arguments...};
    double value = 0;
    evaluate(point.data(), {&value, 1});
    return value;
  };
}

}  // namespace entrodraw::dependence
