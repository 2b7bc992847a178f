#include "family/member.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "family/model/parameter_box.hpp"

namespace entrodraw::families {

using univariate::tail;

integrated_member::integrated_member(const detail::family_state& state, const parameter_values& p,
                                     domain cut)
    : state_(state), p_(p), cut_(cut) {
  const auto key = std::tuple(state.id, p, cut.lower, cut.upper);
  thread_local std::optional<std::remove_const_t<decltype(key)>> last_key;
  thread_local std::shared_ptr<const univariate::trained_model> last_member;
  if (key != last_key) {
    check_values(state.model.parameters, p.data());
    auto trained = state.rejection.value().definition.train_member(
        p.data(), state.model.summary.tolerance, cut);
    last_member =
        trained ? std::make_shared<const univariate::trained_model>(std::move(*trained)) : nullptr;
    last_key = key;
  }
  member_ = last_member;
}

void integrated_member::require_mass() const {
  if (has_mass()) return;
  if (cut_.lower == -inf && cut_.upper == inf) throw_threshold(state_.model.parameters, p_.data());
  throw_empty_cut(state_.model.parameters, p_.data(), cut_);
}

integral_result integrated_member::get_integral() const {
  if (!has_mass()) return {0, 0, -inf};
  const univariate::summary& summary = member_->summary;
  const double relative_error = std::max(summary.encoder_error, state_.model.summary.tolerance / 4);
  return {summary.integral, summary.integral * relative_error, summary.log_integral};
}

double integrated_member::invert(std::uint64_t word) const {
  constexpr double relative_tolerance = 1e-3;  // Of the family's, and of the tail.
  require_mass();
  std::array<double, 2> probabilities{};
  edraw_get_probabilities(word, probabilities.data());
  const bool is_upper = probabilities[0] > 0.5;
  const double target = probabilities[is_upper ? 1 : 0];
  const univariate::encoder& v = member_->encoder;
  const double tolerance = relative_tolerance * state_.model.summary.tolerance * std::abs(target);
  return v.invert(is_upper ? tail::upper : tail::lower, target, tolerance, v.min_x(), v.max_x(),
                  v.approximate_median());
}

double integrated_member::evaluate_cdf(double x, bool is_upper) const {
  require_mass();
  return std::min(
      1.0, std::abs(member_->encoder.signed_probability(is_upper ? tail::upper : tail::lower, x)));
}

double integrated_member::evaluate_pdf(double x) const {
  require_mass();
  const family_definition& definition = state_.rejection.value().definition;
  const domain ends = definition.get_limits(p_.data());
  if (x < ends.lower || x > ends.upper || std::isinf(x)) return 0;
  const double log_f = definition.evaluate_log(x, p_.data());
  return std::isnan(log_f) ? member_->encoder.density(x)
                           : std::exp(log_f - member_->summary.log_integral);
}

void throw_empty_cut(std::span<const parameter> parameters, const double* p, domain cut) {
  throw invalid_argument(fmt::format("at {}: the cut [{}, {}] has no probability; widen it",
                                     format_point(parameters, p), cut.lower, cut.upper));
}

}  // namespace entrodraw::families
