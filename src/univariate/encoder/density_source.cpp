#include "univariate/encoder/density_source.hpp"

#include <fmt/format.h>
#include <entrodraw/error.hpp>

namespace entrodraw::univariate {

void density_source::add_evaluations(std::size_t count, double x) {
  if (count > get_remaining_evaluations()) {
    throw limit_exceeded(fmt::format(
        "f is unresolved near x = {:.6g} at the limit of {} evaluations; if it oscillates, "
        "narrow the domain or increase max_evaluations; if it is noisy, increase the tolerance; "
        "if it underflows, give ln f as a log_density",
        x, max_evaluations_));
  }
  evaluation_count_ += count;
}

}  // namespace entrodraw::univariate
