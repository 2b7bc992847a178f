#pragma once

#include <cstdint>
#include <span>

#include "discrete/mass_function.hpp"
#include "discrete/profile.hpp"
#include "family/model/training_budget.hpp"

namespace entrodraw::integers {

struct summation_settings {
  double tolerance;
  /// The relative error to which tail probabilities are resolved, as far as rounding allows.
  double tail_tolerance;
  /// f is evaluated at every integer this near to 0, to a finite end and to each of `points`.
  std::int64_t dense_radius;
  /// The density of the search for the peaks of a callable.
  int probes_per_octave;
  /// An integer of larger probability is a segment of its own, which is faster to draw.
  double max_block_probability;
  std::span<const double> points;
  families::training_budget* budget;  ///< May be null.
};

/// Sums f over the integers of `range`, which includes its ends. The profile is empty if f is 0 at
/// all of them. Throws if f is not a mass function, or if the tolerance cannot be met.
mass_profile sum_masses(const mass_function& f, const double* p, domain range,
                        const summation_settings& settings);

}  // namespace entrodraw::integers
