// Views give the known answers when nvcc compiles them: on the host, and on a GPU if there is one.

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>

#include <entrodraw/cuda.cuh>
#include <entrodraw/entrodraw.hpp>

#include "compton.h"
#include "spectrum.h"

struct answer {
  double p[3];
  double u;
  double x;
};

__host__ __device__ bool matches(const entrodraw::distribution_view& view, const answer& known) {
  const auto word = static_cast<std::uint64_t>(known.u * 0x1p64);
  return view.draw(word) == known.x && view.quantile(known.u) == known.x && isnan(view.quantile(2));
}

// Of the three calls, the two with the wrong number of parameters give NaN, which fmax ignores.
__host__ __device__ bool matches(const entrodraw::family_view& view, const answer& known) {
  const auto word = static_cast<std::uint64_t>(known.u * 0x1p64);
  const double* p = known.p;
  return fmax(fmax(view.draw(word, p[0]), view.quantile(known.u, p[0], p[1])),
              view.draw(word, p[0], p[1], p[2])) == known.x &&
         isnan(view.draw(word, -1e9));
}

template <class View>
__global__ void check_on_device(View view, answer known, bool* is_match) {
  *is_match = matches(view, known);
}

template <class Sampler>
bool check_views(const std::string& model, const answer& known, bool has_gpu) {
  const auto sampler = entrodraw::load<Sampler>(model + ".edraw");
  if (!matches(entrodraw::view_of(sampler), known)) return false;
  if (!has_gpu) return true;
  const entrodraw::cuda::device_copy tables(sampler);
  bool* is_match = nullptr;
  if (cudaMallocHost(&is_match, sizeof *is_match) != cudaSuccess) return false;
  *is_match = false;
  check_on_device<<<1, 1>>>(tables.view(), known, is_match);
  const bool result = cudaDeviceSynchronize() == cudaSuccess && *is_match;
  cudaFreeHost(is_match);
  return result;
}

bool throws_without_gpu() {
  try {
    const entrodraw::cuda::device_copy tables{entrodraw::distribution<>()};
    return false;
  } catch (const entrodraw::error&) {
    return true;
  }
}

int main() {
  int devices = 0;
  const bool has_gpu = cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0;
  std::ifstream file("answers.txt");
  std::string model;
  std::getline(file, model);
  int count = 0;
  for (answer a{}; file >> model >> a.p[0] >> a.p[1] >> a.p[2] >> a.u >> a.x; ++count) {
    const bool view_matches = model == "spectrum"
                                  ? check_views<entrodraw::distribution<>>(model, a, has_gpu)
                                  : check_views<entrodraw::family>(model, a, has_gpu);
    // Exported headers can share a file with the library's own.
    const bool export_matches = (model != "spectrum" || spectrum(a.u) == a.x) &&
                                (model != "compton" || compton(a.u, a.p[0]) == a.x);
    if (view_matches && export_matches) continue;
    std::printf("%s: unexpected result at u = %.17g\n", model.c_str(), a.u);
    return 1;
  }
  std::printf("%d answers match on the host%s\n", count, has_gpu ? " and the GPU" : " only");
  return count > 0 && file.eof() && (has_gpu || throws_without_gpu()) ? 0 : 1;
}
