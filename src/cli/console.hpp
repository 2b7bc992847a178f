#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <entrodraw/error.hpp>
#include <entrodraw/options.hpp>

// Output, errors, progress and Ctrl-C.

namespace entrodraw::cli {

/// An invalid command line. The exit status is 2, where other errors give 1.
class usage_error : public invalid_argument {
 public:
  using invalid_argument::invalid_argument;
};

template <class... Arguments>
[[noreturn]] void throw_usage_error(fmt::format_string<Arguments...> message,
                                    Arguments&&... arguments) {
  throw usage_error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// One line of a report. `name` is also its JSON key.
struct report_field {
  std::string name;
  std::variant<std::string, double, std::uint64_t, std::vector<double>, std::vector<std::string>>
      value;
};
using report_fields = std::vector<report_field>;

inline void append(report_fields& fields, const report_fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
}

/// Calls `process` on each word of standard input. It flushes standard output before each read, so
/// that another program can wait for an answer.
void for_each_input_word(const std::function<void(std::string_view)>& process);

/// Writes to standard output, or throws `io_error`.
void print(std::string_view bytes);
/// Prints `columns` numbers a line, each in the shortest form that round-trips.
void print_rows(std::span<const double> values, std::size_t columns = 1);
/// Prints aligned lines, or one JSON object in which infinities are strings.
void print_report(const report_fields& fields, bool is_json);
/// Replaces a file atomically, or prints if `path` is empty or "-". A termination signal takes
/// effect once the file is complete.
void write_output(const std::string& path, std::string_view bytes);
/// Prints one line on standard error.
void warn(const std::string& message);

/// For `options::on_progress`. Updates the progress line on a terminal; false after Ctrl-C.
bool show_progress(const progress& state);
/// The same for the program's own loops, but throws `cancelled` after Ctrl-C.
void report_progress(const progress& state);

/// Runs `program` and returns the exit status. An exception becomes one line on standard error.
int run_and_report_errors(const basic_callback<void()>& program);

}  // namespace entrodraw::cli
