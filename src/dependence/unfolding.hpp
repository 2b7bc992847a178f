#pragma once

#include <functional>

#include "estimation/normal_mixture_fit.hpp"
#include "observations/compressed_sample.hpp"

namespace entrodraw::dependence {

using binary_function = std::function<double(double, double)>;

/// Y = g(X1, Z), with samples of X1 and of Y, and an unknown density of Z.
struct unfolding_problem {
  binary_function g;
  observations::sorted_sample x1;
  observations::sorted_sample y;
  domain z_range{};  ///< Finite.
};

struct unfolding_result {
  estimation::normal_mixture components;
  domain z_range{};     ///< The components are truncated to this, which may cut most of one.
  double score = -inf;  ///< The penalized log-likelihood, comparable between fits to one sample.
  double deviance = 0;  ///< From the histogram of Y.
  double bin_count = 0;
  double gain_over_constant = 0;      ///< In log-likelihood, over the best constant Z.
  estimation::normal_component core;  ///< The best single component.
};

/// Maximizes the likelihood of the histogram of Y over normal mixtures in Z. That is the entropy of
/// v(g(X1, Z)), where v encodes Y, but needs no second output to make the Jacobian square.
unfolding_result unfold(const unfolding_problem& problem);

}  // namespace entrodraw::dependence
