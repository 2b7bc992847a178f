#pragma once

// Converts C arguments to C++, and C++ exceptions to the status codes of entrodraw.h.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <limits>
#include <new>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <entrodraw/entrodraw.h>
#include <entrodraw/entrodraw.hpp>

namespace entrodraw::c {

/// A misuse of the C interface itself, such as a null pointer. Only this gives
/// ENTRODRAW_BAD_ARGUMENT: the library's own `invalid_argument` gives ENTRODRAW_REFUSED.
class bad_argument : public invalid_argument {
 public:
  using invalid_argument::invalid_argument;
};

/// Stores the exception being handled in `out`, which may be null, and returns its status.
inline int store_current_exception(entrodraw_error* out) noexcept {
  const auto store = [out](int status, const char* message) {
    if (out == nullptr) return status;
    std::snprintf(out->message, sizeof out->message, "%s", message);
    return out->status = status;
  };
  try {
    throw;
  } catch (const bad_argument& failure) {
    return store(ENTRODRAW_BAD_ARGUMENT, failure.what());
  } catch (const maxent::infeasible& failure) {
    return store(ENTRODRAW_INFEASIBLE, failure.what());
  } catch (const error& failure) {
    return store(ENTRODRAW_REFUSED, failure.what());
  } catch (const std::bad_alloc&) {
    return store(ENTRODRAW_NO_MEMORY, "out of memory");
  } catch (const std::exception& failure) {
    return store(ENTRODRAW_UNEXPECTED, failure.what());
  } catch (...) {
    return store(ENTRODRAW_UNEXPECTED, "a callback threw an exception of an unknown type");
  }
}

/// Returns the result of `body`, or null or NaN if it throws. A void `body` gives its status.
template <class Body>
auto try_call(entrodraw_error* out, Body body) noexcept {
  using result = decltype(body());
  if (out != nullptr) {
    out->status = ENTRODRAW_OK;
    out->message[0] = '\0';
  }
  try {
    if constexpr (std::is_void_v<result>) {
      body();
      return int{ENTRODRAW_OK};
    } else {
      return body();
    }
  } catch (...) {
    [[maybe_unused]] const int status = store_current_exception(out);
    if constexpr (std::is_void_v<result>) {
      return status;
    } else if constexpr (std::is_pointer_v<result>) {
      return result{};
    } else {
      return std::numeric_limits<result>::quiet_NaN();
    }
  }
}

[[noreturn]] inline void throw_null(const char* name) {
  throw bad_argument(std::string(name) + " is null; it was never set, or its creation failed");
}

/// `name` identifies the argument in the error message.
template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) throw_null(name);
  return pointer;
}

/// An empty array may be null.
template <class T>
std::span<T> to_span(T* first, std::size_t count, const char* name) {
  return {count == 0 ? first : not_null(first, name), count};
}

inline std::vector<double> to_vector(const double* first, std::size_t count, const char* name) {
  const auto values = to_span(first, count, name);
  return {values.begin(), values.end()};
}

/// `Range` is `variable` or `parameter`.
template <class Range, class Source>
std::vector<Range> to_ranges(const Source* ranges, std::size_t count, const char* name) {
  std::vector<Range> result;
  for (const Source& range : to_span(ranges, count, name)) {
    result.push_back({not_null(range.name, "the name of a range"), range.lower, range.upper});
  }
  return result;
}

inline std::vector<parameter> to_parameters(const entrodraw_family_definition& source) {
  auto result = to_ranges<parameter>(source.parameters, source.parameter_count, "parameters");
  for (std::size_t j = 0; j < result.size(); ++j)
    result[j].is_integer = source.parameters[j].is_integer != 0;
  for (const auto& [key, value] :
       to_span(source.break_points, source.break_point_count, "break_points")) {
    const std::string name = not_null(key, "the name of a break point");
    const auto found = std::ranges::find(result, name, &parameter::name);
    if (found == result.end())
      throw bad_argument("a break point names '" + name + "', which is not a parameter");
    found->points.push_back(value);
  }
  return result;
}

inline interpolation to_interpolation(int code) {
  if (code >= ENTRODRAW_HISTOGRAM && code <= ENTRODRAW_LOG_LOG)
    return static_cast<interpolation>(code);
  throw bad_argument("interpolation must be an ENDF law from 1 to 5, got " + std::to_string(code));
}

inline sampling_method to_sampling_method(int code) {
  static_assert(static_cast<int>(sampling_method::inversion) == ENTRODRAW_INVERSION &&
                static_cast<int>(sampling_method::rejection) == ENTRODRAW_REJECTION);
  if (code >= ENTRODRAW_AUTOMATIC && code <= ENTRODRAW_REJECTION)
    return static_cast<sampling_method>(code);
  throw bad_argument("sampling must be 0 (automatic), 1 (inversion) or 2 (rejection), got " +
                     std::to_string(code));
}

inline options to_options(const entrodraw_options* source) {
  options result;
  if (source == nullptr) return result;
  if (source->threads < 0) {
    throw bad_argument("threads is negative (" + std::to_string(source->threads) + "); pass 0");
  }
  result.tolerance = source->tolerance;
  for (const auto& [key, value] : to_span(source->constants, source->constant_count, "constants")) {
    result.constants.push_back({not_null(key, "the name of a constant"), value});
  }
  result.points = to_vector(source->points, source->point_count, "options->points");
  result.max_evaluations = source->max_evaluations;
  result.max_seconds = source->max_seconds;
  result.threads = static_cast<unsigned>(source->threads);
  result.thread_safe = source->thread_safe != 0;
  if (source->on_progress != nullptr) {
    result.on_progress = [f = source->on_progress, data = source->progress_data](const auto& now) {
      return f(now.stage, now.evaluations, data) != 0;
    };
  }
  return result;
}

}  // namespace entrodraw::c
