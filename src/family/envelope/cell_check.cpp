#include "family/envelope/cell_check.hpp"

#include <algorithm>
#include <cmath>

#include "family/envelope/envelope.hpp"
#include "family/envelope/parameter_measure.hpp"

namespace entrodraw::families {
namespace {

using check_point = weight_bounder::check_point;

double get_jacobian(domain range, double t) {
  return is_logarithmic(range.lower, range.upper) ? t * std::log(range.upper / range.lower)
                                                  : range.upper - range.lower;
}

class cell_checker {
 public:
  cell_checker(const cell_context& context, weight_bounder& bounder, const cell_mesh& mesh)
      : context_(context), bounder_(bounder), mesh_(mesh) {}

  cell_check check() {
    for (std::size_t i = 0; i < mesh_.bins.size(); ++i) {
      const mesh_bin& bin = mesh_.bins[i];
      check_point point = make_point(bin, i);
      result_.acceptance += check_bin(bin, point);
      point.p = get_corner(mesh_.box, i);  // Where values are extreme, or exactly 0.
      check_bin(bin, point);
    }
    for (const check_point& point : bounder_.list_checks(mesh_.box)) check_feature(point);
    if (bounder_.is_rigorous() && result_.is_valid) {
      result_.is_valid = measure_noise() * mesh_.band_fraction <= context_.tolerance;
    }
    return result_;
  }

 private:
  [[nodiscard]] check_point make_point(const mesh_bin& bin, std::size_t index) const {
    check_point point{
        bin.box.component, {}, get_sample_point(context_.parameters, mesh_.box, index)};
    for (std::size_t k = 0; k < context_.variable_count; ++k) {
      const auto [start, end] = bin.box.ranges[k];
      double jacobian = 1;
      point.t[k] = edraw_map_bin(
          start, end, get_kronecker_coordinate(index, max_family_parameters + k), &jacobian);
    }
    return point;
  }

  [[nodiscard]] double get_coordinate(const check_point& point, std::size_t j) const {
    const auto [lower, upper] = mesh_.box[j];
    return lower < upper ? 2 * ((point.p[j] - lower) / (upper - lower)) - 1 : 0;
  }

  [[nodiscard]] double get_log_scale(const check_point& point) const {
    double sum = mesh_.log_total;
    for (std::size_t j = 0; j < context_.parameters.size(); ++j)
      sum += mesh_.slopes[j] * get_coordinate(point, j);
    return sum;
  }

  // As a fraction of the envelope's total mass for each unit of t. Nothing if the condition fails.
  [[nodiscard]] std::optional<double> evaluate_weight(const check_point& point) const {
    std::array<double, EDRAW_REGISTER_COUNT> registers;  // NOLINT(*-member-init)
    std::ranges::copy(point.t, registers.begin());
    std::ranges::copy(point.p, registers.begin() + EDRAW_FIRST_PARAMETER);
    registers[EDRAW_LOG_SCALE] = get_log_scale(point);
    const edraw_component& part = context_.components[point.component];
    if (!(edraw_run(&context_.code, &part.condition, registers.data()) > 0)) return {};
    return edraw_run(&context_.code, &part.weight, registers.data());
  }

  void add_violation(const check_point& point) {
    if (result_.is_valid) bounder_.add_violation(point);
    result_.is_valid = false;
  }

  // Returns the weight times the Jacobian of the bin.
  double check_bin(const mesh_bin& bin, const check_point& point) {
    const std::optional<double> weight = evaluate_weight(point);
    if (!weight && !bin.bound.is_conditional) add_violation(point);
    if (!weight) return 0;
    if (!(*weight > 0 && *weight < inf) && is_out_of_range(point, bin)) add_violation(point);
    double mass = *weight;
    double height = 1 - bin.band.depth;  // Of the top of the band.
    double density = 1;
    for (std::size_t k = 0; k < context_.variable_count; ++k) {
      const auto [start, end] = bin.box.ranges[k];
      mass *= get_jacobian({start, end}, point.t[k]);
      density *= get_trial_density(bin.band.skews[k], get_bin_fraction(start, end, point.t[k]));
    }
    for (std::size_t j = 0; j < context_.parameters.size(); ++j)
      height += bin.band.slopes[j] * get_coordinate(point, j);
    const double fraction = mesh_.get_fraction(bin);
    const double margin = (fraction + min_fraction) * context_.tolerance / 10;
    if (!(mass > -margin)) {
      if (fraction > min_fraction || bin.bound.is_negative) result_.invalid_point = point;
      mass = 0;
    }
    if (mass > fraction * density * height + margin ||
        mass < fraction * density * (height - bin.band.thickness) - margin)
      add_violation(point);
    return mass;
  }

  log_bound bound_point(const check_point& point) {
    cell_box cell{};
    bin_box bin{point.component};
    std::ranges::transform(point.p, cell.begin(), [](double v) { return domain{v, v}; });
    std::ranges::transform(point.t, bin.ranges.begin(), [](double v) { return domain{v, v}; });
    bounder_.set_cell(cell);
    return bounder_.bound(bin);
  }

  // Whether the weight matters at a point where the kernel has no finite, positive value for it.
  bool is_out_of_range(const check_point& point, const mesh_bin& bin) {
    constexpr double log_min_fraction = -32;
    if (!bounder_.is_rigorous() || !result_.is_valid) return false;
    const log_bound bound = bound_point(point);
    double log_fraction = bound.range.lower - get_log_scale(point);
    for (std::size_t k = 0; k < context_.variable_count; ++k)
      log_fraction += std::log(get_jacobian(bin.box.ranges[k], point.t[k]));
    return !bound.may_vanish && log_fraction > log_min_fraction;
  }

  void check_feature(const check_point& point) {
    const auto bin = std::ranges::lower_bound(
        mesh_.bins, std::pair(point.component, point.t[0]), {},
        [](const mesh_bin& b) { return std::pair(b.box.component, b.box.ranges[0].upper); });
    if (bin != mesh_.bins.end() && bin->box.component == point.component &&
        bin->box.ranges[0].lower <= point.t[0]) {
      check_bin(*bin, point);
    } else if (evaluate_weight(point).value_or(0) * point.width >
               min_fraction * context_.tolerance) {
      add_violation(point);
    }
  }

  // The mean relative rounding error of the weight, from bounds on single points.
  double measure_noise() {
    constexpr double sample_count = 4;
    double sum = 0;
    double position = 0.5;
    for (std::size_t i = 0; i < mesh_.bins.size(); ++i) {
      position += sample_count * mesh_.get_fraction(mesh_.bins[i]);
      if (position < 1) continue;
      const log_bound bound = bound_point(make_point(mesh_.bins[i], i));
      if (bound.range.upper > -inf)
        sum += std::floor(position) * (bound.may_vanish ? 1 : bound.error);
      position -= std::floor(position);
    }
    return sum / sample_count;
  }

  static constexpr double min_fraction = 1e-6;

  const cell_context& context_;
  weight_bounder& bounder_;
  const cell_mesh& mesh_;
  cell_check result_;
};

}  // namespace

cell_check check_cell(const cell_context& context, weight_bounder& bounder, const cell_mesh& mesh) {
  return cell_checker(context, bounder, mesh).check();
}

}  // namespace entrodraw::families
