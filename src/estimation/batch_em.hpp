#pragma once

#include <cstddef>
#include <vector>

#include "multivariate/model/model.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "random/random_stream.hpp"

/// Schedules of `joint::run_em` for observations, where many mixtures are tried on the same rows.
/// Most steps use a batch and momentum. Weights are in units of one row.
namespace entrodraw::estimation {

using joint::gaussian;
using joint::point_cloud;
using random::random_stream;

/// The indices of the rows in k-d tree order.
std::vector<std::size_t> order_spatially(const point_cloud& rows);

/// The rows in k-d tree order, in which a stratified batch has far less noise than a random one.
point_cloud sort_spatially(const point_cloud& rows);

/// An initial guess of at most `count` components. `rows` must be sorted spatially.
std::vector<gaussian> seed_mixture(const point_cloud& rows, std::size_t count,
                                   random_stream& random);

/// Approaches the maximum likelihood of sorted `rows`. Larger batches move small components faster.
std::vector<gaussian> run_batch_em(std::vector<gaussian> fit, const point_cloud& rows,
                                   double prior_rows, std::size_t min_batch, random_stream& random);

/// The same by full steps, for many small components, which batches would disturb.
std::vector<gaussian> run_full_em(std::vector<gaussian> fit, const point_cloud& rows,
                                  double prior_rows, random_stream& random);

/// Moves a fit to a subset of the rows towards the fit to all of them.
std::vector<gaussian> run_final_em(std::vector<gaussian> fit, const point_cloud& rows,
                                   double prior_rows, random_stream& random);

}  // namespace entrodraw::estimation
