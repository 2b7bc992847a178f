// generate_random gives the library's draws for the words of Philox: in the host code of nvcc, and
// on a GPU if there is one.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include <entrodraw/cuda.cuh>
#include <entrodraw/entrodraw.hpp>

using entrodraw::inf;
using entrodraw::detail::check_cuda_status;

constexpr std::size_t count = 100'001;
constexpr std::uint64_t seed = 0x123456789ABCDEF;
constexpr std::uint64_t offset = (std::uint64_t{1} << 33) - 1000;  // The counter passes 2^32.

bool has_gpu = false;
int failure_count = 0;

void report_check(bool is_correct, const std::string& name) {
  std::printf("%s: %s\n", is_correct ? "ok" : "FAILED", name.c_str());
  failure_count += is_correct ? 0 : 1;
}

template <class T>
class device_array {
 public:
  explicit device_array(const std::vector<T>& values) : size_(values.size()) {
    check_cuda_status(cudaMalloc(&data_, size_ * sizeof(T)), "allocate");
    check_cuda_status(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyDefault),
                      "upload");
    check_cuda_status(cudaDeviceSynchronize(), "upload");
  }
  device_array(const device_array&) = delete;
  ~device_array() { cudaFree(data_); }

  T* data() const { return data_; }
  std::vector<T> download() const {
    std::vector<T> values(size_);
    check_cuda_status(cudaDeviceSynchronize(), "run a kernel");
    check_cuda_status(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDefault),
                      "download");
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

/// Calls generate(first, size) on parts with every alignment. The last element must stay 0.
template <class Generate>
void generate_in_parts(Generate generate) {
  const std::size_t ends[] = {0, 0, 1, 2, 4, 7, 520, 33'333, count};
  for (std::size_t k = 1; k < std::size(ends); ++k) generate(ends[k - 1], ends[k] - ends[k - 1]);
}

template <class T>
bool has_same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

template <class Result, class Sampler, class... Arrays>
std::vector<Result> generate_on_device(const Sampler& sampler, const Arrays&... parameters) {
  const entrodraw::cuda::device_copy tables(sampler);
  const device_array draws(std::vector<Result>(count + 1));
  cudaStream_t stream = nullptr;
  check_cuda_status(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  generate_in_parts([&](std::size_t first, std::size_t size) {
    entrodraw::cuda::generate_random(tables, draws.data() + first, size, seed, offset + first,
                                     stream, parameters.data() + first...);
  });
  check_cuda_status(cudaStreamDestroy(stream), "destroy a stream");
  return draws.download();
}

template <class Result, class Sampler, class... Values>
void check_draws(const std::string& name, const Sampler& sampler,
                 const std::vector<Values>&... parameters) {
  std::vector<Result> expected(count + 1);
  entrodraw::philox rng(seed, offset);
  for (std::size_t i = 0; i < count; ++i)
    expected[i] = static_cast<Result>(sampler(rng, parameters[i]...));

  const auto check_on_host = [&](const auto& view, const char* site) {
    std::vector<Result> draws(count + 1);
    generate_in_parts([&](std::size_t first, std::size_t size) {
      entrodraw::generate_random(view, draws.data() + first, size, seed, offset + first,
                                 parameters.data() + first...);
    });
    report_check(has_same_bits(draws, expected), name + site);
  };
  const auto view = view_of(sampler);
  check_on_host(view, " on the host");
  if constexpr (std::is_same_v<Sampler, entrodraw::family>) {
    if (view.is_compact()) check_on_host(view.to_compact(), " on the host, compact");
  }
  if (!has_gpu) return;
  report_check(
      has_same_bits(generate_on_device<Result>(sampler, device_array(parameters)...), expected),
      name + " on the GPU");
}

template <class Sampler>
std::vector<double> make_parameters(const Sampler& sampler, std::size_t index = 0) {
  const entrodraw::parameter& range = sampler.parameters()[index];
  std::vector<double> values(count);
  entrodraw::philox rng(index);
  for (double& value : values) {
    const double x =
        range.lower + (range.upper - range.lower) * (static_cast<double>(rng()) * 0x1p-64);
    value = range.is_integer ? std::round(x) : x;
  }
  return values;
}

void check_family(const std::string& name, const entrodraw::family& sampler) {
  check_draws<double>(name, sampler, make_parameters(sampler));
}

__global__ void draw_curand_word(std::uint64_t* word) {
  curandStatePhilox4_32_10_t state;
  curand_init(seed, 0, 2 * (offset + 1), &state);
  *word = entrodraw::cuda::word(state);
}

void check_curand() {
  const device_array word(std::vector<std::uint64_t>(1));
  draw_curand_word<<<1, 1>>>(word.data());
  report_check(word.download()[0] == entrodraw::philox(seed, offset + 1)(), "the word of cuRAND");
}

int main() {
  using entrodraw::family;
  int device_count = 0;
  has_gpu = cudaGetDeviceCount(&device_count) == cudaSuccess && device_count > 0;
  if (has_gpu) check_curand();
  check_draws<double>("normal", entrodraw::distribution<>("exp(-x^2/2)", {-inf, inf}));
  check_draws<float>("float", entrodraw::distribution<float>("1/sqrt(x)", {0, 0.1}));
  check_draws<std::int64_t>("Zipf", entrodraw::discrete("n^-2", {1, inf}));
  const entrodraw::discrete_family poisson("m^n/gamma(n+1)", {0, inf}, {{"m", 1, 100}});
  check_draws<int>("Poisson", poisson, make_parameters(poisson));
  const entrodraw::discrete_family binomial("0.3^n/gamma(n+1)/gamma(N-n+1)*p^n", {0, "N"},
                                            {entrodraw::integer("N", 1, 4), {"p", 1, 2}});
  check_draws<double>("binomial", binomial, make_parameters(binomial),
                      make_parameters(binomial, 1));

  for (const std::string name : {"compton", "tails", "tabulated", "evaluated"}) {
    const auto sampler = entrodraw::load<family>(name + ".edraw");
    if (sampler.parameters().size() == 1) check_family(name, sampler);
  }
  const entrodraw::table low({0, 1, 4}, {0, 2, 0}, entrodraw::interpolation::linear);
  const entrodraw::table high({0, 2, 9}, {0.3, 0.1, 0}, entrodraw::interpolation::histogram);
  check_family("tables", family({{1.0, low}, {10.0, high}}, entrodraw::family_law::unit_base));
  entrodraw::options settings;
  settings.sampling = entrodraw::sampling_method::inversion;
  check_family("implicit patches", family("(x-k)^2", {0, 1}, {{"k", 0.4, 0.6}}, settings));
  check_family("computed limit", family("1/x+x", {"1/(1+2*k)", 1}, {{"k", 1, 2}}, settings));
  check_family("fitted limit", family("x", {0, "exp(k)"}, {{"k", 1, 2}}, settings));
  settings.sampling = entrodraw::sampling_method::rejection;
  check_family("rejection", family("1+k*x^2", {0, 1}, {{"k", 1, 2}}, settings));
  return failure_count == 0 ? 0 : 1;
}
