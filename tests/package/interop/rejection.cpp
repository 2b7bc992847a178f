// Exported C gives the draws and the quantiles of a family that draws by rejection.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>

#include <entrodraw/entrodraw.hpp>

using export_function = void(std::uint64_t word, double u, const double* p, double* x);
extern "C" export_function evaluate_incline, evaluate_power;

namespace {

bool matches_library(const char* path, export_function* evaluate) {
  const auto sampler = entrodraw::load<entrodraw::family>(path);
  entrodraw::engine rng(1);
  std::uniform_real_distribution<> uniform;
  for (int i = 0; i < 500; ++i) {
    std::array<double, 3> p{};
    for (std::size_t j = 0; j < sampler.parameters().size(); ++j) {
      const entrodraw::parameter& range = sampler.parameters()[j];
      p[j] = range.lower + (range.upper - range.lower) * uniform(rng);
      if (range.is_integer) p[j] = std::round(p[j]);
    }
    const double u = uniform(rng);
    std::array<double, 3> x{};
    evaluate(entrodraw::engine(rng)(), u, p.data(), x.data());
    if (x[0] == sampler(rng, p.data()) && std::abs(sampler.cdf(x[1], p.data()) - u) < 1e-7 &&
        std::abs(sampler.upper_cdf(x[2], p.data()) - u) < 1e-7) {
      continue;
    }
    std::printf("%s: unexpected result at u = %.17g\n", path, u);
    return false;
  }
  return sampler.report().method == entrodraw::sampling_method::rejection;
}

}  // namespace

int main() {
  std::array<double, 3> x{};
  evaluate_power(0, 0.5, std::array{0.5, 1.0, 1.0}.data(), x.data());
  bool has_nan = std::isnan(x[0]) && std::isnan(x[1]);
  evaluate_power(0, 2, std::array{0.0, 1.0, 1.0}.data(), x.data());
  has_nan = has_nan && std::isnan(x[1]);
  evaluate_power(0, 0.5, std::array{0.0, 1.0, 3.0}.data(), x.data());
  has_nan = has_nan && std::isnan(x[0]);
  return has_nan && matches_library("incline.edraw", evaluate_incline) &&
                 matches_library("power.edraw", evaluate_power)
             ? 0
             : 1;
}
