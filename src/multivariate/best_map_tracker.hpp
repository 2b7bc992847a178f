#pragma once

#include <vector>

#include "multivariate/weight_statistics.hpp"

namespace entrodraw::joint {

/// Keeps the best of the maps of successive rounds. Each is compared with it on the same new
/// points, since separate estimates favour a map that has not yet drawn its largest weights.
class best_map_tracker {
 public:
  /// `block` must have the next map of `submit_map` as its first source.
  void add_block(const evaluated_block& block);
  /// Returns `map`, or the best earlier one if the blocks since the last call show that `map` is
  /// much worse.
  map_pointer submit_map(const map_pointer& map);

 private:
  struct paired_point {
    double log_mass;  ///< ln(f / g).
    double log_w;
    double best_log_w;
  };

  map_pointer best_;
  std::vector<paired_point> points_;
};

}  // namespace entrodraw::joint
