// Draws from Landau's density through gRandom, and compares that with TF1::GetRandom.
//
//     root -l -b -q landau.C     interpreted
//     root -l -b -q landau.C+O   compiled
//
// ROOT_INCLUDE_PATH must contain entrodraw's headers, and LD_LIBRARY_PATH its shared library.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <vector>

#include <Math/PdfFuncMathCore.h>
#include <Math/ProbFuncMathCore.h>
#include <TF1.h>
#include <TRandom.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/root.hpp>

R__LOAD_LIBRARY(libentrodraw)

namespace {

constexpr entrodraw::domain landau_range{-5, 100};

template <class Draw>
double measure_nanoseconds(std::vector<double>& draws, Draw draw) {
  const std::clock_t start = std::clock();
  for (double& x : draws) x = draw();
  return 1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC /
         static_cast<double>(draws.size());
}

// Kolmogorov's statistic, times the square root of the sample size.
double measure_distance(std::vector<double> draws) {
  const double lower = ROOT::Math::landau_cdf(landau_range.lower);
  const double mass = ROOT::Math::landau_cdf(landau_range.upper) - lower;
  const auto size = static_cast<double>(draws.size());
  std::sort(draws.begin(), draws.end());
  double distance = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const double cdf = (ROOT::Math::landau_cdf(draws[i]) - lower) / mass;
    distance = std::max(distance, std::abs(cdf - (static_cast<double>(i) + 0.5) / size));
  }
  return distance * std::sqrt(size);
}

}  // namespace

int landau() {
  const entrodraw::distribution<> loss([](double x) { return ROOT::Math::landau_pdf(x); },
                                       landau_range);
  auto rng = entrodraw::make_root_source(*gRandom);
  TF1 original("original", "TMath::Landau(x)", landau_range.lower, landau_range.upper);

  constexpr int round_count = 9;
  std::vector<double> our_draws(500'000);
  std::vector<double> original_draws(our_draws.size());
  double our_time = HUGE_VAL;
  double original_time = HUGE_VAL;
  for (int round = 0; round < round_count; ++round) {
    our_time = std::min(our_time, measure_nanoseconds(our_draws, [&] { return loss(rng); }));
    original_time = std::min(
        original_time, measure_nanoseconds(original_draws, [&] { return original.GetRandom(); }));
  }
  std::printf("TF1::GetRandom %.1f ns, entrodraw %.1f ns, ratio %.2f (target 1.5, compiled)\n",
              original_time, our_time, original_time / our_time);

  constexpr double max_distance = 2.7;  // A false-alarm rate of 1e-6.
  const double distance = measure_distance(our_draws);
  std::printf("Kolmogorov distance from landau_cdf: TF1 %.2f, entrodraw %.2f (limit %.1f)\n",
              measure_distance(original_draws), distance, max_distance);
  return distance < max_distance ? 0 : 1;
}
