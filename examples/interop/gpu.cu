// Draws inside a CUDA kernel, and into device arrays. Without a GPU, only the host's part runs.

#include <cmath>
#include <cstdio>
#include <vector>

#include <entrodraw/cuda.cuh>
#include <entrodraw/engine.hpp>

constexpr int count = 1 << 16;

struct physics {
  entrodraw::distribution_view source;
  entrodraw::compact_family_view compton;
};

// Emits a photon and scatters it once. The same code serves the device and the host.
__host__ __device__ double draw_scattered_energy(const physics& tables, std::uint64_t first,
                                                 std::uint64_t second) {
  const double k = tables.source.draw(first);
  return k / (1 + k * (1 - tables.compton.draw(second, k)));
}

__global__ void add_energies(physics tables, double* sum) {
  curandStatePhilox4_32_10_t state;
  curand_init(/*seed*/ 1, blockIdx.x * blockDim.x + threadIdx.x, 0, &state);
  const std::uint64_t first = entrodraw::cuda::word(state);
  atomicAdd(sum, draw_scattered_energy(tables, first, entrodraw::cuda::word(state)));
}

double compute_mean_on_device(const entrodraw::distribution<>& source,
                              const entrodraw::family& compton) {
  const entrodraw::cuda::device_copy source_copy(source);
  const entrodraw::cuda::device_copy compton_copy(compton);
  double* sum = nullptr;
  if (cudaMalloc(&sum, sizeof *sum) != cudaSuccess) return NAN;
  cudaMemset(sum, 0, sizeof *sum);
  add_energies<<<count / 256, 256>>>({source_copy.view(), compton_copy.view().to_compact()}, sum);
  double total = NAN;
  cudaMemcpy(&total, sum, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(sum);
  return total / count;
}

// Fills a device array, and returns whether the host gives the same values.
bool matches_host(const entrodraw::distribution<>& source) {
  constexpr std::uint64_t seed = 1;
  const entrodraw::cuda::device_copy tables(source);
  double* energies = nullptr;
  if (cudaMalloc(&energies, count * sizeof *energies) != cudaSuccess) return false;
  entrodraw::cuda::generate_random(tables, energies, count, seed, /*offset*/ 0, /*stream*/ nullptr);
  std::vector<double> on_device(count);
  cudaMemcpy(on_device.data(), energies, count * sizeof *energies, cudaMemcpyDeviceToHost);
  cudaFree(energies);

  std::vector<double> on_host(count);
  entrodraw::philox rng(seed);
  source.generate_random(on_host, rng);
  return on_device == on_host;
}

double compute_mean_on_host(const physics& tables) {
  entrodraw::engine rng(1);
  double sum = 0;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t first = rng();
    sum += draw_scattered_energy(tables, first, rng());
  }
  return sum / count;
}

// The mean over k of the mean energy after Klein-Nishina scattering, by the midpoint rule.
double integrate_mean_energy() {
  constexpr int node_count = 1000;
  double mean = 0;
  for (int i = 0; i < node_count; ++i) {
    const double k = 0.1 * std::pow(100, (i + 0.5) / node_count);
    double mass = 0;
    double moment = 0;
    for (int j = 0; j < node_count; ++j) {
      const double x = (2 * j + 1.0) / node_count - 1;
      const double ratio = 1 / (1 + k * (1 - x));
      const double density = ratio * ratio * (ratio + 1 / ratio - 1 + x * x);
      mass += density;
      moment += density * k * ratio;
    }
    mean += moment / mass / node_count;
  }
  return mean;
}

int main() {
  const entrodraw::distribution<> source("1/x", {0.1, 10});
  const entrodraw::family compton("(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2", {-1, 1},
                                  {{"k", 0.1, 10}});
  const double on_host = compute_mean_on_host({view_of(source), view_of(compton).to_compact()});
  const double expected = integrate_mean_energy();
  constexpr double tolerance = 0.035;  // Over 6 standard errors.
  std::printf("mean energy after scattering: %g on the host, expected %g\n", on_host, expected);
  if (!(std::abs(on_host - expected) < tolerance)) return 1;

  int device_count = 0;
  if (cudaGetDeviceCount(&device_count) != cudaSuccess || device_count == 0) return 0;
  const double on_device = compute_mean_on_device(source, compton);
  std::printf("%g on the GPU\n", on_device);
  return std::abs(on_device - expected) < tolerance && matches_host(source) ? 0 : 1;
}
