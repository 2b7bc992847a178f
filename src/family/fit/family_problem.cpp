#include "family/fit/family_problem.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "family/model/definition.hpp"

namespace entrodraw::families {

slice family_problem::train_slice(const point& p, domain range) const try {
  const double ulp = get_relative_ulp(range);
  if (ulp > max_relative_ulp) {
    throw univariate::zero_mass_error(fmt::format(
        "the domain [{}, {}] is empty; check the limits, or start the range at the threshold",
        range.lower, range.upper));
  }
  // The errors of the encoders are noise to a polynomial fit, so first try a tighter tolerance.
  const double tight_tolerance = std::min(goal.tolerance, 1e-7) / 25;
  univariate::trained_model trained;
  if (!try_call([&] { trained = train(p, range, std::max(tight_tolerance, ulp)); })) {
    trained = train(p, range, std::max(goal.tolerance, 4 * ulp));
  }
  return {.encoder = std::move(trained.encoder), .summary = trained.summary, .limits = range};
} catch (error& failure) {
  detail::add_context(failure, "at " + format_point(parameters, p.data()));
  throw;
}

}  // namespace entrodraw::families
