#include "command.hpp"

#include <CLI/CLI.hpp>

#include <utility>

#include "console.hpp"
#include "file_identity.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

/// Must precede the parsing of any number, since --const may follow its use.
void load_constants(const CLI::App& app) {
  if (const CLI::Option* option = app.get_option_no_throw("--const"))
    define_constants(option->results());
}

template <class Target, class Parser>
CLI::Option* add_parsed_option(CLI::App& app, const std::string& names, Target& target,
                               const std::string& help, Parser parse) {
  const std::string name = names.substr(names.rfind(',') + 1);
  return app.add_option_function<std::string>(
      names,
      [&app, &target, parse, name](const std::string& text) {
        load_constants(app);
        target = parse(text, name);
      },
      help);
}

std::string format_examples(const std::vector<std::string>& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  entrodraw " + example;
  return text;
}

/// The full name of the innermost parsed command, such as "entrodraw maxent train".
std::string get_command_path(const CLI::App& app) {
  const auto parsed = app.get_subcommands();
  return app.get_name() + (parsed.empty() ? "" : " " + get_command_path(*parsed.front()));
}

bool is_negated_formula(const std::string& argument, const CLI::App& selected) {
  if (argument.size() < 2 || argument[0] != '-' || argument[1] == '-') return false;
  if (argument.find_first_of("^*(") != std::string::npos) return true;
  return selected.get_option_no_throw(argument.substr(0, 2)) == nullptr &&
         (argument[1] == 'x' || argument.find_first_of("/+") != std::string::npos);
}

/// Prefixes a formula like -x^2 with a space, so that it is not parsed as an option. Returns the
/// arguments in reverse order, as CLI11 takes them.
std::vector<std::string> escape_arguments(const CLI::App& app, int argc, const char* const* argv) {
  std::vector<std::string> arguments;
  const CLI::App* selected = &app;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    for (const CLI::App* candidate : selected->get_subcommands({})) {
      if (candidate->get_name() == argument) selected = candidate;
    }
    arguments.push_back(is_negated_formula(argument, *selected) ? " " + argument : argument);
  }
  return {arguments.rbegin(), arguments.rend()};
}

void check_file_options(const CLI::App& app) {
  std::string output_path = "-";
  std::vector<std::string> input_paths;
  for (const CLI::Option* option : app.get_options()) {
    const std::string placeholder = option->get_type_name();
    if (!placeholder.starts_with("FILE")) continue;
    for (const std::string& text : option->results()) {
      if (option->check_lname("output")) {
        output_path = text;
      } else {
        input_paths.push_back(
            placeholder == "FILE" ? text : parse_assignment(text, option->get_name()).name);
      }
    }
  }
  for (const std::string& input_path : input_paths) {
    check_distinct_files(input_path, output_path);
    check_distinct_files(input_path, "-");
  }
}

/// In the order that --help lists them.
void add_commands(command program) {
  add_sample_command(program);
  add_train_command(program);
  add_fit_command(program);
  add_info_command(program);
  add_quantile_and_cdf_commands(program);
  add_integrate_command(program);
  add_plot_command(program);
  add_export_command(program);
  const command parent = program.add_subcommand(
      "maxent", "Discrete maximum entropy: solve for expectations, or train a classifier",
      {"maxent solve menu.csv --label meal --expect price=1.75",
       "maxent train train.events -o tagger.edraw"});
  add_maxent_solve_command(parent);
  add_maxent_train_command(parent);
  add_maxent_test_command(parent);
  add_maxent_predict_command(parent);
}

}  // namespace

command command::add_subcommand(const std::string& name, const std::string& summary,
                                const std::vector<std::string>& examples) {
  CLI::App* subcommand = app_->add_subcommand(name, summary);
  subcommand->footer(format_examples(examples))->require_subcommand(0, 1)->group("Commands");
  app_->require_subcommand(1);
  return command(subcommand);
}

void command::begin_group(const std::string& heading) { app_->option_defaults()->group(heading); }

void command::add_option(const std::string& names, const std::string& placeholder,
                         std::string& target, const std::string& help, presence rule) {
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name(placeholder)->required(rule == presence::required);
}

void command::add_option(const std::string& names, const std::string& placeholder,
                         std::vector<std::string>& target, const std::string& help, presence rule) {
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name(placeholder)->required(rule == presence::required);
  option->allow_extra_args(false);  // It must not consume a formula that follows.
}

void command::add_choice(const std::string& names, const std::vector<std::string>& choices,
                         std::string& target, const std::string& help) {
  CLI::Option* option = app_->add_option(names, target, help);
  option->type_name("{" + CLI::detail::join(choices, " ") + "}");
  option->check(CLI::IsMember(choices).description(""));
}

void command::add_number(const std::string& names, std::optional<double>& target,
                         const std::string& help) {
  add_parsed_option(*app_, names, target, help, parse_number)->type_name("NUMBER");
}

void command::add_count(const std::string& names, std::optional<std::uint64_t>& target,
                        const std::string& help) {
  add_parsed_option(*app_, names, target, help, parse_count)->type_name("N");
}

void command::add_flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
}

void command::set_action(std::function<void()> action) {
  app_->callback([app = app_, action = std::move(action)] {
    check_file_options(*app);
    load_constants(*app);
    action();
  });
}

void run_program(int argc, const char* const* argv) {
  CLI::App app("Fast, checked random draws from any density.", "entrodraw");
  app.set_version_flag("--version", "entrodraw " ENTRODRAW_VERSION);
  app.footer(format_examples({"sample 'x^3/(exp(x)-1)' --domain 0:inf -n 5", "sample --help"}));
  // Recent releases of CLI11 wrap the footer, which would break the example commands.
  [](auto& formatter) {
    if constexpr (requires { formatter.enable_footer_formatting(); })
      formatter.enable_footer_formatting(false);
  }(*app.get_formatter());
  add_commands(command(&app));
  try {
    app.parse(escape_arguments(app, argc, argv));
  } catch (const CLI::Success& request) {  // --help or --version
    app.exit(request);
  } catch (const CLI::ParseError& failure) {
    const std::vector<std::string> unknown = app.remaining(true);
    const std::string cause =
        unknown.empty() ? failure.what() : "unexpected argument '" + unknown.front() + "'";
    throw_usage_error("{}; see `{} --help`", cause, get_command_path(app));
  }
}

}  // namespace entrodraw::cli
