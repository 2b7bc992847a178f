#pragma once

#include <string>

#include <entrodraw/error.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::support {

/// Calls `on_progress` if it is set, and throws `cancelled` if it returns false.
inline void report_progress(const basic_callback<bool(const progress&)>& on_progress,
                            progress state) {
  if (!on_progress || on_progress(state)) return;
  throw cancelled(std::string("cancelled by the progress callback at stage: ") + state.stage);
}

}  // namespace entrodraw::support
