#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <entrodraw/options.hpp>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"

namespace entrodraw::estimation {

struct joint_misfit {
  /// A lower confidence bound on the chi-square divergence of the rows from the fit.
  double divergence = 0;
  std::size_t variable = 0;   ///< The one whose distribution, given those before it, fits worst.
  double max_divergence = 0;  ///< The most that a fit of this size may have.

  /// Whether no larger fit is needed.
  [[nodiscard]] bool is_negligible() const {
    constexpr double negligible_divergence = 0.002;
    return divergence <= negligible_divergence;
  }
};

/// Tests that the CDF of each variable given those before it is uniform over the rows, in every
/// cell of a k-d tree of those variables. The first `condition_count` variables are not tested.
/// `duplication` holds `estimate_duplication` of each variable.
joint_misfit measure_misfit(std::vector<joint::gaussian> fit, joint::point_cloud rows,
                            std::size_t condition_count, std::span<const double> duplication);

/// Throws `limit_exceeded` if the misfit is too large for the fit to be used.
void require_agreement(const joint_misfit& misfit, const std::vector<variable>& variables);

}  // namespace entrodraw::estimation
