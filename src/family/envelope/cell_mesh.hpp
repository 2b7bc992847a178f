#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "family/envelope/bounder.hpp"
#include "family/envelope/decomposition.hpp"
#include "family/envelope/linear_band.hpp"

namespace entrodraw::families {

struct mesh_bin {
  bin_box box;
  log_bound bound;
  linear_band band;
  std::array<std::uint16_t, EDRAW_MAX_VARIABLES> depths{};
};

/// Whether the kernel can compute t from a slot alone.
bool fits_slot(const mesh_bin& bin);

/// The times of the other outcomes of a trial, over that of an evaluation of f.
struct trial_costs {
  double rejection = 0;
  double slow_path = 0;
  double condition = 0;

  /// The mean cost of a trial in `bin`, in evaluations.
  [[nodiscard]] double get_cost(const mesh_bin& bin) const;
};

/// The bins of one cell.
struct cell_mesh {
  cell_box box{};
  /// Of the log scale, against coordinates that run from -1 to 1 across the cell. They absorb the
  /// change of the integral of f, so that only a change of its shape separates the bounds.
  parameter_values slopes{};
  std::vector<mesh_bin> bins;
  /// ln of the total mass of the envelope. It is infinite if f is unbounded, or 0 throughout.
  double log_total = -inf;
  /// The probabilities that a trial is below a band and so certain to be accepted, or in one.
  double squeeze_fraction = 0;
  double band_fraction = 1;
  /// The mean cost of a trial, in evaluations.
  double cost = 1;

  /// The fraction of the envelope's mass in `bin`.
  [[nodiscard]] double get_fraction(const mesh_bin& bin) const {
    return std::exp(bin.band.log_mass - log_total);
  }
};

struct mesh_goal {
  trial_costs costs;
  std::size_t group = 0;  ///< Of the components to use.
  /// Below this, a loose mesh is refined even if that shows no progress.
  std::size_t min_bin_count = 0;
  std::size_t max_bin_count = std::size_t{1} << EDRAW_MAX_BIN_BITS;
  /// The decrease of the cost that justifies one more bin.
  double min_saving = 0;
};

/// Bisects the bins that have the highest cost, until the parameters cause most of it. Omits bins
/// whose mass is negligible.
cell_mesh fit_mesh(weight_bounder& bounder, const decomposition& parts, const cell_box& box,
                   const mesh_goal& goal);

/// Recomputes the totals of a finished mesh whose bands have changed.
void update_totals(cell_mesh& mesh, const trial_costs& costs);

/// The two parts of a bin along `axis`.
std::array<bin_box, 2> split_bin(const bin_box& bin, std::size_t axis, double pivot);

/// A round number inside a range that does not contain 0, or its lower end if there is none.
double choose_bin_pivot(domain range);

}  // namespace entrodraw::families
