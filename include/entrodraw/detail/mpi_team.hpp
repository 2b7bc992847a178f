#pragma once

#include <mpi.h>

#include <algorithm>
#include <cfenv>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/error.hpp>
#include <entrodraw/integral.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::detail {

inline void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::string message(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, message.data(), &length);
  throw error("MPI failed: " + message.substr(0, static_cast<std::size_t>(length)));
}

template <class Function>
Function& get_callable(Function& f) {
  return f;
}
template <class Function>
Function& get_callable(log_density<Function>& f) {
  return f.function;
}

/// `callable`, wrapped in `log_density` if `f` is.
template <class Function, class Callable>
Callable replace_callable(const Function& /*f*/, Callable callable) {
  return callable;
}
template <class Function, class Callable>
log_density<Callable> replace_callable(const log_density<Function>& /*f*/, Callable callable) {
  return log_density<Callable>(std::move(callable));
}

enum class error_type : int { plain, invalid_argument, limit_exceeded, cancelled, io_error };
using error_record = std::pair<error_type, std::string>;

/// The type and message of `exception`, which can be sent to other ranks.
inline error_record describe_exception(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const invalid_argument& failure) {
    return {error_type::invalid_argument, failure.what()};
  } catch (const limit_exceeded& failure) {
    return {error_type::limit_exceeded, failure.what()};
  } catch (const cancelled& failure) {
    return {error_type::cancelled, failure.what()};
  } catch (const io_error& failure) {
    return {error_type::io_error, failure.what()};
  } catch (const std::exception& failure) {
    return {error_type::plain, failure.what()};
  } catch (...) {
    return {error_type::plain, "an exception of an unknown type was thrown"};
  }
}

/// Collective operations on a communicator, with rank 0 as the root. If one rank fails, all throw
/// the same type with the same message, so none is left blocked.
class mpi_team {
 public:
  explicit mpi_team(MPI_Comm communicator) : communicator_(communicator) {
    check_mpi(MPI_Comm_rank(communicator, &rank_));
    check_mpi(MPI_Comm_size(communicator, &size_));
  }

  template <class Job>
  auto run_on_all(Job job) const {
    std::optional<decltype(job())> result;
    propagate_failure(capture_failure([&] { result.emplace(job()); }));
    return std::move(*result);
  }

  /// Runs `job` on the root, and returns its bytes on every rank.
  template <class Job>
  std::string run_on_root(Job job) const {
    return broadcast(run_on_all([&] { return rank_ == 0 ? job() : std::string(); }), 0);
  }

  /// Like `run_on_root`, but passes `job` a batch function that distributes `f` over the ranks.
  template <class Function, class Job>
  std::string run_distributed(std::size_t dimension, Function&& f, Job job) const {
    std::string bytes;
    std::exception_ptr failure;
    if (rank_ == 0) {
      failure = capture_failure([&] {
        bytes = job([&](const double* points, std::size_t count, double* values) {
          distribute_batch({points, points + count * dimension}, count, f, values);
        });
      });
      broadcast(std::vector<double>(), 0);
    } else {
      failure = serve_batches(dimension, f);
    }
    propagate_failure(failure);
    return broadcast(std::move(bytes), 0);
  }

  std::size_t size() const { return static_cast<std::size_t>(size_); }

  /// The mean over the ranks of each of their independent estimates.
  std::vector<integral_result> average_integrals(std::vector<integral_result> integrals) const {
    std::vector<integral_result> estimates(size());
    for (integral_result& integral : integrals) {
      check_mpi(
          MPI_Allgather(&integral, 3, MPI_DOUBLE, estimates.data(), 3, MPI_DOUBLE, communicator_));
      // The values are scaled by the largest, since they may be out of the range of a double.
      double log_scale = std::numeric_limits<double>::lowest();
      for (const integral_result& each : estimates) log_scale = std::max(log_scale, each.logarithm);
      double mean = 0;
      double error = 0;
      for (const integral_result& each : estimates) {
        mean += std::copysign(std::exp(each.logarithm - log_scale), each.value) / size_;
        error = std::hypot(error, each.error / size_);
      }
      const double logarithm = mean == 0 ? -inf : log_scale + std::log(std::abs(mean));
      integral = {std::copysign(std::exp(logarithm), mean), error, logarithm};
    }
    return integrals;
  }

 private:
  /// Unwinds the root's job after f threw on another rank, which holds the exception.
  struct remote_failure {};

  template <class Job>
  static std::exception_ptr capture_failure(Job job) {
    try {
      job();
      return nullptr;
    } catch (const remote_failure&) {
      return nullptr;
    } catch (...) {
      return std::current_exception();
    }
  }

  /// Throws the error of the lowest rank that has a `failure`, if any, on every rank.
  void propagate_failure(const std::exception_ptr& failure) const {
    int source = failure ? rank_ : size_;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &source, 1, MPI_INT, MPI_MIN, communicator_));
    if (source == size_) return;
    auto [type, message] = failure ? describe_exception(failure) : error_record();
    check_mpi(MPI_Bcast(&type, sizeof type, MPI_BYTE, source, communicator_));
    message = broadcast(message, source);
    if (source != 0) message.insert(0, "on rank " + std::to_string(source) + ": ");
    switch (type) {
      case error_type::invalid_argument: throw invalid_argument(message);
      case error_type::limit_exceeded: throw limit_exceeded(message);
      case error_type::cancelled: throw cancelled(message);
      case error_type::io_error: throw io_error(message);
      default: throw error(message);
    }
  }

  template <class Values>
  Values broadcast(Values values, int source) const {
    std::uint64_t size = values.size();
    check_mpi(MPI_Bcast(&size, 1, MPI_UINT64_T, source, communicator_));
    values.resize(size);
    auto* bytes = reinterpret_cast<char*>(values.data());
    const std::size_t byte_count = size * sizeof(values[0]);
    for (std::size_t offset = 0; offset < byte_count; offset += INT_MAX) {
      const auto count = static_cast<int>(std::min<std::size_t>(byte_count - offset, INT_MAX));
      check_mpi(MPI_Bcast(bytes + offset, count, MPI_BYTE, source, communicator_));
    }
    return values;
  }

  // Assigns points round-robin, since adjacent points tend to have similar costs. Each rank sends
  // the root its values, followed by a flag that is 1 if f has thrown.
  template <class Function>
  std::vector<double> gather_values(const std::vector<double>& points, std::size_t count,
                                    Function& f, std::exception_ptr& failure) const {
    const auto rank_count = static_cast<std::size_t>(size_);
    std::vector<double> local((count + rank_count - 1) / rank_count + 1);
    if (!failure) {
      failure = capture_failure([&] {
        for (auto i = static_cast<std::size_t>(rank_); i < count; i += rank_count) {
          local[i / rank_count] = f(&points[i * (points.size() / count)]);
        }
      });
    }
    local.back() = failure ? 1 : 0;
    std::vector<double> gathered(rank_ == 0 ? local.size() * rank_count : 0);
    const auto stride = static_cast<int>(local.size());
    check_mpi(MPI_Gather(local.data(), stride, MPI_DOUBLE, gathered.data(), stride, MPI_DOUBLE, 0,
                         communicator_));
    return gathered;
  }

  template <class Function>
  void distribute_batch(std::vector<double> points, std::size_t count, Function& f,
                        double* values) const {
    // Training reads the floating-point flags after a single point, so the root evaluates that.
    if (count == 1) values[0] = f(points.data());
    if (count <= 1) return;
    std::exception_ptr failure;
    const auto gathered = gather_values(broadcast(std::move(points), 0), count, f, failure);
    if (failure) std::rethrow_exception(failure);
    const auto rank_count = static_cast<std::size_t>(size_);
    const std::size_t stride = gathered.size() / rank_count;
    for (std::size_t flag = stride - 1; flag < gathered.size(); flag += stride) {
      if (gathered[flag] > 0) throw remote_failure();
    }
    for (std::size_t i = 0; i < count; ++i) {
      values[i] = gathered[i % rank_count * stride + i / rank_count];
    }
  }

  // Evaluates the root's batches until it sends an empty one.
  template <class Function>
  std::exception_ptr serve_batches(std::size_t dimension, Function& f) const {
    // As on the root, training must not trigger the caller's floating-point traps.
    std::fenv_t environment;
    std::feholdexcept(&environment);
    std::exception_ptr failure;
    while (true) {
      const auto points = broadcast(std::vector<double>(), 0);
      if (points.empty()) break;
      gather_values(points, points.size() / dimension, f, failure);
    }
    std::fesetenv(&environment);
    return failure;
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace entrodraw::detail
