#pragma once

#include "family/tabulated/model.hpp"
#include "io/model_file.hpp"

// Each reader throws `io_error` if any index could lead the kernel out of bounds.

namespace entrodraw::families {

void write_table_set(io::writer& out, const table_set& set);
/// The guides are not built.
table_set read_table_set(io::reader& in);

void write_tabulated_model(io::writer& out, const tabulated_model& model);
tabulated_model read_tabulated_model(io::reader& in);

}  // namespace entrodraw::families
