#include "multivariate/channels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <Eigen/LU>

#include <entrodraw/error.hpp>

#include "multivariate/model/point_block.hpp"
#include "multivariate/search/search_points.hpp"

namespace entrodraw::joint {

channel_set::channel_set(std::vector<channel> channels, const trained_model& model)
    : channels_(std::move(channels)), support_(model.channel_support), rounder_(model) {
  for (const std::size_t i : rounder_.axes()) integer_volume_ *= support_.width(i);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    if (channels_[index].decode && channels_[index].density) continue;
    throw invalid_argument(fmt::format("channels[{}] needs both decode and density", index));
  }
}

void channel_set::decode_channel(std::size_t index, const double* u, double* x) const {
  const auto set_integers = [&] {
    for (const std::size_t i : rounder_.axes()) x[i] = support_.lower[i] + u[i] * support_.width(i);
    rounder_.round_points(x, 1);
  };
  set_integers();
  channels_[index].decode(u, x);
  set_integers();  // A channel may have copied all of u.
}

bool channel_set::decode(const double* inner, double* x) const {
  const auto index = static_cast<std::size_t>(inner[0] * static_cast<double>(channels_.size()));
  decode_channel(std::min(index, channels_.size() - 1), inner + 1, x);
  return support_.contains(x);
}

double channel_set::compute_density(const double* x) const {
  double sum = 0;
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    const double density = channels_[index].density(x);
    sum += density;
    if (density >= 0) continue;
    throw invalid_argument(fmt::format(
        "channels[{}].density is {} at ({}); return zero where the channel does not reach", index,
        density, fmt::join(x, x + support_.dimension(), ", ")));
  }
  return sum / (static_cast<double>(channels_.size()) * integer_volume_);
}

void channel_set::evaluate(const expression::joint_function& f, const double* inner,
                           std::size_t count, double* values) const {
  const std::size_t d = support_.dimension();
  simd::point_rows points;
  for (std::size_t first = 0; first < count; first += simd::block_size) {
    const std::size_t size = std::min(simd::block_size, count - first);
    for (std::size_t n = 0; n < size; ++n) decode(inner + (first + n) * (d + 1), &points[n * d]);
    f.evaluate(points.data(), size, values + first);
    for (std::size_t n = 0; n < size; ++n) {
      double& value = values[first + n];
      if (value == (f.is_logarithm ? -inf : 0)) continue;
      const double density = compute_density(&points[n * d]);
      value = f.is_logarithm ? value - std::log(density) : value / density;
    }
  }
}

double channel_set::estimate_jacobian(std::size_t index, std::vector<double> u) const {
  constexpr double step = 1e-6;
  const auto d = std::ssize(u);
  Eigen::MatrixXd differences = Eigen::MatrixXd::Identity(d, d);
  Eigen::VectorXd lower(d);
  for (Eigen::Index i = 0; i < d; ++i) {
    if (std::ranges::count(rounder_.axes(), i) > 0) continue;
    const double centre = std::exchange(u[i], u[i] - step);
    decode_channel(index, u.data(), lower.data());
    u[i] = centre + step;
    decode_channel(index, u.data(), differences.col(i).data());
    u[i] = centre;
    differences.col(i) = (differences.col(i) - lower) / (2 * step);
  }
  return std::abs(differences.determinant());
}

// A difference can straddle a discontinuity, so a few mismatches are allowed.
void channel_set::require_matching_density(std::size_t index, random_stream& random) const {
  constexpr int point_count = 64;
  constexpr int max_mismatches = 3;
  constexpr double max_relative_error = 1e-3;
  std::vector<double> u(support_.dimension());
  std::vector<double> x(support_.dimension());
  for (int n = 0, mismatches = 0; n < point_count; ++n) {
    for (double& coordinate : u) coordinate = random.uniform(0.01, 0.99);
    decode_channel(index, u.data(), x.data());
    if (!support_.contains(x.data())) continue;
    const double expected = 1 / estimate_jacobian(index, u);
    const double actual = channels_[index].density(x.data());
    if (std::abs(actual / expected - 1) < max_relative_error || ++mismatches <= max_mismatches)
      continue;
    throw invalid_argument(fmt::format(
        "channels[{}].density is {:.6g} at ({}), but |du/dx| of its decode is {:.6g}; the "
        "density must be that of decode for uniform u",
        index, actual, fmt::join(x, ", "), expected));
  }
}

std::size_t channel_set::check_consistency(const expression::joint_function& f) const {
  constexpr std::size_t point_count = 65536;
  constexpr std::size_t max_evaluations = 256;
  random_stream random(0);
  for (std::size_t index = 0; index < channels_.size(); ++index) {
    require_matching_density(index, random);
  }
  const bool is_bounded = compute_log_volume(support_) < inf;
  std::vector<double> x(support_.dimension());
  std::size_t evaluations = 0;
  for (std::size_t n = 0; n < point_count && evaluations < max_evaluations; ++n) {
    if (is_bounded) draw_uniform_point(support_, random, x.data());
    if (!is_bounded) draw_at_any_scale(support_, random, x.data());
    rounder_.round_points(x.data(), 1);
    if (!support_.contains(x.data()) || (f.cut && !f.cut(x.data()))) continue;
    const auto reaches = [&x](const channel& mapping) { return mapping.density(x.data()) > 0; };
    if (std::ranges::any_of(channels_, reaches)) continue;
    double value = 0;
    f.evaluate(x.data(), 1, &value);
    ++evaluations;
    // A density may underflow in a tail, where f is then negligible too.
    if (!(std::abs(f.is_logarithm ? std::exp(value) : value) > 1e-100)) continue;
    throw invalid_argument(fmt::format(
        "f is nonzero at ({}), where every channel's density is zero; add a channel that "
        "covers the whole box",
        fmt::join(x, ", ")));
  }
  return evaluations;
}

void add_channel_selector(const options& settings, trained_model& model) {
  constexpr std::size_t max_channels = 4096;
  const std::size_t d = model.names.size();
  if (settings.channels.size() > max_channels || d >= max_dimension) {
    throw invalid_argument(fmt::format("there may be {} channels of {} variables, got {} of {}",
                                       max_channels, max_dimension - 1, settings.channels.size(),
                                       d));
  }
  if (!settings.points.empty()) {
    throw invalid_argument(
        "options::points is not supported with channels; give each narrow peak a channel");
  }
  for (const std::size_t i : model.integer_axes) {
    if (std::isfinite(model.support.width(i))) continue;
    throw invalid_argument(
        fmt::format("with channels, the integer variable {} needs a finite range", model.names[i]));
  }
  model.channel_count = static_cast<std::uint32_t>(settings.channels.size());
  model.channel_support = std::exchange(
      model.support, box{std::vector<double>(d + 1, 0), std::vector<double>(d + 1, 1)});
  model.names.insert(model.names.begin(), "selector");
}

}  // namespace entrodraw::joint
