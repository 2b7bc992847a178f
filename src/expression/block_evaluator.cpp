#include "expression/block_evaluator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <entrodraw/error.hpp>

#include "numerics/vector_math.hpp"

#define HWY_TARGET_INCLUDE "expression/block_evaluator.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::expression::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;
using formula_block = block_evaluator::block;
using formula_task = block_evaluator::task;

/// A column, or a constant, whose `index_mask` is 0.
struct operand {
  const double* values;
  std::size_t index_mask;

  [[nodiscard]] HWY_INLINE vec at(std::size_t n) const { return load(values + (n & index_mask)); }
};

HWY_INLINE operand get_operand(block_evaluator::location location, const formula_block& block) {
  return {(location.varies ? block.work : block.constants) + location.offset,
          location.varies ? ~std::size_t{0} : 0};
}

HWY_INLINE vec raise_to_integer(vec x, int exponent) {
  const vec base = exponent < 0 ? hn::Div(splat(1), x) : x;
  vec result = base;
  for (int k = std::abs(exponent); k > 1; --k) result = hn::Mul(result, base);
  return result;
}

template <operation Op>
HWY_INLINE vec apply_to_vectors(vec a, vec b, vec c, int exponent) {
  using enum operation;
  const vec zero = splat(0);
  switch (Op) {
    case select: return propagate_nan(a, hn::IfThenElse(hn::Eq(a, zero), c, b));
    case add: return hn::Add(a, b);
    case subtract: return hn::Sub(a, b);
    case multiply: return hn::Mul(a, b);
    case divide: return hn::Div(a, b);
    case power: return raise_to_integer(a, exponent);
    case negate: return hn::Neg(a);
    case square: return hn::Mul(a, a);
    case abs: return hn::Abs(a);
    case sqrt: return hn::Sqrt(a);
    case exp: return simd::HWY_NAMESPACE::exp(a);
    case log: return simd::HWY_NAMESPACE::log(a);
    case is_positive: return propagate_nan(a, hn::IfThenElseZero(hn::Gt(a, zero), splat(1)));
    case is_not_negative: return propagate_nan(a, hn::IfThenZeroElse(hn::Lt(a, zero), splat(1)));
    default: return propagate_nan(a, hn::IfThenZeroElse(hn::Eq(a, zero), splat(1)));
  }
}

template <operation Op>
HWY_INLINE void run_vectors(const formula_task& task, const formula_block& block) {
  const operand a = get_operand(task.a, block);
  const operand b = get_operand(task.b, block);
  const operand c = get_operand(task.c, block);
  double* result = block.work + task.result;
  const std::size_t count = block.count;
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    store(apply_to_vectors<Op>(a.at(n), b.at(n), c.at(n), task.immediate), result + n);
  }
}

void run_scalars(const formula_task& task, const formula_block& block) {
  const operand a = get_operand(task.a, block);
  const operand b = get_operand(task.b, block);
  const operand c = get_operand(task.c, block);
  double* result = block.work + task.result;
  if (task.op == operation::variable) {
    const double* coordinates = block.points + task.immediate;
    for (std::size_t n = 0; n < block.count; ++n) result[n] = coordinates[n * block.stride];
  } else {
    for (std::size_t n = 0; n < block.count; ++n) {
      result[n] = apply(task.op, a.values[n & a.index_mask], b.values[n & b.index_mask],
                        c.values[n & c.index_mask]);
    }
  }
  for (std::size_t n = block.count; n < simd::pad_to_lanes(block.count); ++n) result[n] = 1;
}

/// Runs `task` on vectors and returns true, if its operation is one of `Ops`.
template <operation... Ops>
HWY_INLINE bool try_run_vectors(const formula_task& task, const formula_block& block) {
  return ((task.op == Ops && (run_vectors<Ops>(task, block), true)) || ...);
}

void formula_kernel(std::span<const formula_task> tasks, const formula_block& block) {
  using enum operation;
  for (const formula_task& task : tasks) {
    const bool is_general_power = task.op == power && task.immediate == 0;
    if (is_general_power ||
        !try_run_vectors<add, subtract, multiply, square, divide, power, negate, abs, sqrt, exp,
                         log, select, is_positive, is_not_negative, is_not_zero>(task, block)) {
      run_scalars(task, block);
    }
  }
}

}  // namespace
}  // namespace entrodraw::expression::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::expression {

HWY_EXPORT(formula_kernel);

namespace {

constexpr std::size_t work_size = 8192;  // 64 kB of stack.

/// Assigns a column of the work array to each varying step, and reuses it after its last reader.
std::vector<std::size_t> assign_columns(std::span<const instruction> steps) {
  std::vector<std::size_t> last_use(steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    for (const int operand : steps[k].operands()) {
      if (operand >= 0) last_use[operand] = k;
    }
  }
  std::vector<std::size_t> columns(steps.size());
  std::vector<std::size_t> free_columns;
  std::size_t column_count = 0;
  for (std::size_t k = 0; k < steps.size(); ++k) {
    if (!steps[k].varies) continue;
    for (const int operand : steps[k].operands()) {
      if (operand < 0 || !steps[operand].varies || last_use[operand] != k) continue;
      free_columns.push_back(columns[operand]);
      last_use[operand] = 0;
    }
    if (free_columns.empty()) free_columns.push_back(column_count++);
    columns[k] = free_columns.back();
    free_columns.pop_back();
  }
  return columns;
}

/// The exponent p if the power is computed by repeated multiplication, and otherwise 0.
int to_small_integer(double p) {
  constexpr int limit = 16;
  return std::abs(p) <= limit && p == std::floor(p) ? static_cast<int>(p) : 0;
}

}  // namespace

block_evaluator::block_evaluator(std::span<const instruction> steps, std::size_t variable_count)
    : stride_(variable_count) {
  const std::vector<std::size_t> columns = assign_columns(steps);
  const std::size_t vector_count = work_size / simd::max_lanes / (std::ranges::max(columns) + 1);
  if (vector_count == 0) {
    throw limit_exceeded("the formula needs over 1024 intermediate values; pass a callable");
  }
  column_length_ = std::min(simd::block_size, vector_count * simd::max_lanes);

  std::vector<location> locations;
  const auto get_location = [&](int step) { return step >= 0 ? locations[step] : location{}; };
  const auto get_constant = [&](int step) { return constants_[get_location(step).offset]; };
  constants_.resize(simd::max_lanes);  // An absent operand reads these zeros.
  for (const instruction& step : steps) {
    if (!step.varies) {
      const double result =
          apply(step.op, get_constant(step.a), get_constant(step.b), get_constant(step.c));
      const double value = step.op == operation::constant ? step.value : result;
      locations.push_back({constants_.size(), false});
      constants_.insert(constants_.end(), simd::max_lanes, value);
      continue;
    }
    task next{step.op, get_location(step.a), get_location(step.b), get_location(step.c),
              columns[locations.size()] * column_length_};
    if (step.op == operation::variable) next.immediate = static_cast<int>(step.value);
    const bool is_fixed_power = step.op == operation::power && !next.b.varies;
    if (is_fixed_power) next.immediate = to_small_integer(get_constant(step.b));
    tasks_.push_back(next);
    locations.push_back({next.result, true});
  }
  result_ = locations.back();
}

void block_evaluator::operator()(const double* points, std::span<double> values) const {
  if (!result_.varies) {
    std::ranges::fill(values, constants_[result_.offset]);
    return;
  }
  alignas(64) std::array<double, work_size> work;
  for (std::size_t first = 0; first < values.size(); first += column_length_) {
    const std::size_t count = std::min(column_length_, values.size() - first);
    const block data{points + first * stride_, stride_, count, constants_.data(), work.data()};
    HWY_DYNAMIC_DISPATCH(formula_kernel)(tasks_, data);
    std::copy_n(&work[result_.offset], count, &values[first]);
  }
}

}  // namespace entrodraw::expression
#endif
