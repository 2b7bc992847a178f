#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/box_search.hpp"
#include "multivariate/search/metropolis_chains.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// What a trained map with density q and bound M predicts for ln f.
struct map_prediction {
  log_function log_envelope;  ///< ln(M q).
  /// The same without a mixture's defensive component, so that it also predicts where f is tiny.
  log_function log_fit;
  double log_tolerated_mass;  ///< ln of the tolerance times the integral.
};

/// The indices of the `count` highest scores above -inf, in decreasing order of score.
std::vector<std::size_t> find_highest(const std::vector<double>& scores, std::size_t count);

/// Finds the modes of f, and later the regions where f exceeds the envelope of a trained map. Both
/// searches scan random points, and start Metropolis chains from the best of them.
class mode_search {
 public:
  /// `hints` holds consecutive points. `target` and `random` must outlive this.
  mode_search(target_density& target, random_stream& random, std::span<const double> hints);

  /// Points that cover the modes of f, each with about the right shape but not the right weight.
  /// Throws `invalid_argument` if f is zero at every point tried.
  point_cloud find_modes();

  /// Runs a new search for regions where f exceeds the envelope, and returns the path of a chain in
  /// each. `known_mass` represents the mass found so far.
  std::vector<point_cloud> find_violations(const map_prediction& map,
                                           const point_cloud& known_mass);

  /// Where a formula's interval bounds found f far above the envelope, weighted by the mass there
  /// over the tolerated mass.
  [[nodiscard]] point_cloud select_box_violations(const map_prediction& map) const;
  /// Points on every mode that a search has reached since the last call, most of them duplicates.
  point_cloud take_mode_candidates() {
    return std::exchange(mode_candidates_, point_cloud(hints_.dimension));
  }
  /// Points that may be near a pole, the most likely first.
  [[nodiscard]] const point_cloud& pole_candidates() const { return pole_candidates_; }

  /// `find_violations` had a 95% probability to hit any region this small in `searched_volume`.
  [[nodiscard]] double smallest_volume() const { return smallest_fraction_ * searched_volume(); }
  [[nodiscard]] double searched_volume() const;

 private:
  struct scan {
    point_cloud cloud;  ///< The points where f > 0. Each weight is ln of the volume sampled.
    std::vector<double> log_f;
    std::size_t uniform_count = 0;  ///< Includes the points where f = 0.
  };

  /// `mass` is null until the first modes are found.
  scan scan_box(std::size_t count, const extent* mass);
  void add_term_maxima_to_hints();
  [[nodiscard]] point_cloud select_nonzero_hints();
  std::vector<double> score_slopes(const scan& scanned, const point_cloud& centres,
                                   const extent& mass, double step_fraction);
  scan evaluate_scan(const point_cloud& points);
  /// Up to `count` points far from `mass` at which f increases outwards.
  point_cloud find_distant_slopes(const point_cloud& centres, const extent& mass,
                                  std::size_t count);
  point_cloud search_boxes(const map_prediction& map, const point_cloud& known_mass);
  /// The `count` best points of a new scan by each of three scores: slope, residual and mass.
  point_cloud find_outliers(const map_prediction& map, const point_cloud& known_mass,
                            std::size_t count);
  point_cloud collect_test_points(const map_prediction& map, const point_cloud& known_mass);

  target_density* target_;
  random_stream* random_;
  log_function log_f_;
  point_cloud hints_;
  /// Every local maximum found so far. The high bound of a poor map may cover a mode that the bound
  /// of a better one does not, and a later scan may not find that mode again.
  point_cloud local_maxima_;
  point_cloud mode_candidates_;
  point_cloud pole_candidates_;
  std::optional<box_search> boxes_;  ///< Only for a formula.
  box searched_box_;                 ///< Has no axes until the first search.
  double smallest_fraction_ = 1;
};

}  // namespace entrodraw::joint
