#pragma once

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include <entrodraw/family.hpp>
#include <nlohmann/json.hpp>

namespace family_test {

/// An entry of tests/data/cases/families.json.
struct family_case {
  struct reference {
    std::vector<double> parameters;
    std::vector<std::array<double, 2>> x_cdf;
  };

  std::string name;
  std::string formula;
  entrodraw::family_domain range;
  std::vector<entrodraw::parameter> parameters;
  std::vector<bool> is_log_uniform;  ///< How a benchmark draws each parameter.
  std::vector<reference> references;

  [[nodiscard]] entrodraw::family train(const entrodraw::options& settings = {}) const {
    return {formula, range, parameters, settings};
  }
};

inline entrodraw::limit to_limit(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return *end == '\0' ? entrodraw::limit(value) : entrodraw::limit(text);
}

inline std::vector<family_case> read_cases() {
  const auto file =
      nlohmann::json::parse(std::ifstream(ENTRODRAW_TEST_DATA "/cases/families.json"));
  std::vector<family_case> cases;
  for (const auto& entry : file.at("cases")) {
    family_case next{entry.at("name"),
                     entry.at("formula"),
                     {to_limit(entry.at("lower")), to_limit(entry.at("upper"))},
                     {},
                     {},
                     {}};
    for (const auto& p : entry.at("parameters")) {
      next.parameters.emplace_back(p.at("name"), p.at("lower"), p.at("upper")).is_integer =
          p.at("scale") == "int";
      next.is_log_uniform.push_back(p.at("scale") == "log");
    }
    for (const auto& point : entry.at("references"))
      next.references.push_back({point.at("parameters"), point.at("x_cdf")});
    cases.push_back(std::move(next));
  }
  return cases;
}

}  // namespace family_test
