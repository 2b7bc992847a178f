// Saved models of each format version. See the README.md in tests/data/format1 and format2.

#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "io/model_outputs.hpp"
#include "support/catch.hpp"

namespace {

std::set<std::filesystem::path> list_saved_models() {
  std::set<std::filesystem::path> paths;
  for (const char* directory : {ENTRODRAW_TEST_DATA "/format1", ENTRODRAW_TEST_DATA "/format2"}) {
    for (const auto& entry : std::filesystem::directory_iterator(directory)) {
      if (entry.path().extension() == ".edraw") paths.insert(entry.path());
    }
  }
  return paths;
}

/// The numbers that follow the label of the next line.
std::vector<double> read_labelled_line(std::istream& file) {
  std::string line;
  std::getline(file, line);
  std::istringstream fields(line);
  std::string field;
  fields >> field;
  std::vector<double> numbers;
  while (fields >> field) numbers.push_back(std::stod(field));
  return numbers;
}

TEST_CASE("a saved model gives the draws and results that its release recorded") {
  std::set<entrodraw::model_type> kinds;
  for (std::filesystem::path path : list_saved_models()) {
    CAPTURE(path);
    kinds.insert(entrodraw::model_kind(path));
    const model_outputs::outputs actual = model_outputs::compute_from_file(path);
    std::ifstream recorded(path.replace_extension(".txt"));
    CHECK(actual.draws == read_labelled_line(recorded));
    const std::vector<double> expected = read_labelled_line(recorded);
    REQUIRE(actual.approximate.size() == expected.size());
    for (std::size_t index = 0; index < expected.size(); ++index) {
      CAPTURE(index);
      CHECK_THAT(actual.approximate[index], WithinRel(expected[index], 1e-9));
    }
  }
  CHECK(kinds.size() == 11);
}

TEST_CASE("a saved formula that the current syntax refuses keeps its meaning") {
  const auto sampler = entrodraw::load<entrodraw::multivariate>(
      ENTRODRAW_TEST_DATA "/format1/migrated/double_plus.edraw");
  const std::array point{0.5, 0.25};
  CHECK_THAT(sampler.pdf(point.data()) * sampler.integral(), WithinRel(2.125, 1e-12));
}

TEST_CASE("loading and saving a model reproduces its file") {
  for (const std::filesystem::path& path : list_saved_models()) {
    CAPTURE(path);
    std::ifstream file(path, std::ios::binary);
    const std::string original(std::istreambuf_iterator<char>(file), {});
    const bool is_identical = model_outputs::visit_model(
        path, [&](const auto& model) { return entrodraw::to_bytes(model) == original; });
    CHECK(is_identical);
  }
}

}  // namespace
