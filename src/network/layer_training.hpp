#pragma once

#include <cstddef>

#include "multivariate/model/point_cloud.hpp"
#include "network/sigmoid_layer.hpp"

/// Training of the layers of Miller and Horn. A row of an encoder's cloud holds c and then t.
namespace entrodraw::networks {

/// Maximizes the mean of ln dv/dt over observations by stochastic gradient ascent. A prior on the
/// parameters keeps a unit from collapsing onto one point.
sigmoid_layer train_on_samples(const joint::point_cloud& rows, std::size_t units,
                               random::random_stream& random);

/// Maximizes the same over the nodes of a quadrature rule, whose weights include f.
sigmoid_layer train_on_nodes(const joint::point_cloud& nodes, std::size_t units,
                             random::random_stream& random);

/// Fits the decoder t = s(logit v; c) by least squares. A row holds c, logit v and t. Weights of
/// (dv/dt)^2 make the residuals errors in probability.
sigmoid_layer train_decoder(const joint::point_cloud& pairs, std::size_t units,
                            random::random_stream& random);

}  // namespace entrodraw::networks
