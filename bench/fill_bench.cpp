// Prints the seconds that C++ takes for 1e5 draws from a formula, for python_bench.py.

#include <cstdlib>

#include <entrodraw/entrodraw.hpp>

#include "support/timing.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  constexpr std::size_t repeat_count = 20;
  if (argc != 4) return EXIT_FAILURE;
  const entrodraw::distribution<> sampler(
      argv[1], {std::strtod(argv[2], nullptr), std::strtod(argv[3], nullptr)});
  entrodraw::engine rng(1);
  std::vector<double> draws(100'000);
  const auto fill = [&] {
    sampler.generate_random(draws, rng);
    return draws.back();
  };
  fmt::print("{}\n", bench::measure_seconds({bench::repeat_call(repeat_count, fill)}, 25)[0] /
                         repeat_count);
}
