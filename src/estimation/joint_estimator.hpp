#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <entrodraw/estimate.hpp>

#include "estimation/axis_map.hpp"
#include "estimation/joint_misfit.hpp"
#include "multivariate/model/model.hpp"
#include "observations/observations.hpp"

namespace entrodraw::estimation {

/// A Gaussian mixture in one coordinate for each variable.
struct joint_estimate {
  std::vector<axis_map> axes;
  std::vector<joint::gaussian> components;
  std::size_t mixture_count = 0;  ///< How many were averaged.
  joint_misfit misfit;            ///< Of the best of them.
};

/// A family is tabulated from smooth coordinates. Other models store piecewise ones.
enum class axis_type : bool { smooth, piecewise };

/// Averages the mixtures with the best cross-validated likelihood, given the table's conditions.
/// Throws if there are too few rows.
joint_estimate estimate_mixture(const observations::observation_table& table, axis_type type);

/// Throws if `fit` disagrees with `table`, and otherwise describes it. `report` may be null.
void accept_estimate(const joint_estimate& fit, const observations::observation_table& table,
                     estimate_report* report);

/// The same density as a map. The axes must be piecewise.
joint::mixture_data make_map(joint_estimate fit, const observations::observation_table& table);

/// The mixture of the other variables at `given` first ones, without negligible components.
std::vector<joint::gaussian> condition_mixture(std::span<const joint::gaussian> mixture,
                                               std::span<const double> given);

}  // namespace entrodraw::estimation
