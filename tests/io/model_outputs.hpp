#pragma once

// The draws and other results of a saved model, for comparison with those that a release recorded.

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.hpp>

namespace model_outputs {

using values = std::vector<double>;
inline constexpr int draw_count = 24;

inline void append(values& outputs, const values& more) {
  outputs.insert(outputs.end(), more.begin(), more.end());
}

/// A uniform point of `box`. std::uniform_real_distribution differs between standard libraries.
template <class Range>
values draw_point(const std::vector<Range>& box, std::mt19937_64& rng) {
  values point;
  for (const entrodraw::variable& range : box) {
    point.push_back(range.lower +
                    (range.upper - range.lower) * (static_cast<double>(rng() >> 11U) * 0x1p-53));
  }
  return point;
}

/// `draws` must be reproduced bit for bit. `approximate` depends on libm and the instruction set.
struct outputs {
  values draws;
  values approximate;
};

template <class Real>
outputs compute(const entrodraw::distribution<Real>& model, std::mt19937_64& rng) {
  const entrodraw::distribution_report report = model.report();
  outputs result{{},
                 {model.mean(), model.variance(), model.integral().value, report.u_error,
                  report.tolerance, static_cast<double>(report.evaluations)}};
  for (int i = 0; i < draw_count; ++i) {
    const double x = result.draws.emplace_back(model(rng));
    append(result.approximate, {model.cdf(x), model.pdf(x)});
  }
  return result;
}

inline outputs compute(const entrodraw::discrete& model, std::mt19937_64& rng) {
  outputs result{{}, {model.integral().value, model.report().tolerance}};
  for (int i = 0; i < draw_count; ++i) {
    const std::int64_t n = model(rng);
    result.draws.push_back(static_cast<double>(n));
    append(result.approximate, {model.cdf(n), model.pmf(n)});
  }
  return result;
}

inline outputs compute(const entrodraw::discrete_family& model, std::mt19937_64& rng) {
  outputs result{{}, {model.report().u_error, model.report().tolerance}};
  for (int i = 0; i < draw_count; ++i) {
    const values p = draw_point(model.parameters(), rng);
    const std::int64_t n = model(rng, p.data());
    result.draws.push_back(static_cast<double>(n));
    append(result.approximate, {model.cdf(n, p.data()), model.pmf(n, p.data())});
  }
  return result;
}

inline outputs compute(const entrodraw::family& model, std::mt19937_64& rng) {
  const entrodraw::family_report report = model.report();
  outputs result{{}, {report.u_error, report.tolerance, static_cast<double>(report.evaluations)}};
  for (int i = 0; i < draw_count; ++i) {
    values p = draw_point(model.parameters(), rng);
    for (std::size_t j = 0; j < p.size(); ++j)
      p[j] = model.parameters()[j].is_integer ? std::round(p[j]) : p[j];
    const double x = result.draws.emplace_back(model(rng, p.data()));
    append(result.approximate,
           {model.cdf(x, p.data()), model.pdf(x, p.data()), model.integral(p.data()).value});
  }
  return result;
}

inline outputs compute(const entrodraw::joint_family& model, std::mt19937_64& rng) {
  outputs result{{}, {model.report().evaluations_per_draw}};
  values x(model.dimension());
  for (int i = 0; i < draw_count; ++i) {
    model.generate_random(x.data(), 1, rng, draw_point(model.parameters(), rng).data());
    append(result.draws, x);
  }
  return result;
}

inline outputs compute(const entrodraw::correlated_family& model, std::mt19937_64& rng) {
  outputs result{{}, {model.report().u_error}};
  for (int i = 0; i < draw_count; ++i) {
    const auto [x, y] = model(rng, draw_point(model.marginal().parameters(), rng)[0]);
    append(result.draws, {x, y});
  }
  return result;
}

inline outputs compute(const entrodraw::multivariate& model, std::mt19937_64& rng) {
  const entrodraw::multivariate_report& report = model.report();
  values outputs{model.integral().value, model.integral().error, report.acceptance,
                 report.misplaced, static_cast<double>(report.evaluations)};
  const std::vector<entrodraw::variable> cube(model.dimension(), {"u", 0, 1});
  values x(model.dimension());
  for (int i = 0; i < draw_count / 4; ++i) {
    outputs.push_back(model.decode(draw_point(cube, rng).data(), x.data()));
    append(outputs, x);
    outputs.push_back(model.weighted(x.data(), rng));
    append(outputs, x);
    model(x.data(), rng);
    append(outputs, x);
    outputs.push_back(model.pdf(x.data()));
  }
  return {{}, outputs};
}

/// For a `conditional` or a `network`.
template <class Model>
outputs compute(const Model& model, std::mt19937_64& rng) {
  values outputs;
  values y(model.variables().size());
  for (int i = 0; i < draw_count; ++i) {
    const values x = draw_point(model.conditions(), rng);
    model(y.data(), rng, x.data());
    append(outputs, y);
  }
  return {{}, outputs};
}

inline outputs compute(const entrodraw::maxent::solution& model, std::mt19937_64& rng) {
  outputs result{{}, {model.log_z(), model.entropy(), model.relative_entropy()}};
  for (const values& more :
       {model.probabilities(), model.multipliers(), model.expectations(), model.residuals()}) {
    append(result.approximate, more);
  }
  const entrodraw::maxent::discrete_distribution states = model.distribution();
  for (int i = 0; i < draw_count; ++i) result.draws.push_back(static_cast<double>(states(rng)));
  return result;
}

inline outputs compute(const entrodraw::maxent::conditional_model& model,
                       std::mt19937_64& /*rng*/) {
  const entrodraw::maxent::training_report& report = model.report();
  values outputs{report.objective, report.log_likelihood, report.gap,
                 static_cast<double>(report.events), static_cast<double>(report.iterations)};
  append(outputs, model.probabilities({"bias", "rain"}));
  append(outputs, model.probabilities({"bias", "sunny", {"wind", 0.5}}));
  return {{}, outputs};
}

/// The f of the saved multivariate sampler that was trained on a callable.
inline double evaluate_callable(const double* x) { return 1 + x[0] * x[1]; }

/// Loads the model as its kind and name require, and calls `visit(model)`.
template <class Visitor>
auto visit_model(const std::string& path, Visitor visit) {
  using entrodraw::load, entrodraw::model_type;
  const auto has_suffix = [&](const char* suffix) {
    return path.find(suffix) != std::string::npos;
  };
  switch (entrodraw::model_kind(path)) {
    case model_type::distribution:
      return has_suffix("_float.edraw") ? visit(load<entrodraw::distribution<float>>(path))
                                        : visit(load<entrodraw::distribution<>>(path));
    case model_type::family: return visit(load<entrodraw::family>(path));
    case model_type::multivariate:
      return has_suffix("_callable.edraw")
                 ? visit(load<entrodraw::multivariate>(path, evaluate_callable))
                 : visit(load<entrodraw::multivariate>(path));
    case model_type::maxent_solution: return visit(load<entrodraw::maxent::solution>(path));
    case model_type::maxent_conditional:
      return visit(load<entrodraw::maxent::conditional_model>(path));
    case model_type::conditional: return visit(load<entrodraw::conditional>(path));
    case model_type::joint_family: return visit(load<entrodraw::joint_family>(path));
    case model_type::discrete: return visit(load<entrodraw::discrete>(path));
    case model_type::discrete_family: return visit(load<entrodraw::discrete_family>(path));
    case model_type::correlated_family: return visit(load<entrodraw::correlated_family>(path));
    case model_type::network: break;
  }
  return visit(load<entrodraw::network>(path));
}

inline outputs compute_from_file(const std::string& path) {
  std::mt19937_64 rng(1);
  return visit_model(path, [&](const auto& model) { return compute(model, rng); });
}

}  // namespace model_outputs
