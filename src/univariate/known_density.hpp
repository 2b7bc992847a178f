#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <entrodraw/distribution.hpp>

#include "univariate/training.hpp"

namespace entrodraw::univariate {

using log_density_function = std::function<double(double)>;

inline distribution<> make_distribution(std::shared_ptr<const trained_model> model) {
  return detail::access::construct<distribution<>>(detail::sampler(std::move(model)));
}

/// Trains an encoder for a density that the library fitted. `breakpoints` lists its jumps and
/// narrow peaks, so no probing is needed. Those outside `range` are ignored.
trained_model train_known_encoder(const log_density_function& log_f, domain range,
                                  std::vector<double> breakpoints, const options& settings);

/// As `train_known_encoder`, and fits the decoder. By default it suits a short-lived model.
distribution<> train_known_distribution(const log_density_function& log_f, domain range,
                                        std::vector<double> breakpoints, const options& settings,
                                        decoder_layout layout = decoder_layout::segments);

/// Approximates ln f piecewise linearly, by bisecting between `points`. It is the fallback for a
/// density that varies too fast for doubles, or over too many scales, to be trained.
table tabulate_log_linear(const log_density_function& log_f, std::vector<double> points);

}  // namespace entrodraw::univariate
