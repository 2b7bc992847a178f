#include "multivariate/search/invalid_value.hpp"

#include <stdexcept>

#include <entrodraw/error.hpp>

namespace entrodraw::joint {
namespace {

bool may_overflow(const box& support, const double* points, std::size_t count) {
  constexpr double min_overflow_x = 100;
  const std::size_t d = support.dimension();
  for (std::size_t n = 0; n < count * d; ++n) {
    const double side = points[n] < 0 ? support.lower[n % d] : support.upper[n % d];
    if (std::abs(points[n]) >= min_overflow_x && std::isinf(side)) return true;
  }
  return false;
}

}  // namespace

void evaluate_or_nan(const expression::joint_function& f, const box& support, const double* points,
                     std::size_t count, double* values) {
  try {
    f.evaluate(points, count, values);
  } catch (const cancelled&) {
    throw;
  } catch (const std::runtime_error&) {
    if (!may_overflow(support, points, count)) throw;
    values[0] = NAN;
    for (std::size_t n = 0; count > 1 && n < count; ++n) {
      evaluate_or_nan(f, support, points + n * support.dimension(), 1, values + n);
    }
  }
}

void rethrow_exception_at(const expression::joint_function& f, const double* point) {
  double value = 0;
  f.evaluate(point, 1, &value);
}

bool is_effectively_zero(const double* point, const expression::joint_function& f,
                         const trained_model& model) {
  const auto evaluate = [&](const double* x) {
    double value = 0;
    evaluate_or_nan(f, model.support, x, 1, &value);
    return value;
  };
  const auto evaluate_log = [&](const double* x) { return to_log_f(evaluate(x), f, model); };
  const double value = evaluate(point);
  if (to_log_f(value, f, model) < inf) return false;
  for (std::size_t n = 0; n < model.check_values.size(); ++n) {
    const reference_point reference{&model.check_points[n * model.support.dimension()],
                                    model.check_values[n]};
    if (is_effectively_zero(point, value, reference, model.support, evaluate_log)) return true;
  }
  return false;
}

}  // namespace entrodraw::joint
