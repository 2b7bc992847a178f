#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <entrodraw/detail/api.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/family.hpp>

namespace entrodraw {

enum class language : std::uint8_t {
  c,        ///< A header for C99 or C++11.
  fortran,  ///< A free-form Fortran 2008 module, called NAME_module.
};

/// The text of a self-contained source file that defines the quantile function `name(u)`, with
/// `description` in a comment. Throws `invalid_argument` unless `name` is an unreserved identifier.
ENTRODRAW_API std::string to_source(const distribution<>& sampler, language target,
                                    std::string_view name, std::string_view description = {});
/// The same for a family, whose function takes the parameters after u.
ENTRODRAW_API std::string to_source(const family& sampler, language target, std::string_view name,
                                    std::string_view description = {});

}  // namespace entrodraw
