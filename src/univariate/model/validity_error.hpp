#pragma once

#include <entrodraw/error.hpp>

namespace entrodraw::univariate {

/// f is not a density that the floating-point type can represent to the tolerance.
class validity_error : public invalid_argument {
 public:
  using invalid_argument::invalid_argument;
};

/// f is zero throughout its domain, which in a family is a threshold.
class zero_mass_error : public validity_error {
 public:
  using validity_error::validity_error;
};

}  // namespace entrodraw::univariate
