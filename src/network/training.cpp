#include <algorithm>
#include <functional>
#include <numeric>

#include <fmt/format.h>
#include <boost/random/sobol.hpp>

#include "network/layer_training.hpp"
#include "network/network.hpp"
#include "support/floating_point.hpp"
#include "support/progress.hpp"
#include "univariate/training.hpp"

namespace entrodraw::networks {
namespace {

using detail::network_axis;
using joint::point_cloud;
using observations::compressed_sample;
using observations::transform_rows;

network_axis fit_axis(const compressed_sample& sample) {
  constexpr double normal_interdecile_range = 2.56;
  const auto map = fit_normalizing_coordinate(sample, /*require_unbounded=*/true);
  const double sigma =
      (map(sample.quantile(0.9)) - map(sample.quantile(0.1))) / normal_interdecile_range;
  return {map, map(sample.median), sigma > 0 ? sigma : sample.spread * map.slope(sample.median)};
}

/// The same for variable j of quadrature nodes.
network_axis fit_axis(const point_cloud& nodes, std::size_t j, const variable& v) {
  std::vector<double> values(nodes.size());
  for (std::size_t n = 0; n < nodes.size(); ++n) values[n] = nodes[n][j];
  const auto normalized = observations::normalize_row_weights(weights(nodes.weights), nodes.size());
  const domain bounds{v.lower, v.upper};
  return fit_axis({observations::collect_varying(v.name, values, bounds, normalized), bounds});
}

/// NaN counts as an infinite error.
double update_max_error(double max_error, double residual) {
  return std::isnan(residual) ? inf : std::max(max_error, std::abs(residual));
}

/// Probability number `index` of `count`. They are denser towards 0 and 1.
double get_grid_probability(double index, std::size_t count) {
  constexpr double logit_scale = 1.5;
  return sigmoid(logit_scale * logit(index / static_cast<double>(count)));
}

/// The largest residual at probabilities that training did not use.
double measure_max_error(const std::function<double(double)>& compute_residual) {
  constexpr std::size_t count = 8191;
  constexpr double offset = 0.3;
  double max_error = 0;
  for (std::size_t n = 0; n < count; ++n) {
    const double u = get_grid_probability(static_cast<double>(n) + offset, count);
    max_error = update_max_error(max_error, compute_residual(u));
  }
  return max_error;
}

/// The distribution of t given the conditions c, which a decoder must reproduce.
struct decoder_target {
  std::function<double(double t, const double* c)> cdf;
  std::function<double(double v, const double* c)> quantile;
  std::function<double(double t, const double* c)> pdf;
};

/// Replaces the variable that `layer` encodes by logit v, which is what later layers read.
void encode_in_place(point_cloud& rows, const sigmoid_layer& layer) {
  for (std::size_t n = 0; n < rows.size(); ++n) {
    double& t = rows.points[n * rows.dimension + layer.conditions()];
    t = clamp_logit(evaluate_cdf(layer, t, rows[n]));
  }
}

/// Adds layers to `net`, one variable at a time. `rows` are always in the layers' inputs.
class network_trainer {
 public:
  using error_function = std::function<double(const sigmoid_layer&)>;

  network_trainer(network_state& net, const options& settings)
      : net_(net), report_(net.report), settings_(settings), random_(settings.seed) {
    constexpr double default_tolerance = 1e-3;
    if (settings.hidden_units > sigmoid_layer::max_units) {
      throw invalid_argument(fmt::format("hidden_units must be at most {}, got {}",
                                         sigmoid_layer::max_units, settings.hidden_units));
    }
    report_.tolerance =
        settings.tolerance == 0 ? default_tolerance : univariate::resolve_tolerance(settings);
  }

  void add_sample_encoder(point_cloud& rows, std::size_t units) {
    add_encoder(train_on_samples(select_inputs(rows), units, random_), rows);
  }

  void add_quadrature_encoder(point_cloud& rows, const error_function& measure_error) {
    const point_cloud inputs = select_inputs(rows);
    auto [layer, u_error] = search_widths(
        settings_.hidden_units, get_error_budget() / (has_decoders() ? 2 : 1),
        [&](std::size_t units) { return train_on_nodes(inputs, units, random_); }, measure_error);
    report_.encoder_error = std::max(report_.encoder_error, u_error);
    require_tolerance("encoder", net_.encoders.size());
    add_encoder(std::move(layer), rows);
  }

  /// Fits a decoder at the conditions of some rows, and measures it at those of others.
  void add_decoder(const decoder_target& target, const point_cloud& rows) {
    // This keeps the fit near the target in tails and gaps, where the density vanishes.
    constexpr double min_weight = 1e-5;
    const std::size_t conditions = net_.conditions.size() + net_.decoders.size();
    const std::size_t count = conditions == 0 ? 400 : 3000;
    point_cloud pairs(conditions + 2);
    for (std::size_t n = 0; n < count; ++n) {
      const double* c = rows[random_.uniform_index(rows.size())];
      const double v = get_grid_probability(static_cast<double>(n) + 0.5, count);
      std::vector<double> pair(c, c + conditions);
      pair.insert(pair.end(), {logit(v), target.quantile(v, c)});
      pairs.add(pair.data(), std::pow(target.pdf(pair.back(), c), 2) + min_weight);
    }
    const auto measure_error = [&](const sigmoid_layer& layer) {
      return measure_max_error([&](double u) {
        const double* c = rows[random_.uniform_index(rows.size())];
        return target.cdf(layer(logit(u), c).value, c) - u;
      });
    };
    auto [layer, u_error] = search_widths(
        0, get_error_budget() - report_.encoder_error,
        [&](std::size_t units) { return train_decoder(pairs, units, random_); }, measure_error);
    report_.decoder_error = std::max(report_.decoder_error, u_error);
    report_.decoder_units = std::max(report_.decoder_units, layer.units());
    require_tolerance("decoder", net_.decoders.size());
    net_.decoders.push_back(std::move(layer));
  }

  /// One for each encoder, if the settings select network decoders.
  void add_decoders(const point_cloud& rows) {
    if (!has_decoders()) return;
    for (const sigmoid_layer& layer : net_.encoders) {
      add_decoder({[&](double t, auto* c) { return evaluate_cdf(layer, t, c); },
                   [&](double v, auto* c) { return evaluate_quantile(layer, v, c); },
                   [&](double t, auto* c) { return std::exp(evaluate_log_density(layer, t, c)); }},
                  rows);
    }
  }

 private:
  [[nodiscard]] bool has_decoders() const { return settings_.decoder == method::network; }
  /// The rest of the tolerance is for errors between the measured points, and for a table.
  [[nodiscard]] double get_error_budget() const { return 0.9 * report_.tolerance; }

  [[nodiscard]] point_cloud select_inputs(const point_cloud& rows) const {
    return observations::select_leading(rows, net_.conditions.size() + net_.encoders.size() + 1);
  }

  void add_encoder(sigmoid_layer layer, point_cloud& rows) {
    encode_in_place(rows, layer);
    report_.encoder_units = std::max(report_.encoder_units, layer.units());
    net_.encoders.push_back(std::move(layer));
  }

  /// Trains a layer of `fixed_units`, or if that is 0, wider ones until the error is within
  /// `max_error`. Returns the best and its error.
  std::pair<sigmoid_layer, double> search_widths(std::size_t fixed_units, double max_error,
                                                 const auto& train, const error_function& measure) {
    std::vector<std::size_t> widths{4, 8, 16, 32};
    if (fixed_units > 0) widths = {fixed_units};
    std::pair best(sigmoid_layer(), inf);
    for (const std::size_t units : widths) {
      support::report_progress(settings_.on_progress, {"training a network", units});
      sigmoid_layer layer = train(units);
      const double u_error = measure(layer);
      if (u_error < best.second) best = {std::move(layer), u_error};
      if (best.second <= max_error) break;
    }
    return best;
  }

  void require_tolerance(std::string_view role, std::size_t index) const {
    const double total = report_.encoder_error + report_.decoder_error;
    if (total <= get_error_budget()) return;
    throw error(
        fmt::format("the network {0} of {1} has a u-error of {2:.2g}, too large for the "
                    "tolerance {3:g}; loosen the tolerance, or use the standard {0}",
                    role, net_.variables[index].name, total, report_.tolerance));
  }

  support::floating_point_guard guard_;
  network_state& net_;
  network_report& report_;
  const options& settings_;
  random::random_stream random_;
};

/// The nodes of the trapezoid rule in logit F(x).
point_cloud make_nodes(const distribution<>& f) {
  constexpr int count = 700;
  constexpr double max_logit = 11;
  const double lower = std::nextafter(f.support().lower, inf);
  const double upper = std::nextafter(f.support().upper, -inf);
  point_cloud nodes(1);
  for (int n = 0; n < count; ++n) {
    const double u = sigmoid(max_logit * (2 * (n + 0.5) / count - 1));
    const double x = std::clamp(f.quantile(u), lower, upper);
    nodes.add(&x, u * (1 - u));
  }
  return nodes;
}

/// The next Sobol points through f's own map, weighted by f over the map's density.
point_cloud make_nodes(const multivariate& f, std::size_t count, boost::random::sobol& sequence) {
  point_cloud nodes(f.dimension());
  std::vector<double> u(f.dimension());
  std::vector<double> x(f.dimension());
  for (std::size_t n = 0; n < count; ++n) {
    for (double& coordinate : u) coordinate = simd::to_open_unit(sequence());
    const double density = f.decode(u.data(), x.data());
    const double weight = f.pdf(x.data()) / density;
    if (weight > 0 && std::isfinite(weight)) nodes.add(x.data(), weight);
  }
  return nodes;
}

/// The largest error in the probability that v and any one other input are below given values. It
/// vanishes if v is uniform and independent of the other inputs.
double measure_discrepancy(const point_cloud& nodes, const sigmoid_layer& layer) {
  constexpr std::size_t v_bins = 32;
  constexpr std::size_t c_bins = 24;
  using histogram = std::array<std::array<double, v_bins>, c_bins>;
  const std::size_t conditions = layer.conditions();
  std::vector<histogram> histograms(std::max<std::size_t>(conditions, 1));
  const auto find_bin = [](double fraction, std::size_t count) {
    return std::min(static_cast<std::size_t>(fraction * static_cast<double>(count)), count - 1);
  };
  const double total = nodes.total_weight();
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const double v = evaluate_cdf(layer, nodes[n][conditions], nodes[n]);
    if (std::isnan(v)) return inf;
    for (std::size_t j = 0; j < histograms.size(); ++j) {
      const std::size_t c_bin = conditions == 0 ? 0 : find_bin(sigmoid(nodes[n][j]), c_bins);
      histograms[j][c_bin][find_bin(v, v_bins)] += nodes.weights[n] / total;
    }
  }
  double max_error = 0;
  for (const histogram& table : histograms) {
    std::array<double, v_bins> excess{};  // Cumulative in both c and v.
    for (const auto& row : table) {
      const double expected = std::accumulate(row.begin(), row.end(), 0.0) / v_bins;
      double row_excess = 0;
      for (std::size_t k = 0; k < v_bins; ++k) {
        row_excess += row[k] - expected;
        max_error = update_max_error(max_error, excess[k] += row_excess);
      }
    }
  }
  return max_error;
}

}  // namespace

network_pointer train_network(const observation_table& table, const options& settings) {
  const auto net = std::make_shared<network_state>();
  network_trainer trainer(*net, settings);
  net->conditions = table.conditions;
  net->variables = {table.variables.begin() + std::ssize(table.conditions), table.variables.end()};
  for (const compressed_sample& marginal : table.marginals) net->axes.push_back(fit_axis(marginal));
  // The number of parameters grows as the square root of the number of rows, as the paper advises.
  const auto default_units = static_cast<std::size_t>(
      std::clamp(std::round(std::sqrt(table.marginals.front().size) / 3.5), 1.0, 24.0));
  const std::size_t units = settings.hidden_units > 0 ? settings.hidden_units : default_units;
  point_cloud rows = transform_rows(table.cloud, net->axes);
  while (net->encoders.size() < net->variables.size()) trainer.add_sample_encoder(rows, units);
  trainer.add_decoders(rows);
  return net;
}

network_pointer train_network(const distribution<>& f, const options& settings, bool has_encoder) {
  const auto net = std::make_shared<network_state>();
  network_trainer trainer(*net, settings);
  net->variables = {{"x", f.support().lower, f.support().upper}};
  const point_cloud nodes = make_nodes(f);
  const network_axis axis = net->axes.emplace_back(fit_axis(nodes, 0, net->variables[0]));
  point_cloud rows = transform_rows(nodes, net->axes);
  const decoder_target exact{
      [&](double t, auto*) { return f.cdf(axis.inverse(t)); },
      [&](double v, auto*) { return axis(f.quantile(v)); },
      [&](double t, auto*) { return f.pdf(axis.inverse(t)) / axis.slope(axis.inverse(t)); }};
  if (!has_encoder) {
    trainer.add_decoder(exact, rows);
    return net;
  }
  trainer.add_quadrature_encoder(rows, [&](const sigmoid_layer& layer) {
    return measure_max_error([&](double u) {
      const double forward = evaluate_cdf(layer, exact.quantile(u, nullptr), nullptr) - u;
      const double backward = exact.cdf(evaluate_quantile(layer, u, nullptr), nullptr) - u;
      return update_max_error(update_max_error(0, forward), backward);
    });
  });
  trainer.add_decoders(rows);
  return net;
}

network_pointer train_network(const multivariate& f, std::size_t conditions,
                              const options& settings) {
  constexpr std::size_t training_count = 8191;
  constexpr std::size_t held_out_count = 65'536;
  if (conditions >= f.dimension()) {
    throw invalid_argument(fmt::format(
        "network: conditions ({}) must be less than dimension() ({})", conditions, f.dimension()));
  }
  const auto net = std::make_shared<network_state>();
  network_trainer trainer(*net, settings);
  boost::random::sobol sequence(f.dimension());
  const point_cloud nodes = make_nodes(f, training_count, sequence);
  for (std::size_t j = 0; j < f.dimension(); ++j) {
    const variable& v = f.variables()[j];
    (j < conditions ? net->conditions : net->variables).push_back(v);
    net->axes.push_back(fit_axis(nodes, j, j < conditions ? variable{v.name, -inf, inf} : v));
  }
  point_cloud rows = transform_rows(nodes, net->axes);
  point_cloud held_out = transform_rows(make_nodes(f, held_out_count, sequence), net->axes);
  while (net->encoders.size() < net->variables.size()) {
    trainer.add_quadrature_encoder(rows, std::bind_front(measure_discrepancy, std::cref(held_out)));
    encode_in_place(held_out, net->encoders.back());
  }
  trainer.add_decoders(rows);
  return net;
}

}  // namespace entrodraw::networks
