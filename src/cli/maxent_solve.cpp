// entrodraw maxent solve, and the model that it saves.

#include <algorithm>
#include <utility>

#include <entrodraw/maxent/problem.hpp>

#include "command.hpp"
#include "console.hpp"
#include "model.hpp"
#include "option_groups.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

report_fields make_solution_report(const maxent::solution& solution) {
  return {{"expectations", solution.expectations()},
          {"residuals", solution.residuals()},
          {"multipliers", solution.multipliers()},
          {"log_z", solution.log_z()},
          {"entropy", solution.entropy()},
          {"relative_entropy", solution.relative_entropy()},
          {"states", solution.probabilities().size()},
          {"targets", solution.on_boundary() ? "on the boundary" : "inside"}};
}

/// Draws state indices, from 0.
class solution_model final : public model {
 public:
  explicit solution_model(const std::string& path) : solution_(load<maxent::solution>(path)) {}

  model_type type() const override { return model_type::maxent_solution; }
  std::string serialize() const override { return solution_.serialize(); }
  report_fields make_report() const override { return make_solution_report(solution_); }
  void draw(std::span<double> values, engine& rng) override {
    states_.generate_random(values, rng);
  }

 private:
  maxent::solution solution_;
  maxent::discrete_distribution states_ = solution_.distribution();
};

struct solve_arguments {
  std::string path;
  std::vector<std::string> constraints;
  std::string label_column;
  std::string prior_column;
  std::string output_path;
  csv_format_options csv;
  bool is_json = false;
};

struct column_constraint {
  std::string column;
  maxent::target expectation;
};

constexpr const char* constraint_syntax = "NAME=2, NAME=2+-0.1, NAME=1:2, NAME>=2 or NAME<=2";

column_constraint parse_constraint(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == 0 || equals == std::string_view::npos)
    throw_usage_error("--expect must be like {}, got '{}'", constraint_syntax, text);
  const auto parse = [](std::string_view part) { return parse_number(part, "--expect"); };
  const std::string_view prefix = text.substr(0, equals);
  const bool is_bound = prefix.ends_with('>') || prefix.ends_with('<');
  const std::string name(trim(prefix.substr(0, equals - (is_bound ? 1 : 0))));
  const std::string_view value = text.substr(equals + 1);
  if (prefix.ends_with('>')) return {name, maxent::at_least(parse(value))};
  if (prefix.ends_with('<')) return {name, maxent::at_most(parse(value))};
  if (const std::size_t sign = value.find("+-"); sign != std::string_view::npos)
    return {name, maxent::about(parse(value.substr(0, sign)), parse(value.substr(sign + 2)))};
  if (const std::vector<std::string> limits = split_formulas(value, ':'); limits.size() == 2)
    return {name, maxent::between(parse(limits[0]), parse(limits[1]))};
  return {name, parse(value)};
}

/// Returns the problem and the label of each state.
std::pair<maxent::problem, std::vector<std::string>> read_problem(const solve_arguments& args) {
  std::vector<column_constraint> constraints;
  csv_options settings = args.csv.make_settings();
  settings.label_column = args.label_column;
  // Selects a column once, and returns its index in the table.
  const auto select_column = [&names = settings.columns](const std::string& name) {
    const auto index = std::ranges::find(names, name) - names.begin();
    if (index == std::ssize(names)) names.push_back(name);
    return static_cast<std::size_t>(index);
  };
  for (const std::string& text : args.constraints)
    select_column(constraints.emplace_back(parse_constraint(text)).column);
  if (!args.prior_column.empty()) select_column(args.prior_column);
  csv_table table = read_with_option_hints([&] { return read_csv(args.path, settings); });
  if (!table.dropped_lines.empty())
    warn(fmt::format("rows dropped for missing values: {}", table.dropped_lines.size()));

  maxent::problem problem(table.rows());
  for (const auto& [name, expectation] : constraints) {
    const std::size_t index = select_column(name);
    problem.expect(table.columns[index], expectation, table.names[index]);
  }
  if (!args.prior_column.empty()) {
    const std::vector<double>& prior = table.columns[select_column(args.prior_column)];
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (prior[row] < 0)
        throw invalid_argument(table.format_location(row) +
                               ": the prior is negative; give 0 or more");
    }
    problem.prior(prior);
  }
  for (std::size_t row = table.labels.size(); row < table.rows(); ++row)
    table.labels.push_back(std::to_string(row));
  return {std::move(problem), std::move(table.labels)};
}

void run_solve(const solve_arguments& args) {
  const auto [problem, labels] = read_problem(args);
  const maxent::solution solution = maxent::solve(problem);
  if (!args.output_path.empty()) write_output(args.output_path, solution.serialize());
  if (args.output_path == "-") return;
  std::vector<std::string> names;
  for (const maxent::constraint& constraint : problem.constraints())
    names.push_back(constraint.name);
  report_fields fields{{"constraints", names}};
  append(fields, make_solution_report(solution));
  if (args.is_json) {
    append(fields, {{"labels", labels}, {"probabilities", solution.probabilities()}});
  } else {
    report_fields rows{{"state", "probability"}};
    for (std::size_t i = 0; i < labels.size(); ++i)
      rows.push_back({labels[i], solution.probabilities()[i]});
    print_report(rows, /*is_json=*/false);
    print("\n");
  }
  print_report(fields, args.is_json);
}

}  // namespace

factory_pointer make_solution_factory() {
  return std::make_unique<load_only_factory<solution_model, model_type::maxent_solution>>();
}

void add_maxent_solve_command(command parent) {
  command target = parent.add_subcommand(
      "solve", "Find the maximum-entropy distribution that has the given expectations",
      {"maxent solve menu.csv --label meal --expect price=1.75",
       "maxent solve menu.csv --expect price=1.75+-0.05 --expect 'calories<=700' --json"});
  const auto args = std::make_shared<solve_arguments>();
  target.add_option("states", "FILE", args->path, "CSV of features, one row per state",
                    presence::required);
  target.add_option("-e,--expect", "TARGET", args->constraints,
                    std::string("A column's expectation: ") + constraint_syntax,
                    presence::required);
  target.add_option("--label", "NAME", args->label_column, "The column of state names");
  target.add_option("--prior", "NAME", args->prior_column, "The column of prior weights");
  target.add_option("-o,--output", "FILE", args->output_path, "Also save the solution as a model");
  target.add_flag("--json", args->is_json, "Print JSON");
  args->csv.add_to(target);
  target.set_action([=] { run_solve(*args); });
}

}  // namespace entrodraw::cli
