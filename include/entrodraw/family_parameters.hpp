#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/options.hpp>
#include <entrodraw/table.hpp>

namespace entrodraw {

/// At most six of them may be real.
inline constexpr std::size_t max_family_parameters = 8;

/// A parameter of a family and its range, which must be finite and includes both ends.
struct parameter : variable {
  parameter() : variable{} {}
  parameter(std::string label, double from, double to, std::vector<double> breaks = {})
      : variable{std::move(label), from, to}, points(std::move(breaks)) {}
  parameter(variable range) : variable(std::move(range)) {}  // NOLINT(google-explicit-constructor)

  /// Values at which f has a jump, a kink or a narrow peak. A formula needs none.
  std::vector<double> points;
};

/// A parameter or variable that takes only integer values, such as an atomic number.
inline parameter integer(std::string name, int lower, int upper) {
  parameter result(std::move(name), lower, upper);
  result.is_integer = true;
  return result;
}

/// f(x) = sum of (l + 1/2) a_l P_l(x) on [-1, 1], as in ENDF. Its integral is a_0. Where it is
/// negative it is set to 0, and the rest is scaled to keep that integral.
struct legendre_series {
  /// `higher` starts with a_1.
  explicit legendre_series(std::vector<double> higher, double a0 = 1)
      : coefficients(std::move(higher)) {
    coefficients.insert(coefficients.begin(), a0);
  }

  std::vector<double> coefficients;  ///< From a_0.
};

/// A continuum, which is a table or a Legendre series, discrete lines, or both.
struct tabulated_density : table {
  using table::table;
  // NOLINTBEGIN(google-explicit-constructor)
  tabulated_density(table points, lines values = {{}, {}})
      : table(std::move(points)), discrete(std::move(values)) {}
  tabulated_density(lines values)
      : table({}, {}, interpolation::linear), discrete(std::move(values)) {}
  tabulated_density(legendre_series series, lines values = {{}, {}})
      : table({}, {}, interpolation::linear),
        discrete(std::move(values)),
        legendre(std::move(series.coefficients)) {}
  // NOLINTEND(google-explicit-constructor)

  /// Their weights are in the units of the continuum's integral.
  lines discrete{{}, {}};
  std::vector<double> legendre;  ///< From a_0, in place of points.
};

/// The density at one value of the parameter.
struct family_table {
  double parameter;
  tabulated_density density;
  /// For `family::interpolate_column`. Each has a value for each line, and then for each point.
  std::vector<std::vector<double>> columns = {};  // NOLINT(readability-redundant-member-init)
};

/// How a tabulated family is interpolated between adjacent tables, numbered as in ENDF.
enum class family_law : std::uint8_t {
  histogram = 1,      ///< A table applies up to the next.
  linear = 2,         ///< f(x) is linear in the parameter p at each x.
  log_parameter = 3,  ///< f(x) is linear in ln p.
  log_f = 4,          ///< ln f(x) is linear in p.
  log_log = 5,
  // The same laws for the density of the fraction of the way between the ends of x, which are
  // linear in p or ln p.
  unit_base_histogram = 21,
  unit_base = 22,
  unit_base_log_parameter = 23,
  unit_base_log_f = 24,
  unit_base_log_log = 25,
};

/// One law for all tables, or regions of which the last ends at the last table.
struct family_laws {
  // NOLINTBEGIN(google-explicit-constructor)
  family_laws(family_law only_law) : regions{{0, only_law}}, is_single(true) {}
  family_laws(std::vector<law_region<family_law>> list) : regions(std::move(list)) {}
  family_laws(std::initializer_list<law_region<family_law>> list) : regions(list) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<law_region<family_law>> regions;
  bool is_single = false;
};

/// A draw from a tabulated family, and where it came from. Indices count from 0.
struct table_draw {
  double x = 0;
  std::size_t table = 0;
  bool is_line = false;
  /// The index of the line, or of the point at which the interval starts.
  std::size_t interval = 0;
  /// The fraction of the way across that interval.
  double position = 0;
  /// The index of the line or point among those of all tables, each with its lines first.
  std::size_t row = 0;
};

}  // namespace entrodraw
