#pragma once

#include "family/envelope/envelope.hpp"
#include "io/model_file.hpp"

namespace entrodraw::families {

void write_envelope(io::writer& out, const envelope& model);

/// Throws `io_error` if any index could lead the kernel out of bounds or into a cycle.
envelope read_envelope(io::reader& in, std::span<const parameter> parameters, bool has_callable);

}  // namespace entrodraw::families
