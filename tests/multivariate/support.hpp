#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <typeinfo>
#include <vector>

#include <fmt/format.h>

#include <entrodraw/engine.hpp>
#include <entrodraw/multivariate.hpp>

#include "support/catch.hpp"

/// A normal deviate exceeds this once in 1.7 million, so the roughly 1000 comparisons of a test
/// program give a false positive for one seed in 1700.
inline constexpr double max_sigmas = 5;

inline std::vector<entrodraw::variable> make_cube(std::size_t dimension, double lower,
                                                  double upper) {
  std::vector<entrodraw::variable> variables;
  for (std::size_t i = 1; i <= dimension; ++i) {
    variables.push_back({fmt::format("x{}", i), lower, upper});
  }
  return variables;
}

inline std::vector<entrodraw::variable> make_unbounded_box(std::size_t dimension) {
  return make_cube(dimension, -entrodraw::inf, entrodraw::inf);
}

/// A loose tolerance and few evaluations, for tests that do not measure accuracy.
inline entrodraw::options make_quick_options() {
  entrodraw::options settings;
  settings.tolerance = 1e-3;
  settings.max_evaluations = 500'000;
  return settings;
}

inline entrodraw::options make_partial_options(std::size_t max_evaluations) {
  entrodraw::options settings;
  settings.unweighting = entrodraw::unweighting::partial;
  settings.max_evaluations = max_evaluations;
  settings.threads = 1;
  return settings;
}

inline std::vector<double> draw_points(const entrodraw::multivariate& sampler, std::size_t count) {
  entrodraw::engine random(11);
  std::vector<double> points(count * sampler.dimension());
  sampler.generate_random(points, random);
  return points;
}

/// Checks the mean of term(n) over `count` independent terms.
template <class Term>
void check_mean(std::size_t count, double expected, Term term) {
  double sum = 0;
  double squares = 0;
  for (std::size_t n = 0; n < count; ++n) {
    const double deviation = term(n) - expected;
    sum += deviation;
    squares += deviation * deviation;
  }
  CAPTURE(expected, sum / static_cast<double>(count));
  CHECK(std::abs(sum) <= max_sigmas * std::sqrt(squares));
}

inline void check_integral(const entrodraw::integral_result& actual, double expected) {
  CAPTURE(actual.value, actual.error, expected);
  CHECK(std::abs(actual.value - expected) <= max_sigmas * actual.error);
  CHECK(actual.error < 0.01 * expected);
}

inline bool is_inside(const entrodraw::multivariate& sampler, const double* x) {
  return std::ranges::all_of(sampler.variables(), [&x](const entrodraw::variable& each) {
    const double value = *x++;
    return value > each.lower && value < each.upper;
  });
}

struct constant_engine {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() const { return word; }
  result_type word;
};

/// Checks that `action` throws exactly `Error`, with `expected` in its message.
template <class Error = entrodraw::invalid_argument, class Action>
void check_error(const std::string& expected, Action action) {
  CAPTURE(expected);
  try {
    action();
    FAIL_CHECK("nothing was thrown");
  } catch (const entrodraw::error& failure) {
    CHECK_THAT(failure.what(), contains_text(expected));
    CHECK(std::string(typeid(failure).name()) == typeid(Error).name());
  }
}
