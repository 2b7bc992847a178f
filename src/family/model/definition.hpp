#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <entrodraw/family_density.hpp>

#include "expression/formula.hpp"
#include "univariate/encoder/density_source.hpp"
#include "univariate/model/model.hpp"

namespace entrodraw::families {

/// Values of a family's parameters. Unused elements are 0.
using parameter_values = std::array<double, max_family_parameters>;

/// `names`, followed by those of the parameters.
std::vector<std::string> list_variables(std::vector<std::string> names,
                                        std::span<const parameter> parameters);

/// Throws `invalid_argument` unless the ranges, the count and the names are valid.
void check_parameters(std::span<const parameter> parameters);

/// Throws `invalid_argument` if a value is NaN, out of range, or not an integer where it must be.
void check_values(std::span<const parameter> parameters, const double* p);

[[noreturn]] void throw_threshold(std::span<const parameter> parameters, const double* p);

/// Parses a limit of x in the given variables, and names it in any error.
expression::formula parse_limit(const std::string& text, std::vector<std::string> variables,
                                std::span<const constant> constants);

/// A family as the user gave it, from which a distribution can be trained at any parameters.
class family_definition {
 public:
  /// Uses the `variable_name`, `constants` and `points` of `settings`.
  family_definition(family_density f, const family_domain& range, std::vector<parameter> ranges,
                    const options& settings);

  [[nodiscard]] bool has_callable() const {
    return density.function || limits[0].function || limits[1].function;
  }

  [[nodiscard]] double get_limit(std::size_t end, const double* p) const;
  [[nodiscard]] domain get_limits(const double* p) const {
    return {get_limit(0, p), get_limit(1, p)};
  }

  /// ln f, which is NaN where f is undefined or negative.
  [[nodiscard]] double evaluate_log(double x, const double* p) const;
  /// The same at many points, in one call of a `batch` callable.
  void evaluate_logs(std::span<const double> x, std::span<const parameter_values> p,
                     double* values) const;

  /// Trains an encoder on `range` to a quarter of `tolerance`, or throws.
  [[nodiscard]] univariate::trained_model train_encoder(const double* p, domain range,
                                                        double tolerance) const;

  /// The distribution at p inside `cut`, or nothing at a threshold. An error names the parameters.
  [[nodiscard]] std::optional<univariate::trained_model> train_member(
      const double* p, double tolerance, domain cut = {-inf, inf}) const;

  std::vector<parameter> parameters;
  family_density density;
  std::array<limit, 2> limits;
  std::vector<constant> constants;
  std::vector<double> points;
  univariate::search_mode search = univariate::search_mode::sparse;
  /// f, and not its logarithm, in x and the parameters.
  std::optional<expression::formula> density_formula;
  /// In the parameters alone.
  std::array<std::optional<expression::formula>, 2> limit_formulas;
};

/// The spacing of doubles as a fraction of a domain. It is infinite if the domain is empty or NaN.
double get_relative_ulp(domain range);
/// Above this, a domain counts as empty.
inline constexpr double max_relative_ulp = 1e-3;

/// ln f(x, p), in higher precision where terms cancel.
double evaluate_log(const expression::formula& f, double x, std::span<const double> p);

}  // namespace entrodraw::families
