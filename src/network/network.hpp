#pragma once

#include <memory>
#include <string>
#include <vector>

#include <entrodraw/network.hpp>

#include "network/sigmoid_layer.hpp"
#include "observations/coordinate_transform.hpp"
#include "observations/observations.hpp"

namespace entrodraw::detail {

/// Standardizes a variable to an unbounded input t.
struct network_axis {
  observations::coordinate map;
  double centre = 0;
  double scale = 1;

  [[nodiscard]] double operator()(double y) const { return (map(y) - centre) / scale; }
  [[nodiscard]] double slope(double y) const { return map.slope(y) / scale; }
  [[nodiscard]] double inverse(double t) const { return map.inverse(centre + scale * t); }
};

/// What the copies of a network share.
struct network_state {
  std::vector<variable> conditions;
  std::vector<variable> variables;
  std::vector<network_axis> axes;  ///< The conditions come first.
  /// One for each variable. The conditions of each are x and then the logits of the v before it.
  std::vector<networks::sigmoid_layer> encoders;
  std::vector<networks::sigmoid_layer> decoders;  ///< Likewise, or none.
  network_report report;

  /// Writes v, and returns ln |dv/dy|.
  double encode(const double* y, double* v, const double* x) const;
  void decode(const double* u, double* y, const double* x) const;
};

}  // namespace entrodraw::detail

namespace entrodraw::networks {

using detail::network_state;
using observations::observation_table;
using network_pointer = std::shared_ptr<const network_state>;

network_pointer train_network(const observation_table& table, const options& settings);
/// Unless `has_encoder`, it has only a decoder, which is fitted to the encoder of f.
network_pointer train_network(const distribution<>& f, const options& settings, bool has_encoder);
network_pointer train_network(const multivariate& f, std::size_t conditions,
                              const options& settings);

std::string describe_network(const network_state& net);

/// The distribution of the draws of a network of one variable.
distribution<> tabulate_network(const network_state& net, const options& settings);
/// The same for the networks that `settings` selects, trained on f.
detail::sampler approximate_by_network(const distribution<>& f, const options& settings,
                                       bool for_float);

}  // namespace entrodraw::networks
