#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expression/functions.hpp"

namespace entrodraw::expression {

/// A function or a constant that is defined by a formula.
struct alias {
  /// Separated by spaces. One that starts with * is valid in any case and with any known prefix.
  /// One that ends with [ is Mathematica's.
  std::string_view names;
  /// Separated by spaces, each with an optional =DEFAULT. A constant has none.
  std::string_view parameters;
  std::string_view definition;
};

/// What a name means with a given number of arguments. At most one member is set.
struct callee {
  const function* primitive = nullptr;
  const alias* formula = nullptr;
  std::string problem;  ///< If neither is: the cause and a spelling that works.
};

/// `name` may have a prefix, and ends with [ in a call of Mathematica's.
callee find_callee(std::string_view name, std::size_t argument_count);

/// Whether a name is that of a constant such as pi or TMath::Pi.
bool is_builtin_constant(std::string_view name);
/// Whether a name is that of a constant, or of a function of any number of arguments.
bool is_builtin_name(std::string_view name);
/// Whether a name comes from C++ or ROOT, where a quotient of integers is truncated.
bool is_cpp_name(std::string_view name);

/// One of ROOT's built-in shapes, such as gaus or pol3.
struct shape {
  std::string_view function_name;  ///< It takes x, and then the parameters.
  std::size_t parameter_count = 0;
  bool has_amplitude = false;
};
std::optional<shape> find_shape(std::string_view name);

std::vector<std::string_view> split_words(std::string_view text);

}  // namespace entrodraw::expression
