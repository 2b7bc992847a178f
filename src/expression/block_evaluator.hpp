#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expression/formula.hpp"

namespace entrodraw::expression {

/// Evaluates a formula in double precision at many points, with SIMD instructions. A call is
/// thread-safe and allocates nothing. exp, log and integer powers may differ from libm's by a few
/// units in the last place.
class block_evaluator {
 public:
  explicit block_evaluator(const formula& f) : block_evaluator(f.steps(), f.variables().size()) {}
  block_evaluator(std::span<const instruction> steps, std::size_t variable_count);

  /// Variable j of point i is points[i * variable_count + j].
  void operator()(const double* points, std::span<double> values) const;

  /// The offset of a value: in the work array if it varies, and otherwise in the constants.
  struct location {
    std::size_t offset = 0;
    bool varies = false;
  };

  /// A step that varies, with its operands resolved to locations.
  struct task {
    operation op;
    location a, b, c;
    std::size_t result;  ///< An offset in the work array.
    int immediate = 0;   ///< The index of a variable, or a small integer exponent.
  };

  /// Up to one column's length of points, and the arrays in which they are evaluated.
  struct block {
    const double* points;
    std::size_t stride;  ///< The number of variables.
    std::size_t count;
    const double* constants;
    double* work;
  };

 private:
  std::vector<task> tasks_;
  std::vector<double> constants_;  ///< Each is repeated to fill a vector.
  location result_;
  std::size_t stride_;
  std::size_t column_length_ = 0;
};

}  // namespace entrodraw::expression
