#pragma once

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "support/scratch.hpp"

struct program_result {
  int status = 0;
  std::string output;
  std::string errors;

  [[nodiscard]] std::vector<double> numbers() const {
    std::istringstream text(output);
    return {std::istream_iterator<double>(text), {}};
  }

  /// The message, if the program failed with exactly one line, or else "".
  [[nodiscard]] std::string error_message() const {
    return status != 0 && std::ranges::count(errors, '\n') == 1 ? errors : "";
  }
};

/// Runs the entrodraw program in `directory`. The arguments are interpreted by a shell.
inline program_result run_program(const scratch_directory& directory,
                                  const std::string& arguments) {
  const std::string command = "cd '" + directory.path() + "' && { '" ENTRODRAW_PROGRAM "' " +
                              arguments + "; } </dev/null >.output 2>.errors";
  const int status = std::system(command.c_str());
  return {WEXITSTATUS(status), directory.read(".output"), directory.read(".errors")};
}
