// Large linear tables, which are inverted exactly.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

#include <hwy/targets.h>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/view.hpp>

#include "codegen/mock_device_memory.hpp"
#include "support/catch.hpp"
#include "univariate/matchers.hpp"
#include "univariate/serialization.hpp"

namespace {

using entrodraw::distribution;

constexpr int large_row_count = 60'001;

// f = 1 - |x| on [-1, 1].
distribution<> make_large_triangle() {
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 0; i < large_row_count; ++i) {
    x.push_back(2.0 * i / (large_row_count - 1) - 1);
    y.push_back(1 - std::abs(x.back()));
  }
  return distribution<>(entrodraw::table(x, y, entrodraw::interpolation::linear));
}

}  // namespace

TEST_CASE("a large linear table is compact, and exact in both tails") {
  const distribution<> d = make_large_triangle();
  CHECK(d.report().bytes <= std::size_t{40} * large_row_count);
  CHECK((d.min() == -1 && d.max() <= 1 && d.quantile(1) == 1));
  for (int step = 0; step <= 60; ++step) {
    const double u = 0.5 * std::pow(10, -0.25 * step);
    CHECK_THAT(1 + d.quantile(u), WithinRel(std::sqrt(2 * u), 1e-8));
    CHECK_THAT(1 - d.upper_quantile(u), WithinRel(std::sqrt(2 * u), 1e-8));
  }
  // Two threads race to derive the encoder.
  double upper = 0;
  std::thread worker([&] { upper = d.upper_cdf(0.5); });
  CHECK_THAT(d.pdf(0.25), WithinRel(0.75, 1e-12));
  worker.join();
  CHECK_THAT(upper, WithinRel(0.125, 1e-12));
  CHECK_THAT(d.quantile(0.75, {0, 1}), WithinAbs(0.5, 1e-10));
  CHECK_THAT(d.variance(), WithinRel(1.0 / 6, 1e-12));
}

TEST_CASE(
    "a large table with gaps and jumps gives the same ordered draws through every interface") {
  entrodraw::engine rng(1);
  std::vector<double> x{0};
  std::vector<double> y{0};
  for (int i = 1; i < 2 * large_row_count; ++i) {
    x.push_back(x.back() + static_cast<double>(rng() % 5) / 7);
    y.push_back(rng() % 3 == 0 ? 0 : std::ldexp(1, -static_cast<int>(rng() % 70)));
  }
  const int kind = GENERATE(0, 1, 2);
  using enum entrodraw::interpolation;
  const distribution<> d =
      kind == 2 ? distribution<>(entrodraw::lines(x, y))
                : distribution<>(entrodraw::table(x, y, kind == 0 ? linear : histogram));
  REQUIRE(entrodraw::detail::access::get_state(d).decoder().ramps != nullptr);
  const auto loaded = entrodraw::from_bytes<distribution<>>(entrodraw::to_bytes(d));
  CHECK(loaded == d);
  mock_device_memory device;
  const auto view = view_of(d).relocated(std::ref(device));

  std::vector<double> u{0x1p-53, 0.5 - 0x1p-54, 0.5, 0.5 + 0x1p-53, 1 - 0x1p-53};
  for (int i = 0; i < 5000; ++i) u.push_back(static_cast<double>(rng() >> 11) * 0x1p-53);
  std::ranges::sort(u);
  std::vector<double> draws(u.size());
  loaded.quantile(u, draws);
  CHECK(std::ranges::is_sorted(draws));
  int failure_count = 0;
  for (std::size_t i = 0; i < u.size(); ++i) {
    const double below = std::nextafter(draws[i], -1.0);
    const double above = std::nextafter(draws[i], entrodraw::inf);
    const bool is_correct = d.cdf(std::nextafter(below, -1.0)) <= u[i] + 1e-14 &&
                            d.cdf(above) >= u[i] - 1e-14 &&
                            view.draw(static_cast<std::uint64_t>(u[i] * 0x1p64)) == draws[i];
    failure_count += is_correct ? 0 : 1;
  }
  CHECK(failure_count == 0);

  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    entrodraw::engine copy = rng;
    d.generate_random(draws, rng);
    CHECK(std::ranges::all_of(draws, [&](double draw) { return draw == d(copy); }));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("a noisy table is inverted exactly from fewer rows than a smooth one") {
  const double amplitude = GENERATE(0.0, 5.0);
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 0; i <= 4000; ++i) {
    x.push_back(i);
    y.push_back(1 + amplitude * (i % 2));
  }
  const distribution<> d(entrodraw::table(x, y, entrodraw::interpolation::linear));
  CHECK((entrodraw::detail::access::get_state(d).decoder().ramps != nullptr) == (amplitude > 0));
  CHECK_THAT(d.quantile(0.25), WithinAbs(1000, 1e-6));
}

TEST_CASE("a large table loads as float, and joins a mixture") {
  const distribution<> d = make_large_triangle();
  CHECK_THAT(entrodraw::from_bytes<distribution<float>>(entrodraw::to_bytes(d)).quantile(0.125),
             WithinAbs(-0.5, 1e-7));
  const distribution<> sum(entrodraw::mixture{{1, d}, {1, distribution<>()}});
  CHECK_THAT(sum.quantile(0.0625), WithinAbs(-0.5, 1e-9));
}

TEST_CASE("corrupt ramps are rejected") {
  auto model = entrodraw::detail::access::get_state(make_large_triangle()).trained();
  edraw_ramp& ramp = model.decoder.ramps[1000];
  const auto field =
      GENERATE(&edraw_ramp::origin, &edraw_ramp::x, &edraw_ramp::mass, &edraw_ramp::upper_weight);
  ramp.*field = GENERATE(-2.0, std::nan(""));
  entrodraw::io::writer out(entrodraw::model_type::distribution);
  entrodraw::univariate::write_model(out, model);
  CHECK_THROWS_MATCHES(entrodraw::from_bytes<distribution<>>(out.finish()), entrodraw::io_error,
                       has_message("ramp"));
}
