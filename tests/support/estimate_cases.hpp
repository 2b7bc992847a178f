#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numbers>
#include <random>
#include <string>
#include <utility>
#include <vector>

/// Densities with closed forms, sampled without the library, as references for estimates.
namespace estimate_cases {

using generator = std::mt19937_64;

inline double uniform(generator& g) { return (static_cast<double>(g() >> 12) + 0.5) * 0x1p-52; }

inline double normal(generator& g) {
  const double radius = std::sqrt(-2 * std::log(uniform(g)));
  return radius * std::cos(2 * std::numbers::pi * uniform(g));
}

inline double normal_pdf(double x, double mean = 0, double sigma = 1) {
  return std::exp(-std::pow((x - mean) / sigma, 2) / 2) / (sigma * std::sqrt(2 * std::numbers::pi));
}

inline double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// A test density.
struct test_density {
  std::string name;
  std::function<double(double)> pdf;
  std::function<double(generator&)> draw;

  [[nodiscard]] std::vector<double> sample(std::size_t count, std::uint64_t seed) const {
    generator g(seed);
    std::vector<double> values(count);
    for (double& value : values) value = draw(g);
    return values;
  }
};

inline std::vector<double> draw_sample(std::size_t count, std::uint64_t seed,
                                       std::function<double(generator&)> draw) {
  return test_density{"", {}, std::move(draw)}.sample(count, seed);
}

struct normal_term {
  double weight, mean, sigma;
};

inline test_density make_normal_mixture(std::string name, const std::vector<normal_term>& terms) {
  const auto pdf = [terms](double x) {
    double sum = 0;
    for (const normal_term& t : terms) sum += t.weight * normal_pdf(x, t.mean, t.sigma);
    return sum;
  };
  const auto draw = [terms](generator& g) {
    double u = uniform(g);
    std::size_t k = 0;
    for (; k + 1 < terms.size() && u > terms[k].weight; ++k) u -= terms[k].weight;
    return terms[k].mean + terms[k].sigma * normal(g);
  };
  return {std::move(name), pdf, draw};
}

inline test_density bimodal() {
  return make_normal_mixture("bimodal", {{0.5, -1.5, 0.5}, {0.5, 1.5, 0.5}});
}

inline test_density triangular() {
  return {"triangular", [](double x) { return std::max(0.0, 1 - std::abs(x)); },
          [](generator& g) {
            const double first = uniform(g);
            return first - uniform(g);
          }};
}

/// Marron and Wand's test densities 1, 2, 3, 4, 6, 8 and 10.
inline test_density marron_wand(int number) {
  std::vector<normal_term> terms;
  if (number == 1) terms = std::vector<normal_term>{{1, 0, 1}};
  if (number == 2)
    terms = std::vector<normal_term>{{0.2, 0, 1}, {0.2, 0.5, 2. / 3}, {0.6, 13. / 12, 5. / 9}};
  for (int l = 0; number == 3 && l < 8; ++l) {
    terms.push_back({0.125, 3 * (std::pow(2. / 3, l) - 1), std::pow(2. / 3, l)});
  }
  if (number == 4) terms = std::vector<normal_term>{{2. / 3, 0, 1}, {1. / 3, 0, 0.1}};
  if (number == 6) terms = std::vector<normal_term>{{0.5, -1, 2. / 3}, {0.5, 1, 2. / 3}};
  if (number == 8) terms = std::vector<normal_term>{{0.75, 0, 1}, {0.25, 1.5, 1. / 3}};
  if (number == 10) terms = std::vector<normal_term>{{0.5, 0, 1}};
  for (int l = 0; number == 10 && l < 5; ++l) terms.push_back({0.1, l / 2. - 1, 0.1});
  return make_normal_mixture("MW" + std::to_string(number), terms);
}

inline test_density exponential() {
  return {"exponential", [](double x) { return x < 0 ? 0 : std::exp(-x); },
          [](generator& g) { return -std::log(uniform(g)); }};
}

inline test_density cauchy() {
  return {"Cauchy", [](double x) { return std::numbers::inv_pi / (1 + x * x); },
          [](generator& g) { return std::tan(std::numbers::pi * (uniform(g) - 0.5)); }};
}

/// Densities other than small normal mixtures.
inline std::vector<test_density> list_other_densities() {
  const auto draw_exponential = exponential().draw;
  return {
      exponential(),
      cauchy(),
      {"uniform", [](double x) { return std::abs(x) < 1 ? 0.5 : 0; },
       [](generator& g) { return 2 * uniform(g) - 1; }},
      {"log-normal", [](double x) { return x > 0 ? normal_pdf(std::log(x)) / x : 0; },
       [](generator& g) { return std::exp(normal(g)); }},
      {"Laplace", [](double x) { return std::exp(-std::abs(x)) / 2; },
       [=](generator& g) {
         const double magnitude = draw_exponential(g);
         return uniform(g) < 0.5 ? magnitude : -magnitude;
       }},
      {"gamma(3)", [](double x) { return x > -2 ? (x + 2) * (x + 2) * std::exp(-x - 2) / 2 : 0; },
       [=](generator& g) {
         return draw_exponential(g) + draw_exponential(g) + draw_exponential(g) - 2;
       }},
      {"peak on a slope",
       [](double x) { return (x < 0 ? 0 : 0.9 * std::exp(-x)) + 0.1 * normal_pdf(x, 1.5, 0.03); },
       [=](generator& g) {
         return uniform(g) < 0.9 ? draw_exponential(g) : 1.5 + 0.03 * normal(g);
       }},
  };
}

/// The Kullback-Leibler divergence of an estimate from the truth, as the integral of
/// p ln(p / q) - p + q by the midpoint rule in asinh(8 x).
inline double compute_kl_divergence(const test_density& truth,
                                    const std::function<double(double)>& pdf,
                                    int node_count = 20'000) {
  constexpr double max_t = 14;
  const double step = 2 * max_t / node_count;
  double sum = 0;
  for (int i = 0; i < node_count; ++i) {
    const double t = (i + 0.5) * step - max_t;
    const double p = truth.pdf(std::sinh(t) / 8);
    const double q = pdf(std::sinh(t) / 8);
    sum += ((p > 1e-30 ? p * std::log(p / q) : 0) - p + q) * std::cosh(t) / 8 * step;
  }
  return sum;
}

}  // namespace estimate_cases
