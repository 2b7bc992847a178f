// Views of distributions over integers give the library's draws when nvcc compiles them: on the
// host, and on a GPU if there is one.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

#include <entrodraw/cuda.cuh>
#include <entrodraw/engine.hpp>

constexpr int block_count = 256;
constexpr int block_size = 256;

struct integer_views {
  entrodraw::discrete_view wide;
  entrodraw::discrete_family_view poisson, choice;
};

struct test_point {
  std::uint64_t word;
  double x;
  std::int64_t expected[3];
  int mismatches;
};

__host__ __device__ void compare_draws(const integer_views& views, test_point& p) {
  p.mismatches = (views.wide.draw(p.word) != p.expected[0]) +
                 (views.poisson.draw(p.word, p.x) != p.expected[1]) +
                 (views.choice.draw(p.word, p.x) != p.expected[2]) +
                 (views.poisson.quantile(0.5, -p.x) != entrodraw::invalid_integer);
}

__global__ void compare_on_device(integer_views views, test_point* points) {
  compare_draws(views, points[blockIdx.x * blockDim.x + threadIdx.x]);
}

int count_mismatches(const test_point* points, const char* site) {
  int count = 0;
  for (int i = 0; i < block_count * block_size; ++i) count += points[i].mismatches;
  std::printf("%d mismatches on the %s\n", count, site);
  return count;
}

int main() {
  using entrodraw::engine, entrodraw::inf;
  const entrodraw::discrete wide("(n<10)+1e6/(n+1e5)^2", {0, inf});
  const entrodraw::discrete_family poisson("m^n/gamma(n+1)", {0, inf}, {{"m", 1, 100}});
  const entrodraw::discrete_family choice({1, 2, 2.1, 100},
                                          {{1, 0, 2}, {1, 1, 2}, {2, 1, 1}, {9, 3, 1}},
                                          entrodraw::interpolation::log_log);
  engine rng(1);
  std::vector<test_point> points(block_count * block_size);
  for (test_point& p : points) {
    p.x = std::pow(100, static_cast<double>(rng()) * 0x1p-64);
    engine copies[] = {rng, rng, rng};
    p.word = rng();
    p.expected[0] = wide(copies[0]);
    p.expected[1] = poisson(copies[1], p.x);
    p.expected[2] = choice(copies[2], p.x);
    compare_draws({view_of(wide), view_of(poisson), view_of(choice)}, p);
  }
  if (count_mismatches(points.data(), "host") > 0) return 1;

  int device_count = 0;
  if (cudaGetDeviceCount(&device_count) != cudaSuccess || device_count == 0) return 0;
  const entrodraw::cuda::device_copy wide_tables(wide);
  const entrodraw::cuda::device_copy poisson_tables(poisson);
  const entrodraw::cuda::device_copy choice_tables(choice);
  test_point* on_device = nullptr;
  if (cudaMallocHost(&on_device, points.size() * sizeof(test_point)) != cudaSuccess) return 1;
  for (std::size_t i = 0; i < points.size(); ++i) (on_device[i] = points[i]).mismatches = 1;
  compare_on_device<<<block_count, block_size>>>(
      {wide_tables.view(), poisson_tables.view(), choice_tables.view()}, on_device);
  const cudaError_t status = cudaDeviceSynchronize();
  std::printf("kernel: %s\n", cudaGetErrorString(status));
  const bool is_match = status == cudaSuccess && count_mismatches(on_device, "GPU") == 0;
  cudaFreeHost(on_device);
  return is_match ? 0 : 1;
}
