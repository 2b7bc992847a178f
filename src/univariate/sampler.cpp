#include <entrodraw/detail/sampler.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "support/floating_point.hpp"
#include "univariate/encoder/tabulated.hpp"
#include "univariate/mixture.hpp"
#include "univariate/model/cut_table.hpp"
#include "univariate/model/probability_table.hpp"
#include "univariate/model/ramps.hpp"
#include "univariate/serialization.hpp"
#include "univariate/training.hpp"

namespace entrodraw::detail {
namespace {

using univariate::decoder_layout;
using univariate::finalize_model;

sampler refit_decoder(univariate_model model, bool for_float, decoder_layout layout) {
  const double tolerance = model.summary.tolerance;
  return sampler(finalize_model(std::move(model), tolerance, for_float, layout));
}

// Its decoder is exact, where a fitted one would have rounding errors.
sampler make_uniform(bool for_float) {
  univariate_model model = univariate::encode_bins({{0, 1}, {1}, bin_values::counts});
  model.summary.tolerance = univariate::default_tolerance;
  model.for_float = for_float;
  model.decoder.segments = {{0, 0x1p-63, {0, 0.5}}, {-0x1p63, 0x1p-63, {0.5, 0.5}}, {0, 0, {1}}};
  model.decoder.build_guide(univariate::decoder::min_guide_bits);
  return sampler(std::make_shared<const univariate_model>(std::move(model)));
}

const sampler& get_uniform(bool for_float) {
  static const sampler doubles = make_uniform(false);
  static const sampler floats = make_uniform(true);
  return for_float ? floats : doubles;
}

bool has_equal_bytes(const auto& a, const auto& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof a[0]) == 0);
}

}  // namespace

struct sampler::once_state {
  std::once_flag flag;
};

sampler::sampler(std::shared_ptr<const univariate_model> model)
    : model_(std::move(model)),
      decoder_(model_->decoder.view()),
      cut_table_(std::make_shared<univariate::cut_table>(*model_)),
      probability_tables_(std::make_shared<univariate::probability_tables>()),
      encoder_once_(decoder_.ramps != nullptr ? std::make_shared<once_state>() : nullptr) {}

void sampler::restore_encoder() const noexcept {
  std::call_once(encoder_once_->flag,
                 [&] { support::run_guarded([&] { univariate::restore_encoder(*model_); }); });
}

sampler::sampler(bool for_float) : sampler(get_uniform(for_float)) {}

// Lines are exact, so they never increase the tolerance of a mixture.
sampler::sampler(const lines& values, bool for_float)
    : sampler(support::run_guarded([&] {
        return finalize_model(univariate::encode_lines(values), univariate::min_tolerance,
                              for_float);
      })) {}

sampler::sampler(const std::vector<term>& terms, bool for_float)
    : sampler(support::run_guarded([&] {
        return refit_decoder(univariate::encode_mixture(terms), for_float,
                             decoder_layout::quintics);
      })) {}

domain sampler::support() const { return {model_->summary.lower, model_->summary.upper}; }
double sampler::mean() const { return model_->summary.mean; }
double sampler::variance() const { return model_->summary.variance; }

integral_result sampler::integral() const {
  constexpr double min_relative_error = 1e-15;  // The rounding error of the sum.
  const univariate::summary& s = model_->summary;
  return {s.integral, s.integral * std::max(s.encoder_error, min_relative_error), s.log_integral};
}

distribution_report sampler::report() const {
  const univariate::summary& s = model_->summary;
  const univariate::decoder& table = model_->decoder;
  const bool has_ramps = !table.ramps.empty();  // Another thread may then be filling the encoder.
  return {.tolerance = s.tolerance,
          .u_error = s.encoder_error + s.decoder_error,
          .tail_error = s.tail_error,
          .objective = -s.entropy * s.integral,
          .entropy = s.entropy,
          .narrowest_peak = s.narrowest_peak,
          .steps = s.steps,
          .evaluations = s.evaluations,
          .panels = has_ramps ? table.ramps.size() - 1 : model_->encoder.segment_count(),
          .rows = table.segments.size() + table.ramps.size(),
          .bytes = table.bytes() + (has_ramps ? 0 : model_->encoder.bytes())};
}

// Unequal models differ in their first bytes, so only equal ones take linear time.
bool sampler::equals(const sampler& other) const noexcept {
  const univariate_model& a = *model_;
  const univariate_model& b = *other.model_;
  return &a == &b || (has_equal_bytes(std::span(&a.summary, 1), std::span(&b.summary, 1)) &&
                      a.decoder.guide_bits == b.decoder.guide_bits &&
                      a.decoder.quintic_tolerance == b.decoder.quintic_tolerance &&
                      has_equal_bytes(a.decoder.segments, b.decoder.segments) &&
                      has_equal_bytes(a.decoder.ramps, b.decoder.ramps));
}

std::string sampler::serialize() const {
  io::writer out(model_type::distribution);
  out.reserve(report().bytes);
  univariate::write_model(out, *model_);
  return out.finish();
}

sampler sampler::deserialize(std::string_view bytes, bool for_float) {
  io::reader in(bytes, model_type::distribution);
  univariate_model model = univariate::read_model(in);
  in.finish();
  if (model.for_float == for_float)
    return sampler(std::make_shared<const univariate_model>(std::move(model)));
  if (!model.decoder.ramps.empty()) univariate::restore_encoder(model);
  const bool has_quintics = !model.decoder.quintics.empty();
  return refit_decoder(std::move(model), for_float,
                       has_quintics ? decoder_layout::quintics : decoder_layout::segments);
}

}  // namespace entrodraw::detail

std::string entrodraw::to_string(const distribution_report& report) {
  std::string text =
      fmt::format("u-error         {:.2g} (tolerance {:.2g})\ntail error      {:.2g}\n",
                  report.u_error, report.tolerance, report.tail_error);
  if (!std::isnan(report.entropy)) {
    text += fmt::format("objective I     {:.12g}\nentropy         {:.12g}\nNewton steps    {}\n",
                        report.objective, report.entropy, report.steps);
  }
  if (report.narrowest_peak > 0) {
    text += fmt::format("narrowest peak  {:.2g} (on an infinite domain, within 1e4 bulk widths)\n",
                        report.narrowest_peak);
  }
  return text + fmt::format("evaluations     {}\ntable           {} panels, {} rows, {} bytes\n",
                            report.evaluations, report.panels, report.rows, report.bytes);
}
