#include "family/tabulated/linear_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <boost/math/quadrature/gauss.hpp>
#include <entrodraw/error.hpp>

namespace entrodraw::families {
namespace {

struct segment_fit {
  linear_segment segment;
  double error = 0;  ///< A bound on that of the mass up to any x in the segment.
};

/// The linear density with the mass and the mean of the piece on [start, end].
segment_fit fit_segment(const density_piece& piece, double start, double end) {
  const double width = end - start;
  if (piece.is_linear)
    return {{start, end, width * piece.f(start), width * piece.f(end), piece.row}};
  // The Legendre coefficients of width * f. Each weighs in the error with the maximum of the
  // integral of its polynomial.
  constexpr std::array max_integrals{0.0, 0.25, 0.0963, 0.0625, 0.0428};
  std::array<double, max_integrals.size()> c{};
  for (const auto [t, weight] : get_piece_rule()) {
    const double mass = weight * width * piece.f(start + t * width);
    const double s = 2 * t - 1;
    c[0] += mass;
    c[1] += 3 * mass * s;
    c[2] += 5 * mass * (3 * s * s - 1) / 2;
    c[3] += 7 * mass * (5 * s * s - 3) * s / 2;
    c[4] += 9 * mass * ((35 * s * s - 30) * s * s + 3) / 8;
  }
  const double slope = std::min(std::max(c[1], -c[0]), c[0]);  // The density is not negative.
  segment_fit fit{{start, end, c[0] - slope, c[0] + slope, piece.row}};
  c[1] -= slope;
  for (std::size_t l = 1; l < c.size(); ++l) fit.error += max_integrals[l] * std::abs(c[l]);
  return fit;
}

class segment_fitter {
 public:
  segment_fitter(const piecewise_density& source, accuracy goal, family_summary& summary)
      : source_(source), goal_(goal), summary_(summary), segments_(source.lines) {}

  std::vector<linear_segment> fit() && {
    constexpr domain valid_integrals{1e-250, 1e250};
    const std::vector<density_piece>& pieces = source_.pieces;
    std::vector<segment_fit> fits;
    fits.reserve(pieces.size());
    for (const density_piece& p : pieces) fits.push_back(fit_segment(p, p.start, p.end));
    std::vector<double> above(pieces.size() + 1);
    for (std::size_t i = pieces.size(); i-- > 0;) above[i] = above[i + 1] + fits[i].segment.mass();
    continuum_mass_ = above[0];
    double integral = continuum_mass_;
    for (const linear_segment& line : source_.lines) integral += line.mass();
    if (integral != 0 && !(integral > valid_integrals.lower && integral < valid_integrals.upper)) {
      throw invalid_argument(
          fmt::format("its integral {} is out of range; scale the tables towards 1", integral));
    }
    for (std::size_t i = 0; i < pieces.size(); ++i) add_segments(pieces[i], fits[i], above[i + 1]);
    return std::move(segments_);
  }

 private:
  // `above` is the mass of the continuum beyond the segment.
  void add_segments(const density_piece& piece, const segment_fit& fit, double above) {
    // Errors of the masses add up, unlike those within a segment.
    constexpr double mass_error_factor = 100;
    constexpr double min_relative_width = 1e-14;
    const linear_segment& whole = fit.segment;
    if (whole.mass() == 0) return;
    const double tail = std::min(below_, above) / continuum_mass_;
    const double width = whole.end - whole.start;
    const double middle = whole.start + width / 2;
    if (!piece.is_linear && width > min_relative_width * std::abs(middle) && middle > whole.start &&
        middle < whole.end) {
      const segment_fit lower = fit_segment(piece, whole.start, middle);
      const segment_fit upper = fit_segment(piece, middle, whole.end);
      const double mass_error = lower.segment.mass() + upper.segment.mass() - whole.mass();
      if (std::max(fit.error, mass_error_factor * std::abs(mass_error)) >
          goal_.get_budget(tail) * continuum_mass_) {
        add_segments(piece, lower, above + upper.segment.mass());
        add_segments(piece, upper, above);
        return;
      }
    }
    const double u_error = fit.error / continuum_mass_;
    summary_.u_error = std::max(summary_.u_error, u_error);
    if (tail >= accuracy::min_tail)
      summary_.tail_error = std::max(summary_.tail_error, u_error / tail);
    below_ += whole.mass();
    segments_.push_back(whole);
  }

  const piecewise_density& source_;
  accuracy goal_;
  family_summary& summary_;
  std::vector<linear_segment> segments_;
  double continuum_mass_ = 0;
  double below_ = 0;
};

}  // namespace

const std::array<quadrature_node, 7>& get_piece_rule() {
  static const auto rule = [] {
    using gauss = boost::math::quadrature::gauss<double, 7>;
    std::array<quadrature_node, 7> nodes{};
    for (std::size_t i = 0; i < gauss::abscissa().size(); ++i) {
      nodes[3 - i] = {0.5 - gauss::abscissa()[i] / 2, gauss::weights()[i] / 2};
      nodes[3 + i] = {0.5 + gauss::abscissa()[i] / 2, gauss::weights()[i] / 2};
    }
    return nodes;
  }();
  return rule;
}

std::vector<linear_segment> fit_segments(const piecewise_density& source, accuracy goal,
                                         family_summary& summary) {
  return segment_fitter(source, goal, summary).fit();
}

}  // namespace entrodraw::families
