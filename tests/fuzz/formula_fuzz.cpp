// Any text must either parse into a formula that can be evaluated, or throw `error`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include <entrodraw/error.hpp>

#include "expression/block_evaluator.hpp"
#include "expression/formula.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace entrodraw;
  const std::array constants{constant{"T", 1.5}};
  const std::array points{0.0, 0.0, 0.5, -2.0, -1e308, 1e-320, 40.0, 1e9};
  std::array<double, points.size() / 2> values{};
  try {
    const expression::formula f(std::string(data, data + size), {"x", "y"}, constants);
    (expression::block_evaluator(f))(points.data(), values);
    expression::block_evaluator(f.bind_parameters(std::array{3.0}))(points.data(), values);
  } catch (const error&) {
    return 0;
  }
  return 0;
}
