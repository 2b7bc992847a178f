#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <entrodraw/observations.hpp>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "observations/compressed_sample.hpp"

/// Validates observations, and converts them to the forms that the fits read.
namespace entrodraw::observations {

/// The weights in units of one observation. Empty if none were given.
std::vector<double> normalize_row_weights(const weights& row_weights, std::size_t row_count);

/// The distinct values of `name`, ascending. Throws unless all are finite and within `bounds`.
std::vector<weighted_value> collect_values(std::string_view name, std::span<const double> values,
                                           domain bounds, std::span<const double> weights = {},
                                           bool are_counts = false);

/// The same, and throws if they are constant.
std::vector<weighted_value> collect_varying(std::string_view name, std::span<const double> values,
                                            domain bounds, std::span<const double> weights = {},
                                            bool are_counts = false);

/// What a table does with point masses in y. See `make_cells` for the two latent forms.
enum class point_mass_policy : std::uint8_t { reject, clustered, smooth };

/// Several variables, with the conditions first.
struct observation_table {
  observation_table(const std::vector<column>& y, const std::vector<column>& x,
                    const weights& row_weights,
                    point_mass_policy policy = point_mass_policy::reject);

  /// The rows of positive weight. Tied values are jittered, so that no fit collapses onto them.
  joint::point_cloud cloud;
  std::vector<compressed_sample> marginals;
  std::vector<variable> variables;   ///< Including the conditions, which are unbounded here.
  std::vector<variable> conditions;  ///< With the finite ranges that a result accepts.
  /// The point masses of y. A variable that has any is latent in `cloud` and `marginals`.
  joint::cell_table cells;
  std::vector<double> duplication;  ///< `estimate_duplication` of each variable.

 private:
  void read_columns(std::span<const column* const> columns, const weights& row_weights,
                    point_mass_policy policy);
};

/// The first `count` variables of each row.
joint::point_cloud select_leading(const joint::point_cloud& cloud, std::size_t count);

/// Applies axes[j] to variable j of each row.
template <class Axis>
joint::point_cloud transform_rows(joint::point_cloud cloud, const std::vector<Axis>& axes) {
  for (std::size_t n = 0; n < cloud.size(); ++n) {
    double* row = &cloud.points[n * cloud.dimension];
    for (std::size_t j = 0; j < axes.size(); ++j) row[j] = axes[j](row[j]);
  }
  return cloud;
}

}  // namespace entrodraw::observations
