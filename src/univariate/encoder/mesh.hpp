#pragma once

#include <memory>
#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/encoder/fitted_panel.hpp"
#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

/// Panels that cover the domain, in ascending order.
using mesh = std::vector<std::unique_ptr<fitted_panel>>;

/// The model omits panels with a smaller fraction of the mass.
inline constexpr double min_mass_fraction = 1e-32;

/// The error allowed in a panel, relative to the mass of the smaller tail that it bounds.
inline constexpr double tail_tolerance = 4e-8;

extended_float get_total_mass(const mesh& panels);
extended_float get_total_error(const mesh& panels);

/// For each panel, the absolute error that `tail_tolerance` allows.
std::vector<extended_float> get_tail_budgets(const mesh& panels);

}  // namespace entrodraw::univariate
