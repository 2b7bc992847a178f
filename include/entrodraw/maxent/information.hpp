#pragma once

#include <cstddef>
#include <vector>

#include <entrodraw/detail/api.h>

// Results are in nats. Distributions may be given as counts, since they are normalized first.

namespace entrodraw::maxent {

/// table[x][y]. All rows must have the same size.
using probability_table = std::vector<std::vector<double>>;

constexpr double in_bits(double nats) { return nats / 0.693147180559945309417; }

/// H(p) = -sum p ln p.
ENTRODRAW_API double entropy(const std::vector<double>& p);
/// -sum p ln q, which is infinite if q is zero where p is positive.
ENTRODRAW_API double cross_entropy(const std::vector<double>& p, const std::vector<double>& q);
/// The Kullback-Leibler divergence, sum p ln(p / q).
ENTRODRAW_API double relative_entropy(const std::vector<double>& p, const std::vector<double>& q);
/// H(Y | X): the entropy of the column index given the row index.
ENTRODRAW_API double conditional_entropy(const probability_table& joint);
/// I(X; Y) = H(Y) - H(Y | X).
ENTRODRAW_API double mutual_information(const probability_table& joint);

/// The posterior of the input given one output. Uncertainties are entropies.
struct inference {
  std::vector<double> posterior;
  double uncertainty_before = 0;
  /// May exceed `uncertainty_before`. Only its average over outputs cannot.
  double uncertainty_after = 0;
  std::size_t best_guess = 0;  ///< The first of the most probable inputs.
};

/// A discrete memoryless channel, with a prior over its inputs.
class ENTRODRAW_API channel {
 public:
  /// transitions[input][output] is p(output | input), so each row must sum to one.
  channel(std::vector<double> prior, probability_table transitions);

  /// Throws `invalid_argument` if `output` has zero probability.
  inference infer(std::size_t output) const;

  std::vector<double> output_probabilities() const;
  /// The uncertainty after an output, averaged over outputs: H(input | output).
  double equivocation() const { return conditional_entropy(by_output_); }
  double mutual_information() const { return maxent::mutual_information(by_output_); }

 private:
  double uncertainty_before_;
  probability_table by_output_;  ///< The joint distribution, as [output][input].
};

}  // namespace entrodraw::maxent
