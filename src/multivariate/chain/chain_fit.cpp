#include "multivariate/chain/chain_fit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "multivariate/chain/chain_map.hpp"
#include "multivariate/model/axis_warp.hpp"

namespace entrodraw::joint {
namespace {

using value_table = std::vector<double>;

constexpr std::size_t bin_count = axis_warp::segment_count;
constexpr std::size_t points_per_bin = 8;

/// y at a fractional position in a bin.
double bin_to_inner(std::size_t bin, double fraction = 0.5) {
  return axis_warp::index_to_inner(static_cast<double>(bin) + fraction);
}

/// ln(f |dx/dy|) at points in y.
value_table evaluate_inner(target_density& target, const axis_warp& warp, point_cloud points) {
  for (std::size_t n = 0; n < points.size(); ++n) points.weights[n] = warp.to_outer(points[n]);
  value_table values = target.log_values(points);
  for (std::size_t n = 0; n < points.size(); ++n) values[n] += points.weights[n];
  return values;
}

/// Whether ln f has a mixed difference in variables i and j, between random points of `cloud`.
bool is_interacting_pair(target_density& target, const point_cloud& cloud, std::size_t i,
                         std::size_t j, random_stream& random) {
  constexpr int rectangle_count = 16;
  constexpr double max_difference = 0.02;
  point_cloud corners(cloud.dimension);
  for (int rectangle = 0; rectangle < rectangle_count; ++rectangle) {
    const double* from = cloud[random.uniform_index(cloud.size())];
    const double* to = cloud[random.uniform_index(cloud.size())];
    for (int corner = 0; corner < 4; ++corner) {
      double* point = corners.add(from);
      if (corner % 2 == 1) point[i] = to[i];
      if (corner >= 2) point[j] = to[j];
    }
  }
  const value_table v = target.log_values(corners);
  for (std::size_t n = 0; n < v.size(); n += 4) {
    if (std::abs(v[n] - v[n + 1] - v[n + 2] + v[n + 3]) > max_difference) return true;
  }
  return false;
}

/// How ln f varies within each bin of one axis.
struct bin_variation {
  value_table change = value_table(bin_count);  ///< The mean difference between the bin's ends.
  /// ln of the ratio of a power mean of f in the bin to f at its centre. Adding this to the bin's
  /// log weight keeps steep bins from setting the bound.
  value_table margin = value_table(bin_count);
};

/// Evaluates f across each bin, on lines through the nearest points of `cloud`, which is in y.
bin_variation measure_variation(target_density& target, const axis_warp& warp,
                                const point_cloud& cloud, std::size_t axis) {
  constexpr std::array fractions{0.03, 0.5, 0.97};
  constexpr double power = 4;
  constexpr double max_change = 4;
  constexpr double max_delta = 2.5;
  std::vector<std::size_t> sorted(cloud.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  const auto get_coordinate = [&](std::size_t n) { return cloud[n][axis]; };
  std::ranges::sort(sorted, {}, get_coordinate);
  point_cloud points(cloud.dimension);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const auto nearest = std::ranges::lower_bound(sorted, bin_to_inner(bin, 0), {}, get_coordinate);
    const auto first = std::min(nearest, sorted.end() - points_per_bin);
    for (const std::size_t n : std::span(first, points_per_bin)) {
      for (const double t : fractions) points.add(cloud[n])[axis] = bin_to_inner(bin, t);
    }
  }
  const value_table v = evaluate_inner(target, warp, std::move(points));
  bin_variation result;
  for (std::size_t n = 0; n < v.size(); n += 3) {
    const double left = std::exp(power * std::fmin(v[n] - v[n + 1], max_delta));
    const double right = std::exp(power * std::fmin(v[n + 2] - v[n + 1], max_delta));
    const std::size_t bin = n / (3 * points_per_bin);
    result.change[bin] += std::fmin(std::abs(v[n] - v[n + 2]), max_change) / points_per_bin;
    result.margin[bin] += (left + 4 + right) / (6 * points_per_bin);  // Simpson's rule.
  }
  for (double& margin : result.margin) margin = std::log(margin) / power;
  return result;
}

/// Moves the knots from the quantiles of `cloud` to where f changes fastest. A knot density near
/// mass^(1/3) change^(2/3) minimizes the variance of the weights.
knot_table balance_knots(target_density& target, const axis_warp& warp, const point_cloud& cloud) {
  constexpr double min_change = 0.03;
  knot_table knots = warp.knots();
  for (std::size_t axis = 0; axis < cloud.dimension; ++axis) {
    value_table density = measure_variation(target, warp, cloud, axis).change;
    for (std::size_t bin = 0; bin < bin_count; ++bin) {
      const double mass_factor = std::exp(-0.18 * bin_to_inner(bin) * bin_to_inner(bin));
      density[bin] = mass_factor * std::pow(density[bin] + min_change, 2.0 / 3);
    }
    const double step = std::accumulate(density.begin(), density.end(), 0.0) / bin_count;
    double position = 0;
    for (std::size_t k = 1, bin = 0; k < bin_count; ++k) {
      for (position += step; position > density[bin]; ++bin) position -= density[bin];
      value_table point(cloud.dimension);
      point[axis] = bin_to_inner(bin, position / density[bin]);
      warp.to_outer(point.data());
      knots[axis][k] = point[axis];
    }
    if (!is_increasing(knots[axis])) knots[axis] = warp.knots()[axis];
  }
  return knots;
}

/// The point of `cloud`, which is in y, nearest to the origin. The tables are slices through it.
const double* find_central_point(const point_cloud& cloud) {
  std::pair<double, std::size_t> nearest{inf, 0};
  for (std::size_t n = 0; n < cloud.size(); ++n) {
    const double* y = cloud[n];
    nearest = std::min(nearest, {std::inner_product(y, y + cloud.dimension, y, 0.0), n});
  }
  return cloud[nearest.second];
}

/// ln f on the grid, as a sum of tables over one variable and over two.
class potentials {
 public:
  potentials(target_density& target, const axis_warp& warp, const point_cloud& cloud,
             std::span<const std::pair<std::size_t, std::size_t>> pairs)
      : d_(cloud.dimension), singles_(d_), pairs_(d_ * d_) {
    const double* centre = find_central_point(cloud);
    point_cloud centre_only(d_);
    centre_only.add(centre);
    const double centre_value = evaluate_inner(target, warp, centre_only)[0];
    for (std::size_t i = 0; i < d_; ++i) {
      point_cloud line(d_);
      for (std::size_t a = 0; a < bin_count; ++a) line.add(centre)[i] = bin_to_inner(a);
      singles_[i] = evaluate_inner(target, warp, line);
    }
    for (const auto& [i, j] : pairs) {
      point_cloud plane(d_);
      for (std::size_t n = 0; n < bin_count * bin_count; ++n) {
        double* point = plane.add(centre);
        point[i] = bin_to_inner(n / bin_count);
        point[j] = bin_to_inner(n % bin_count);
      }
      const value_table values = evaluate_inner(target, warp, plane);
      for (std::size_t n = 0; n < values.size(); ++n) {
        const std::size_t a = n / bin_count;
        const std::size_t b = n % bin_count;
        const double mixed = values[n] - singles_[i][a] - singles_[j][b] + centre_value;
        add_pair_term(i, j, a, b, mixed < inf ? mixed : 0);  // It is unknown if f underflows.
      }
    }
    for (std::size_t i = 0; i < d_; ++i) {
      const value_table margin = measure_variation(target, warp, cloud, i).margin;
      for (std::size_t a = 0; a < bin_count; ++a) singles_[i][a] += margin[a];
    }
  }

  /// Fills the tables of `link`, and sums its variable out into a term in its parents.
  void eliminate_variable(chain_data::link& link) {
    constexpr double min_scale = -1e100;  // Keeps a row of zeros finite in logarithms.
    const auto& parents = link.parents;
    std::array<value_table, 2> log_scales;
    for (std::size_t t = 0; t < 2; ++t) {
      value_table& rows = link.tables[t];
      rows = parents[t] < 0 ? value_table(bin_count) : pairs_[parents[t] * d_ + link.axis];
      for (std::size_t n = 0; n < rows.size(); n += bin_count) {
        const std::span row(&rows[n], bin_count);
        if (t == 0) std::ranges::transform(row, singles_[link.axis], row.begin(), std::plus<>());
        const double scale = log_scales[t].emplace_back(std::max(std::ranges::max(row), min_scale));
        for (double& entry : row) entry = std::max(std::exp(entry - scale), min_link_weight);
      }
    }
    for (std::size_t a = 0; a < log_scales[0].size(); ++a) {
      for (std::size_t b = 0; b < log_scales[1].size(); ++b) {
        const std::span row(&link.tables[0][a * bin_count], bin_count);
        const double* other = &link.tables[1][b * bin_count];
        const double sum = std::inner_product(row.begin(), row.end(), other, 0.0);
        const double term = std::log(sum) + log_scales[0][a] + log_scales[1][b];
        if (parents[1] >= 0) {
          add_pair_term(parents[0], parents[1], a, b, term);
        } else if (parents[0] >= 0) {
          singles_[parents[0]][a] += term;
        }
      }
    }
  }

 private:
  /// Adds `term` where variable i is in bin a and variable j is in bin b.
  void add_pair_term(std::size_t i, std::size_t j, std::size_t a, std::size_t b, double term) {
    pairs_[i * d_ + j].resize(bin_count * bin_count);
    pairs_[j * d_ + i].resize(bin_count * bin_count);
    pairs_[i * d_ + j][a * bin_count + b] += term;
    pairs_[j * d_ + i][b * bin_count + a] += term;
  }

  std::size_t d_;
  std::vector<value_table> singles_;
  std::vector<value_table> pairs_;  ///< Each is stored at (i, j), and transposed at (j, i).
};

}  // namespace

std::optional<chain_fit> chain_fit::detect(target_density& target, const point_cloud& cloud,
                                           random_stream& random) {
  chain_fit fit(target);
  for (std::size_t i = 0; i < cloud.dimension; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (is_interacting_pair(target, cloud, i, j, random)) fit.pairs_.emplace_back(i, j);
    }
    if (fit.pairs_.size() > 2 * i) return std::nullopt;
  }
  return fit.find_elimination_order() ? std::optional(fit) : std::nullopt;
}

bool chain_fit::find_elimination_order() {
  const std::size_t d = target_->dimension();
  std::vector<unsigned> neighbours(d);  // As bit masks.
  const auto add_edge = [&neighbours](std::size_t i, std::size_t j) {
    neighbours[i] |= 1U << j;
    neighbours[j] |= 1U << i;
  };
  for (const auto& [i, j] : pairs_) add_edge(i, j);
  std::vector<std::uint32_t> remaining(d);
  std::iota(remaining.begin(), remaining.end(), 0);
  while (!remaining.empty()) {
    const auto get_degree = [&neighbours](std::uint32_t i) { return std::popcount(neighbours[i]); };
    chain_data::link& link = links_.emplace_back();
    link.axis = std::ranges::min(remaining, {}, get_degree);
    if (get_degree(link.axis) > 2) return false;
    std::erase(remaining, link.axis);
    std::size_t parent_count = 0;
    for (const std::uint32_t other : remaining) {
      if ((neighbours[other] >> link.axis & 1U) == 0) continue;
      neighbours[other] &= ~(1U << link.axis);
      link.parents[parent_count++] = static_cast<std::int32_t>(other);
    }
    if (parent_count == 2) add_edge(link.parents[0], link.parents[1]);
  }
  return true;
}

std::size_t chain_fit::count_evaluations() const {
  // Each axis takes two calls of measure_variation and one line.
  const std::size_t per_axis = (2 * 3 * points_per_bin + 1) * bin_count;
  return pairs_.size() * bin_count * bin_count + target_->dimension() * per_axis + 1;
}

map_pointer chain_fit::make_map(const point_cloud& cloud, random_stream& random) const {
  constexpr std::size_t max_sample_size = 8192;
  const box& support = target_->support();
  const axis_warp quantile_warp(support, fit_knots(cloud, support));
  const point_cloud sample = cloud.resample(max_sample_size, random);
  if (quantile_warp.is_identity() || sample.size() < points_per_bin) return nullptr;
  chain_data data{balance_knots(*target_, quantile_warp, quantile_warp.to_inner(sample)), links_};
  const axis_warp warp(support, data.knots);
  potentials terms(*target_, warp, warp.to_inner(sample), pairs_);
  for (chain_data::link& link : data.links) terms.eliminate_variable(link);
  std::ranges::reverse(data.links);
  return std::make_shared<chain_map>(support, std::move(data));
}

}  // namespace entrodraw::joint
