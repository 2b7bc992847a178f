#pragma once

#include <utility>

namespace entrodraw::detail {

/// The library's own access to the private state and constructors of its public classes.
struct access {
  template <class Object>
  static const auto& get_state(const Object& object) noexcept {
    return object.get_state();
  }

  template <class Object, class... Arguments>
  static Object construct(Arguments&&... arguments) {
    return Object(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace entrodraw::detail
