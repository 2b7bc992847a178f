#include "discrete/parameter_cell.hpp"

#include <algorithm>
#include <numeric>

namespace entrodraw::integers {

double parameter_cell::get_middle(std::span<const parameter> parameters, std::size_t axis) const {
  const double a = lower[axis];
  const double b = upper[axis];
  const double middle = a > 0 && b > 4 * a ? std::sqrt(a) * std::sqrt(b) : std::midpoint(a, b);
  return std::min(b, parameters[axis].is_integer ? std::floor(middle) + 1
                                                 : std::max(middle, std::nextafter(a, inf)));
}

}  // namespace entrodraw::integers
