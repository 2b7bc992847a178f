#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "multivariate/model/map.hpp"
#include "multivariate/search/laplace_fit.hpp"

namespace entrodraw::joint {

/// A normal approximation of each mode that a search has reached.
///
/// A map that trains on its own draws can lose a mode: one that it fits poorly appears light, and
/// then receives fewer points. Points from these approximations do not depend on the map, so they
/// keep every mode in its training data and in the estimate of the integral.
class known_modes {
 public:
  /// `target` must outlive this.
  explicit known_modes(target_density& target) : target_(&target) {}

  /// Adds the modes that `candidates` lie on, unless they are known.
  void add_candidates(const point_cloud& candidates);
  [[nodiscard]] std::size_t size() const { return modes_.size(); }
  /// A mixture over the modes. If `probe` is a mixture, it has half of the weight. The result is
  /// `probe`, which may be null, if there are no modes.
  [[nodiscard]] map_pointer make_map(const map_pointer& probe = nullptr) const;

 private:
  /// The mode nearest to `x`, and the squared distance in its deviations. There must be one.
  [[nodiscard]] std::pair<const laplace_fit*, double> find_nearest(const double* x) const;
  /// Whether `x` is at the nearest mode, or else f has no minimum on the segment between them.
  bool is_known(const double* x, double log_f, bool can_evaluate);

  target_density* target_;
  std::vector<laplace_fit> modes_;
};

}  // namespace entrodraw::joint
