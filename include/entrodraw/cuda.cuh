#pragma once

#include <cuda_runtime.h>
#include <curand_kernel.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <entrodraw/counter_based.hpp>
#include <entrodraw/discrete_view.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/view.hpp>

namespace entrodraw::detail {

inline void check_cuda_status(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw error(std::string("cannot ") + action + ": " + cudaGetErrorString(status));
}

inline int get_current_device() {
  int device = 0;
  check_cuda_status(cudaGetDevice(&device), "find a GPU");
  return device;
}

/// A kernel that reads ordinary host memory would fail later, and leave the device unusable.
inline void check_device_array(const void* array, int device) {
  cudaPointerAttributes attributes{};
  check_cuda_status(cudaPointerGetAttributes(&attributes, array), "inspect an array");
  if (attributes.type != cudaMemoryTypeUnregistered) return;
  int has_access = 0;
  check_cuda_status(cudaDeviceGetAttribute(&has_access, cudaDevAttrPageableMemoryAccess, device),
                    "inspect the GPU");
  if (has_access != 0) return;
  throw invalid_argument(
      "generate_random: an array is in host memory; allocate it with cudaMalloc");
}

inline constexpr unsigned generation_block_size = 256;

template <class View, class Result>
__global__ void __launch_bounds__(generation_block_size)
    generate_pairs(View view, draw_request<Result> request) {
  const std::size_t stride = std::size_t{gridDim.x} * generation_block_size;
  for (std::size_t pair = blockIdx.x * generation_block_size + threadIdx.x;
       pair < request.count_pairs(); pair += stride)
    request.fill_pair(view, pair);
}

// A multiprocessor of sm_75 holds only 1024 threads.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
inline constexpr int min_resident_blocks = 4;
#else
inline constexpr int min_resident_blocks = 5;
#endif

/// A thread makes one draw, since a loop would hold more registers. 5 blocks on a multiprocessor
/// limit it to 48, so the rare paths of a `family_view` spill instead of lowering the occupancy.
template <class View, class Result, class... Values>
__global__ void __launch_bounds__(generation_block_size,
                                  sizeof...(Values) == 1 ? min_resident_blocks : 2)
    generate_with_parameters(View view, draw_request<Result> request, const Values*... parameters) {
  const std::size_t i = std::size_t{blockIdx.x} * generation_block_size + threadIdx.x;
  if (i < request.count) request.fill_one(view, i, parameters...);
}

template <class View, class Result, class... Values>
void launch_generation(const View& view, const draw_request<Result>& request, cudaStream_t stream,
                       const Values*... parameters) {
  const auto launch = [&](auto kernel, std::size_t thread_count) {
    const std::size_t block_count = (thread_count - 1) / generation_block_size + 1;
    if (block_count > INT32_MAX)
      throw limit_exceeded("generate_random: count exceeds 5e11; split it by offset");
    cudaLaunchConfig_t config{};
    config.gridDim = static_cast<unsigned>(block_count);
    config.blockDim = generation_block_size;
    config.stream = stream;
    check_cuda_status(cudaLaunchKernelEx(&config, kernel, view, request, parameters...),
                      "launch generate_random");
  };
  if constexpr (has_parameters<View>) {
    launch(generate_with_parameters<View, Result, Values...>, request.count);
  } else {
    constexpr std::size_t max_thread_count = 1 << 21;  // Several times what a GPU runs at once.
    const std::size_t pair_count = request.count_pairs();
    launch(generate_pairs<View, Result>,
           pair_count < max_thread_count ? pair_count : max_thread_count);
  }
}

}  // namespace entrodraw::detail

namespace entrodraw::cuda {

/// A copy of a sampler's tables on the current device. It must outlive the kernels that use it.
///
///     const entrodraw::cuda::device_copy tables(planck);
///     kernel<<<blocks, threads>>>(tables.view());
template <class Sampler>
class device_copy {
 public:
  using view_type = decltype(view_of(std::declval<const Sampler&>()));

  explicit device_copy(const Sampler& sampler)
      : view_(view_of(sampler).relocated(
            [this](const void* source, std::size_t bytes) { return upload(source, bytes); })) {
    // cudaMemcpy may return before the transfer ends, and a non-blocking stream would not wait.
    check_status(cudaStreamSynchronize(nullptr));
  }

  /// It can draw only in device code.
  view_type view() const noexcept { return view_; }
  int device() const noexcept { return device_; }

 private:
  static void check_status(cudaError_t status) {
    detail::check_cuda_status(status, "copy a table to the GPU");
  }

  const void* upload(const void* source, std::size_t bytes) {
    void* address = nullptr;
    check_status(cudaMalloc(&address, bytes));
    tables_.push_back(std::shared_ptr<void>(address, [](void* table) { cudaFree(table); }));
    check_status(cudaMemcpy(address, source, bytes, cudaMemcpyHostToDevice));
    return address;
  }

  std::vector<std::shared_ptr<void>> tables_;
  int device_ = detail::get_current_device();
  view_type view_;
};

/// Enqueues `entrodraw::generate_random` on `stream`, for arrays in device memory. The values do
/// not depend on how a range of offsets is divided among calls, streams or GPUs.
template <class Sampler, class Result, class... Values>
void generate_random(const device_copy<Sampler>& tables, Result* draws, std::size_t count,
                     std::uint64_t seed, std::uint64_t offset = 0, cudaStream_t stream = nullptr,
                     const Values*... parameters) {
  const detail::draw_request<Result> request{draws, count, seed, offset};
  const auto view = tables.view();
  request.check(view, parameters...);
  if (count == 0) return;
  if (const int device = detail::get_current_device(); device != tables.device()) {
    throw invalid_argument("generate_random: the tables are on device " +
                           std::to_string(tables.device()) + ", but the current device is " +
                           std::to_string(device) + "; make a device_copy on each");
  }
  detail::check_device_array(draws, tables.device());
  (detail::check_device_array(parameters, tables.device()), ...);
  if constexpr (std::is_same_v<Sampler, family> && sizeof...(Values) == 1) {
    if (view.is_compact())
      return detail::launch_generation(view.to_compact(), request, stream, parameters...);
  }
  detail::launch_generation(view, request, stream, parameters...);
}

/// 64 random bits from one of cuRAND's 32-bit pseudo-random generators.
template <class State>
__device__ std::uint64_t word(State& state) {
  const std::uint64_t high = curand(&state);
  return high << 32 | curand(&state);
}

// Successive outputs of a Sobol state are successive points, so a word takes only one. A 32-bit
// point maps to the middle of its interval.
__device__ inline std::uint64_t word(curandStateSobol32& state) {
  return std::uint64_t{curand(&state)} << 32 | 1U << 31;
}
__device__ inline std::uint64_t word(curandStateScrambledSobol32& state) {
  return std::uint64_t{curand(&state)} << 32 | 1U << 31;
}
__device__ inline std::uint64_t word(curandStateSobol64& state) { return curand(&state); }
__device__ inline std::uint64_t word(curandStateScrambledSobol64& state) { return curand(&state); }

/// MRG32k3a's range falls 209 short of 2^32, so its words would miss a tail. Use `quantile`.
std::uint64_t word(curandStateMRG32k3a&) = delete;

}  // namespace entrodraw::cuda
