// Kernels whose registers and stack check_registers.cmake limits. They are compiled but never run.

#include <cstdint>

#include <entrodraw/cuda.cuh>

using entrodraw::compact_family_view;
using entrodraw::distribution_view;
using entrodraw::detail::draw_request;

// These have no launch bounds, as in a user's code.
__global__ void draw_from_family(compact_family_view view, const std::uint64_t* words, double* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = view.draw(words[i], x[i]);
}

__global__ void draw_from_distribution(distribution_view view, const std::uint64_t* words,
                                       double* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = view.draw(words[i]);
}

namespace entrodraw::detail {
template __global__ void generate_pairs(distribution_view, draw_request<double>);
template __global__ void generate_pairs(distribution_view, draw_request<float>);
template __global__ void generate_with_parameters(compact_family_view, draw_request<double>,
                                                  const double*);
template __global__ void generate_with_parameters(compact_family_view, draw_request<float>,
                                                  const float*);
template __global__ void generate_with_parameters(discrete_family_view, draw_request<int>,
                                                  const double*);
}  // namespace entrodraw::detail
