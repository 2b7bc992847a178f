// Code that several threads may run concurrently. CI also runs these under ThreadSanitizer.

#include <cmath>
#include <future>
#include <utility>
#include <vector>

#include <entrodraw/entrodraw.h>
#include <entrodraw/entrodraw.hpp>

#include "support/catch.hpp"

namespace {

// Checks that `job` gives the same results for four streams concurrently and sequentially.
template <class Job>
void check_thread_safety(Job job) {
  std::vector<std::future<decltype(job(0))>> futures;
  for (unsigned stream = 0; stream < 4; ++stream) {
    futures.push_back(std::async(std::launch::async, job, stream));
  }
  for (const auto& result : futures) result.wait();
  for (unsigned stream = 0; stream < 4; ++stream) CHECK((futures[stream].get() == job(stream)));
}

template <class Sampler>
std::vector<double> draw_values(Sampler copy, unsigned stream) {
  entrodraw::engine rng(1, stream);
  std::vector<double> draws(600);
  copy.generate_random(draws, rng);
  return draws;
}

entrodraw::options make_options(unsigned thread_count) {
  entrodraw::options settings;
  settings.threads = thread_count;
  settings.thread_safe = true;
  settings.tolerance = 1e-2;
  settings.max_evaluations = 40'000;
  return settings;
}

}  // namespace

TEST_CASE("threads make the first draws within a cut of one distribution") {
  const entrodraw::distribution<> decay("exp(-x)", {0, 5});
  check_thread_safety([&](unsigned stream) {
    entrodraw::engine rng(1, stream);
    return decay(rng, {1, 2});
  });
}

TEST_CASE("threads train and sample separate distributions") {
  check_thread_safety([](unsigned stream) {
    const entrodraw::distribution<> planck("x^3/(exp(x)-1)", {0, entrodraw::inf});
    const entrodraw::distribution<> dipole([](double x) { return 1 + x * x; }, {-1, 1});
    const entrodraw::mixture sum{{1, planck}, {1, dipole}, {1, entrodraw::distribution<>()}};
    return draw_values(entrodraw::distribution<>(sum), stream);
  });
}

TEST_CASE("threads share one distribution, from C++ and from C") {
  const entrodraw::distribution<> decay("exp(-x)", {0, entrodraw::inf});
  entrodraw_distribution* shared = entrodraw_distribution_from_formula("x", 0, 1, nullptr, nullptr);
  check_thread_safety([&](unsigned stream) {
    std::vector<double> draws = draw_values(decay, stream);
    entrodraw_engine* rng = entrodraw_engine_new(1, stream, nullptr);
    entrodraw_error error;
    entrodraw_distribution_fill(shared, rng, draws.data(), 100, &error);
    entrodraw_distribution_quantile(shared, stream, &error);
    entrodraw_engine_free(rng);
    draws.push_back(decay.quantile(0.5, {1, 2}) + decay.cdf(stream) + error.status);
    return draws;
  });
  entrodraw_distribution_free(shared);
}

TEST_CASE("a multivariate sampler trains on threads, and threads share the result") {
  const std::vector<entrodraw::variable> plane{{"x", -1, 1}, {"y", -1, 1}};
  const entrodraw::multivariate ridge("exp(-8*(x-y)^2)", plane, make_options(3));
  check_thread_safety([&](unsigned stream) { return draw_values(ridge, stream); });

  const auto f = [](const double* p) { return 2 + p[0] * p[1]; };
  CHECK((entrodraw::multivariate(f, plane, make_options(3)).serialize() ==
         entrodraw::multivariate(f, plane, make_options(1)).serialize()));
}

TEST_CASE("a family trains on threads, and threads share the result") {
  entrodraw::options settings = make_options(3);
  settings.tolerance = 1e-4;
  settings.max_evaluations = 0;
  const entrodraw::family decay("exp(-k*x)", {0, 1}, {{"k", 0.5, 8}}, settings);
  check_thread_safety([&](unsigned stream) {
    return std::pair(draw_values(decay.at(1 + stream), stream), decay.pdf(0.5, 1 + stream));
  });
}

TEST_CASE("threads solve maximum-entropy problems and share the result") {
  entrodraw::maxent::problem problem(3);
  problem.expect({1, 2, 3}, 1.75);
  const auto shared = solve(problem).distribution();
  check_thread_safety([&](unsigned stream) {
    return std::pair(draw_values(shared, stream), solve(problem).probabilities());
  });
}
