#include "multivariate/serialization.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <vector>

#include "io/model_file.hpp"
#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/model/integer_variables.hpp"
#include "multivariate/model/quantizer.hpp"

namespace entrodraw::io {

using node = joint::cell_data::node;
using joint::measurements;
using joint::point_mass_cell;

template <>
constexpr auto fields<measurements> = std::tuple{
    &measurements::log_bound,       &measurements::log_integral,    &measurements::relative_error,
    &measurements::tolerance,       &measurements::misplaced,       &measurements::misplaced_error,
    &measurements::inside_fraction, &measurements::smallest_volume, &measurements::searched_volume,
    &measurements::evaluations};
template <>
constexpr auto fields<node> = std::tuple{&node::cut, &node::axis, &node::next};
template <>
constexpr auto fields<point_mass_cell> =
    std::tuple{&point_mass_cell::value, &point_mass_cell::lower, &point_mass_cell::upper,
               &point_mass_cell::mean, &point_mass_cell::sigma};

}  // namespace entrodraw::io

namespace entrodraw::joint {
namespace {

using io::reader;

/// The values are part of the file format.
enum class map_tag : std::uint8_t {
  mixture = 0,
  cell = 1,
  chain = 2,
  quantized_mixture = 3,
  autoregressive = 4,
  // These are not maps. Their fields precede the tag of the map, in this order.
  event_options = 5,
  integer_axes = 6,
};

constexpr auto require = reader::require;
constexpr double max_length = 1e250;  ///< For knots, cuts and the scales of infinite cells.

bool is_all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

bool is_valid_magnitude(double value) { return value >= min_magnitude && value <= max_magnitude; }

void write_map(io::writer& out, const mixture_data& map) {
  if (!map.cells.empty()) out.require_version(2);
  out.put(map.cells.empty() ? map_tag::mixture : map_tag::quantized_mixture);
  for (const std::vector<point_mass_cell>& axis : map.cells) out.put_vector(axis);
  out.put<std::uint64_t>(map.components.size());
  for (const gaussian& component : map.components) {
    out.put(component.weight);
    out.put_vector(component.mean);
    out.put_vector(component.factor);
  }
  out.put(!map.knots.empty());
  for (const std::vector<double>& axis : map.knots) out.put_vector(axis);
}

void write_map(io::writer& out, const cell_data& map) {
  out.put(map_tag::cell);
  out.put_vector(map.nodes);
  out.put_vector(map.masses);
  out.put_vector(map.shapes);
}

void write_map(io::writer& out, const chain_data& map) {
  out.put(map_tag::chain);
  for (const std::vector<double>& axis : map.knots) out.put_vector(axis);
  for (const chain_data::link& link : map.links) {
    out.put(link.axis);
    out.put(link.parents);
    for (const std::vector<double>& table : link.tables) out.put_vector(table);
  }
}

void write_map(io::writer& out, const autoregressive_data& map) {
  out.require_version(2);
  out.put(map_tag::autoregressive);
  out.put_vector(map.centres);
  out.put_vector(map.spreads);
  out.put(map.width);
  out.put(map.depth);
  out.put(static_cast<std::uint32_t>(map.face_margins.size()));
  for (const std::array<double, 2>& margins : map.face_margins) out.put(margins);
  out.put(map.defensive_weight);
  for (const std::vector<float>& weights : map.weights) out.put_vector(weights);
}

std::vector<std::array<double, 2>> read_face_margins(io::reader& in, const box& support,
                                                     const std::vector<std::uint32_t>& bin_counts) {
  const std::size_t count = in.get<std::uint32_t>();
  require(count == 0 || count == support.dimension(), "a variable has no face margins");
  std::vector<std::array<double, 2>> margins(count);
  for (std::size_t i = 0; i < count; ++i) {
    margins[i] = in.get<std::array<double, 2>>();
    const bool is_warpable = std::isfinite(support.width(i)) && bin_counts[i] == 0;
    for (const double margin : margins[i]) {
      require(margin >= (is_warpable ? min_face_margin : 1) && margin <= 1,
              "a face margin is out of range");
    }
  }
  return margins;
}

autoregressive_data read_autoregressive(io::reader& in, const trained_model& model) {
  autoregressive_data map;
  map.centres = in.get_vector<double>();
  map.spreads = in.get_vector<double>();
  map.width = in.get<std::uint32_t>();
  map.depth = in.get<std::uint32_t>();
  map.bin_counts = get_bin_counts(model);
  map.face_margins = read_face_margins(in, model.support, map.bin_counts);
  const box support = get_warped_box(model.support, map);
  map.defensive_weight = in.get<double>();
  require(map.defensive_weight >= min_defensive_weight && map.defensive_weight <= 1,
          "the defensive weight is out of range");
  const std::size_t d = support.dimension();
  require(map.centres.size() == d && map.spreads.size() == d, "a variable has no scale");
  require(map.width > 0 && map.width <= max_perceptron_width &&
              map.width % simd::tile_columns == 0 && map.depth > 0 &&
              map.depth <= max_perceptron_depth,
          "the size of a perceptron is out of range");
  require(support.contains(map.centres.data()), "a centre is outside the box");
  for (std::size_t i = 0; i < d; ++i) {
    require(map.spreads[i] >= min_magnitude && map.spreads[i] <= support.width(i) &&
                std::max(map.spreads[i], std::abs(map.centres[i])) < max_standardized_length,
            "a variable's scale is out of range");
    const std::vector<float>& weights = map.weights.emplace_back(in.get_vector<float>());
    require(weights.size() == get_perceptron_shape(map, i).count_weights(),
            "a perceptron has the wrong size");
    require(
        std::ranges::all_of(weights, [](float w) { return std::abs(w) <= max_perceptron_weight; }),
        "a perceptron's weight is out of range");
  }
  return map;
}

void write_event_options(io::writer& out, const trained_model& model) {
  if (!model.is_partial && !model.has_cut && model.channel_count == 0) return;
  out.require_version(2);
  out.put(map_tag::event_options);
  out.put(model.is_partial);
  out.put(model.measured.mean_sign);
  out.put(model.has_cut);
  out.put(model.channel_count);
  out.put_vector(model.channel_support.lower);
  out.put_vector(model.channel_support.upper);
}

void read_event_options(io::reader& in, trained_model& model) {
  require(model.source != function_type::none, "a model with no f has event options");
  model.is_partial = in.get<bool>();
  model.measured.mean_sign = in.get<double>();
  require(std::abs(model.measured.mean_sign) <= 1, "the mean sign is out of range");
  model.has_cut = in.get<bool>();
  model.channel_count = in.get<std::uint32_t>();
  model.channel_support = {in.get_vector<double>(), in.get_vector<double>()};
  const auto& [lower, upper] = model.channel_support;
  const std::size_t expected_size = model.channel_count > 0 ? model.names.size() - 1 : 0;
  require(lower.size() == expected_size && std::ranges::equal(lower, upper, is_usable_range),
          "a variable has no range");
  require(model.channel_count == 0 || (!model.check_values.empty() && model.support.lower[0] == 0 &&
                                       model.support.upper[0] == 1),
          "the channels have no selector");
}

void read_integer_axes(io::reader& in, trained_model& model) {
  require(model.source != function_type::none, "a model with no f has integer variables");
  model.integer_axes = in.get_vector<std::uint32_t>();
  const box& ranges = get_user_support(model);
  std::size_t min_axis = 0;
  for (const std::size_t i : model.integer_axes) {
    require(i >= min_axis && i < ranges.dimension() &&
                is_integer_range(ranges.lower[i], ranges.upper[i]) &&
                (model.channel_count == 0 || std::isfinite(ranges.width(i))),
            "an integer variable has no range");
    min_axis = i + 1;
  }
}

std::vector<std::vector<double>> read_knots(io::reader& in, const box& support) {
  std::vector<std::vector<double>> table;
  for (std::size_t i = 0; i < support.dimension(); ++i) {
    const std::vector<double>& knots = table.emplace_back(in.get_vector<double>());
    require(knots.size() == warp_segment_count + 1 && knots.front() == support.lower[i] &&
                knots.back() == support.upper[i],
            "the knots do not span the box");
    for (std::size_t j = 1; j < knots.size(); ++j) {
      require(knots[j - 1] < knots[j], "the knots are unsorted");
      require(j == warp_segment_count || std::abs(knots[j]) < max_length, "a knot is too large");
    }
  }
  return table;
}

chain_data read_chain(io::reader& in, const box& support) {
  const std::size_t d = support.dimension();
  chain_data map{read_knots(in, support), std::vector<chain_data::link>(d)};
  std::vector<bool> is_drawn(d);
  for (chain_data::link& link : map.links) {
    link.axis = in.get<std::uint32_t>();
    link.parents = in.get<std::array<std::int32_t, 2>>();
    require(link.axis < d && !is_drawn[link.axis], "the links are out of order");
    for (std::size_t t = 0; t < 2; ++t) {
      const auto parent = static_cast<std::size_t>(link.parents[t]);
      const bool has_parent = link.parents[t] >= 0;
      require(!has_parent || (parent < d && is_drawn[parent]), "the links are out of order");
      link.tables[t] = in.get_vector<double>();
      require(link.tables[t].size() == (has_parent ? warp_segment_count : 1) * warp_segment_count,
              "a link's table has the wrong size");
      const auto is_weight = [](double w) { return w >= min_link_weight && w <= 1; };
      require(std::ranges::all_of(link.tables[t], is_weight), "a link's weight is out of range");
    }
    is_drawn[link.axis] = true;
  }
  return map;
}

gaussian read_gaussian(io::reader& in, std::size_t d) {
  gaussian component{in.get<double>(), in.get_vector<double>(), in.get_vector<double>()};
  require(component.mean.size() == d && component.factor.size() == d * d,
          "a component has the wrong dimension");
  require(is_valid_magnitude(component.weight) && is_all_finite(component.mean) &&
              is_all_finite(component.factor),
          "a component is not finite");
  for (std::size_t i = 0; i < d; ++i) {
    require(is_valid_magnitude(component.factor[i * d + i]), "a component has no width");
    for (std::size_t j = i + 1; j < d; ++j) {
      require(component.factor[i * d + j] == 0, "a component is not triangular");
    }
  }
  return component;
}

mixture_data read_mixture(io::reader& in, const box& support) {
  mixture_data map;
  const std::size_t count = in.get_count(sizeof(double));
  require(count >= 1 && count <= max_components, "the mixture is empty or too large");
  for (std::size_t k = 0; k < count; ++k) {
    map.components.push_back(read_gaussian(in, support.dimension()));
  }
  if (in.get<bool>()) map.knots = read_knots(in, support);
  return map;
}

mixture_data read_quantized_mixture(io::reader& in, const trained_model& model) {
  require(model.source == function_type::none, "a density f has point masses");
  cell_table cells;
  for (std::size_t i = 0; i < model.support.dimension(); ++i) {
    point_mass_cell previous{.value = -inf, .upper = -inf};
    for (const point_mass_cell& cell : cells.emplace_back(in.get_vector<point_mass_cell>())) {
      require(
          cell.value > previous.value && cell.lower >= previous.upper && cell.lower < cell.upper,
          "the point masses are unsorted");
      require(cell.value >= model.support.lower[i] && cell.value <= model.support.upper[i] &&
                  std::abs(cell.value) + std::abs(cell.mean) < max_coordinate &&
                  cell.sigma >= min_magnitude && cell.sigma < max_coordinate,
              "a point mass is out of range");
      previous = cell;
    }
  }
  mixture_data map = read_mixture(in, quantizer(model.support, cells).get_latent_support());
  map.cells = std::move(cells);
  return map;
}

void check_leaf(const cell_data& map, std::size_t leaf, const box& cell) {
  const std::size_t d = cell.dimension();
  require(is_valid_magnitude(map.masses[leaf]), "a cell has no mass");
  for (std::size_t i = 0; i < d; ++i) {
    require(std::isfinite(cell.lower[i]) || std::isfinite(cell.upper[i]), "a cell is unbounded");
    const double shape = map.shapes[leaf * d + i];
    const bool is_finite = std::isfinite(cell.width(i));
    const double min_shape = is_finite ? 1e-3 : min_magnitude;
    const double max_shape = is_finite ? 1e3 : max_length;
    require(shape > min_shape && shape < max_shape, "a cell's shape is out of range");
  }
}

/// Traverses the tree, which must visit each node and each leaf exactly once.
void check_tree(const cell_data& map, const box& support) {
  std::vector<bool> is_node_seen(map.nodes.size());
  std::vector<bool> is_leaf_seen(map.masses.size());
  std::vector<std::pair<std::size_t, box>> stack{{0, support}};
  while (!stack.empty()) {
    auto [index, cell] = std::move(stack.back());
    stack.pop_back();
    require(index < is_node_seen.size() && !is_node_seen[index], "the cells are not a tree");
    is_node_seen[index] = true;
    const cell_data::node& node = map.nodes[index];
    if (node.axis < 0) {
      require(node.next < is_leaf_seen.size() && !is_leaf_seen[node.next], "a cell is used twice");
      is_leaf_seen[node.next] = true;
      check_leaf(map, node.next, cell);
      continue;
    }
    const auto axis = static_cast<std::size_t>(node.axis);
    require(axis < support.dimension() && node.next > index, "the cells are not a tree");
    const bool is_inside = node.cut > cell.lower[axis] && node.cut < cell.upper[axis];
    require(is_inside && std::abs(node.cut) < max_length, "a cut lies outside its cell");
    stack.emplace_back(node.next, cell).second.upper[axis] = node.cut;
    stack.emplace_back(node.next + std::size_t{1}, std::move(cell)).second.lower[axis] = node.cut;
  }
  require(std::ranges::count(is_node_seen, false) + std::ranges::count(is_leaf_seen, false) == 0,
          "a cell is not in the tree");
}

cell_data read_cells(io::reader& in, const box& support) {
  cell_data map{in.get_vector<cell_data::node>(), in.get_vector<double>(), in.get_vector<double>()};
  require(support.dimension() <= max_cell_dimension, "cells have too many variables");
  require(map.shapes.size() == map.masses.size() * support.dimension(), "a cell has no shape");
  check_tree(map, support);
  return map;
}

void read_support(io::reader& in, trained_model& model) {
  model.names = in.get_strings();
  model.support = {in.get_vector<double>(), in.get_vector<double>()};
  const std::size_t d = model.names.size();
  require(d >= 2 && d <= max_dimension && model.support.lower.size() == d &&
              model.support.upper.size() == d,
          "the number of variables is wrong");
  require(std::ranges::equal(model.support.lower, model.support.upper, is_usable_range),
          "a variable has no range");
}

void read_function(io::reader& in, trained_model& model) {
  constexpr std::size_t max_check_points = 256;
  model.source = in.get<function_type>();
  require(model.source <= function_type::callable, "f is of an unknown kind");
  model.is_logarithm = in.get<bool>();
  model.has_invalid_values = in.get<bool>();
  model.formula = in.get_formula();
  model.constant_names = in.get_strings();
  model.constant_values = in.get_vector<double>();
  require(model.constant_names.size() == model.constant_values.size(), "a constant has no value");
  model.check_points = in.get_vector<double>();
  model.check_values = in.get_vector<double>();
  const std::size_t d = model.names.size();
  const std::size_t count = model.check_values.size();
  require(count <= max_check_points && model.check_points.size() == count * d,
          "the check points are incomplete");
  for (std::size_t n = 0; n < count; ++n) {
    require(model.support.contains(&model.check_points[n * d]), "a check point is outside the box");
  }
}

void check_measurements(const measurements& measured) {
  require(measured.efficiency() >= min_efficiency && measured.efficiency() < 2,
          "the bound is out of range");
  require(measured.inside_fraction > 0 && measured.inside_fraction <= 1,
          "the acceptance is out of range");
  for (const double value :
       {measured.relative_error, measured.tolerance, measured.misplaced, measured.misplaced_error,
        measured.smallest_volume, measured.searched_volume}) {
    require(value >= 0, "a measurement is negative");
  }
}

}  // namespace

std::string write_model(const trained_model& model) {
  io::writer out(model_type::multivariate);
  out.put_strings(model.names);
  out.put_vector(model.support.lower);
  out.put_vector(model.support.upper);
  out.put(model.source);
  out.put(model.is_logarithm);
  out.put(model.has_invalid_values);
  out.put_string(model.formula);
  out.put_strings(model.constant_names);
  out.put_vector(model.constant_values);
  out.put_vector(model.check_points);
  out.put_vector(model.check_values);
  out.put(model.measured);
  write_event_options(out, model);
  if (!model.integer_axes.empty()) {
    out.require_version(2);
    out.put(map_tag::integer_axes);
    out.put_vector(model.integer_axes);
  }
  std::visit([&out](const auto& map) { write_map(out, map); }, model.map);
  return out.finish();
}

trained_model read_model(std::string_view bytes) {
  io::reader in(bytes, model_type::multivariate);
  trained_model model;
  read_support(in, model);
  read_function(in, model);
  model.measured = in.get<measurements>();
  check_measurements(model.measured);
  auto tag = in.get<map_tag>();
  if (tag == map_tag::event_options) {
    read_event_options(in, model);
    tag = in.get<map_tag>();
  }
  if (tag == map_tag::integer_axes) {
    read_integer_axes(in, model);
    tag = in.get<map_tag>();
  }
  switch (tag) {
    case map_tag::autoregressive: model.map = read_autoregressive(in, model); break;
    case map_tag::mixture: model.map = read_mixture(in, model.support); break;
    case map_tag::cell: model.map = read_cells(in, model.support); break;
    case map_tag::chain: model.map = read_chain(in, model.support); break;
    case map_tag::quantized_mixture: model.map = read_quantized_mixture(in, model); break;
    default: reader::throw_corrupt("the map is of an unknown kind");
  }
  in.finish();
  return model;
}

}  // namespace entrodraw::joint
