#pragma once

#include <cstddef>
#include <vector>

#include "estimation/normal_mixture_fit.hpp"

namespace entrodraw::estimation {

/// The best mixtures found of 1 to `max_components` components, with and without a common sigma.
/// The search ends early if its penalized log-likelihood stays far below the best `known_score`.
std::vector<normal_mixture_fit> search_mixtures(const transformed_sample& sample,
                                                std::size_t max_components, double known_score);

/// An adaptive kernel estimate, with the bandwidth of the best leave-one-out log-likelihood, which
/// it reports. It stabilizes the model average of a small sample.
normal_mixture_fit fit_kernels(const transformed_sample& sample);

}  // namespace entrodraw::estimation
