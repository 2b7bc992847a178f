#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <entrodraw/correlated_family.hpp>
#include <nlohmann/json.hpp>

// The output of scripts/extract_endf_tables.py.

namespace tabulated_test {

struct endf_family {
  std::vector<entrodraw::law_region<entrodraw::family_law>> regions;
  std::vector<entrodraw::family_table> tables;
  std::vector<entrodraw::correlated_table> correlated;  ///< If there are angular distributions.
};

template <class Law>
std::vector<entrodraw::law_region<Law>> read_regions(const nlohmann::json& item) {
  std::vector<entrodraw::law_region<Law>> regions;
  for (const auto& region : item.value("regions", nlohmann::json::array()))
    regions.push_back({region[0].get<std::size_t>(), static_cast<Law>(region[1].get<int>())});
  return regions;
}

/// Empty if the file does not exist.
inline std::map<std::string, endf_family> read_endf_families(const std::string& path) {
  using namespace entrodraw;
  using numbers = std::vector<double>;
  std::map<std::string, endf_family> families;
  std::ifstream file(path);
  if (!file) return families;
  const nlohmann::json all = nlohmann::json::parse(file);
  for (const auto& entry : all.items()) {
    endf_family& result = families[entry.key()];
    result.regions = read_regions<family_law>(entry.value());
    for (const auto& item : entry.value()["tables"]) {
      const auto get = [&](const char* key) { return item.value(key, numbers()); };
      const auto get_all = [&](const char* key) { return item.value(key, std::vector<numbers>()); };
      tabulated_density density(table(get("x"), get("f"), read_regions<interpolation>(item)),
                                lines(get("line_x"), get("line_weights")));
      density.legendre = get("legendre");
      const auto p = item["parameter"].get<double>();
      result.tables.push_back({p, density, get_all("columns")});
      if (!item.contains("conditionals")) continue;
      result.correlated.push_back({p, density, {}});
      for (const numbers& a : get_all("conditionals")) {
        result.correlated.back().conditionals.emplace_back(
            legendre_series({a.begin() + 1, a.end()}, a[0]));
      }
    }
  }
  return families;
}

}  // namespace tabulated_test
