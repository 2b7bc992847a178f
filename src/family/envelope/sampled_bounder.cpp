#include "family/envelope/sampled_bounder.hpp"

#include <algorithm>
#include <cmath>

#include "family/envelope/envelope.hpp"
#include "family/envelope/parameter_measure.hpp"
#include "family/model/parameter_box.hpp"

namespace entrodraw::families {
namespace {

class sampled_bounder final : public weight_bounder {
  /// Coordinates in [-1, 1]: those of the parameters, and then that of the bin.
  using coordinates = std::array<double, max_family_parameters + 1>;
  struct sample {
    coordinates z;
    double log_weight;
  };

 public:
  sampled_bounder(const family_definition& definition, const decomposition& parts,
                  const compiled_components& code, double tolerance)
      : definition_(definition),
        parts_(parts),
        compiled_(code),
        code_(make_code(code, &definition)),
        tolerance_(tolerance),
        n_(definition.parameters.size()) {}

  void set_cell(const cell_box& cell) override { cell_ = cell; }

  // `bound` samples three values of each parameter, between which a narrow peak could pass. So the
  // features at the centre are followed along each axis, there and where others are at an end.
  std::optional<std::size_t> find_unresolved_axis(const cell_box& cell) override {
    cell_ = cell;
    std::vector<check_point> points;
    add_features(to_parameters({}), points);
    parameter_values masses{};
    for (const check_point& point : points) {
      if (point.mass < tolerance_ / 100) continue;
      check_point shifted = point;
      const std::uint64_t hash = edraw_hash(sequence_index_++);
      for (std::size_t j = 0; j < n_; ++j) {
        const std::uint64_t choice = hash >> 2 * j & 3U;
        if (choice < 2) shifted.p[j] = choice == 0 ? cell[j].lower : cell[j].upper;
      }
      for (std::size_t j = 0; j < n_; ++j) {
        if (has_narrow_peak(point, j) || (n_ > 1 && has_narrow_peak(shifted, j)))
          masses[j] += point.mass;
      }
    }
    const auto axis = static_cast<std::size_t>(std::ranges::max_element(masses) - masses.begin());
    if (masses[axis] == 0) return {};
    return axis;
  }

  std::vector<std::vector<double>> prepare_cell(const cell_box& cell) override {
    cell_ = cell;
    features_.clear();
    const std::size_t corner = ++sequence_index_;
    for (const parameter_values& p :
         {get_corner(cell, corner), get_corner(cell, ~corner), draw_point()}) {
      add_features(p, features_);
    }
    for (const check_point& violation : violations_) {
      if (is_near_cell(violation.p)) add_features(clamp_to_cell(violation.p), features_);
    }
    seeds_.assign(parts_.components.size(), {});
    for (std::size_t c = 0; c < seeds_.size(); ++c) seeds_[c] = list_seeds(c);
    return seeds_;
  }

  log_bound bound(const bin_box& bin) override {
    collect_samples(bin);
    log_bound result{.range = {inf, -inf}, .may_vanish = false};
    for (const sample& s : samples_) {
      result.may_vanish = result.may_vanish || !(s.log_weight > -inf);
      result.range = {std::min(result.range.lower, s.log_weight),
                      std::max(result.range.upper, s.log_weight)};
    }
    if (result.may_vanish || result.range.upper == inf) {
      // At a pole in t = 0 a callable may be NaN rather than infinite.
      const bool is_undefined =
          std::isnan(samples_[2 * n_ + 1].log_weight + samples_[2 * n_ + 2].log_weight);
      const bool touches_zero = bin.ranges[0].lower == 0 || bin.ranges[0].upper == 0;
      return {.range = {-inf,
                        is_undefined && touches_zero ? inf : result.range.upper + log_range_margin},
              .is_conditional = true};
    }
    result.centre = samples_[0].log_weight;
    coordinates slopes{};
    for (std::size_t j = 0; j <= n_; ++j)
      slopes[j] = (samples_[2 * j + 2].log_weight - samples_[2 * j + 1].log_weight) / 2;
    double max_residual = 0;
    for (const sample& s : samples_) {
      double residual = s.log_weight - result.centre;
      for (std::size_t j = 0; j <= n_; ++j) residual -= slopes[j] * s.z[j];
      max_residual = std::max(max_residual, std::abs(residual));
    }
    std::copy_n(slopes.begin(), n_, result.cell_slopes.begin());
    result.bin_slopes[0] = slopes[n_];
    result.error = residual_factor * max_residual + min_error;
    const double margin = std::min(result.error, log_range_margin + result.error / 8);
    result.range = {result.range.lower - 2 * result.error, result.range.upper + margin};
    // A dip that the samples resolve so poorly may hide a zero.
    result.may_vanish = max_residual > max_resolved_residual;
    return result;
  }

  // Besides two encoders, random probes search x and the parameters jointly.
  std::vector<check_point> list_checks(const cell_box& cell) override {
    constexpr double probe_count = 65536;  // Over all cells.
    cell_ = cell;
    std::vector<check_point> checks;
    add_features(draw_point(), checks);
    add_features(draw_point(), checks);
    const auto count =
        static_cast<std::size_t>(probe_count * get_cell_weight(definition_.parameters, cell));
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t c = i % seeds_.size();
      if (seeds_[c].empty()) continue;
      const double u = get_kronecker_coordinate(sequence_index_, max_family_parameters);
      checks.push_back({c,
                        {std::lerp(seeds_[c].front(), seeds_[c].back(), u)},
                        draw_point(),
                        (seeds_[c].back() - seeds_[c].front()) / probe_count});
    }
    work_ += call_work * checks.size();
    return checks;
  }

  void add_violation(const check_point& violation) override {
    constexpr std::size_t max_count = 256;
    const auto is_near = [&](const check_point& other) { return is_near_cell(other.p); };
    if (violations_.size() < max_count && std::ranges::count_if(violations_, is_near) < 2)
      violations_.push_back(violation);
  }

  [[nodiscard]] bool is_rigorous() const override { return false; }

 private:
  static constexpr double residual_factor = 2;
  static constexpr double min_error = 1e-3;
  static constexpr double max_resolved_residual = 0.5;
  static constexpr double log_range_margin = 1;
  static constexpr std::size_t call_work = 3;

  parameter_values draw_point() {
    return get_sample_point(definition_.parameters, cell_, sequence_index_++);
  }

  [[nodiscard]] parameter_values clamp_to_cell(parameter_values p) const {
    for (std::size_t j = 0; j < n_; ++j) p[j] = std::clamp(p[j], cell_[j].lower, cell_[j].upper);
    return p;
  }

  [[nodiscard]] bool is_near_cell(const parameter_values& p) const {
    for (std::size_t j = 0; j < n_; ++j) {
      const double width = cell_[j].upper - cell_[j].lower;
      if (p[j] < cell_[j].lower - width || p[j] > cell_[j].upper + width) return false;
    }
    return true;
  }

  [[nodiscard]] double run_program(const edraw_program& program, const parameter_values& p) const {
    std::array<double, EDRAW_REGISTER_COUNT> registers;  // NOLINT(*-member-init)
    std::ranges::copy(p, registers.begin() + EDRAW_FIRST_PARAMETER);
    return edraw_run(&code_, &program, registers.data());
  }

  [[nodiscard]] edraw_affine_map get_map(std::size_t component, const parameter_values& p) const {
    const edraw_component& part = compiled_.components[component];
    return {run_program(part.origin, p), run_program(part.scale, p)};
  }

  // Adds points in each segment of the encoder at p that has mass.
  void add_features(const parameter_values& p, std::vector<check_point>& points) {
    constexpr double min_mass = 1e-17;
    const auto member = definition_.train_member(p.data(), tolerance_);
    if (!member) return;
    work_ += call_work * member->summary.evaluations;
    for (std::size_t c = 0; c < parts_.components.size(); ++c) {
      const auto [origin, scale] = get_map(c, p);
      const domain range = parts_.components[c].ranges[0];
      for (const univariate::cdf_segment& segment : member->encoder.components.front().segments) {
        if (segment.mass < min_mass) continue;
        for (const double s : {0.02, 0.26, 0.5, 0.74, 0.98}) {
          const double x = segment.span.position(s);
          const double t = (x - origin) / scale;
          if (t > range.lower && t < range.upper)
            points.push_back(
                {c, {t}, p, std::abs(segment.span.jacobian(x) / scale) / 4, segment.mass / 4});
        }
      }
    }
  }

  // An infinite range ends well beyond the features.
  [[nodiscard]] std::vector<double> list_seeds(std::size_t component) const {
    domain hull{inf, -inf};
    for (const check_point& point : features_) {
      if (point.component == component)
        hull = {std::min(hull.lower, point.t[0]), std::max(hull.upper, point.t[0])};
    }
    auto [lower, upper] = parts_.components[component].ranges[0];
    if (!(hull.lower < hull.upper))
      return upper - lower < inf ? std::vector{lower, upper} : std::vector<double>();
    const double width = std::min(hull.upper - hull.lower, max_magnitude);
    if (lower == -inf) lower = find_round_number(hull.lower - 2 * width, hull.lower - width);
    if (upper == inf) upper = find_round_number(hull.upper + width, hull.upper + 2 * width);
    return {lower, upper};
  }

  double evaluate_log(std::size_t component, double t, const parameter_values& p) {
    work_ += call_work;
    if (!(run_program(compiled_.components[component].condition, p) > 0)) return -inf;
    const auto [origin, scale] = get_map(component, p);
    return definition_.evaluate_log(origin + scale * t, p.data());
  }

  // Whether ln f at the centre of `axis` is far from its linear extrapolation from both sides, in
  // the direction opposite to its curvature. A smooth function, a kink or a jump is not.
  bool has_narrow_peak(check_point point, std::size_t axis) {
    constexpr double max_log_ratio = 50;
    constexpr double min_relative_excess = 0.25;
    const double centre = to_parameters({})[axis];
    const auto [lower, upper] = cell_[axis];
    double step = std::min(centre - lower, upper - centre) / 2;
    if (definition_.parameters[axis].is_integer) step = std::floor(step);
    const auto evaluate = [&](double step_count) {
      point.p[axis] = std::clamp(centre + step_count * step, lower, upper);
      return evaluate_log(point.component, point.t[0], point.p);
    };
    const double log_f = evaluate(0);
    if (!std::isfinite(log_f)) return false;
    const auto get_drop = [&](double step_count) {
      return std::fmin(log_f - evaluate(step_count), max_log_ratio);
    };
    const std::array drops{get_drop(-1), get_drop(1)};
    const double height = (drops[0] + drops[1]) / 2;
    return std::abs(height) > min_error &&
           (2 * drops[0] - get_drop(-2)) / height > min_relative_excess &&
           (2 * drops[1] - get_drop(2)) / height > min_relative_excess;
  }

  [[nodiscard]] parameter_values to_parameters(const coordinates& z) const {
    parameter_values p{};
    for (std::size_t j = 0; j < n_; ++j) {
      p[j] = std::lerp(cell_[j].lower, cell_[j].upper, (z[j] + 1) / 2);
      if (definition_.parameters[j].is_integer) p[j] = std::round(p[j]);
    }
    return p;
  }

  void add_sample(const bin_box& bin, coordinates z) {
    const parameter_values p = to_parameters(z);
    for (std::size_t j = 0; j < n_; ++j) z[j] = to_coordinate(cell_[j], p[j]);
    double jacobian = 1;
    const double t =
        edraw_map_bin(bin.ranges[0].lower, bin.ranges[0].upper, (z[n_] + 1) / 2, &jacobian);
    double log_f = evaluate_log(bin.component, t, p);
    if (t == 0 && std::isnan(log_f)) log_f = estimate_log_limit(bin, p);
    samples_.push_back({z, log_f + std::log(jacobian)});
  }

  // ln f at a removable singularity in t = 0, such as 0 / 0. NaN if f still grows, as at a pole.
  double estimate_log_limit(const bin_box& bin, const parameter_values& p) {
    constexpr double max_log_growth = 0.01;
    const double end = bin.ranges[0].lower + bin.ranges[0].upper;
    const double inner = evaluate_log(bin.component, 0x1p-20 * end, p);
    const double outer = evaluate_log(bin.component, 0x1p-10 * end, p);
    return inner <= outer + max_log_growth ? inner : edraw_nan();
  }

  static double to_coordinate(domain range, double value) {
    const double width = range.upper - range.lower;
    return width > 0 ? std::clamp(2 * ((value - range.lower) / width) - 1, -1.0, 1.0) : 0;
  }

  // The centre, the centre of each face, the corners, and the features in or near the box.
  void collect_samples(const bin_box& bin) {
    constexpr std::size_t max_feature_count = 12;
    samples_.clear();
    add_sample(bin, {});
    for (std::size_t face = 0; face < 2 * (n_ + 1); ++face) {
      coordinates z{};
      z[face / 2] = face % 2 == 0 ? -1 : 1;
      add_sample(bin, z);
    }
    for (std::size_t corner = 0; corner < std::size_t{2} << n_; ++corner) {
      coordinates z{};
      for (std::size_t j = 0; j <= n_; ++j) z[j] = (corner >> j & 1U) != 0 ? 1 : -1;
      add_sample(bin, z);
    }
    const auto [start, end] = bin.ranges[0];
    std::vector<const check_point*> inside;
    for (const check_point& point : features_) {
      if (point.component == bin.component && point.t[0] > start && point.t[0] < end)
        inside.push_back(&point);
    }
    // A small box gets all its features. A large one is split anyway.
    const std::size_t stride =
        is_logarithmic(start, end) ? inside.size() / max_feature_count + 1 : 1;
    for (std::size_t i = 0; i < inside.size(); i += stride) {
      coordinates z{};
      for (std::size_t j = 0; j < n_; ++j) z[j] = to_coordinate(cell_[j], inside[i]->p[j]);
      z[n_] = 2 * get_bin_fraction(start, end, inside[i]->t[0]) - 1;
      add_sample(bin, z);
    }
  }

  const family_definition& definition_;
  const decomposition& parts_;
  const compiled_components& compiled_;
  edraw_code code_;
  double tolerance_;
  std::size_t n_;
  cell_box cell_{};
  std::size_t sequence_index_ = 0;
  std::vector<check_point> features_;  // Of the cell.
  std::vector<check_point> violations_;
  std::vector<std::vector<double>> seeds_;
  std::vector<sample> samples_;
};

}  // namespace

std::unique_ptr<weight_bounder> make_sampled_bounder(const family_definition& definition,
                                                     const decomposition& parts,
                                                     const compiled_components& code,
                                                     double tolerance) {
  return std::make_unique<sampled_bounder>(definition, parts, code, tolerance);
}

}  // namespace entrodraw::families
