#pragma once

#include "io/model_file.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

void write_model(io::writer& out, const trained_model& model);

/// Throws `io_error` if any word could give a draw that is not finite or not in order.
trained_model read_model(io::reader& in);

}  // namespace entrodraw::univariate
