#include "command.hpp"
#include "console.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the callee catches all.
  return entrodraw::cli::run_and_report_errors([&] { entrodraw::cli::run_program(argc, argv); });
}
