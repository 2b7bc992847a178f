#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

// The program's commands, and a wrapper around CLI11, which is too slow to compile in every file.

namespace entrodraw::cli {

enum class presence { optional, required };

/// The program or one of its commands. `names` is like "-o,--output", or a word for a positional
/// argument, and --help shows `placeholder` for its value. A `target` must outlive parsing: keep it
/// in a shared_ptr that the action captures.
class command {
 public:
  explicit command(CLI::App* app) : app_(app) {}

  /// Each example is a command line without the program's name. A command that has subcommands
  /// requires one of them.
  command add_subcommand(const std::string& name, const std::string& summary,
                         const std::vector<std::string>& examples);

  /// Lists the options that are added next under `heading`.
  void begin_group(const std::string& heading);

  void add_option(const std::string& names, const std::string& placeholder, std::string& target,
                  const std::string& help, presence rule = presence::optional);
  /// An option that may be repeated.
  void add_option(const std::string& names, const std::string& placeholder,
                  std::vector<std::string>& target, const std::string& help,
                  presence rule = presence::optional);
  void add_choice(const std::string& names, const std::vector<std::string>& choices,
                  std::string& target, const std::string& help);
  void add_number(const std::string& names, std::optional<double>& target, const std::string& help);
  /// A non-negative integer, which may be written as 1e6.
  void add_count(const std::string& names, std::optional<std::uint64_t>& target,
                 const std::string& help);
  void add_flag(const std::string& names, bool& target, const std::string& help);

  /// `action` runs after parsing, and reports failure by throwing. It does not run if --output or
  /// standard output is an input: a file named by another option whose placeholder starts with
  /// FILE.
  void set_action(std::function<void()> action);

 private:
  CLI::App* app_;
};

void add_sample_command(command program);
void add_train_command(command program);
void add_fit_command(command program);
void add_info_command(command program);
void add_quantile_and_cdf_commands(command program);
void add_integrate_command(command program);
void add_plot_command(command program);
void add_export_command(command program);

// The subcommands of `entrodraw maxent`.
void add_maxent_solve_command(command parent);
void add_maxent_train_command(command parent);
void add_maxent_test_command(command parent);
void add_maxent_predict_command(command parent);

/// Parses `argv` and runs the command that it selects.
void run_program(int argc, const char* const* argv);

}  // namespace entrodraw::cli
