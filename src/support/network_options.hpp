#pragma once

#include <string>
#include <string_view>

#include <entrodraw/error.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::support {

inline bool uses_network(const options& settings) {
  return settings.encoder == method::network || settings.decoder == method::network;
}

/// The options for the standard encoder, against which a network's error is measured.
inline options make_reference_options(options settings) {
  constexpr double reference_tolerance = 1e-8;
  if (uses_network(settings)) settings.tolerance = reference_tolerance;
  return settings;
}

/// Throws if the options request a network for `model_kind`, which has no network form.
inline void require_standard_method(const options& settings, std::string_view model_kind) {
  if (!uses_network(settings)) return;
  throw invalid_argument("method::network is not supported for " + std::string(model_kind) +
                         "; use entrodraw::network, or the standard encoder and decoder");
}

}  // namespace entrodraw::support
