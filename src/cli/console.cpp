#include "console.hpp"

#include <fmt/ranges.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include <entrodraw/model_file.hpp>

namespace entrodraw::cli {
namespace {

using json = nlohmann::ordered_json;
using clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds progress_interval{200};

std::atomic<int> received_signal = 0;
bool is_progress_shown = false;

void clear_progress() {
  if (std::exchange(is_progress_shown, false)) std::fputs("\r\x1b[K", stderr);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw cancelled("interrupted");
}

/// Makes a signal request cancellation and interrupt a blocked system call, until destruction.
class signal_guard {
 public:
  /// With `is_one_shot`, a second signal kills the program.
  explicit signal_guard(int number, bool is_one_shot = false) : number_(number) {
    sigaction(number, nullptr, &previous_);
    if (previous_.sa_handler == SIG_IGN) return;  // A background job must keep ignoring it.
    struct sigaction action{};
    action.sa_handler = [](int received) { received_signal = received; };
    action.sa_flags = is_one_shot ? static_cast<int>(SA_RESETHAND) : 0;
    sigaction(number, &action, nullptr);
  }
  signal_guard(const signal_guard&) = delete;
  signal_guard& operator=(const signal_guard&) = delete;
  ~signal_guard() { sigaction(number_, &previous_, nullptr); }

 private:
  int number_;
  struct sigaction previous_{};
};

void check_output() {
  if (std::ferror(stdout) == 0) return;
  throw io_error(fmt::format("cannot write standard output: {}", std::strerror(errno)));
}

/// Replaces control characters with spaces, so that input cannot send terminal escape sequences.
std::string sanitize(std::string text) {
  std::ranges::replace_if(text, [](unsigned char character) { return character < ' '; }, ' ');
  return text;
}

struct text_formatter {
  std::string operator()(const std::string& text) const { return sanitize(text); }
  std::string operator()(double number) const { return fmt::format("{:.12g}", number); }
  std::string operator()(std::uint64_t count) const { return std::to_string(count); }
  std::string operator()(const std::vector<double>& numbers) const {
    return fmt::format("{:.12g}", fmt::join(numbers, " "));
  }
  std::string operator()(const std::vector<std::string>& texts) const {
    return sanitize(fmt::format("{}", fmt::join(texts, " ")));
  }
};

struct json_converter {
  json operator()(const auto& value) const { return value; }
  json operator()(double number) const {
    return std::isinf(number) ? json(text_formatter()(number)) : json(number);
  }

  json operator()(const std::vector<double>& numbers) const {
    json list = json::array();
    for (const double number : numbers) list.push_back((*this)(number));
    return list;
  }
};

}  // namespace

void for_each_input_word(const std::function<void(std::string_view)>& process) {
  std::array<char, 1 << 16> buffer{};
  std::string word;
  for (ssize_t size = 1; size > 0;) {
    std::fflush(stdout);
    size = read(STDIN_FILENO, buffer.data(), buffer.size());
    throw_if_interrupted();
    if (size < 0)
      throw io_error(fmt::format("cannot read standard input: {}", std::strerror(errno)));
    // The end of the input also ends a word.
    for (const char character : size > 0 ? std::string_view(buffer.data(), size) : " ") {
      if (std::isspace(static_cast<unsigned char>(character)) == 0) {
        word += character;
      } else if (!word.empty()) {
        process(word);
        word.clear();
      }
    }
  }
}

void print(std::string_view bytes) {
  static const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  throw_if_interrupted();
  if (is_terminal) clear_progress();
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  check_output();
}

void print_rows(std::span<const double> values, std::size_t columns) {
  constexpr std::size_t max_number_length = 25;
  std::string text(values.size() * max_number_length, '\0');
  char* end = text.data();
  std::size_t column = 0;
  for (const double value : values) {
    end = std::to_chars(end, end + max_number_length, value).ptr;
    if (++column == columns) column = 0;
    *end++ = column == 0 ? '\n' : ' ';
  }
  print({text.data(), end});
}

void print_report(const report_fields& fields, bool is_json) {
  if (is_json) {
    json object = json::object();
    for (const auto& [name, value] : fields) object[name] = std::visit(json_converter(), value);
    print(object.dump(2, ' ', false, json::error_handler_t::replace) + "\n");
    return;
  }
  std::size_t width = 0;
  for (const report_field& field : fields) width = std::max(width, field.name.size());
  for (const auto& [name, value] : fields)
    print(fmt::format("{:<{}}  {}\n", sanitize(name), width, std::visit(text_formatter(), value)));
}

void write_output(const std::string& path, std::string_view bytes) {
  throw_if_interrupted();
  if (path.empty() || path == "-") {
    print(bytes);
    return;
  }
  // Dying inside `replace_file` would leave its temporary file.
  const std::array guards{signal_guard(SIGINT), signal_guard(SIGTERM), signal_guard(SIGHUP)};
  replace_file(path, bytes);
}

void warn(const std::string& message) {
  clear_progress();
  std::fprintf(stderr, "entrodraw: %s\n", sanitize(message).c_str());
}

bool show_progress(const progress& state) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  static clock::time_point last_shown = clock::now();
  if (is_terminal && clock::now() - last_shown > progress_interval) {
    last_shown = clock::now();
    is_progress_shown = true;
    fmt::print(stderr, "\r{}: {}\x1b[K", state.stage, state.evaluations);
  }
  return received_signal == 0;
}

void report_progress(const progress& state) {
  if (!show_progress(state)) throw_if_interrupted();
}

int run_and_report_errors(const basic_callback<void()>& program) {
  constexpr int usage_status = 2;
  constexpr int signal_status_base = 128;
  const auto report = [](const char* message, int status) {
    warn(message);
    return status;
  };
  const auto report_signal = [&] {
    return report("interrupted", signal_status_base + received_signal);
  };
  const signal_guard interrupt_guard(SIGINT, /*is_one_shot=*/true);
  std::signal(SIGXFSZ, SIG_IGN);  // Exceeding `ulimit -f` becomes a write error.
  try {
    program();
    throw_if_interrupted();
    clear_progress();
    std::fflush(stdout);
    check_output();
    return EXIT_SUCCESS;
  } catch (const usage_error& failure) {
    return report(failure.what(), usage_status);
  } catch (const cancelled&) {
    return report_signal();
  } catch (const io_error& failure) {  // A signal makes a blocked read or write fail with EINTR.
    return received_signal != 0 ? report_signal() : report(failure.what(), EXIT_FAILURE);
  } catch (const std::bad_alloc&) {
    return report("out of memory; reduce --count or the size of the input", EXIT_FAILURE);
  } catch (const std::exception& failure) {
    return report(failure.what(), EXIT_FAILURE);
  }
}

}  // namespace entrodraw::cli
