#pragma once

#include <string>
#include <string_view>

#include "multivariate/model/model.hpp"

namespace entrodraw::joint {

std::string write_model(const trained_model& model);
/// Throws `io_error` for any model whose draws could leave the box or never terminate.
trained_model read_model(std::string_view bytes);

}  // namespace entrodraw::joint
