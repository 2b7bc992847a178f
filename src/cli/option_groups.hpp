#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <entrodraw/csv.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/options.hpp>

#include "command.hpp"
#include "console.hpp"

// Options that several commands have. An object must not move after its `add_to`.

namespace entrodraw::cli {

/// Takes pairs of an option and whether it was given. Returns the first given option, or "".
std::string_view find_given(std::initializer_list<std::pair<std::string_view, bool>> candidates);

class csv_format_options {
 public:
  void add_to(command target);
  std::string_view find_given_option() const;
  csv_options make_settings() const;

 private:
  std::string separator_;
  bool has_decimal_comma_ = false;
  bool has_decimal_point_ = false;
  std::optional<std::uint64_t> skip_rows_;
  std::string comment_prefix_;
  std::optional<std::uint64_t> block_;
  std::string line_prefix_;
  std::string terminator_;
  bool merges_blocks_ = false;
  bool drops_missing_ = false;
};

class bin_edge_options {
 public:
  void add_to(command target);
  std::string_view find_given_option() const;
  void apply_to(csv_options& settings) const;

 private:
  std::string edges_;
  std::optional<double> first_edge_;
  std::optional<double> last_edge_;
};

/// Replaces each "skip_rows (--skip-rows 2)" in a message of the library with "--skip-rows 2".
std::string keep_command_line_spelling(std::string message);

/// Returns `read()`, which reads a file. Its errors name only the program's options.
auto read_with_option_hints(const auto& read) {
  try {
    return read();
  } catch (const invalid_argument& failure) {
    throw invalid_argument(keep_command_line_spelling(failure.what()));
  }
}

class training_options {
 public:
  void add_to(command target, const std::string& tolerance_help);
  std::string_view find_given_option() const;
  /// The library's options, with `show_progress` as the callback.
  options make_settings() const;

 private:
  std::optional<double> tolerance_;
  std::string encoder_;
  std::string decoder_;
  std::optional<std::uint64_t> hidden_units_;
};

class engine_options {
 public:
  void add_to(command target);
  bool is_given() const { return seed_ || stream_ > 0U; }
  /// Without --seed, the seed comes from the system.
  engine make_engine() const;

 private:
  std::optional<std::uint64_t> seed_;
  std::optional<std::uint64_t> stream_;
};

/// For a command that saves a model and prints its report.
class output_options {
 public:
  void add_to(command target);
  /// Omits the report if the model goes to standard output.
  void write_model(std::string_view bytes, const report_fields& fields) const;

 private:
  std::string path_;
  bool is_json_ = false;
};

}  // namespace entrodraw::cli
