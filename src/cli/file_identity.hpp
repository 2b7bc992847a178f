#pragma once

#include <string>

namespace entrodraw::cli {

/// Throws `usage_error` if both paths denote one regular file, through any links. The path "-" is
/// standard input or standard output.
void check_distinct_files(const std::string& input_path, const std::string& output_path);

}  // namespace entrodraw::cli
