#include "family/training.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "expression/formula_text.hpp"
#include "family/envelope/envelope_fit.hpp"
#include "family/envelope/moving_feature.hpp"
#include "family/table_audit.hpp"
#include "family/table_training.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw::families {
namespace {

class family_trainer {
 public:
  family_trainer(const family_density& f, const family_domain& range,
                 const std::vector<parameter>& parameters, const options& settings)
      : f_(f),
        settings_(settings),
        definition_(f, range, parameters, settings),
        tolerance_(resolve_tolerance(settings)),
        budget_(settings, static_cast<bool>(f.function)),
        can_evaluate_(settings.keep_callable || !definition_.has_callable()) {}

  std::shared_ptr<const detail::family_state> train() && {
    check_method();
    if (f_.function) {
      definition_.density.function = [this](double x, const double* p) {
        budget_.add_calls(1);
        return f_.function(x, p);
      };
    }
    if (f_.batch_callable) {
      definition_.density.batch_callable = [this](const double* x, std::size_t count,
                                                  const double* p, std::size_t stride,
                                                  double* values) {
        budget_.add_calls(count);
        f_.batch_callable(x, count, p, stride, values);
      };
    }
    if (f_.function) select_search_mode(definition_, tolerance_);
    trained_model model;
    if (settings_.sampling == sampling_method::inversion) {
      model = train_table(definition_, tolerance_, table_size::unlimited, settings_, budget_);
    } else if (!can_evaluate_) {
      if (has_moving_feature(definition_)) {
        throw invalid_argument(
            "f has a jump or a narrow peak that a table could miss, and an envelope cannot analyze "
            "a callable limit of x; give each limit as a number or a formula");
      }
      model = train_required_table();
    } else if (settings_.sampling == sampling_method::automatic && may_have_cheap_table()) {
      try_call([&] {
        model = train_table(definition_, tolerance_, table_size::small, settings_, budget_);
      });
    }
    std::optional<rejection_model> rejection;
    if (can_evaluate_) {
      // A table of one parameter is faster than any envelope, and one of two is slower.
      const bool is_default =
          settings_.sampling != sampling_method::inversion &&
          (model.boxes.empty() || (model.parameters.size() > 1 && !definition_.has_callable()));
      envelope bounds =
          fit_envelope(definition_, is_default ? envelope_role::all_draws : envelope_role::cuts,
                       tolerance_, budget_);
      rejection = {definition_, std::move(bounds), is_default};
      rejection->definition.density = f_;
    }
    budget_.check_interruption();
    describe(model);
    return std::make_shared<const detail::family_state>(std::move(model), std::move(rejection));
  }

 private:
  [[nodiscard]] bool allows_table() const {
    return definition_.parameters.size() <= max_table_parameters &&
           std::ranges::none_of(definition_.parameters, &parameter::is_integer);
  }

  [[nodiscard]] bool may_have_cheap_table() const {
    // The first batch of boxes could exhaust a lower limit, and leave nothing for the envelope.
    constexpr std::size_t min_evaluations = 5'000'000;
    constexpr double min_seconds = 1;
    if (settings_.max_evaluations > 0 && settings_.max_evaluations < min_evaluations) return false;
    if (settings_.max_seconds > 0 && settings_.max_seconds < min_seconds) return false;
    return allows_table() && definition_.parameters.size() < max_table_parameters &&
           !has_moving_feature(definition_);
  }

  void check_method() const {
    constexpr std::string_view table_limit =
        "a table takes at most 3 parameters, none of them an integer";
    if (settings_.sampling == sampling_method::inversion && !allows_table()) {
      throw invalid_argument(fmt::format("{}; leave options::sampling automatic", table_limit));
    }
    if (can_evaluate_) return;
    if (settings_.sampling == sampling_method::rejection)
      throw invalid_argument(keep_callable_remedy);
    if (!allows_table())
      throw invalid_argument(fmt::format("{}; {}", table_limit, keep_callable_remedy));
  }

  trained_model train_required_table() try {
    return train_table(definition_, tolerance_, table_size::large, settings_, budget_);
  } catch (const cancelled&) {
    throw;
  } catch (const univariate::zero_mass_error& failure) {
    throw invalid_argument(fmt::format("{}. Or, {}", failure.what(), keep_callable_remedy));
  } catch (const invalid_argument&) {
    throw;
  } catch (const limit_exceeded& failure) {
    budget_.check();
    throw limit_exceeded(fmt::format("{}. Or, {}", failure.what(), keep_callable_remedy));
  } catch (const error& failure) {
    throw error(fmt::format("{}. Or, {}", failure.what(), keep_callable_remedy));
  }

  void describe(trained_model& model) const {
    model.parameters = definition_.parameters;
    model.summary.tolerance = tolerance_;
    model.summary.evaluations = budget_.get_evaluation_count();
    if (model.boxes.empty()) model.summary.u_error = model.summary.tail_error = tolerance_ / 4;
    model.constants = settings_.constants;
    if (f_.function) return;
    // A model stores its formula in terms of x.
    model.formula = expression::swap_names(f_.formula, settings_.variable_name, "x");
    model.is_logarithm = f_.is_logarithm;
  }

  static constexpr const char* keep_callable_remedy =
      "to draw by rejection, which calls f, set options::keep_callable or give f and its limits as "
      "formulas";

  const family_density& f_;
  const options& settings_;
  family_definition definition_;
  double tolerance_;
  training_budget budget_;
  bool can_evaluate_;  // Whether draws may evaluate f.
};

}  // namespace

double resolve_tolerance(const options& settings) {
  constexpr double default_tolerance = 1e-7;
  constexpr domain valid{1e-10, 0.1};
  const double tolerance = settings.tolerance;
  if (tolerance == 0) return default_tolerance;
  if (tolerance >= valid.lower && tolerance <= valid.upper) return tolerance;
  throw invalid_argument(fmt::format("the tolerance of a family must be between {} and {}, got {}",
                                     valid.lower, valid.upper, tolerance));
}

std::shared_ptr<const detail::family_state> train_family(const family_density& f,
                                                         const family_domain& range,
                                                         const std::vector<parameter>& parameters,
                                                         const options& settings) {
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a family of a formula");
  return family_trainer(f, range, parameters, settings).train();
}

}  // namespace entrodraw::families
