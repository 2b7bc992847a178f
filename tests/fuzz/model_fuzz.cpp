// The first byte selects a small trained model, and the rest are edits to its file. The checksum is
// then recomputed, so that the edits reach the payload's validation. A file that loads must work.

#include <zlib.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.hpp>

namespace {

using namespace entrodraw;

void require_finite(double draw) {
  if (!std::isfinite(draw)) std::abort();
}

template <class Real>
void exercise_distribution(std::string_view bytes) {
  const auto model = from_bytes<distribution<Real>>(bytes);
  engine rng(1);
  std::array<Real, 40> draws{};
  model.generate_random(draws, rng);
  for (const Real draw : draws) require_finite(draw);
  for (const Real draw : {model.min(), model.max(), model(rng)}) require_finite(draw);
  for (const double u : {1e-300, 1e-9, 0.3, 0.9}) {
    static_cast<void>(model.cdf(model.quantile(u)) + model.pdf(model.upper_quantile(u)));
  }
  static_cast<void>(model(rng, {0.5, 1.5}));
}

void exercise_solution(std::string_view bytes) {
  const auto solution = from_bytes<maxent::solution>(bytes);
  engine rng(1);
  require_finite(solution.probabilities().at(solution.distribution()(rng)));
}

void exercise_classifier(std::string_view bytes) {
  const auto model = from_bytes<maxent::conditional_model>(bytes);
  for (const double p : model.probabilities({"wet", "cold"})) require_finite(p);
  static_cast<void>(model.predict({"dry"}));
}

void exercise_multivariate(std::string_view bytes) {
  const auto model = from_bytes<multivariate>(bytes);
  engine rng(1);
  std::vector<double> point(model.dimension());
  static_cast<void>(model.weighted(point.data(), rng) + model.map_density(point.data()));
  model(point.data(), rng);
  for (const double coordinate : point) require_finite(coordinate);
}

// Corrupt coefficients may give any number, but never an out-of-bounds read.
void exercise_family(std::string_view bytes) {
  const auto model = from_bytes<family>(bytes);
  for (const double p : {1.0, 1.3, 1.9}) {
    for (const double u : {1e-12, 0.3, 0.999}) {
      const double x = model.quantile(u, p);
      static_cast<void>(model.cdf(x, p) + model.pdf(x, p) + model.integral(p).value);
    }
  }
}

void exercise_discrete(std::string_view bytes) {
  const auto model = from_bytes<discrete>(bytes);
  engine rng(1);
  for (const std::int64_t n :
       {model(rng), model(rng), model.quantile(0.3), model.upper_quantile(1e-9)}) {
    if (n < model.min()) std::abort();
    static_cast<void>(model.cdf(n) + model.pmf(n));
  }
}

void exercise_discrete_family(std::string_view bytes) {
  const auto model = from_bytes<discrete_family>(bytes);
  engine rng(1);
  for (const double p : {1.0, 1.3, 2.0}) static_cast<void>(model.pmf(model(rng, p), p));
}

template <class Model>
void exercise_conditional(std::string_view bytes) {
  const auto model = from_bytes<Model>(bytes);
  engine rng(1);
  std::array<double, 16> x{};
  std::array<double, 16> y{};
  model(y.data(), rng, x.data());
  for (const double coordinate : y) require_finite(coordinate);
}

struct seed_model {
  std::string bytes;
  void (*exercise)(std::string_view bytes);
};

std::vector<seed_model> train_seed_models() {
  options loose;
  loose.tolerance = 1e-4;
  const distribution<> pole("exp(-x)/sqrt(x)", {0, inf}, loose);
  const distribution<> ramp(table({0, 1, 2}, {1, 2, 0}, interpolation::linear), loose);
  const distribution<> sum(mixture{{1, ramp}, {1, distribution<>(lines({1}, {1}))}});
  const multivariate ridge("1+x*y", {{"x", 0, 1}, {"y", 0, 1}});
  const family step("x<p/3 ? 1 : 3", {0, "sqrt(p)"}, {{"p", 1, 2}}, loose);
  const table flat({0, 1}, {1, 1}, interpolation::linear);
  const family tables({{1, flat}, {2, flat}}, family_law::unit_base);
  const column given("x", {-3, -2, -1, 0, 1, 2, 3, 4});
  const column drawn("y", {0.1, 0.3, 0.2, 0.9, 2, 1.5, 7, 4}, {0, inf});
  options rejection = loose;
  rejection.sampling = sampling_method::rejection;
  maxent::events weather;
  weather.add("rain", {"wet", "cold"});
  weather.add("sun", {"dry"});
  return {
      {to_bytes(maxent::solve(maxent::problem(3).expect({1, 2, 3}, 1.75))), exercise_solution},
      {to_bytes(maxent::train(weather)), exercise_classifier},
      {to_bytes(step), exercise_family},
      {to_bytes(tables), exercise_family},
      {to_bytes(discrete("exp(-n/1e6)", {0, 1e7}, loose)), exercise_discrete},
      {to_bytes(discrete_family("p^n", {0, 4}, {{"p", 1, 2}}, loose)), exercise_discrete_family},
      {to_bytes(discrete_family("p^n", {0, 4}, {{"p", 1, 2}}, rejection)),
       exercise_discrete_family},
      {to_bytes(discrete_family({1, 2}, {{1, 2}, {3, 1}}, interpolation::log_log)),
       exercise_discrete_family},
      {to_bytes(discrete_family([](double n, double p) { return n + p; }, {0, 2}, {{"p", 1, 2}},
                                rejection)),
       exercise_discrete_family},
      {to_bytes(ridge), exercise_multivariate},
      {to_bytes(estimate_conditional({drawn}, {given})), exercise_conditional<conditional>},
      {to_bytes(network({drawn}, {given})), exercise_conditional<network>},
      {to_bytes(pole), exercise_distribution<double>},
      {to_bytes(sum), exercise_distribution<double>},
      {to_bytes(sum), exercise_distribution<float>}};
}

/// Each edit is an offset of two bytes and then two bytes to write there.
void apply_edits(std::span<const std::uint8_t> edits, std::string& bytes) {
  constexpr std::size_t edit_bytes = 4;
  const std::size_t checksum_offset = bytes.size() - sizeof(std::uint32_t);
  for (; edits.size() >= edit_bytes; edits = edits.subspan(edit_bytes)) {
    std::memcpy(&bytes[(edits[0] + 256U * edits[1]) % checksum_offset], &edits[2], 2);
  }
  const auto checksum = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), checksum_offset));
  std::memcpy(&bytes[checksum_offset], &checksum, sizeof checksum);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::vector<seed_model> seeds = train_seed_models();
  if (size == 0) return 0;
  seed_model selected = seeds[data[0] % seeds.size()];
  apply_edits({data + 1, size - 1}, selected.bytes);
  try {
    selected.exercise(selected.bytes);
  } catch (const error&) {
    return 0;
  }
  return 0;
}
