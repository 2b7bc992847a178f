#pragma once

#include <stdexcept>
#include <string>

#include <entrodraw/detail/api.h>

namespace entrodraw {

/// Every failure of the library. The message names the cause, the position and a remedy. A plain
/// `error` is a numerical failure: the input is valid, but the tolerance could not be met.
class ENTRODRAW_API error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Invalid input: an argument, an option, a formula, a row of data, or an f that is not a density.
class ENTRODRAW_API invalid_argument : public error {
 public:
  using error::error;
};

/// A budget or a size limit was reached, such as `options::max_evaluations`.
class ENTRODRAW_API limit_exceeded : public error {
 public:
  using error::error;
};

/// The progress callback returned false.
class ENTRODRAW_API cancelled : public error {
 public:
  using error::error;
};

/// A file cannot be read or written, or is not an intact model that this release can load.
class ENTRODRAW_API io_error : public error {
 public:
  using error::error;
};

namespace detail {
/// Prepends "context: " to the message. A following `throw;` preserves the exception's type.
inline void add_context(error& failure, const std::string& context) {
  failure = error(context + ": " + failure.what());
}
}  // namespace detail

}  // namespace entrodraw
