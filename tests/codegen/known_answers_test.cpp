#include <array>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include <entrodraw/model_file.hpp>
#include <entrodraw/view.hpp>

#include <hwy/targets.h>

#include "codegen/mock_device_memory.hpp"
#include "support/catch.hpp"

// tests/package/interop checks C, Fortran and CUDA against the same answers. record_test.cpp wrote
// them.

namespace {

const std::string data_directory = ENTRODRAW_TEST_DATA "/known_answers/";

struct known_answers {
  explicit known_answers(const std::string& model) {
    std::ifstream file(data_directory + "answers.txt");
    std::string name;
    std::getline(file, name);
    for (double p1 = 0, p2 = 0, p3 = 0, probability = 0, quantile = 0;
         file >> name >> p1 >> p2 >> p3 >> probability >> quantile;) {
      if (name != model) continue;
      parameters.push_back({p1, p2, p3});
      u.push_back(probability);
      words.push_back(static_cast<std::uint64_t>(probability * 0x1p64));
      x.push_back(quantile);
    }
    REQUIRE(file.eof());
    REQUIRE(x.size() >= 50);
  }

  // As an engine, it returns the words in order.
  static constexpr std::uint64_t min() { return 0; }
  static constexpr std::uint64_t max() { return ~std::uint64_t{0}; }
  std::uint64_t operator()() { return words[call_count++ % words.size()]; }

  std::vector<std::array<double, 3>> parameters;
  std::vector<double> u;
  std::vector<std::uint64_t> words;
  std::vector<double> x;
  std::size_t call_count = 0;
};

template <class Check>
void for_each_instruction_set(Check check) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

template <class View>
double draw(const View& view, std::uint64_t word, const std::array<double, 3>& p,
            std::size_t count) {
  if (count == 1) return view.draw(word, p[0]);
  return count == 2 ? view.draw(word, p[0], p[1]) : view.draw(word, p[0], p[1], p[2]);
}

}  // namespace

TEST_CASE("a distribution gives the known answers singly and on every instruction set") {
  known_answers known("spectrum");
  const auto spectrum =
      entrodraw::load<entrodraw::distribution<>>(data_directory + "spectrum.edraw");
  for (std::size_t i = 0; i < known.x.size(); ++i) {
    CHECK(spectrum.quantile(known.u[i]) == known.x[i]);
    CHECK(spectrum(known) == known.x[i]);
  }
  for_each_instruction_set([&] {
    std::vector<double> draws(known.x.size());
    spectrum.generate_random(draws, known);
    CHECK(draws == known.x);
  });
}

TEST_CASE("a relocated view of a distribution outlives the original") {
  STATIC_REQUIRE(std::is_trivially_copyable_v<entrodraw::distribution_view>);
  mock_device_memory device;
  const entrodraw::distribution_view view = [&] {
    const auto spectrum =
        entrodraw::load<entrodraw::distribution<>>(data_directory + "spectrum.edraw");
    const auto copy = view_of(spectrum).relocated(std::ref(device));
    CHECK(copy.quantile(0) == spectrum.quantile(0));
    CHECK(copy.quantile(1) == spectrum.quantile(1));
    CHECK(copy.upper_quantile(1e-9) == spectrum.upper_quantile(1e-9));
    return copy;
  }();
  const known_answers known("spectrum");
  for (std::size_t i = 0; i < known.x.size(); ++i) CHECK(view.draw(known.words[i]) == known.x[i]);
  for (const double u : {-1e-300, 1.5, std::nan("")}) CHECK(std::isnan(view.quantile(u)));
}

TEST_CASE("families give the known answers singly, in bulk and through a relocated view") {
  STATIC_REQUIRE(std::is_trivially_copyable_v<entrodraw::family_view>);
  const std::string model =
      GENERATE("compton", "threshold", "tails", "tilted", "tabulated", "evaluated");
  INFO(model);
  known_answers known(model);
  const auto family = entrodraw::load<entrodraw::family>(data_directory + model + ".edraw");
  const std::size_t count = family.parameters().size();
  mock_device_memory device;
  const entrodraw::family_view view = view_of(family).relocated(std::ref(device));
  std::vector<double> values;
  for (std::size_t i = 0; i < known.x.size(); ++i) {
    const double* p = known.parameters[i].data();
    CHECK(family.quantile(known.u[i], p) == known.x[i]);
    CHECK(draw(view, known.words[i], known.parameters[i], count) == known.x[i]);
    values.insert(values.end(), p, p + count);
  }
  // Vector code handles only full batches of draws.
  const auto repeat_three_times = [](const std::vector<double>& items) {
    std::vector<double> all;
    for (int k = 0; k < 3; ++k) all.insert(all.end(), items.begin(), items.end());
    return all;
  };
  for_each_instruction_set([&] {
    std::vector<double> draws(3 * known.x.size());
    family.generate_random(draws, known, repeat_three_times(values));
    CHECK(draws == repeat_three_times(known.x));
  });
}

TEST_CASE("a view of a family gives NaN for any argument out of range") {
  const auto compton = entrodraw::load<entrodraw::family>(data_directory + "compton.edraw");
  const entrodraw::family_view view(compton);
  CHECK(view.upper_quantile(1e-9, 2) == compton.upper_quantile(1e-9, 2));
  for (const double k : {0.0, -1.0, 1e9, std::nan("")}) CHECK(std::isnan(view.quantile(0.5, k)));
  CHECK(std::isnan(view.quantile(1.5, 1)));
  CHECK(std::isnan(view.quantile(0.5, 1, 1)));
}
