#include "multivariate/user_functions.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "expression/block_evaluator.hpp"
#include "multivariate/model/point_block.hpp"

namespace entrodraw::joint {
namespace {

/// Makes `f.evaluate` round the integer variables.
void round_arguments(expression::joint_function& f, const trained_model& model) {
  f.evaluate = [evaluate = std::move(f.evaluate), rounder = integer_rounder(model),
                d = get_user_support(model).dimension()](const double* points, std::size_t count,
                                                         double* values) {
    simd::point_rows rounded;
    for (std::size_t first = 0; first < count; first += rounded.size() / d) {
      const std::size_t size = std::min(rounded.size() / d, count - first);
      std::copy_n(points + first * d, size * d, rounded.begin());
      rounder.round_points(rounded.data(), size);
      evaluate(rounded.data(), size, values + first);
    }
  };
}

expression::joint_function compile_input(detail::joint_input input, const trained_model& model) {
  const std::vector<std::string> names = get_user_names(model);
  expression::joint_function f;
  f.is_logarithm = input.is_logarithm;
  f.is_batch = input.is_batch;
  if (input.evaluate) {
    f.evaluate = [evaluate = std::move(input.evaluate), dimension = names.size()](
                     const double* points, std::size_t count, double* values) {
      evaluate(points, count, dimension, values);
    };
    if (!model.integer_axes.empty()) round_arguments(f, model);
    return f;
  }
  std::vector<constant> constants(model.constant_names.size());
  for (std::size_t k = 0; k < constants.size(); ++k) {
    constants[k] = {model.constant_names[k], model.constant_values[k]};
  }
  f.source.emplace(input.formula, names, constants);
  // Within the formula, so that the analysis of its structure applies to what the map samples.
  for (const std::size_t i : model.integer_axes) {
    const double max_value = std::min(get_user_support(model).upper[i] - 0.5, max_magnitude);
    f.source = f.source->round_variable(i, max_value);
  }
  f.evaluate = [evaluate = expression::block_evaluator(*f.source)](
                   const double* points, std::size_t count, double* values) {
    evaluate(points, {values, count});
  };
  return f;
}

/// Makes `f.evaluate` apply `f.cut`. Bulk callers filter their points first, so runs are long.
void guard_with_cut(expression::joint_function& f, std::size_t d) {
  f.evaluate = [evaluate = std::move(f.evaluate), cut = f.cut, zero = f.is_logarithm ? -inf : 0, d](
                   const double* points, std::size_t count, double* values) {
    for (std::size_t first = 0, last = 0; first < count; first = ++last) {
      while (last < count && cut(points + last * d)) ++last;
      if (last > first) evaluate(points + first * d, last - first, values + first);
      if (last < count) values[last] = zero;
    }
  };
}

}  // namespace

user_functions make_user_functions(detail::joint_input input, const options& settings,
                                   const trained_model& model) {
  user_functions user;
  const std::size_t d = get_user_support(model).dimension();
  // The copies share one callable, which may have state.
  const auto shared =
      std::make_shared<expression::joint_function>(compile_input(std::move(input), model));
  user.f = {[shared](const double* points, std::size_t count, double* values) {
              shared->evaluate(points, count, values);
            },
            settings.cut, shared->is_logarithm, shared->is_batch, shared->source};
  if (settings.cut && !model.integer_axes.empty()) {
    user.f.cut = [cut = settings.cut, rounder = integer_rounder(model), d](const double* point) {
      std::array<double, max_dimension> x;
      std::copy_n(point, d, x.begin());
      rounder.round_points(x.data(), 1);
      return cut(x.data());
    };
  }
  if (settings.cut) guard_with_cut(user.f, d);
  user.target = user.f;
  if (model.channel_count == 0) return user;

  user.channels = std::make_shared<channel_set>(settings.channels, model);
  user.target.source.reset();
  user.target.cut = [channels = user.channels, cut = settings.cut](const double* inner) {
    std::array<double, max_dimension> x;
    return channels->decode(inner, x.data()) && (!cut || cut(x.data()));
  };
  user.target.evaluate = [channels = user.channels, shared](const double* inner, std::size_t count,
                                                            double* values) {
    channels->evaluate(*shared, inner, count, values);
  };
  guard_with_cut(user.target, d + 1);
  return user;
}

std::vector<std::string> get_user_names(const trained_model& model) {
  return {model.names.begin() + (model.channel_count > 0 ? 1 : 0), model.names.end()};
}

void add_unused_variable(detail::joint_input& f, std::vector<variable>& variables,
                         options& settings) {
  variables.push_back({"unused_variable", 0, 1});
  for (const double x : std::exchange(settings.points, {})) {
    settings.points.insert(settings.points.end(), {x, 0.5});
  }
  for (channel& mapping : settings.channels) {
    if (!mapping.decode) continue;
    mapping.decode = [decode = std::move(mapping.decode)](const double* u, double* x) {
      decode(u, x);
      x[1] = u[1];
    };
  }
  if (!f.evaluate) return;
  f.evaluate = [evaluate = std::move(f.evaluate)](const double* points, std::size_t count,
                                                  std::size_t, double* values) {
    std::vector<double> x(count);
    for (std::size_t n = 0; n < count; ++n) x[n] = points[2 * n];
    evaluate(x.data(), count, 1, values);
  };
}

}  // namespace entrodraw::joint
