#include "univariate/mixture.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

namespace entrodraw::univariate {
namespace {

// Validates the terms, and returns the sum of their weights.
double check_terms(std::span<const detail::sampler::term> terms) {
  constexpr std::size_t max_components = 1000;
  double total = 0;
  std::size_t count = 0;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    total += terms[k].weight;
    count += terms[k].component.trained().encoder.components.size();
    if (terms[k].weight >= 0 && total < inf) continue;
    throw invalid_argument(fmt::format("mixture: weight {} must be finite and not negative, got {}",
                                       k + 1, terms[k].weight));
  }
  if (total == 0) throw invalid_argument("mixture: no mass; give at least one positive weight");
  if (count <= max_components) return total;
  throw limit_exceeded(fmt::format(
      "mixture: {} components exceed the limit of {}; put discrete values into one `lines`", count,
      max_components));
}

}  // namespace

trained_model encode_mixture(std::span<const detail::sampler::term> terms) {
  const double total = check_terms(terms);
  trained_model result;
  summary& sum = result.summary;
  sum = {.lower = inf, .upper = -inf, .integral = total, .log_integral = std::log(total)};
  for (const auto& [weight, term] : terms) {
    const double fraction = weight / total;
    if (fraction == 0) continue;
    for (const component& c : term.trained().encoder.components)
      result.encoder.components.emplace_back(c).normalize(fraction * c.mass());
    const summary& part = term.trained().summary;
    sum.lower = std::min(sum.lower, part.lower);
    sum.upper = std::max(sum.upper, part.upper);
    sum.mean += fraction * part.mean;
    sum.tolerance = std::max(sum.tolerance, part.tolerance);
    sum.encoder_error += fraction * part.encoder_error;
    sum.tail_error = std::max(sum.tail_error, part.tail_error);
    sum.narrowest_peak = std::max(sum.narrowest_peak, part.narrowest_peak);
    sum.evaluations += part.evaluations;
    sum.steps += part.steps;
  }
  for (const auto& [weight, term] : terms) {
    const double offset = term.mean() - sum.mean;
    if (weight > 0) sum.variance += weight / total * (term.variance() + offset * offset);
  }
  if (std::isnan(sum.variance)) sum.variance = inf;
  sum.entropy = NAN;
  return result;
}

}  // namespace entrodraw::univariate
