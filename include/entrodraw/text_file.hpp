#pragma once

#include <string>
#include <string_view>

#include <entrodraw/detail/api.h>
#include <entrodraw/callback.hpp>

namespace entrodraw {

/// Streams a file, plain or gzipped, and calls `visit` with each line, without its terminator. "-"
/// is standard input. An `error` from `visit` is rethrown with the file and line as a prefix.
ENTRODRAW_API void for_each_line(const std::string& path,
                                 const basic_callback<void(std::string_view)>& visit);

}  // namespace entrodraw
