// cuda::word takes one point of a Sobol sequence, so that the sequence's stratification is kept.

#include <cstdio>

#include <entrodraw/cuda.cuh>

constexpr int stratum_bits = 8;
constexpr int stratum_count = 1 << stratum_bits;

/// Whether the first 2^k words of the second Sobol dimension fall in 2^k different strata.
template <class State, class Word, class... Scramble>
__device__ bool is_stratified(Scramble... scramble) {
  constexpr int word_bits = 8 * sizeof(Word);
  Word directions[word_bits] = {Word{1} << (word_bits - 1)};
  for (int i = 1; i < word_bits; ++i) directions[i] = directions[i - 1] ^ directions[i - 1] >> 1;
  State state;
  curand_init(directions, scramble..., /*offset*/ 0, &state);
  bool is_occupied[stratum_count] = {};
  for (int i = 0; i < stratum_count; ++i) {
    const std::uint64_t stratum = entrodraw::cuda::word(state) >> (64 - stratum_bits);
    if (is_occupied[stratum]) return false;
    is_occupied[stratum] = true;
  }
  return true;
}

__managed__ bool is_correct = false;

__global__ void check_states() {
  is_correct = is_stratified<curandStateSobol32, unsigned>() &&
               is_stratified<curandStateScrambledSobol32, unsigned>(0x9e3779b9U) &&
               is_stratified<curandStateSobol64, unsigned long long>() &&
               is_stratified<curandStateScrambledSobol64, unsigned long long>(~0ULL / 7);
}

int main() {
  int device_count = 0;
  if (cudaGetDeviceCount(&device_count) != cudaSuccess || device_count == 0) {
    std::puts("SKIPPED: there is no GPU");
    return 0;
  }
  check_states<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess && is_correct ? 0 : 1;
}
