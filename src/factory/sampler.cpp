// The constructors of `sampler` whose options select the encoder and the decoder.

#include <entrodraw/detail/sampler.hpp>

#include <functional>
#include <utility>

#include "network/network.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"
#include "univariate/encoder/callable_source.hpp"
#include "univariate/encoder/formula_source.hpp"
#include "univariate/encoder/tabulated.hpp"
#include "univariate/known_density.hpp"
#include "univariate/training.hpp"

namespace entrodraw::detail {
namespace {

using univariate::finalize_model;
using univariate::train_encoder;
using univariate::trained_model;

trained_model train_density(const univariate_density& f, domain range, const options& settings) {
  const auto train_callable = [&](const auto& function) {
    univariate::callable_source source(std::cref(function), f.is_logarithm,
                                       univariate::search_mode::dense);
    return train_encoder(source, range, settings);
  };
  if (f.function) return train_callable(f.function);
  if (f.batch_callable) return train_callable(f.batch_callable);
  const expression::formula parsed(f.formula, {settings.variable_name}, settings.constants);
  univariate::formula_source source(f.is_logarithm ? parsed.exponentiate() : parsed);
  return train_encoder(source, range, settings);
}

sampler make_sampler(trained_model model, const options& settings, bool for_float) {
  if (!support::uses_network(settings))
    return sampler(
        finalize_model(std::move(model), univariate::resolve_tolerance(settings), for_float));
  const auto exact = univariate::make_distribution(
      finalize_model(std::move(model), univariate::default_tolerance, false));
  return networks::approximate_by_network(exact, settings, for_float);
}

}  // namespace

sampler::sampler(const univariate_density& f, domain range, const options& settings, bool for_float)
    : sampler(support::run_guarded([&] {
        return make_sampler(train_density(f, range, support::make_reference_options(settings)),
                            settings, for_float);
      })) {}

sampler::sampler(const table& points, const options& settings, bool for_float)
    : sampler(support::run_guarded(
          [&] { return make_sampler(univariate::encode_table(points), settings, for_float); })) {}

sampler::sampler(const bins& histogram, const options& settings, bool for_float)
    : sampler(support::run_guarded(
          [&] { return make_sampler(univariate::encode_bins(histogram), settings, for_float); })) {}

}  // namespace entrodraw::detail
