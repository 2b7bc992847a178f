#include "expression/functions.hpp"

#include <array>
#include <numeric>
#include <optional>
#include <utility>

namespace entrodraw::expression {
namespace {

using enum operation;
using operands = std::span<const int>;

template <class Combine>
int fold_operands(operands x, Combine combine) {
  return std::accumulate(x.begin() + 1, x.end(), x[0], combine);
}

int make_min(step_builder& s, operands x) {
  return fold_operands(x, [&](int a, int b) { return s.make(select, s.make_greater(a, b), b, a); });
}

int make_max(step_builder& s, operands x) {
  return fold_operands(x, [&](int a, int b) { return s.make(select, s.make_greater(a, b), a, b); });
}

int make_sum(step_builder& s, operands x) {
  return fold_operands(x, [&](int a, int b) { return s.make(add, a, b); });
}

int make_average(step_builder& s, operands x) {
  return s.make(divide, make_sum(s, x), s.make_constant(static_cast<double>(x.size())));
}

int make_sign(step_builder& s, operands x) {
  return s.make(subtract, s.make(is_positive, x[0]), s.make(is_positive, s.make(negate, x[0])));
}

int make_ceil(step_builder& s, operands x) {
  return s.make(negate, s.make(floor, s.make(negate, x[0])));
}

int make_rint(step_builder& s, operands x) {
  return s.make(floor, s.make(add, x[0], s.make_constant(0.5)));
}

int make_hypot(step_builder& s, operands x) {
  return s.make(sqrt, s.make(add, s.make(square, x[0]), s.make(square, x[1])));
}

int make_cbrt(step_builder& s, operands x) {
  const int root = s.make(power, s.make(abs, x[0]), s.make_constant(1.0 / 3));
  return s.make(multiply, make_sign(s, x), root);
}

// The polynomial of degree `last` from those of lower degree, where p[first] = `seed`, p[first - 1]
// = 0, and p[k + 1] = get_next(k, p[k], p[k - 1]).
template <class Next>
int apply_recurrence(step_builder& s, int first, int last, int seed, Next get_next) {
  int previous = s.make_constant(0);
  for (int k = first; k < last; ++k) previous = std::exchange(seed, get_next(k, seed, previous));
  return seed;
}

// a * p - b * q, without a factor of 1 or a term of 0.
int make_recurrence_step(step_builder& s, int a, int p, int b, int q) {
  const auto make_product = [&](int u, int v) {
    if (s.is_constant(u, 1) || s.is_constant(v, 0)) return v;
    return s.is_constant(v, 1) ? u : s.make(multiply, u, v);
  };
  const int leading = make_product(a, p);
  return s.make(subtract, leading, make_product(b, q));
}

std::optional<int> get_degree(const step_builder& s, int step, int max_degree) {
  const std::optional<int> degree = s.get_integer(step);
  return degree && *degree >= 0 && *degree <= max_degree ? degree : std::nullopt;
}

// Takes l, m and x. A low degree is expanded, so that it can be exported and is valid for any x.
int make_legendre(step_builder& s, operands x) {
  constexpr int max_expanded_degree = 8;
  const std::optional<int> degree = get_degree(s, x[0], max_expanded_degree);
  const std::optional<int> order = get_degree(s, x[1], degree.value_or(-1));
  if (!degree || !order) return s.make(legendre, x[2], x[0], x[1]);
  const int m = *order;
  const int one = s.make_constant(1);
  const int polynomial = apply_recurrence(s, m, *degree, one, [&](int l, int p, int q) {
    const int slope = s.make(multiply, s.make_constant(2 * l + 1), x[2]);
    const int sum = make_recurrence_step(s, slope, p, s.make_constant(l + m), q);
    return s.make(divide, sum, s.make_constant(l + 1 - m));
  });
  if (m == 0) return polynomial;
  double factor = 1;
  for (int k = 0; k < m; ++k) factor *= -(2 * k + 1);
  const int below = s.make(subtract, one, x[2]);
  const int sine_squared = s.make(multiply, below, s.make(add, one, x[2]));
  const int sine_power = s.make(power, sine_squared, s.make_constant(m / 2.0));
  return s.make(multiply, s.make(multiply, polynomial, s.make_constant(factor)), sine_power);
}

int make_hermite(step_builder& s, operands x) {
  const std::optional<int> degree = get_degree(s, x[0], max_polynomial_degree);
  if (!degree) return -1;
  const int slope = s.make(add, x[1], x[1]);
  return apply_recurrence(s, 0, *degree, s.make_constant(1), [&](int n, int p, int q) {
    return make_recurrence_step(s, slope, p, s.make_constant(2 * n), q);
  });
}

// Takes n, alpha and x.
int make_laguerre(step_builder& s, operands x) {
  const std::optional<int> degree = get_degree(s, x[0], max_polynomial_degree);
  if (!degree) return -1;
  return apply_recurrence(s, 0, *degree, s.make_constant(1), [&](int n, int p, int q) {
    const int slope = s.make(subtract, s.make(add, s.make_constant(2 * n + 1), x[1]), x[2]);
    const int sum = make_recurrence_step(s, slope, p, s.make(add, s.make_constant(n), x[1]), q);
    return s.make(divide, sum, s.make_constant(n + 1));
  });
}

int make_chebyshev_term(step_builder& s, int degree, int x) {
  const int one = s.make_constant(1);
  return apply_recurrence(s, 0, degree, one, [&](int n, int p, int q) {
    return n == 0 ? x : make_recurrence_step(s, s.make(add, x, x), p, one, q);
  });
}

int make_chebyshev(step_builder& s, operands x) {
  const std::optional<int> degree = get_degree(s, x[0], max_polynomial_degree);
  return degree ? make_chebyshev_term(s, *degree, x[1]) : -1;
}

// Each series takes x, and then the coefficients.
int make_chebyshev_series(step_builder& s, operands x) {
  int degree = 0;
  return fold_operands(x.subspan(1), [&](int sum, int coefficient) {
    return s.make(add, sum, s.make(multiply, coefficient, make_chebyshev_term(s, ++degree, x[0])));
  });
}

int make_power_series(step_builder& s, operands x) {
  return std::accumulate(x.rbegin() + 1, x.rend() - 1, x.back(), [&](int sum, int coefficient) {
    return s.make(add, coefficient, s.make(multiply, sum, x[0]));
  });
}

constexpr auto function_table = std::to_array<function>({
    {"abs", 1, abs},
    {"fabs", 1, abs},
    {"floor", 1, floor},
    {"sqrt", 1, sqrt},
    {"pow", 2, power},
    {"exp", 1, exp},
    {"expm1", 1, expm1},
    {"ln", 1, log},
    {"log", 1, log},
    {"log1p", 1, log1p},
    {"log2", 1, log2},
    {"log10", 1, log10},
    {"sin", 1, sin},
    {"cos", 1, cos},
    {"tan", 1, tan},
    {"asin", 1, asin},
    {"acos", 1, acos},
    {"atan", 1, atan},
    {"atan2", 2, atan2},
    {"sinh", 1, sinh},
    {"cosh", 1, cosh},
    {"tanh", 1, tanh},
    {"asinh", 1, asinh},
    {"acosh", 1, acosh},
    {"atanh", 1, atanh},
    {"erf", 1, erf},
    {"erfc", 1, erfc},
    {"gamma", 1, gamma},
    {"tgamma", 1, gamma},
    {"lgamma", 1, lgamma},
    {"besseli", 2, bessel_i},
    {"besselj", 2, bessel_j},
    {"besselk", 2, bessel_k},
    {"cyl_bessel_i", 2, bessel_i},
    {"cyl_bessel_j", 2, bessel_j},
    {"cyl_bessel_k", 2, bessel_k},
    {"airy_ai", 1, airy_ai},
    {"airy_ai_prime", 1, airy_ai_prime},
    {"airy_bi", 1, airy_bi},
    {"airy_bi_prime", 1, airy_bi_prime},
    {"ei", 1, ei},
    {"erfinv", 1, erfinv},
    {"erfcinv", 1, erfcinv},
    {"digamma", 1, digamma},
    {"zeta", 1, zeta},
    {"_log_landau", 1, log_landau},
    {"_log_synchrotron", 1, log_synchrotron},
    {"_log_voigt", 2, log_voigt},
    {"_log_gamma_p", 2, log_gamma_p},
    {"_log_gamma_q", 2, log_gamma_q},
    {"_log_expint", 2, log_expint},
    {"_log_coulomb", 2, log_coulomb},
    {"_log_beta_inc", 3, log_beta_inc},
    {"_legendre", 3, {}, make_legendre},
    {"hermite", 2, {}, make_hermite},
    {"assoc_laguerre", 3, {}, make_laguerre},
    {"chebyshev_t", 2, {}, make_chebyshev},
    {"_chebyshev_series", function::variadic, {}, make_chebyshev_series},
    {"_power_series", function::variadic, {}, make_power_series},
    {"sign", 1, {}, make_sign},
    {"ceil", 1, {}, make_ceil},
    {"rint", 1, {}, make_rint},
    {"cbrt", 1, {}, make_cbrt},
    {"hypot", 2, {}, make_hypot},
    {"min", function::variadic, {}, make_min},
    {"max", function::variadic, {}, make_max},
    {"sum", function::variadic, {}, make_sum},
    {"avg", function::variadic, {}, make_average},
});

}  // namespace

std::span<const function> get_functions() { return function_table; }

}  // namespace entrodraw::expression
