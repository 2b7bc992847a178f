#include "multivariate/rejection.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "multivariate/rejection_kernel.hpp"
#include "multivariate/search/invalid_value.hpp"

namespace entrodraw::joint {
namespace {

using simd::block_size;

/// Handles a weight outside [0, 1]: tallies an overweight, and returns whether to accept the point.
bool accept_out_of_range(double weight, const double* point, const expression::joint_function& f,
                         const trained_model& model, tally& counts) {
  if (weight > 1 && weight < inf) {
    ++counts.overweights;
    counts.overweight_sum += weight;
    counts.largest_weight = std::max(counts.largest_weight, weight);
    return true;
  }
  if (is_effectively_zero(point, f, model)) return false;
  rethrow_exception_at(f, point);
  throw invalid_argument(fmt::format(
      "f is negative, NaN or overflows its bound at ({}), where training did not evaluate it; "
      "correct f, or train again with that point in options::points",
      fmt::join(point, point + model.support.dimension(), ", ")));
}

void remove_cut_trials(const expression::joint_function& f, std::size_t d, proposals& drawn,
                       simd::column& factors) {
  std::size_t kept = 0;
  for (std::size_t n = 0; n < drawn.count; ++n) {
    if (!f.cut(&drawn.points[n * d])) continue;
    if (kept != n) std::copy_n(&drawn.points[n * d], d, &drawn.points[kept * d]);
    factors[kept] = factors[n];
    drawn.log_density[kept++] = drawn.log_density[n];
  }
  drawn.count = kept;
}

/// Copies the selected rows of `width` values to `target`, and returns their number.
/// A short row has a constant size, so that it needs no call.
template <std::size_t Width = 1>
std::size_t copy_rows(const double* rows, std::size_t width, const simd::trial_mask& selected,
                      double* target) {
  constexpr bool is_constant = Width <= simd::max_lanes;
  if constexpr (is_constant) {
    if (width != Width) return copy_rows<Width + 1>(rows, width, selected, target);
  }
  const std::size_t size = is_constant ? Width : width;
  std::size_t count = 0;
  for (std::uint64_t word : selected.words) {
    if (word == ~std::uint64_t{0}) {
      std::memcpy(target + count * size, rows, 64 * size * sizeof(double));
      count += 64;
      word = 0;
    }
    for (; word != 0; word &= word - 1) {
      std::memcpy(target + count++ * size, rows + std::countr_zero(word) * size,
                  size * sizeof(double));
    }
    rows += 64 * size;
  }
  return count;
}

/// Copies the accepted trials to `points`, and returns how many there are. `weights` may be null.
std::size_t keep_accepted(const proposals& drawn, const simd::column& factors,
                          const expression::joint_function& f, const trained_model& model,
                          detail::word_source words, double* points, double* weights,
                          tally& counts) {
  if (drawn.count == 0) return 0;
  const std::size_t d = model.support.dimension();
  alignas(64) std::array<std::uint64_t, block_size> accept_words;
  words(accept_words.data(), drawn.count);
  simd::trial_block trials;
  trials.log_density = drawn.log_density.data();
  trials.factors = factors.data();
  trials.accept_words = accept_words.data();
  trials.count = drawn.count;
  evaluate_or_nan(f, model.support, drawn.points.data(), drawn.count, trials.values.data());
  simd::column event_weights;
  for (std::size_t n = 0; weights && n < drawn.count; ++n) {
    const bool is_negative = model.is_partial && !f.is_logarithm && trials.values[n] < 0;
    event_weights[n] = is_negative ? -1 : 1;
    trials.values[n] *= event_weights[n];
  }
  simd::trial_outcomes outcomes =
      simd::test_trials(trials, f.is_logarithm, model.measured.log_bound);
  outcomes.out_of_range.for_each([&](std::size_t n) {
    if (!accept_out_of_range(trials.values[n], &drawn.points[n * d], f, model, counts)) {
      outcomes.accepted.reset(n);
    } else if (weights) {
      event_weights[n] *= trials.values[n];
    }
  });
  if (weights) copy_rows(event_weights.data(), 1, outcomes.accepted, weights);
  return copy_rows(drawn.points.data(), d, outcomes.accepted, points);
}

}  // namespace

void draw_unweighted(const proposal_map& map, const expression::joint_function& f,
                     const trained_model& model, detail::word_source words, double* points,
                     double* weights, std::size_t count, tally& counts) {
  constexpr double max_expected_events = 100;  // A run that long has probability exp(-100).
  const std::size_t d = model.support.dimension();
  proposals drawn;
  simd::column factors;
  for (std::size_t done = 0, rejected = 0; done < count;) {
    // Trials never outnumber the remaining events, so that no evaluation of f is discarded.
    const std::size_t trials = std::min(block_size, count - done);
    map.propose_factored(words, trials, drawn, factors);
    if (f.cut) remove_cut_trials(f, d, drawn, factors);
    const std::size_t accepted = keep_accepted(drawn, factors, f, model, words, points + done * d,
                                               weights ? weights + done : nullptr, counts);
    done += accepted;
    counts.events += accepted;
    counts.evaluations += drawn.count;
    rejected = accepted > 0 ? 0 : rejected + trials;
    const auto run_length = static_cast<double>(rejected);
    if (run_length <= max_expected_events) continue;  // Avoids the exponential in most blocks.
    if (run_length * model.measured.efficiency() <= max_expected_events) continue;
    throw invalid_argument(fmt::format(
        "{} consecutive trials were rejected; check that the engine is random and that f has not "
        "changed since training",
        rejected));
  }
}

void draw_from_map(const proposal_map& map, std::size_t dimension, detail::word_source words,
                   double* points, double* densities, std::size_t count) {
  const bool is_truncated = map.is_truncated();
  proposals drawn;
  for (std::size_t done = 0; done < count; done += drawn.count) {
    drawn.count = 0;
    if (!is_truncated) map.propose(words, std::min(block_size, count - done), drawn);
    if (drawn.count == 0) {
      draw_uniforms(words, dimension, std::min(block_size, count - done), drawn);
      map.transform_uniforms(drawn);
    }
    // A longer copy uses `rep movsb`, which is several times slower for some alignments.
    for (std::size_t i = 0; i < dimension; ++i) {
      std::copy_n(&drawn.points[i * drawn.count], drawn.count,
                  points + done * dimension + i * drawn.count);
    }
    if (!densities) continue;
    simd::exp_in_place(drawn.log_density.data(), drawn.count);
    std::copy_n(drawn.log_density.begin(), drawn.count, densities + done);
  }
}

}  // namespace entrodraw::joint
