#include <set>
#include <utility>

#include <entrodraw/data_file.hpp>
#include <entrodraw/estimate.hpp>
#include <entrodraw/network.hpp>

#include "command.hpp"
#include "console.hpp"
#include "model.hpp"
#include "option_groups.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

struct fit_arguments {
  std::string path;
  std::vector<std::string> variables;
  std::vector<std::string> conditions;
  std::string weight_column;
  std::string count_column;
  std::string domain;
  bool skips_table = false;
  output_options output;
  csv_format_options csv;
  training_options training;
};

/// Parses NAME or NAME=LOW:HIGH into a column without values.
column parse_column(const std::string& text, std::string_view option) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos || text.find(':', equals) == std::string::npos) return {text, {}};
  return {text.substr(0, equals), {}, parse_range(text.substr(equals + 1), option)};
}

observation_table read_fit_data(const fit_arguments& args) {
  if (!args.weight_column.empty() && !args.count_column.empty())
    throw usage_error("--weights cannot be combined with --counts");
  csv_options settings = args.csv.make_settings();
  observation_roles roles{{}, args.weight_column + args.count_column, !args.count_column.empty()};
  std::vector<column> selected;
  for (const std::string& text : args.variables)
    settings.columns.push_back(selected.emplace_back(parse_column(text, "--column")).name);
  for (const std::string& text : args.conditions)
    roles.conditions.push_back(selected.emplace_back(parse_column(text, "--given")).name);
  std::set<std::string> names{roles.weight_column};
  for (const column& target : selected) {
    if (!names.insert(target.name).second)
      throw usage_error("a column appears twice in --column, --given, --weights or --counts");
  }
  if (args.variables.empty() && !(selected.empty() && roles.weight_column.empty()))
    throw usage_error("--given, --weights and --counts require --column");

  observation_table data =
      read_with_option_hints([&] { return read_observations(args.path, settings, roles); });
  std::vector<column>& y = data.variables;
  for (std::size_t j = 0; j < selected.size(); ++j)
    (j < y.size() ? y[j] : data.conditions[j - y.size()]).range = selected[j].range;
  if (args.domain.empty()) return data;
  if (y.size() != 1)
    throw usage_error("--domain is not supported for several columns; use --column NAME=LOW:HIGH");
  y.front().range = parse_range(args.domain, "--domain");
  return data;
}

model_pointer fit_model(const observation_table& data, const options& settings, bool skips_table,
                        estimate_report& report) {
  const auto& [y, x, row_weights, file] = data;
  const bool has_network_decoder = settings.decoder == method::network;
  if (y.size() == 1 && x.empty())
    return make_model(estimate(y[0].values, row_weights, y[0].range, settings, &report), y[0].name);
  if (y.size() == 1 && x.size() == 1 && !skips_table && !has_network_decoder)
    return make_model(estimate_family(y[0], x[0], row_weights, settings, &report), y[0].name);
  if (settings.encoder == method::network) {
    report.model = "a network";
    return make_model(network(y, x, row_weights, settings));
  }
  if (has_network_decoder)
    throw usage_error("with several columns, --decoder network requires --encoder network");
  if (!x.empty()) return make_model(estimate_conditional(y, x, row_weights, settings, &report));
  return make_model(estimate_joint(y, row_weights, settings, &report), "");
}

void run_fit(const fit_arguments& args) {
  const options settings = args.training.make_settings();
  const observation_table data = read_fit_data(args);
  estimate_report report;
  model_pointer fitted;
  try {
    fitted = fit_model(data, settings, args.skips_table, report);
  } catch (const row_error& failure) {
    throw invalid_argument(data.file.format_location(failure.index()) + ", " + failure.what());
  }
  report_fields fields = fitted->make_report();
  append(fields, {{"observations", std::uint64_t{data.file.rows()}}, {"fit", report.model}});
  if (!data.file.dropped_lines.empty())
    append(fields, {{"dropped_rows", std::uint64_t{data.file.dropped_lines.size()}}});
  if (report.tabulation == tabulation_method::piecewise)
    append(fields, {{"piecewise_because", report.fallback_reason}});
  args.output.write_model(fitted->serialize(), fields);
}

}  // namespace

void add_fit_command(command program) {
  command target = program.add_subcommand(
      "fit", "Estimate a density from observations in a CSV file, and save it",
      {"fit masses.csv --column mass_gev --domain 60:120 -o mass.edraw",
       "fit events.csv --column energy=0:inf --column cosine=-1:1 -o joint.edraw",
       "fit events.csv --column energy --given beam=0:20 -o energy.edraw"});
  const auto args = std::make_shared<fit_arguments>();
  target.add_option("file", "FILE", args->path, "CSV, or - for standard input", presence::required);
  args->output.add_to(target);
  target.add_option("--column", "NAME[=LOW:HIGH]", args->variables,
                    "A variable to fit, by name or number, and any bounds (default: all)");
  target.add_option("-d,--domain", "LOW:HIGH", args->domain, "Known bounds, for one variable");
  target.add_option("--given", "NAME[=LOW:HIGH]", args->conditions,
                    "A condition, and its range if that is wider than its data");
  target.add_option("--weights", "NAME", args->weight_column, "A column of weights, in any unit");
  target.add_option("--counts", "NAME", args->count_column, "A column of repeat counts");
  target.add_flag("--no-table", args->skips_table,
                  "Do not tabulate one column given another: a faster fit, slower draws");
  args->csv.add_to(target);
  args->training.add_to(target, "The maximum error of the sampler against the fit");
  target.set_action([=] { run_fit(*args); });
}

}  // namespace entrodraw::cli
