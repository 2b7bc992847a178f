#pragma once

#include <cstddef>
#include <memory>

#include "multivariate/model/axis_warp.hpp"
#include "observations/coordinate_transform.hpp"
#include "observations/observations.hpp"

namespace entrodraw::estimation {

/// The coordinate z of one variable in a joint fit: `outer`, applied after any `warp`.
struct axis_map {
  observations::coordinate outer;  ///< Linear if there is a warp.
  std::shared_ptr<const joint::axis_warp> warp = nullptr;

  [[nodiscard]] double operator()(double x) const;
  [[nodiscard]] double log_slope(double x) const;
  /// Whether the warp has few knots in the bulk, as when it must reach a far outlier.
  [[nodiscard]] bool is_coarse() const;
};

/// A piecewise approximation of `axis` over the data and a margin, which a model file can store.
axis_map tabulate_coordinate(const observations::coordinate& axis,
                             const observations::compressed_sample& marginal);

/// The warp that makes the estimated marginal of variable j standard normal.
axis_map fit_normal_scores(const observations::observation_table& table, std::size_t j);

}  // namespace entrodraw::estimation
