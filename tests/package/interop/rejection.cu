// A view of a family without a table gives the library's draws and quantiles when nvcc compiles it:
// on the host, and on a GPU if there is one.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

#include <entrodraw/cuda.cuh>
#include <entrodraw/entrodraw.hpp>

#include "power.h"  // An exported header can share a file with the library's own.

constexpr int block_count = 16;
constexpr int block_size = 64;

struct test_point {
  std::uint64_t word;
  double u, n, a, b;
  double expected_draw;
  double draw, quantile, upper_quantile, out_of_range;
};

__host__ __device__ void evaluate(const entrodraw::family_view& view, test_point& point) {
  point.draw = view.draw(point.word, point.n, point.a, point.b);
  point.quantile = view.quantile(point.u, point.n, point.a, point.b);
  point.upper_quantile = view.upper_quantile(point.u, point.n, point.a, point.b);
  point.out_of_range = view.draw(point.word, point.n + 0.5, point.a, point.b);
}

__global__ void evaluate_on_device(entrodraw::family_view view, test_point* points) {
  evaluate(view, points[blockIdx.x * blockDim.x + threadIdx.x]);
}

int count_mismatches(const entrodraw::family& sampler, const test_point* points, const char* site) {
  int count = 0;
  for (const test_point* p = points; p != points + block_count * block_size; ++p) {
    count += !(p->draw == p->expected_draw && std::isnan(p->out_of_range) &&
               std::abs(sampler.cdf(p->quantile, p->n, p->a, p->b) - p->u) < 1e-7 &&
               std::abs(sampler.upper_cdf(p->upper_quantile, p->n, p->a, p->b) - p->u) < 1e-7);
  }
  std::printf("%d mismatches on the %s\n", count, site);
  return count;
}

int main() {
  const auto sampler = entrodraw::load<entrodraw::family>("power.edraw");
  entrodraw::engine rng(1);
  std::uniform_real_distribution<> uniform;
  std::vector<test_point> points(block_count * block_size);
  for (test_point& p : points) {
    p.u = uniform(rng);
    p.n = std::floor(3 * uniform(rng));
    p.a = 1 + uniform(rng) / 2;
    p.b = 1 + uniform(rng);
    p.word = entrodraw::engine(rng)();
    p.expected_draw = sampler(rng, p.n, p.a, p.b);
    if (power_from_bits(p.word, p.n, p.a, p.b) != p.expected_draw) return 1;
  }
  std::vector<test_point> on_host = points;
  const entrodraw::family_view view(sampler);
  for (test_point& p : on_host) evaluate(view, p);
  if (count_mismatches(sampler, on_host.data(), "host") > 0) return 1;

  int device_count = 0;
  if (cudaGetDeviceCount(&device_count) != cudaSuccess || device_count == 0) return 0;
  const entrodraw::cuda::device_copy tables(sampler);
  test_point* on_device = nullptr;
  if (cudaMallocHost(&on_device, points.size() * sizeof(test_point)) != cudaSuccess) return 1;
  for (std::size_t i = 0; i < points.size(); ++i) on_device[i] = points[i];
  evaluate_on_device<<<block_count, block_size>>>(tables.view(), on_device);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("kernel: %s\n", cudaGetErrorString(status));
  const bool is_match = status == cudaSuccess && count_mismatches(sampler, on_device, "GPU") == 0;
  cudaFreeHost(on_device);
  return is_match ? 0 : 1;
}
