#include "family/tabulated/geometric_law.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "family/tabulated/linear_fit.hpp"

namespace entrodraw::families {
namespace {

// f + step * df/dw, which is negative only where f is negligible.
double get_control_value(const std::array<double, 2>& f, bool is_geometric, double w, double step) {
  if (!is_geometric) return std::max(std::lerp(f[0], f[1], w + step), 0.0);
  if (f[0] == 0 || f[1] == 0) return 0;
  const double rate = std::log(f[1]) - std::log(f[0]);
  return std::exp(std::log(f[0]) + w * rate) * std::max(1 + step * rate, 0.0);
}

struct mass_and_error {
  double mass = 0;
  double error = 0;
};

// Adds f at the middle of [start, end], and the error of the cubic there.
void add_midpoint(mass_and_error& sum, double weight, const std::array<double, 2>& f,
                  bool is_geometric, double start, double end) {
  const auto get = [&](double w, double step) {
    return get_control_value(f, is_geometric, w, step);
  };
  const double step = (end - start) / 3;
  const double exact = get((start + end) / 2, 0);
  const double cubic = (get(start, 0) + 3 * (get(start, step) + get(end, -step)) + get(end, 0)) / 8;
  sum.mass += weight * exact;
  sum.error += weight * std::abs(cubic - exact);
}

}  // namespace

geometric_pair::geometric_pair(const piecewise_density& first, const piecewise_density& second,
                               bool is_unit_base)
    : tables_{&first, &second}, is_unit_base_(is_unit_base) {
  std::vector<double> knots;
  for (const std::size_t side : {0, 1}) {
    for (const density_piece& piece : tables_[side]->pieces)
      knots.insert(knots.end(), {to_y(side, piece.start), to_y(side, piece.end)});
    for (const linear_segment& line : tables_[side]->lines) {
      lines_[line.start].weights[side] += line.mass();
      lines_[line.start].rows[side] = line.row;
    }
  }
  std::ranges::sort(knots);
  for (std::size_t k = 1; k < knots.size(); ++k) {
    overlap part{knots[k - 1], knots[k], {}};
    for (const std::size_t side : {0, 1}) {
      const auto& pieces = tables_[side]->pieces;
      const auto piece = std::ranges::upper_bound(
          pieces, part.start, {}, [&](const density_piece& p) { return to_y(side, p.end); });
      if (piece != pieces.end() && to_y(side, piece->start) < part.end) part.pieces[side] = &*piece;
    }
    if (part.start < part.end && (part.pieces[0] || part.pieces[1])) add_overlap(part);
  }
}

double geometric_pair::to_y(std::size_t side, double x) const {
  const auto [lower, upper] = tables_[side]->ends;
  return is_unit_base_ ? (x - lower) / (upper - lower) : x;
}

std::array<double, 2> geometric_pair::evaluate(const overlap& part, double y) const {
  std::array<double, 2> f{};
  for (const std::size_t side : {0, 1}) {
    const density_piece* piece = part.pieces[side];
    if (piece == nullptr) continue;
    const auto [lower, upper] = tables_[side]->ends;
    const double x = is_unit_base_ ? std::lerp(lower, upper, y) : y;
    f[side] =
        piece->f(std::clamp(x, piece->start, piece->end)) * (is_unit_base_ ? upper - lower : 1);
  }
  return f;
}

// Splits until the quadrature resolves ln(f1 / f0), which is singular at a zero of either.
void geometric_pair::add_overlap(overlap part) {
  constexpr double max_ratio = 20;
  constexpr double min_relative_width = 1e-12;
  const double min_width =
      min_relative_width *
      std::max({part.end - part.start, std::abs(part.start), std::abs(part.end)});
  for (std::vector pending{part}; !pending.empty();) {
    part = pending.back();
    pending.pop_back();
    const auto left = evaluate(part, part.start);
    const auto right = evaluate(part, part.end);
    const auto is_steep = [&](std::size_t side) {
      return std::max(left[side], right[side]) > max_ratio * std::min(left[side], right[side]);
    };
    if (part.is_in_both() && (is_steep(0) || is_steep(1)) && part.end - part.start > min_width) {
      const double middle = part.start + (part.end - part.start) / 2;
      pending.push_back({middle, part.end, part.pieces});
      pending.push_back({part.start, middle, part.pieces});
    } else {
      overlaps_.push_back(part);
    }
  }
}

bool geometric_pair::is_accurate(double start, double end, accuracy goal, double& u_error) const {
  // The continuum and the lines each meet the goal, so any mixture of them does.
  std::array<std::vector<mass_and_error>, 2> terms;
  for (const overlap& part : overlaps_) {
    const double width = part.end - part.start;
    mass_and_error& sum = terms[0].emplace_back();
    for (const auto [t, weight] : get_piece_rule()) {
      add_midpoint(sum, weight * width, evaluate(part, part.start + t * width), part.is_in_both(),
                   start, end);
    }
  }
  for (const auto& [x, line] : lines_) {
    const bool is_geometric = line.weights[0] > 0 && line.weights[1] > 0;
    add_midpoint(terms[1].emplace_back(), 1, line.weights, is_geometric, start, end);
  }
  double max_error = u_error;
  for (const std::vector<mass_and_error>& parts : terms) {
    double total = 0;
    for (const mass_and_error& part : parts) total += part.mass;
    const auto is_tail_accurate = [&](const auto& from_end) {
      mass_and_error sum;
      return std::ranges::all_of(from_end, [&](const mass_and_error& part) {
        sum = {sum.mass + part.mass / total, sum.error + part.error / total};
        max_error = std::max(max_error, sum.error);
        return sum.error <= goal.get_budget(std::min(sum.mass, 0.5)) / 2;
      });
    };
    if (total > 0 &&
        !(is_tail_accurate(parts) && is_tail_accurate(std::vector(parts.rbegin(), parts.rend()))))
      return false;
  }
  u_error = max_error;
  return true;
}

std::vector<double> geometric_pair::divide(accuracy goal, double& u_error) const {
  constexpr double min_width = 0x1p-20;  // Narrower than any ratio of doubles needs.
  std::vector<double> ends{0};
  for (std::vector pending{1.0}; !pending.empty();) {
    const double start = ends.back();
    const double end = pending.back();
    if (end - start > min_width && !is_accurate(start, end, goal, u_error)) {
      pending.push_back((start + end) / 2);
    } else {
      ends.push_back(end);
      pending.pop_back();
    }
  }
  return ends;
}

piecewise_density geometric_pair::make_control_table(double w, double step) const {
  const std::size_t nearer = w < 0.5 ? 0 : 1;
  piecewise_density result;
  const domain first = tables_[0]->ends;
  const domain second = tables_[1]->ends;
  result.ends = is_unit_base_ ? domain{std::lerp(first.lower, second.lower, w + step),
                                       std::lerp(first.upper, second.upper, w + step)}
                              : domain{std::min(first.lower, second.lower),
                                       std::max(first.upper, second.upper)};
  for (const auto& [x, line] : lines_) {
    const bool is_geometric = line.weights[0] > 0 && line.weights[1] > 0;
    const double weight = get_control_value(line.weights, is_geometric, w, step);
    const std::uint32_t row = line.rows[line.weights[nearer] > 0 ? nearer : 1 - nearer];
    if (weight > 0) result.lines.push_back({x, x, weight, weight, row});
  }
  const double origin = is_unit_base_ ? result.ends.lower : 0;
  const double width = is_unit_base_ ? result.ends.upper - origin : 1;
  const auto to_x = [&](double y) {
    return is_unit_base_ ? std::lerp(origin, result.ends.upper, y) : y;
  };
  for (const overlap& part : overlaps_) {
    if (!(to_x(part.start) < to_x(part.end))) continue;
    const bool is_geometric = part.is_in_both();
    const std::uint32_t row = part.pieces[part.pieces[nearer] ? nearer : 1 - nearer]->row;
    const auto f = [this, &part, is_geometric, w, step, origin, width](double x) {
      return get_control_value(evaluate(part, (x - origin) / width), is_geometric, w, step) / width;
    };
    result.pieces.push_back({to_x(part.start), to_x(part.end), row, false, f});
  }
  return result;
}

}  // namespace entrodraw::families
