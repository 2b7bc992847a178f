#pragma once

#include <algorithm>
#include <cmath>
#include <fstream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/distribution.hpp>
#include <nlohmann/json.hpp>

/// A density with reference values from 32-digit quadrature.
struct univariate_case {
  std::string name;
  std::string group;
  std::string formula;
  entrodraw::domain range{};
  double centre = 0;  ///< A point near the mode, which PINV needs in the benchmarks.
  double integral = 0;
  std::optional<double> mean;
  std::optional<double> variance;
  std::vector<std::pair<double, double>> cdf;  ///< Reference points (x, F(x)).
};

inline std::vector<univariate_case> univariate_cases() {
  const auto parse_number = [](const nlohmann::json& j) {
    return j.is_string() ? std::stod(j.get<std::string>()) : j.get<double>();
  };
  const auto parse_optional = [](const nlohmann::json& j) {
    return j.is_null() ? std::nullopt : std::optional(j.get<double>());
  };
  const auto file =
      nlohmann::json::parse(std::ifstream(ENTRODRAW_TEST_DATA "/cases/univariate.json"));
  std::vector<univariate_case> cases;
  for (const auto& j : file["cases"]) {
    cases.push_back({j["name"],
                     j["group"],
                     j["expr"],
                     {parse_number(j["lower"]), parse_number(j["upper"])},
                     j["centre"],
                     j["integral"],
                     parse_optional(j["mean"]),
                     parse_optional(j["variance"]),
                     j["cdf"]});
  }
  return cases;
}

/// The largest u-error of `quantile` at the reference points of `c`. The CDF of `approximation`
/// only measures the probability between x and quantile(u), which are so close that its error
/// cancels.
template <class Quantile>
double u_error(const univariate_case& c, Quantile quantile,
               const entrodraw::distribution<>& approximation) {
  double max_error = 0;
  for (const auto& [x, u] : c.cdf) {
    const auto x_actual = quantile(u);
    using real = decltype(quantile(u));
    const double below =
        approximation.cdf(std::nextafter(x_actual, static_cast<real>(-entrodraw::inf)));
    const double above =
        approximation.cdf(std::nextafter(x_actual, static_cast<real>(entrodraw::inf)));
    max_error = std::max({max_error, below - approximation.cdf(x), approximation.cdf(x) - above});
  }
  return max_error;
}
