#pragma once

#include <span>
#include <vector>

#include "family/state.hpp"
#include "io/model_file.hpp"

// A family of format 1 is its table. In format 2 the table may be empty, and a rejection model or a
// tabulated model follows it.

namespace entrodraw::families {

void write_ranges(io::writer& out, std::span<const parameter> parameters);
std::vector<parameter> read_ranges(io::reader& in);
void write_integer_flags(io::writer& out, std::span<const parameter> parameters);
void read_integer_flags(io::reader& in, std::span<parameter> parameters);

void write_model(io::writer& out, const trained_model& model);

/// Throws `io_error` if any link could lead the kernel out of bounds or into a cycle.
trained_model read_model(io::reader& in);

/// The file is intact, but the caller did not pass the callables that it needs.
class callable_error : public invalid_argument {
 public:
  using invalid_argument::invalid_argument;
};

void write_rejection(io::writer& out, const rejection_model& model);

/// `f` and `range` supply any callables, and may be null. Sets the integer flags of `table`.
rejection_model read_rejection(io::reader& in, trained_model& table, const family_density* f,
                               const family_domain* range);

}  // namespace entrodraw::families
