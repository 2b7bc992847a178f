// cuda::generate_random and draws inside a kernel, beside the usual ways to make them on a GPU.

#include <curand.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <vector>

#include <entrodraw/cuda.cuh>

namespace {

using entrodraw::inf;
using entrodraw::cuda::device_copy;
using entrodraw::detail::draw_request;
using state = curandStatePhilox4_32_10_t;

constexpr std::size_t draw_count = 1 << 27;
constexpr unsigned block_size = 256;
constexpr unsigned block_count = 4096;
constexpr unsigned thread_count = block_size * block_count;

void check_cuda(cudaError_t status) {
  entrodraw::detail::check_cuda_status(status, "run the benchmark");
}

template <class T>
std::shared_ptr<T> allocate_array(std::size_t count) {
  T* data = nullptr;
  check_cuda(cudaMalloc(&data, count * sizeof(T)));
  return {data, [](T* address) { cudaFree(address); }};
}

int get_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, 0));
  return value;
}

/// Prints and returns the highest rate of several runs, in 1e9 draws a second.
template <class Run>
double measure_rate(const char* label, Run run) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check_cuda(cudaEventCreate(&start));
  check_cuda(cudaEventCreate(&stop));
  float min_milliseconds = INFINITY;
  for (int round = 0; round < 9; ++round) {
    float milliseconds = 0;
    check_cuda(cudaEventRecord(start));
    run();
    check_cuda(cudaGetLastError());
    check_cuda(cudaEventRecord(stop));
    check_cuda(cudaEventSynchronize(stop));
    check_cuda(cudaEventElapsedTime(&milliseconds, start, stop));
    min_milliseconds = std::min(min_milliseconds, milliseconds);
  }
  check_cuda(cudaEventDestroy(start));
  check_cuda(cudaEventDestroy(stop));
  const double rate = 1e-6 * draw_count / min_milliseconds;
  std::printf("  %-58s %9.4g G/s\n", label, rate);
  return rate;
}

void print_target(const char* label, double ratio, double target) {
  std::printf("%-60s %9.3g  target >= %-7.3g %s\n", label, ratio, target,
              ratio >= target ? "met" : "MISSED");
}

__device__ unsigned get_thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Sets draws[i] = draw(rng, i), with one cuRAND state for each thread.
template <class Draw, class Result>
__global__ void fill_by_state(Draw draw, Result* draws) {
  state rng;
  curand_init(1, get_thread_index(), 0, &rng);
  for (std::size_t i = get_thread_index(); i < draw_count / Draw::width; i += thread_count)
    draws[i] = draw(rng, i);
}

template <class Draw, class Result>
double measure_kernel(const char* label, Draw draw, Result* draws) {
  return measure_rate(label, [&] { fill_by_state<<<block_count, block_size>>>(draw, draws); });
}

struct constant_pair {
  static constexpr int width = 2;
  __device__ double2 operator()(state&, std::size_t) const { return {1, 2}; }
};

struct curand_normal_pair {
  static constexpr int width = 2;
  __device__ double2 operator()(state& rng, std::size_t) const {
    return curand_normal2_double(&rng);
  }
};

struct log_uniform {
  static constexpr int width = 1;
  __device__ double operator()(state& rng, std::size_t) const {
    return fmin(upper, lower * pow(upper / lower, curand_uniform_double(&rng)));
  }
  double lower, upper;
};

struct curand_poisson_draw {
  static constexpr int width = 1;
  __device__ int operator()(state& rng, std::size_t i) const {
    return static_cast<int>(curand_poisson(&rng, means[i]));
  }
  const double* means;
};

struct table_compton {
  static constexpr int width = 1;
  __device__ double operator()(state& rng, std::size_t i) const {
    return view.draw(entrodraw::cuda::word(rng), energies[i]);
  }
  entrodraw::compact_family_view view;
  const double* energies;
};

// Butcher and Messel's method, as transport codes use it: the fraction e of the energy that the
// photon keeps is drawn from a mixture of 1/e and e, and then accepted or rejected.
struct rejection_compton {
  static constexpr int width = 1;
  __device__ double operator()(state& rng, std::size_t i) const {
    const double k = energies[i];
    const double min_e = 1 / (1 + 2 * k);
    const double hyperbolic = -log(min_e);
    const double total = hyperbolic + (1 - min_e * min_e) / 2;
    while (true) {
      const bool is_hyperbolic = curand_uniform(&rng) * total < hyperbolic;
      const double u = curand_uniform_double(&rng);
      const double e =
          is_hyperbolic ? exp(-hyperbolic * u) : sqrt(min_e * min_e + (1 - min_e * min_e) * u);
      const double versine = (1 - e) / (e * k);
      if (curand_uniform(&rng) <= 1 - e * versine * (2 - versine) / (1 + e * e)) return 1 - versine;
    }
  }
  const double* energies;
};

/// The memory accesses of 4096 cubic segments, loaded `Alignment` bytes at a time.
template <std::size_t Alignment>
struct cubic_view {
  struct alignas(Alignment) segment {
    double c[4];
  };
  static constexpr std::size_t segment_count = 4096;

  __host__ __device__ double draw(std::uint64_t word) const {
    const segment row = segments[word >> 52];
    const double t = edraw_from_bits(word << 12 >> 12 | 0x3FF0000000000000U);
    double sum = row.c[3];
    for (int k = 2; k >= 0; --k) sum = edraw_multiply(sum, t) + row.c[k];
    return sum;
  }

  template <class Copy>
  cubic_view relocated(Copy copy) const {
    return {static_cast<const segment*>(copy(segments, segment_count * sizeof(segment)))};
  }

  const segment* segments;
};

/// A view whose tables are in one block. Bit k of `pointer_mask` is set if its word k points there.
template <class View>
struct packed_view {
  View view;
  std::uint64_t pointer_mask;
  const uint4* block;
  unsigned bytes;
};

template <class View>
__global__ void __launch_bounds__(1024)
    generate_from_shared(packed_view<View> packed, draw_request<double> request) {
  extern __shared__ uint4 shared_block[];
  for (unsigned i = threadIdx.x; i < packed.bytes / sizeof(uint4); i += blockDim.x)
    shared_block[i] = packed.block[i];
  __syncthreads();
  const std::uint64_t shift = reinterpret_cast<std::uintptr_t>(shared_block) -
                              reinterpret_cast<std::uintptr_t>(packed.block);
  std::uint64_t words[sizeof(View) / 8];
  View view = packed.view;
  memcpy(words, &view, sizeof view);
  for (std::size_t k = 0; k < sizeof(View) / 8; ++k)
    words[k] += (packed.pointer_mask >> k & 1) * shift;
  memcpy(&view, words, sizeof view);
  for (std::size_t pair = get_thread_index(); pair < request.count_pairs();
       pair += gridDim.x * blockDim.x)
    request.fill_pair(view, pair);
}

/// Packs the tables of a view on the host into `block`, if they fit in `max_bytes`.
template <class View>
packed_view<View> pack_view(const View& source, char* block, std::size_t max_bytes) {
  constexpr std::size_t alignment = 64;
  std::size_t end = 0;
  const auto relocate_to = [&](std::size_t start) {
    end = start;
    return source.relocated([&](const void* table, std::size_t bytes) {
      void* address = block + end;
      end += (bytes + alignment - 1) / alignment * alignment;
      if (end <= max_bytes) check_cuda(cudaMemcpy(address, table, bytes, cudaMemcpyDefault));
      return address;
    });
  };
  // The pointers are the words that move with the block.
  const View moved = relocate_to(alignment);
  const View view = relocate_to(0);
  std::uint64_t words[2][sizeof(View) / 8];
  std::memcpy(words[0], &view, sizeof view);
  std::memcpy(words[1], &moved, sizeof moved);
  std::uint64_t mask = 0;
  for (std::size_t k = 0; k < sizeof(View) / 8; ++k)
    mask |= std::uint64_t{words[1][k] - words[0][k] == alignment} << k;
  return {view, mask, reinterpret_cast<const uint4*>(block), static_cast<unsigned>(end)};
}

template <class View>
void measure_shared(const char* label, const View& source, double* draws) {
  const unsigned max_bytes = get_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const auto block = allocate_array<char>(max_bytes);
  const packed_view<View> packed = pack_view(source, block.get(), max_bytes);
  if (packed.bytes > max_bytes) {
    std::printf("  %s: %u bytes do not fit\n", label, packed.bytes);
    return;
  }
  check_cuda(cudaFuncSetAttribute(generate_from_shared<View>,
                                  cudaFuncAttributeMaxDynamicSharedMemorySize, packed.bytes));
  const int grid_size = 2 * get_attribute(cudaDevAttrMultiProcessorCount);
  measure_rate(label, [&] {
    generate_from_shared<<<grid_size, 1024, packed.bytes>>>(packed, {draws, draw_count, 1, 0});
  });
}

template <std::size_t Alignment>
void measure_cubics(const char* global_label, const char* shared_label, double* draws) {
  using view = cubic_view<Alignment>;
  const std::vector<typename view::segment> segments(view::segment_count, {{1, 2, 3, 4}});
  const std::size_t bytes = segments.size() * sizeof segments[0];
  const auto block = allocate_array<char>(2 * bytes);
  const view on_device = pack_view(view{segments.data()}, block.get(), 2 * bytes).view;
  measure_rate(global_label, [&] {
    entrodraw::detail::launch_generation(on_device, draw_request<double>{draws, draw_count, 1, 0},
                                         nullptr);
  });
  measure_shared(shared_label, view{segments.data()}, draws);
}

/// Returns 0 if the library of cuRAND fails.
double measure_curand(const char* label, curandRngType_t type, double* draws) {
  curandGenerator_t generator = nullptr;
  const auto generate = [&] {
    return curandGenerateNormalDouble(generator, draws, draw_count, 0, 1);
  };
  if (curandCreateGenerator(&generator, type) != CURAND_STATUS_SUCCESS ||
      generate() != CURAND_STATUS_SUCCESS) {
    std::printf("  %s failed\n", label);
    return 0;
  }
  const double rate = measure_rate(label, generate);
  curandDestroyGenerator(generator);
  return rate;
}

void compare_normals(double* draws) {
  const entrodraw::distribution<> normal("exp(-x^2/2)", {-inf, inf});
  const device_copy tables(normal);
  auto* pairs = reinterpret_cast<double2*>(draws);
  const double bandwidth = std::max(
      measure_kernel("writing doubles", constant_pair{}, pairs),
      measure_rate("cudaMemset", [&] { cudaMemsetAsync(draws, 1, draw_count * sizeof *draws); }));
  const double rival = std::max(
      measure_curand("curandGenerateNormalDouble, XORWOW", CURAND_RNG_PSEUDO_XORWOW, draws),
      measure_curand("curandGenerateNormalDouble, Philox", CURAND_RNG_PSEUDO_PHILOX4_32_10, draws));
  measure_kernel("curand_normal2_double in a kernel", curand_normal_pair{}, pairs);
  const double rate = measure_rate("generate_random, normal",
                                   [&] { generate_random(tables, draws, draw_count, 1); });
  measure_rate("generate_random, normal floats",
               [&] { generate_random(tables, reinterpret_cast<float*>(draws), draw_count, 1); });
  measure_shared("normal, with the table in shared memory", view_of(normal), draws);
  measure_cubics<8>("cubics, 8-byte loads", "cubics, 8-byte loads from shared memory", draws);
  measure_cubics<16>("cubics, 16-byte loads", "cubics, 16-byte loads from shared memory", draws);
  if (rival > 0)
    print_target("speed-up over curandGenerateNormalDouble", rate / rival,
                 std::min(2.0, 0.8 * bandwidth / rival));
}

void compare_compton(double* draws, double* energies) {
  fill_by_state<<<block_count, block_size>>>(log_uniform{1e-3, 1e3}, energies);
  const auto train = [](entrodraw::sampling_method method) {
    entrodraw::options settings;
    settings.sampling = method;
    return entrodraw::family("(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2", {-1, 1},
                             {{"k", 1e-3, 1e3}}, settings);
  };
  const device_copy table(train(entrodraw::sampling_method::inversion));
  const device_copy envelope(train(entrodraw::sampling_method::rejection));
  const double rival =
      measure_kernel("Butcher and Messel's rejection", rejection_compton{energies}, draws);
  const double rate = measure_rate("generate_random, Klein-Nishina", [&] {
    generate_random(table, draws, draw_count, 1, 0, nullptr, energies);
  });
  measure_rate("generate_random, Klein-Nishina by an envelope",
               [&] { generate_random(envelope, draws, draw_count, 1, 0, nullptr, energies); });
  measure_kernel("a compact view in a kernel", table_compton{table.view().to_compact(), energies},
                 draws);
  print_target("speed-up over rejection for Klein-Nishina", rate / rival, 2);
}

void compare_poisson(int* draws, double* means) {
  fill_by_state<<<block_count, block_size>>>(log_uniform{0.01, 1000}, means);
  const device_copy tables(
      entrodraw::discrete_family("m^n/gamma(n+1)", {0, inf}, {{"m", 0.01, 1000}}));
  const double rival = measure_kernel("curand_poisson", curand_poisson_draw{means}, draws);
  const double rate = measure_rate("generate_random, Poisson", [&] {
    generate_random(tables, draws, draw_count, 1, 0, nullptr, means);
  });
  print_target("speed-up over curand_poisson", rate / rival, 2);
}

}  // namespace

int main() {
  cudaDeviceProp properties{};
  if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess) {
    std::puts("There is no GPU, so the CUDA kernels were not timed.");
    return 0;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::printf("%s, %zu draws a call\n", properties.name, draw_count);
  const auto draws = allocate_array<double>(draw_count);
  const auto parameters = allocate_array<double>(draw_count);
  compare_compton(draws.get(), parameters.get());
  compare_poisson(reinterpret_cast<int*>(draws.get()), parameters.get());
  compare_normals(draws.get());
}
