#include "expression/plain_value.hpp"

#include <array>
#include <cmath>
#include <random>
#include <vector>

#include "expression/precise.hpp"
#include "support/catch.hpp"

namespace {

TEST_CASE("a plain evaluation is within its noise of MPFR's, or gives nothing") {
  using namespace entrodraw::expression;
  constexpr double max_noise = 1e-10;
  const formula f(GENERATE("x^2*exp(-x)/(1+(x/a)^2)", "sqrt(x^2+a^2)-a", "log(1+x)^a",
                           "(1-cos(x*a))/x^2", "x^(100*a)*exp(-x)", "erfc(x/a)*tanh(a-x)"),
                  {"x", "a"}, {});
  std::mt19937_64 rng(1);
  std::uniform_real_distribution<> uniform;
  int plain_count = 0;
  constexpr int count = 300;
  for (int i = 0; i < count; ++i) {
    const std::array variables{std::exp(30 * uniform(rng) - 22), 1 + uniform(rng)};
    const auto actual = try_evaluate_plain(f, variables.data(), max_noise);
    if (!actual) continue;
    ++plain_count;
    const formula bound = f.bind_parameters({&variables[1], 1});
    std::vector<extended_float> expected(bound.steps().size());
    evaluate_precisely(bound.steps(), variables[0], expected);
    CAPTURE(variables);
    CHECK_THAT(*actual, WithinRel(static_cast<double>(expected.back()), 2 * max_noise));
  }
  CHECK(plain_count > count / 20);
}

}  // namespace
