#include "maxent/solver/state_kernels.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "support/catch.hpp"

namespace {

std::vector<double> exponentiate_all(const std::vector<double>& exponents) {
  const std::vector<double> zeros(exponents.size());
  std::vector<double> results(exponents.size());
  entrodraw::maxent::kernels::exponentiate(exponents, zeros.data(), 0, 0, results.data());
  return results;
}

}  // namespace

TEST_CASE("the solver's exp and log agree with libm over their whole range") {
  using entrodraw::maxent::kernels::compute_log;
  using limits = std::numeric_limits<double>;
  std::vector<double> exponents;
  for (int k = -5000; k <= 5000; ++k) exponents.push_back(0.13999 * k);
  const std::vector<double> results = exponentiate_all(exponents);
  for (std::size_t i = 0; i < results.size(); ++i) {
    CHECK_THAT(results[i], WithinRel(std::exp(exponents[i]), 2 * limits::epsilon()));
    CHECK_THAT(compute_log(results[i]), WithinRel(std::log(results[i]), 2 * limits::epsilon()));
  }
  const double infinity = limits::infinity();
  CHECK(exponentiate_all({-infinity, -1e300, -1e4, -701, 0, 1e4, 1e300, infinity}) ==
        std::vector<double>{0, 0, 0, 0, 1, infinity, infinity, infinity});
  CHECK_THAT(compute_log(limits::denorm_min()), WithinRel(std::log(limits::denorm_min()), 1e-15));
  CHECK(compute_log(0) == -infinity);
  CHECK(compute_log(infinity) == infinity);
}
