#include <algorithm>
#include <cmath>

#include "io/model_file.hpp"
#include "multivariate/model/model.hpp"
#include "network/network.hpp"

namespace entrodraw {
namespace {

using io::reader;
using networks::sigmoid_layer;
using observations::coordinate;

constexpr double max_length = 1e200;

bool is_scale(double length) { return length > 1 / max_length && length < max_length; }

void write_variable(io::writer& out, const variable& v, const detail::network_axis& axis) {
  out.put_string(v.name);
  out.put(axis.map.kind);
  out.put(std::array{v.lower, v.upper, axis.map.centre, axis.map.scale, axis.centre, axis.scale});
}

variable read_variable(reader& in, bool is_condition, std::vector<detail::network_axis>& axes) {
  std::string name(in.get_string());
  const auto kind = in.get<coordinate::form>();
  const auto [lower, upper, origin, unit, centre, scale] = in.get<std::array<double, 6>>();
  const bool has_poles = kind == coordinate::form::logarithmic;
  reader::require(
      kind <= coordinate::form::logarithmic && lower < upper && is_scale(unit) && is_scale(scale) &&
          std::abs(origin) + std::abs(centre) < max_length &&
          has_poles == (!is_condition && (std::isfinite(lower) || std::isfinite(upper))),
      "a variable is invalid");
  const domain poles = has_poles ? domain{lower, upper} : domain{-inf, inf};
  axes.push_back({{kind, origin, unit, poles}, centre, scale});
  return {std::move(name), lower, upper};
}

sigmoid_layer read_layer(reader& in, std::size_t conditions, bool is_decoder) {
  constexpr double max_weight = 1e9;
  const auto units = in.get<std::uint64_t>();
  reader::require(units >= 1 && units <= sigmoid_layer::max_units, "a layer's width is invalid");
  sigmoid_layer layer(units, conditions, is_decoder);
  const auto parameters = in.get_vector<double>();
  reader::require(parameters.size() == layer.parameters().size(), "a layer's size is invalid");
  for (const double p : parameters) reader::require(std::abs(p) < max_weight, "a weight overflows");
  layer.set_parameters(parameters.data());
  const std::array<double, joint::max_observed_dimension> origin{};
  const bool is_finite = std::isfinite(layer(1, origin.data()).slope + layer.amplitude());
  reader::require(layer.amplitude() > 0 && is_finite, "a layer's weights overflow");
  return layer;
}

}  // namespace

std::string network::serialize() const {
  io::writer out(model_type::network);
  out.put(std::array{report().tolerance, report().encoder_error, report().decoder_error});
  out.put(std::array<std::uint64_t, 3>{conditions().size(), variables().size(),
                                       state_->decoders.size()});
  const detail::network_axis* axis = state_->axes.data();
  for (const variable& v : conditions()) write_variable(out, v, *axis++);
  for (const variable& v : variables()) write_variable(out, v, *axis++);
  for (const auto* layers : {&state_->encoders, &state_->decoders}) {
    for (const sigmoid_layer& layer : *layers) {
      out.put<std::uint64_t>(layer.units());
      out.put_vector(layer.parameters());
    }
  }
  return out.finish();
}

network network::deserialize(std::string_view bytes) {
  reader in(bytes, model_type::network);
  auto net = std::make_shared<detail::network_state>();
  const auto [tolerance, encoder_error, decoder_error] = in.get<std::array<double, 3>>();
  network_report& report = net->report = {tolerance, encoder_error, decoder_error};
  const auto [given, drawn, decoders] = in.get<std::array<std::uint64_t, 3>>();
  reader::require(drawn >= 1 && drawn <= joint::max_observed_dimension &&
                      given <= joint::max_observed_dimension - drawn &&
                      (decoders == 0 || decoders == drawn),
                  "the number of variables is invalid");
  for (std::size_t j = 0; j < given + drawn; ++j) {
    (j < given ? net->conditions : net->variables)
        .push_back(read_variable(in, j < given, net->axes));
  }
  for (std::size_t i = 0; i < drawn + decoders; ++i) {
    const bool is_decoder = i >= drawn;
    sigmoid_layer layer = read_layer(in, given + i % drawn, is_decoder);
    std::size_t& max_units = is_decoder ? report.decoder_units : report.encoder_units;
    max_units = std::max(max_units, layer.units());
    (is_decoder ? net->decoders : net->encoders).push_back(std::move(layer));
  }
  in.finish();
  return network(networks::network_pointer(std::move(net)));
}

}  // namespace entrodraw
