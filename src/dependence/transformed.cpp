// The distribution of g(X), from a mesh that is refined until the CDF and both tails are accurate.

#include <entrodraw/dependence.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/format.h>

#include "dependence/formula_peaks.hpp"
#include "dependence/image_moments.hpp"
#include "dependence/pushforward.hpp"
#include "dependence/relation.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"
#include "univariate/known_density.hpp"
#include "univariate/training.hpp"

namespace entrodraw {
namespace {

using dependence::image_bin, dependence::image_cell, dependence::image_histogram;
using dependence::image_mesh;
using univariate::tail;

/// Quantiles at uniform steps of probability, and at geometric ones in the tails. The steps are
/// irregular, so that a periodic g cannot alias.
std::vector<double> list_probes(const distribution<>& x, double tolerance) {
  constexpr double min_tail = 1e-30;
  constexpr double max_relative_step = 0.08;
  const double max_step = std::clamp(tolerance / 4, 2e-6, 2.5e-5);
  std::vector<double> probes;
  double phase = 0;
  for (double q = 0.5; q > min_tail;) {
    probes.insert(probes.end(), {x.quantile(q), x.upper_quantile(q)});
    phase = std::fmod(phase + std::numbers::phi, 1.0);
    q -= std::min(max_step, max_relative_step * q) * (0.5 + phase);
  }
  std::ranges::stable_sort(probes);
  return probes;
}

/// The probability over which g is not finite. Throws if it exceeds `max_mass`.
double sum_undefined_mass(const image_mesh& mesh, double max_mass) {
  double sum = 0;
  const auto add_mass = [&](double mass, double x) {
    sum += mass;
    if (sum <= max_mass) return;
    throw invalid_argument(fmt::format(
        "g is not finite near x = {:.6g}, where X has mass; narrow the bounds of X", x));
  };
  for (std::size_t k = 0; const dependence::uniform_mass& point : mesh.point_masses()) {
    if (!dependence::is_usable(point.lower)) add_mass(point.mass, mesh.point_positions()[k]);
    ++k;
  }
  for (const image_cell& cell : mesh.cells()) {
    if (cell.is_undefined()) add_mass(cell.mass, cell.nodes[1].x);
  }
  return sum;
}

/// Refines until every bin is within `get_max_error`, or until `max_new_cells` have been added.
void refine_mesh(image_mesh& mesh, image_histogram& histogram, std::size_t max_new_cells,
                 const std::function<double(const image_bin&)>& get_max_error) {
  constexpr int max_rounds = 60;
  const std::size_t max_cells = mesh.cells().size() + max_new_cells;
  for (int round = 0; round < max_rounds; ++round) {
    const std::vector<double> limits = histogram.allocate_errors(get_max_error);
    for (std::size_t i = 0; i < limits.size() && mesh.cells().size() < max_cells; ++i) {
      if (mesh.cells()[i].error > limits[i]) mesh.refine_cell(i, limits[i]);
    }
    if (mesh.cells().size() == limits.size()) return;
    histogram = image_histogram(mesh);
  }
}

/// Throws if the error of the mesh exceeds `max_error`, and otherwise returns it.
double check_mesh_error(const image_mesh& mesh, const image_histogram& histogram, double max_error,
                        double tolerance) {
  const image_bin worst = std::ranges::max(histogram.bins(), {}, &image_bin::error);
  if (worst.error <= max_error) return worst.error;
  throw limit_exceeded(fmt::format(
      "transformed: g varies too fast: {} intervals of X leave a u-error of {:.2g} near y = "
      "{:.6g}; loosen the tolerance {:g}, or narrow X to fewer oscillations or jumps of g",
      mesh.cells().size(), worst.error, worst.lower, tolerance));
}

double measure_tail_error(const image_histogram& histogram) {
  constexpr double min_tail = 1e-15;
  double error = 0;
  for (const image_bin& bin : histogram.bins()) {
    error = std::max(error, bin.error / std::max(std::min(bin.below, bin.above), min_tail));
  }
  return error;
}

}  // namespace

distribution<> transformed(const distribution<>& x, const relation<double>& g,
                           const options& settings) {
  constexpr std::size_t max_cells = 250'000;
  constexpr std::size_t max_tail_cells = 60'000;
  constexpr double default_tolerance = 1e-4;
  constexpr double min_tolerance = 1e-11;
  constexpr double min_tail_tolerance = 1e-6;
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a transformed distribution");
  double tolerance = std::max(univariate::resolve_tolerance(settings), min_tolerance);
  if (settings.tolerance == 0) tolerance = default_tolerance;
  const double tail_tolerance = std::max(tolerance, min_tail_tolerance);
  const univariate::summary& source = detail::access::get_state(x).trained().summary;
  // A tenth of the tolerance is left for the decoder.
  const double max_error = 0.9 * tolerance - source.encoder_error;
  if (!(max_error > tolerance / 100)) {
    throw limit_exceeded(fmt::format(
        "transformed: X has a u-error of {:.2g}; loosen the tolerance {:g}, or tighten that of X",
        source.encoder_error, tolerance));
  }

  std::vector<double> probes = list_probes(x, tolerance);
  dependence::add_feature_points(probes, g, settings);
  image_mesh mesh(x, dependence::make_function(g, settings), probes);
  const double max_undefined_mass = max_error / 2;
  sum_undefined_mass(mesh, max_undefined_mass);
  image_histogram histogram(mesh);
  refine_mesh(mesh, histogram, max_cells, [&](const image_bin&) { return max_error / 2; });
  check_mesh_error(mesh, histogram, max_error, tolerance);
  // Separate budgets, so that rounding noise in one tail does not limit the other.
  for (const tail side : {tail::lower, tail::upper}) {
    refine_mesh(mesh, histogram, max_tail_cells, [&](const image_bin& bin) {
      const double probability = std::max(bin.get_tail(side), dependence::min_refined_tail);
      return std::min(max_error / 2, tail_tolerance * probability);
    });
  }
  const double undefined_mass = sum_undefined_mass(mesh, max_undefined_mass);
  const double error = check_mesh_error(mesh, histogram, max_error - undefined_mass, tolerance);

  univariate::trained_model model;
  model.encoder = histogram.make_encoder();
  // Beyond the mass of the table, a bin ends at a value that is not usable only if g overflows.
  const auto get_end = [](double table_end, double edge) {
    return dependence::is_usable(edge) ? table_end : edge * inf;
  };
  model.summary = {.lower = get_end(model.encoder.min_x(), histogram.bins().front().lower),
                   .upper = get_end(model.encoder.max_x(), histogram.bins().back().upper),
                   .entropy = NAN,
                   .encoder_error = source.encoder_error + undefined_mass + error,
                   .tail_error = source.tail_error + measure_tail_error(histogram)};
  dependence::set_image_moments(model, mesh, histogram, tail_tolerance);
  auto result = std::make_shared<univariate::trained_model>(
      *univariate::finalize_model(std::move(model), tolerance / 100, false));
  result->summary.tolerance = tolerance;
  return univariate::make_distribution(std::move(result));
}

}  // namespace entrodraw
