#include <algorithm>
#include <cctype>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include <entrodraw/export.hpp>

#include "support/catch.hpp"
#include "support/program.hpp"

// tests/package/interop compiles what is exported, and checks its answers.

using entrodraw::language;

namespace {

entrodraw::family make_flat_family() {
  const entrodraw::table flat({0, 1}, {1, 1}, entrodraw::interpolation::linear);
  return {{{0, flat}, {1, flat}}, entrodraw::family_law::linear};
}

/// The identifiers of a C header that start with the kernel's prefix, in either case.
std::set<std::string> list_kernel_identifiers(std::string source) {
  std::ranges::replace_if(source, [](char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::set<std::string> identifiers;
  std::istringstream words(source);
  for (std::string word; words >> word;) {
    if (word.starts_with("edraw") || word.starts_with("EDRAW")) identifiers.insert(word);
  }
  return identifiers;
}

}  // namespace

TEST_CASE("a name that is invalid or reserved throws invalid_argument") {
  const std::string name = GENERATE(as<std::string>(), "", "2x", "_x", "a b", "a;int b", "a\nb",
                                    "a@", "caf\xC3\xA9", std::string(41, 'a'), "double", "class",
                                    "gamma", "expf", "y0", "entrodraw", "edraw_decode");
  const language target = GENERATE(language::c, language::fortran);
  CHECK_THROWS_AS(to_source(entrodraw::distribution<>(), target, name),
                  entrodraw::invalid_argument);
}

TEST_CASE("a description stays inside its comment") {
  const std::string text = "a*/b/*c\n#error d\\\n?\?/ \xE2\x80\xAE end" + std::string(500, '*');
  const auto [target, margin] = GENERATE(Catch::Generators::table<language, std::string>(
      {{language::c, " * "}, {language::fortran, "! "}}));
  const std::string plain = to_source(entrodraw::distribution<>(), target, "f");
  const std::string described = to_source(entrodraw::distribution<>(), target, "f", text);
  const std::size_t start = described.find(margin + "a*");
  const std::size_t length = described.size() - plain.size();
  REQUIRE(described.substr(0, start) + described.substr(start + length) == plain);

  std::istringstream added(described.substr(start, length));
  for (std::string line; std::getline(added, line);) {
    CHECK(line.starts_with(margin));
    CHECK(line.size() <= 100);
    CHECK(std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; }));
    for (const char* token : {"*/", "/*", "??", "\\"}) CHECK_THAT(line, !contains_text(token));
  }
}

TEST_CASE("C headers have no identifier in common with each other or with the library") {
  // If prefixes were only concatenated, family_decode of f would be decode of f_family.
  const auto first = list_kernel_identifiers(to_source(make_flat_family(), language::c, "f"));
  const auto second =
      list_kernel_identifiers(to_source(make_flat_family(), language::c, "f_family"));
  CHECK(first.contains("edraw1_f_family_decode"));
  CHECK(first.contains("EDRAW1_f_KERNEL_H"));
  for (const std::string& identifier : first) {
    INFO(identifier);
    CHECK_FALSE(second.contains(identifier));
    CHECK((identifier.starts_with("edraw1_f_") || identifier.starts_with("EDRAW1_f_")));
  }
}

TEST_CASE("the user's text is not prefixed") {
  const std::string description = "edraw_decode EDRAW_KERNEL @";
  CHECK_THAT(to_source(entrodraw::distribution<>(), language::c, "my_edraw_EDRAW_x", description),
             contains_text(" * " + description + "\n") &&
                 contains_text("static inline double my_edraw_EDRAW_x(double u)"));
}

TEST_CASE("the heading comment holds the licence") {
  const auto [target, marker] = GENERATE(Catch::Generators::table<language, std::string>(
      {{language::c, " *"}, {language::fortran, "!"}}));
  std::ifstream license(ENTRODRAW_TEST_DATA "/../../LICENSE");
  std::string notice;
  for (std::string line; std::getline(license, line);) {
    notice.append(marker).append(line.empty() ? "" : " ").append(line).append("\n");
  }
  REQUIRE_THAT(notice, contains_text("Copyright") && contains_text("Permission is hereby granted"));
  for (const std::string& source : {to_source(entrodraw::distribution<>(), target, "f"),
                                    to_source(make_flat_family(), target, "f")}) {
    CHECK_THAT(source.substr(0, source.find("\n\n") + 1), contains_text(notice));
  }
}

TEST_CASE("the program selects the language from the file extension") {
  const scratch_directory directory;
  const std::string command = "export '1+x^2' --domain -1:1 --name dipole";
  CHECK(run_program(directory, command + " -o a.h").status == 0);
  CHECK(run_program(directory, command + " -o a.F90").status == 0);
  CHECK_THAT(directory.read("a.h"),
             contains_text("double dipole(double u)") && contains_text("1+x^2"));
  CHECK_THAT(directory.read("a.F90"), contains_text("module dipole_module"));
  CHECK(run_program(directory, command + " --language fortran").output == directory.read("a.F90"));
  CHECK_THAT(run_program(directory, command + " -o a.f").error_message(),
             contains_text("free form"));
  CHECK_THAT(run_program(directory, "export x --domain 0:1 --name gamma").error_message(),
             contains_text("draw_gamma"));
}

TEST_CASE("the program exports a family with its parameters free") {
  const scratch_directory directory;
  const std::string command = "export '1+k*x' --domain 0:1 --param k=0:2 --name ramp";
  CHECK_THAT(
      run_program(directory, command).output,
      contains_text("double ramp(double u, double p1)") && contains_text("p1 is k, from 0 to 2"));
  CHECK_THAT(run_program(directory, command + " --param k=1").error_message(),
             contains_text("no values"));
}

TEST_CASE("a C export holds the interpreter only if the family draws by rejection") {
  const auto export_ramp = [](entrodraw::sampling_method method) {
    entrodraw::options settings;
    settings.sampling = method;
    return to_source(entrodraw::family("1+k*x", {0, 1}, {{"k", 0, 2}}, settings), language::c, "f");
  };
  CHECK_THAT(export_ramp(entrodraw::sampling_method::inversion),
             !contains_text("_execute") && !contains_text("-lm"));
  CHECK_THAT(export_ramp(entrodraw::sampling_method::rejection),
             contains_text("_execute") && contains_text("-lm"));
}
