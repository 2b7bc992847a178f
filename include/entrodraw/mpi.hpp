#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <entrodraw/detail/mpi_team.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/multivariate.hpp>

// This header is compiled with the caller's MPI; the library itself links none. Every rank of the
// communicator must make each training call. If one rank fails, all throw the same
// subclass of `error`.

namespace entrodraw::mpi {

/// An engine whose stream is unique to this rank and `thread`.
inline engine make_engine(MPI_Comm communicator, std::uint64_t seed, std::uint32_t thread = 0) {
  int rank = 0;
  detail::check_mpi(MPI_Comm_rank(communicator, &rank));
  return engine(seed, static_cast<std::uint64_t>(rank) << 32 | thread);
}

/// Calls `make` on rank 0 alone, and returns its trained or loaded model on every rank.
/// `extra` is passed on as in `load`: for example, the callable of a multivariate sampler.
template <class Make, class... Extra>
auto train_once(MPI_Comm communicator, Make make, Extra&&... extra) {
  using model = std::decay_t<decltype(make())>;
  const detail::mpi_team team(communicator);
  const std::string bytes = team.run_on_root([&] { return to_bytes(make()); });
  return team.run_on_all([&] { return from_bytes<model>(bytes, std::forward<Extra>(extra)...); });
}

/// Trains on rank 0, with the evaluations of an expensive f distributed over all ranks. `f` is a
/// callable or its `log_density`. The model is the one that a single process would train.
template <class Real = double, class Function>
distribution<Real> train_together(MPI_Comm communicator, Function f, domain range,
                                  const options& settings = options()) {
  const detail::mpi_team team(communicator);
  const auto evaluate_point = [&](const double* x) { return detail::get_callable(f)(*x); };
  const std::string bytes = team.run_distributed(1, evaluate_point, [&](auto proxy) {
    return to_bytes(distribution<Real>(detail::replace_callable(f, batch(proxy)), range, settings));
  });
  return team.run_on_all([&] { return from_bytes<distribution<Real>>(bytes); });
}

/// The same for several variables. Afterwards each rank draws with its own `f`.
template <class Function>
multivariate train_together(MPI_Comm communicator, Function f,
                            const std::vector<variable>& variables, options settings = options()) {
  settings.thread_safe = false;  // Only the caller's thread may use MPI.
  const detail::mpi_team team(communicator);
  auto& evaluate_point = detail::get_callable(f);
  const std::string bytes = team.run_distributed(variables.size(), evaluate_point, [&](auto proxy) {
    return to_bytes(multivariate(detail::replace_callable(f, batch(proxy)), variables, settings));
  });
  return team.run_on_all([&] { return from_bytes<multivariate>(bytes, std::move(f), settings); });
}

/// As `multivariate::integrate` with observables, but the ranks share the `evaluations`. Each takes
/// at least 1000, from `make_engine(communicator, seed)`, and all return the same results.
inline std::vector<integral_result> integrate(
    MPI_Comm communicator, const multivariate& sampler, std::size_t evaluations, std::uint64_t seed,
    std::size_t count, const basic_callback<void(const double*, double*)>& observables) {
  const detail::mpi_team team(communicator);
  engine rng = make_engine(communicator, seed);
  const std::size_t local_count = std::max<std::size_t>(evaluations / team.size(), 1000);
  return team.average_integrals(
      team.run_on_all([&] { return sampler.integrate(local_count, rng, count, observables); }));
}

inline integral_result integrate(MPI_Comm communicator, const multivariate& sampler,
                                 std::size_t evaluations, std::uint64_t seed) {
  const auto write_one = [](const double*, double* value) { *value = 1; };
  return integrate(communicator, sampler, evaluations, seed, 1, write_one)[0];
}

}  // namespace entrodraw::mpi
