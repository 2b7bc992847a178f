#include <entrodraw/maxent/information.hpp>

#include <cmath>

#include "maxent/error_checks.hpp"
#include "support/catch.hpp"

using namespace entrodraw::maxent;

TEST_CASE("entropies of known distributions") {
  CHECK_THAT(in_bits(entropy({4, 2, 1, 1, 0})), WithinAbs(1.75, 1e-15));
  CHECK_THAT(in_bits(cross_entropy({1, 1, 0}, {1, 2, 1})), WithinAbs(1.5, 1e-15));
  CHECK_THAT(in_bits(relative_entropy({1, 1, 0}, {1, 2, 1})), WithinAbs(0.5, 1e-15));
  CHECK(std::isinf(relative_entropy({1, 1}, {1, 0})));
  const probability_table joint{{2, 0}, {1, 1}, {0, 0}};
  CHECK_THAT(in_bits(conditional_entropy(joint)), WithinAbs(0.5, 1e-15));
  CHECK_THAT(in_bits(mutual_information(joint)), WithinAbs(1.5 - 0.75 * std::log2(3), 1e-15));
  CHECK_THAT(mutual_information({{1, 3}, {2, 6}}), WithinAbs(0, 1e-15));
  CHECK_ERROR(entropy({1, -1}), invalid_argument, "entry 1");
  CHECK_ERROR(cross_entropy({1}, {1, 1}), invalid_argument, "p.size() (1) must equal q.size() (2)");
  CHECK_ERROR(mutual_information({{1, 1}, {1}}), invalid_argument, "row 1");
  CHECK_ERROR(mutual_information({}), invalid_argument, "positive");
}

TEST_CASE("one output of a channel may add uncertainty, but outputs do not on average") {
  const channel noisy({0.95, 0.05}, {{0.9, 0.1, 0}, {0.1, 0.9, 0}});
  const inference rare_output = noisy.infer(1);
  CHECK_THAT(rare_output.posterior[1], WithinAbs(0.045 / 0.14, 1e-15));
  CHECK(rare_output.best_guess == 0);
  CHECK(rare_output.uncertainty_after > rare_output.uncertainty_before);
  CHECK_THAT(noisy.output_probabilities()[1], WithinAbs(0.14, 1e-15));
  CHECK_THAT(noisy.mutual_information(), WithinAbs(entropy({14, 86}) - entropy({1, 9}), 1e-15));
  CHECK_THAT(noisy.equivocation() + noisy.mutual_information(),
             WithinAbs(rare_output.uncertainty_before, 1e-15));
  CHECK_ERROR(noisy.infer(2), invalid_argument, "cannot occur");
  CHECK_ERROR(noisy.infer(3), invalid_argument, "cannot occur");
  CHECK_ERROR(channel({1, 1}, {{0.9, 0.2}, {0.1, 0.8}}), invalid_argument, "row 0");
}
