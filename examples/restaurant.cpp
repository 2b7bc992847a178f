// The maximum-entropy distribution of a restaurant's orders, given only the mean price. Then the
// posterior distribution, given that a meal arrives cold.

#include <cmath>
#include <cstddef>
#include <cstdio>

#include <entrodraw/engine.hpp>
#include <entrodraw/maxent.hpp>

#include "check.hpp"

int main() try {
  namespace maxent = entrodraw::maxent;
  const char* const meals[] = {"burger", "chicken", "fish"};

  maxent::problem menu(3);
  menu.expect({1, 2, 3}, 1.75, "price");
  const maxent::solution orders = maxent::solve(menu);

  // In closed form, p is proportional to (1, r, r^2), and the mean price gives 5 r^2 + r = 3.
  const double r = (std::sqrt(61.0) - 1) / 10;
  const double sum = 1 + r + r * r;
  const double expected[] = {1 / sum, r / sum, r * r / sum};
  for (std::size_t meal = 0; meal < 3; ++meal) {
    check_near(meals[meal], orders.probabilities()[meal], expected[meal], 1e-9);
  }

  constexpr int order_count = 100'000;
  entrodraw::engine rng(1);
  const maxent::discrete_distribution next_order = orders.distribution();
  double burger_count = 0;
  for (int i = 0; i < order_count; ++i) burger_count += next_order(rng) == 0 ? 1 : 0;
  check_near("burgers ordered", burger_count, order_count * expected[0],
             5 * std::sqrt(order_count * expected[0] * (1 - expected[0])));

  // Each meal arrives hot (output 0) or cold (output 1). Bayes's rule gives the expected posterior.
  const maxent::channel kitchen(orders.probabilities(), {{0.5, 0.5}, {0.8, 0.2}, {0.9, 0.1}});
  const maxent::inference cold = kitchen.infer(1);
  check_near("burger, given cold", cold.posterior[0], 0.5 / (0.5 + 0.2 * r + 0.1 * r * r), 1e-9);
  std::printf("A cold meal is most likely a %s. The uncertainty goes from %.3f to %.3f bits.\n",
              meals[cold.best_guess], maxent::in_bits(cold.uncertainty_before),
              maxent::in_bits(cold.uncertainty_after));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
