#pragma once

#include <cfenv>
#include <optional>

namespace entrodraw::support {

/// Installs the default floating-point environment for its lifetime: no traps, rounding to nearest,
/// and subnormal numbers. Training overflows and divides by zero by design, and its error bounds
/// assume that rounding. New threads inherit the environment.
class floating_point_guard {
 public:
  floating_point_guard() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  floating_point_guard(const floating_point_guard&) = delete;
  floating_point_guard& operator=(const floating_point_guard&) = delete;
  ~floating_point_guard() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

/// For a constructor's initializer, which cannot declare a guard.
template <class Job>
auto run_guarded(const Job& job) {
  const floating_point_guard guard;
  return job();
}

/// A guard only if a trap is enabled, since saving the environment takes longer than a draw.
inline std::optional<floating_point_guard> suspend_enabled_traps() {
#ifdef __GLIBC__
  if (fegetexcept() != 0) return std::optional<floating_point_guard>(std::in_place);
#endif
  return std::nullopt;
}

}  // namespace entrodraw::support
