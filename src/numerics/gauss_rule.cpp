#include "numerics/gauss_rule.hpp"

#include <array>

#include <boost/math/special_functions/legendre.hpp>

namespace entrodraw::numerics {
namespace {

gauss_rule make_rule() {
  constexpr int n = gauss_rule::size;
  const auto zeros = boost::math::legendre_p_zeros<long double>(n);
  const auto get_node = [&](int i) { return i < n / 2 ? -zeros[n / 2 - 1 - i] : zeros[i - n / 2]; };
  std::array<long double, n> slopes{};  // P_n' at each node.
  for (int i = 0; i < n; ++i) slopes[i] = boost::math::legendre_p_prime(n, get_node(i));

  gauss_rule rule;
  for (int i = 0; i < n; ++i) {
    const long double t = get_node(i);
    const long double weight = 1 / ((1 - t * t) * slopes[i] * slopes[i]);
    rule.nodes(i) = static_cast<double>((1 + t) / 2);
    rule.weights(i) = static_cast<double>(weight);
    for (int k = 0; k < n; ++k) {
      const long double p = boost::math::legendre_p(k, t);
      rule.legendre(i, k) = static_cast<double>(p);
      rule.to_legendre(k, i) = static_cast<double>((2 * k + 1) * weight * p);
      rule.differentiate(i, k) = static_cast<double>(
          2 * (i == k ? t / (1 - t * t) : slopes[i] / (slopes[k] * (t - get_node(k)))));
    }
  }
  // k P_k = (2k - 1) t P_{k-1} - (k - 1) P_{k-2}
  rule.to_powers.setZero();
  rule.to_powers(0, 0) = rule.to_powers(1, 1) = 1;
  for (int k = 2; k < n; ++k) {
    for (int j = 0; j <= k; ++j) {
      const double shifted = j > 0 ? rule.to_powers(j - 1, k - 1) : 0;
      rule.to_powers(j, k) = ((2 * k - 1) * shifted - (k - 1) * rule.to_powers(j, k - 2)) / k;
    }
  }
  return rule;
}

}  // namespace

const gauss_rule& gauss_rule::get() {
  static const gauss_rule rule = make_rule();
  return rule;
}

}  // namespace entrodraw::numerics
