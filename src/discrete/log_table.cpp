#include "discrete/log_table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "discrete/cdf_table.hpp"
#include "discrete/interpolation.hpp"
#include "random/random_stream.hpp"

namespace entrodraw::integers {
namespace {

constexpr std::size_t log_node_count = 10;
constexpr std::size_t max_real_axes = 3;
constexpr std::size_t max_log_coefficients = std::size_t{1} << 25;
constexpr std::size_t max_log_evaluations = 100'000'000;
/// A row of smaller probabilities is 0.
constexpr double min_row_mass = 1e-16;
/// The logarithm that stands for 0.
constexpr double log_zero = -1e4;

/// The layout of a tensor polynomial. The power of the first real parameter varies fastest.
struct tensor_shape {
  explicit tensor_shape(std::span<const parameter> parameters) {
    for (std::size_t j = 0; j < parameters.size(); ++j) {
      if (parameters[j].is_integer) continue;
      axes.push_back(j);
      size *= log_node_count;
    }
  }

  [[nodiscard]] double evaluate(const double* coefficients, const parameter_cell& cell,
                                const double* p) const {
    std::array<double, log_node_count * log_node_count> sums;  // NOLINT(*-member-init)
    std::size_t count = size;
    for (std::size_t k = axes.size(); k-- > 0; coefficients = sums.data()) {
      const cdf_cell map = make_cell_map({cell.lower[axes[k]], cell.upper[axes[k]]});
      const double t = (p[axes[k]] - map.center) * map.scale;
      count /= log_node_count;
      for (std::size_t i = 0; i < count; ++i) {
        double sum = 0;
        for (std::size_t power = log_node_count; power-- > 0;)
          sum = sum * t + coefficients[i + power * count];
        sums[i] = sum;
      }
    }
    return *coefficients;
  }

  /// Calls visit(index in `axes`, first element, stride) for each line along each axis.
  template <class Visitor>
  void visit_lines(const Visitor& visit) const {
    for (std::size_t k = 0, stride = 1; k < axes.size(); ++k, stride *= log_node_count) {
      for (std::size_t start = 0; start < size; start += stride * log_node_count) {
        for (std::size_t i = start; i < start + stride; ++i) visit(k, i, stride);
      }
    }
  }

  std::vector<std::size_t> axes;
  std::size_t size = 1;
};

/// Fits one cell, in which each integer parameter has one value.
class log_cell_fit {
 public:
  log_cell_fit(const family_source& source, const parameter_cell& cell,
               families::training_budget& budget)
      : source_(source), shape_(source.definition.parameters), cell_(cell), budget_(budget) {}

  /// Returns false if the rows would exceed `max_coefficients`.
  bool run(std::size_t max_coefficients) {
    std::vector<double> log_totals;
    std::int64_t last = -max_integer;
    rows.first = max_integer;
    for (std::size_t i = 0; i < shape_.size; ++i) {
      const mass_profile profile = source_.sum_member(get_node(i).data(), &budget_);
      log_totals.push_back(profile.empty() ? inf : profile.log_total);
      if (profile.empty()) continue;
      rows.first = std::min(rows.first, profile.quantile(min_row_mass));
      last = std::max(last, profile.upper_quantile(min_row_mass));
    }
    const auto row_count =
        static_cast<std::size_t>(std::max<std::int64_t>(last - rows.first + 1, 0));
    if (row_count > max_coefficients || row_count * shape_.size > max_coefficients) return false;
    rows.coefficients.resize(row_count * shape_.size);
    for (std::size_t i = 0; i < shape_.size; ++i) sample_node(i, log_totals[i]);
    for (std::size_t row = 0; row < row_count; ++row)
      fit_row(std::span(rows.coefficients).subspan(row * shape_.size, shape_.size));
    random::random_stream random(0);
    for (int i = 0; i < 24 && error <= source_.tolerance; ++i) {
      parameter_values p = cell_.lower;
      for (const std::size_t j : shape_.axes)
        p[j] =
            std::lerp(cell_.lower[j], cell_.upper[j], (1 + std::cos(random.uniform(0, 3.14))) / 2);
      error = std::max(error, measure_error(p));
    }
    return true;
  }

  log_rows rows;
  double error = 0;                ///< The sum over n of the error of the probability.
  parameter_values axis_errors{};  ///< The size of the highest power of each parameter.

 private:
  [[nodiscard]] parameter_values get_node(std::size_t index) const {
    parameter_values p = cell_.lower;
    for (const std::size_t j : shape_.axes) {
      p[j] = std::lerp(cell_.lower[j], cell_.upper[j],
                       get_lobatto_fraction(index % log_node_count, log_node_count));
      index /= log_node_count;
    }
    return p;
  }

  void sample_node(std::size_t index, double log_total) {
    const parameter_values p = get_node(index);
    const domain limits = source_.get_limits(p.data());
    mass_evaluator f(source_.function, p.data());
    std::int64_t n = rows.first;
    for (std::size_t i = index; i < rows.coefficients.size(); i += shape_.size, ++n) {
      budget_.add_calls(1);
      const auto x = static_cast<double>(n);
      const bool is_inside = x >= limits.lower && x <= limits.upper;
      const double value = is_inside ? log(f.evaluate(n).value) - log_total : -inf;
      rows.coefficients[i] = std::isfinite(value) ? value : -inf;
    }
  }

  /// Replaces the values at the nodes with coefficients.
  void fit_row(std::span<double> row) {
    const double max_mass = std::exp(std::ranges::max(row));
    const bool has_zero = std::ranges::min(row) == -inf;
    // Cancellation in a tail gives zeros that no subdivision could separate.
    if (max_mass < (has_zero ? source_.tolerance / 1024 : min_row_mass)) {
      std::ranges::fill(row, 0);
      row[0] = log_zero;
      return;
    }
    if (has_zero) {
      error = inf;
      shape_.visit_lines([&](std::size_t k, std::size_t first, std::size_t stride) {
        for (std::size_t i = first + stride; i < first + log_node_count * stride; i += stride) {
          if ((row[i] == -inf) != (row[first] == -inf)) axis_errors[shape_.axes[k]] += 1e9;
        }
      });
      return;
    }
    std::array<double, log_node_count> nodes{};
    for (std::size_t i = 0; i < log_node_count; ++i)
      nodes[i] = 2 * get_lobatto_fraction(i, log_node_count) - 1;
    shape_.visit_lines([&](std::size_t k, std::size_t first, std::size_t stride) {
      std::array<double, log_node_count> line{};
      for (std::size_t i = 0; i < log_node_count; ++i) line[i] = row[first + i * stride];
      line = interpolate_polynomial(nodes, line);
      for (std::size_t i = 0; i < log_node_count; ++i) row[first + i * stride] = line[i];
      axis_errors[shape_.axes[k]] +=
          max_mass * (std::abs(line.back()) + 0.1 * std::abs(line.end()[-2]));
    });
  }

  [[nodiscard]] double measure_error(const parameter_values& p) const {
    const mass_profile profile = source_.sum_member(p.data(), &budget_);
    double sum = profile.cdf(rows.first - 1);
    std::int64_t n = rows.first;
    for (std::size_t i = 0; i < rows.coefficients.size(); i += shape_.size) {
      const double mass = std::exp(shape_.evaluate(&rows.coefficients[i], cell_, p.data()));
      sum += std::abs(mass - profile.pmf(n++));
    }
    return profile.empty() ? sum : sum + profile.upper_cdf(n - 1);
  }

  const family_source& source_;
  tensor_shape shape_;
  parameter_cell cell_;
  families::training_budget& budget_;
};

/// Splits a range of integers, or else a range at a given point. Returns false if there is none.
bool split_known_feature(std::span<const parameter> parameters, std::size_t index,
                         log_table& table) {
  const parameter_cell cell = table.nodes[index].cell;
  for (std::size_t j = 0; j < parameters.size(); ++j) {
    const auto is_inside = [&](double x) { return x > cell.lower[j] && x <= cell.upper[j]; };
    const auto point = std::ranges::find_if(parameters[j].points, is_inside);
    const bool is_integer = parameters[j].is_integer;
    if (is_integer ? cell.lower[j] == cell.upper[j] : point == parameters[j].points.end()) continue;
    table.split(parameters, index, j, is_integer ? cell.get_middle(parameters, j) : *point);
    return true;
  }
  return false;
}

}  // namespace

void log_rows::write(io::writer& out) const {
  out.put(first);
  out.put_vector(coefficients);
}

log_rows log_rows::read(io::reader& in, std::span<const parameter> parameters) {
  log_rows rows{in.get<std::int64_t>(), in.get_vector<double>()};
  const tensor_shape shape(parameters);
  io::reader::require(shape.axes.size() <= max_real_axes && rows.first >= -max_integer &&
                          rows.first <= max_integer && rows.coefficients.size() % shape.size == 0,
                      "a table of logarithms is invalid");
  return rows;
}

std::shared_ptr<const log_table> fit_log_table(const family_source& source,
                                               families::training_budget& budget, double& u_error) {
  const std::vector<parameter>& parameters = source.definition.parameters;
  const tensor_shape shape(parameters);
  // Each member takes at least one cell, with about 100 evaluations at each node.
  if (shape.axes.size() > max_real_axes ||
      count_members(parameters) * static_cast<double>(100 * shape.size) > max_log_evaluations) {
    return nullptr;
  }
  auto table = std::make_shared<log_table>(parameters);
  std::size_t remaining = max_log_coefficients;
  for (std::size_t i = 0; i < table->nodes.size(); ++i) {
    budget.check();
    if (split_known_feature(parameters, i, *table)) continue;
    const parameter_cell cell = table->nodes[i].cell;
    log_cell_fit fit(source, cell, budget);
    if (budget.get_evaluation_count() > max_log_evaluations || !fit.run(remaining)) return nullptr;
    if (fit.error <= source.tolerance / 4) {
      remaining -= fit.rows.coefficients.size();
      table->nodes[i].leaf = std::move(fit.rows);
      u_error = std::max(u_error, fit.error);
      continue;
    }
    const auto get_score = [&](std::size_t j) {
      return cell.lower[j] < cell.upper[j] ? fit.axis_errors[j] : -1;
    };
    if (shape.axes.empty()) return nullptr;
    const std::size_t axis = std::ranges::max(shape.axes, {}, get_score);
    if (get_score(axis) < 0) return nullptr;
    table->split(parameters, i, axis, cell.get_middle(parameters, axis));
  }
  return table;
}

family_source make_table_source(const std::shared_ptr<const log_table>& table,
                                const std::vector<parameter>& parameters, double tolerance) {
  const tensor_shape shape(parameters);
  const auto get_log_mass = [table, shape](double n, const double* p) {
    const log_table::node& node = table->find_leaf(p);
    const auto row = static_cast<std::size_t>(static_cast<std::int64_t>(n) - node.leaf.first);
    if (row >= node.leaf.coefficients.size() / shape.size) return -inf;
    const double value = shape.evaluate(&node.leaf.coefficients[row * shape.size], node.cell, p);
    return value == log_zero ? -inf : value;
  };
  const auto get_first = [table](const double* p) {
    return static_cast<double>(table->find_leaf(p).leaf.first);
  };
  const auto get_last = [table, size = shape.size](const double* p) {
    const log_rows& rows = table->find_leaf(p).leaf;
    const auto count = static_cast<std::int64_t>(rows.coefficients.size() / size);
    return count == 0 ? -inf : static_cast<double>(rows.first + count - 1);
  };
  return {log_density(get_log_mass), {get_first, get_last}, parameters, options(), tolerance};
}

}  // namespace entrodraw::integers
