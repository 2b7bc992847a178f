#include <entrodraw/joint_family.hpp>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "family/envelope/envelope_fit.hpp"
#include "family/envelope/serialization.hpp"
#include "family/model/parameter_box.hpp"
#include "family/serialization.hpp"
#include "family/training.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw {

struct detail::joint_family_state {
  joint_family_state(std::vector<parameter> ranges, families::envelope trained,
                     families::family_summary totals)
      : parameters(std::move(ranges)),
        bounds(std::move(trained)),
        summary(totals),
        view(bounds.view(nullptr)) {}
  joint_family_state(const joint_family_state&) = delete;  // `view` points into `bounds`.

  std::vector<parameter> parameters;
  families::envelope bounds;
  families::family_summary summary;
  edraw_envelope view;
};

namespace {

families::step_list make_limit_steps(const limit& end, const std::vector<std::string>& earlier,
                                     const std::vector<parameter>& parameters,
                                     const options& settings) {
  if (end.function)
    throw invalid_argument("a limit of a joint_family must be a number or a formula");
  if (std::isnan(end.value)) throw invalid_argument("a limit of a joint_family is not a number");
  if (end.is_number) return {{.value = end.value}};
  return families::renumber_variables(
      families::parse_limit(end.formula, families::list_variables(earlier, parameters),
                            settings.constants),
      earlier.size());
}

std::shared_ptr<const detail::joint_family_state> train_joint_family(
    const std::string& formula, const std::vector<family_variable>& variables,
    const std::vector<parameter>& parameters, const options& settings) {
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a joint family");
  if (variables.size() < 2 || variables.size() > EDRAW_MAX_VARIABLES) {
    throw invalid_argument(
        fmt::format("a joint_family takes 2 or 3 variables, got {}", variables.size()));
  }
  families::check_parameters(parameters);
  families::envelope_problem problem{parameters, {}, {}};
  std::vector<std::string> names;
  for (const auto& [name, lower, upper] : variables) {
    if (std::ranges::count(families::list_variables(names, parameters), name) > 0) {
      throw invalid_argument(
          fmt::format("the variable name '{}' is already in use; names must be unique", name));
    }
    problem.limits.push_back({make_limit_steps(lower, names, parameters, settings),
                              make_limit_steps(upper, names, parameters, settings)});
    names.push_back(name);
  }
  problem.density = families::renumber_variables(
      {formula, families::list_variables(names, parameters), settings.constants}, names.size());
  families::family_summary summary{.tolerance = families::resolve_tolerance(settings)};
  families::training_budget budget(settings, /*counts_calls=*/false);
  families::envelope bounds = families::fit_joint_envelope(problem, summary.tolerance, budget);
  summary.evaluations = budget.get_evaluation_count();
  return std::make_shared<const detail::joint_family_state>(parameters, std::move(bounds), summary);
}

}  // namespace

joint_family::joint_family(std::shared_ptr<const detail::joint_family_state> state)
    : state_(std::move(state)) {}

joint_family::joint_family(const std::string& formula,
                           const std::vector<family_variable>& variables,
                           const std::vector<parameter>& parameters, const options& settings)
    : state_(train_joint_family(formula, variables, parameters, settings)) {}

std::size_t joint_family::dimension() const noexcept { return state_->bounds.variable_count; }

const std::vector<parameter>& joint_family::parameters() const noexcept {
  return state_->parameters;
}

family_report joint_family::report() const {
  return families::make_report(state_->summary, nullptr, &state_->bounds);
}

void joint_family::check_sizes(std::size_t variable_count, std::size_t parameter_count) const {
  if (variable_count == dimension() && parameter_count == parameters().size()) return;
  throw invalid_argument(
      fmt::format("the joint_family has {} variables and {} parameters, got {} and {}", dimension(),
                  parameters().size(), variable_count, parameter_count));
}

void joint_family::decode(std::uint64_t word, std::size_t index, const double* values,
                          double* draws) const {
  constexpr std::uint32_t max_trial_count = 10'000'000;
  const edraw_envelope& e = state_->view;
  const double* p = values + index * e.parameter_count;
  const std::uint32_t link = edraw_get_cell_link(&e, e.parameter_count, p);
  if (edraw_draw_by_rejection(&e, e.variable_count, e.parameter_count, link, word, p,
                              max_trial_count, draws + index * e.variable_count) != 0)
    return;
  families::check_values(parameters(), p);
  throw invalid_argument(
      fmt::format("{} is at or next to a threshold, where f has no mass to draw from",
                  families::format_point(parameters(), p)));
}

std::string joint_family::serialize() const {
  io::writer out(model_type::joint_family);
  families::write_ranges(out, parameters());
  families::write_integer_flags(out, parameters());
  out.put(state_->summary.tolerance);
  out.put(state_->summary.evaluations);
  families::write_envelope(out, state_->bounds);
  return out.finish();
}

joint_family joint_family::deserialize(std::string_view bytes) {
  io::reader in(bytes, model_type::joint_family);
  std::vector<parameter> parameters = families::read_ranges(in);
  families::read_integer_flags(in, parameters);
  const families::family_summary summary{.tolerance = in.get<double>(),
                                         .evaluations = in.get<std::uint64_t>()};
  families::envelope bounds = families::read_envelope(in, parameters, /*has_callable=*/false);
  io::reader::require(bounds.variable_count > 1, "it has only one variable");
  in.finish();
  return joint_family(std::make_shared<const detail::joint_family_state>(
      std::move(parameters), std::move(bounds), summary));
}

}  // namespace entrodraw
