#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "multivariate/model/map.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Fits a chain map where ln f is a sum of terms in one or two variables, and few pairs interact:
/// products, chains, rings, trees and ladders. Variable elimination on a grid then gives the
/// conditional distributions that maximize the objective I, with no sampling noise.
class chain_fit {
 public:
  /// Finds the pairs that interact at points of `cloud`. Returns nothing unless the variables can
  /// be eliminated one by one, each with at most two neighbours. `target` must outlive the result.
  static std::optional<chain_fit> detect(target_density& target, const point_cloud& cloud,
                                         random_stream& random);

  /// The maximum number of evaluations of f in one call of `make_map`.
  [[nodiscard]] std::size_t count_evaluations() const;
  /// Tabulates f on a grid that covers `cloud`. Returns null if no grid fits.
  [[nodiscard]] map_pointer make_map(const point_cloud& cloud, random_stream& random) const;

 private:
  explicit chain_fit(target_density& target) : target_(&target) {}
  /// Sets `links_` by the minimum degree heuristic. Returns false if a degree exceeds 2.
  bool find_elimination_order();

  target_density* target_;
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<chain_data::link> links_;  ///< In the order of elimination, with no tables yet.
};

}  // namespace entrodraw::joint
