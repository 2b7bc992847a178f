// On any number of ranks, models and results must be those of a single process.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <set>
#include <stdexcept>
#include <string>
#include <typeinfo>
#include <vector>

#include <entrodraw/mpi.hpp>

namespace {

using entrodraw::distribution;
using entrodraw::inf;
namespace mpi = entrodraw::mpi;

MPI_Comm world = MPI_COMM_WORLD;
int rank = 0;
int size = 0;

void expect(bool condition, const char* description) {
  if (condition) return;
  std::fprintf(stderr, "rank %d of %d: expected that %s\n", rank, size, description);
  MPI_Abort(world, 1);
}

// Checks that `job` throws exactly `Error`, and returns the message.
template <class Error, class Job>
std::string expect_error(Job job) {
  try {
    job();
  } catch (const entrodraw::error& failure) {
    expect(typeid(failure) == typeid(Error), "the error has the type of the original failure");
    return failure.what();
  }
  expect(false, "every rank throws");
  return "";
}

// Each block of events has its own stream, whichever rank simulates it.
std::vector<double> simulate(const distribution<>& energy, int first, int stride) {
  std::vector<double> sums(8);
  std::vector<double> draws(1000);
  for (int block = first; block < 8; block += stride) {
    entrodraw::engine rng(1, block);
    energy.generate_random(draws, rng);
    sums[block] = std::accumulate(draws.begin(), draws.end(), 0.0);
  }
  return sums;
}

void test_train_once() {
  int training_count = 0;
  const auto make = [&] {
    ++training_count;
    return distribution<>("x^3/(exp(x)-1)", {0, inf});
  };
  const auto planck = mpi::train_once(world, make);
  expect(training_count == (rank == 0 ? 1 : 0), "only rank 0 trains");
  std::vector<double> sums = simulate(planck, rank, size);
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), 8, MPI_DOUBLE, MPI_SUM, world);
  expect(sums == simulate(make(), 0, 1), "the result is that of one process");
}

void test_univariate() {
  std::size_t call_count = 0;
  const auto f = [&](double x) {  // NaN for huge x, where x^3 overflows.
    ++call_count;
    return x * x * x * std::exp(-x);
  };
  const auto distributed = mpi::train_together(world, f, {0, inf});
  const double load_ratio = static_cast<double>(call_count * size) /
                            static_cast<double>(distributed.report().evaluations);
  expect(load_ratio > 0.7 && load_ratio < 1.3, "the evaluations are balanced over the ranks");
  expect(distributed.serialize() == distribution<>(f, {0, inf}).serialize(),
         "the model is the same");

  const entrodraw::log_density normal([](double x) { return -x * x / 2; });
  expect(mpi::train_together<float>(world, normal, {-inf, inf}) ==
             entrodraw::distribution<float>(normal, {-inf, inf}),
         "the model of a logarithm is the same");
}

void test_multivariate() {
  const std::vector<entrodraw::variable> plane{{"x", 0, 1}, {"y", 0, 2}};
  const auto f = [](const double* p) { return p[0] + p[1]; };
  entrodraw::options settings;
  settings.tolerance = 1e-2;
  settings.max_evaluations = 30'000;
  const auto distributed = mpi::train_together(world, f, plane, settings);
  const entrodraw::multivariate serial(f, plane, settings);
  expect(distributed.serialize() == serial.serialize(), "the model of two variables is the same");
  const auto broadcast = mpi::train_once(world, [&] { return serial; }, f);
  const auto draw_points = [](const entrodraw::multivariate& sampler) {
    std::vector<double> draws(20);
    entrodraw::engine rng(1);
    sampler.generate_random(draws, rng);
    return draws;
  };
  expect(draw_points(distributed) == draw_points(serial) &&
             draw_points(broadcast) == draw_points(serial),
         "all ranks can draw");
}

void test_events() {
  const std::vector<entrodraw::variable> variables{{"x", 0, 1}, {"n", -1, 1, true}};
  const auto f = [](const double* p) { return p[0] + p[1]; };
  entrodraw::options settings;
  settings.unweighting = entrodraw::unweighting::partial;
  settings.max_evaluations = 4000;
  settings.threads = 1;
  settings.cut = [](const double* p) { return p[0] < 0.5; };
  settings.channels = {
      {[](const double* u, double* x) { x[0] = u[0]; }, [](const double*) { return 1.0; }}};
  const entrodraw::multivariate previous("x+2*n", variables, settings);
  settings.warm_start = &previous;
  const auto distributed = mpi::train_together(world, f, variables, settings);
  expect(distributed.serialize() == entrodraw::multivariate(f, variables, settings).serialize(),
         "the model with a cut, a channel and a warm start is the same");
  const auto broadcast = mpi::train_once(world, [&] { return previous; }, settings);
  std::vector<double> points(20);
  std::vector<double> weights(10);
  entrodraw::engine rng = mpi::make_engine(world, 1);
  broadcast.generate_events(points, weights, rng);
  expect(points[0] < 0.5 && weights[0] * (points[0] + 2 * points[1]) > 0, "events have f's sign");
  const entrodraw::integral_result total = mpi::integrate(world, distributed, 20'000, 1);
  expect(std::abs(total.value - 0.375) < 5 * total.error && total.error < 0.01,
         "the ranks share an integral");
}

// A failure of training itself, which occurs on rank 0.
template <class Error, class Function>
void check_training_failure(Function f, const entrodraw::options& settings) {
  const auto train = [&] { return distribution<>(f, {0, 1}, settings); };
  const std::string message = expect_error<Error>([&] { mpi::train_once(world, train); });
  expect(message == expect_error<Error>([&] { mpi::train_together(world, f, {0, 1}, settings); }),
         "train_once and train_together give the same message");
  try {
    train();
    expect(false, "training fails in a single process");
  } catch (const Error& failure) {
    expect(message == failure.what(), "the message is that of a single process");
  }
}

// f throws `Thrown` on one rank, and every rank must throw `Expected`.
template <class Thrown, class Expected = Thrown>
void check_callable_failure() {
  for (const int failing_rank : {0, size - 1}) {
    const auto f = [=](double x) {
      if (rank == failing_rank) throw Thrown("no licence");
      return x;
    };
    const std::string prefix =
        failing_rank == 0 ? "" : "on rank " + std::to_string(failing_rank) + ": ";
    const std::string message =
        expect_error<Expected>([&] { mpi::train_together(world, f, {0, 1}); });
    expect(message == prefix + "no licence", "the message of one rank reaches all");
  }
}

void test_failures() {
  const auto peak = [](double x) { return std::exp(-100 * x * x); };
  entrodraw::options cancelling;
  cancelling.on_progress = [](const entrodraw::progress&) { return false; };
  check_training_failure<entrodraw::invalid_argument>([](double x) { return -x; }, {});
  check_training_failure<entrodraw::cancelled>(peak, cancelling);
  expect_error<entrodraw::limit_exceeded>([] {
    mpi::train_once(world, [] { return distribution<>(std::string(20'000, '1'), {0, 1}); });
  });
  expect_error<entrodraw::io_error>([] {
    mpi::train_once(world, [] { return entrodraw::from_bytes<distribution<>>("not a model"); });
  });

  check_callable_failure<entrodraw::invalid_argument>();
  check_callable_failure<entrodraw::limit_exceeded>();
  check_callable_failure<entrodraw::cancelled>();
  check_callable_failure<entrodraw::io_error>();
  check_callable_failure<entrodraw::error>();
  check_callable_failure<std::runtime_error, entrodraw::error>();
}

void test_streams() {
  const std::uint64_t local[] = {mpi::make_engine(world, 1, 0)(), mpi::make_engine(world, 1, 1)()};
  std::vector<std::uint64_t> gathered(2 * static_cast<std::size_t>(size));
  MPI_Allgather(local, 2, MPI_UINT64_T, gathered.data(), 2, MPI_UINT64_T, world);
  expect(std::set(gathered.begin(), gathered.end()).size() == gathered.size(),
         "all streams differ");
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &size);
  test_train_once();
  test_failures();
  test_univariate();
  test_multivariate();
  test_events();
  test_streams();
  MPI_Finalize();
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
