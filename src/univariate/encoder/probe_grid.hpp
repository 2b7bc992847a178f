#pragma once

#include <span>
#include <vector>

#include "univariate/encoder/mesh.hpp"

namespace entrodraw::univariate {

/// The position of a probe in its cell of a uniform grid. f may be 0/0 at a round number.
inline constexpr double probe_offset = 0.4142135623730951;

/// Finds peaks of a black box that lie between the nodes of the panels, by comparing probes with
/// the fit.
class probe_grid {
 public:
  /// The sparse search: samples f uniformly in x, in probability and in ln|x|, with at most a third
  /// of the remaining evaluations.
  probe_grid(density_source& f, const mesh& panels, domain range);

  void add_probes(std::span<const sample> samples);

  /// Each probe that is an outlier for the first time, with its neighbours, in ascending x. Of
  /// adjacent outliers only the local maxima come first, since resolving those explains the others.
  std::vector<double> find_outliers(const mesh& panels);

  /// The maximum spacing in the domain, or in the bulk of the mass if the domain is infinite.
  [[nodiscard]] double spacing() const { return spacing_; }

 private:
  struct probe {
    double x = 0;
    extended_float f;
    int deferral_count = 0;
    bool is_reported = false;
  };

  std::vector<probe> probes_;  // In ascending x.
  double spacing_ = 0;
};

}  // namespace entrodraw::univariate
