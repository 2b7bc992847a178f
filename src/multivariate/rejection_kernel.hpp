#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "numerics/vector_math.hpp"

namespace entrodraw::simd {

/// One block of trials. Its arrays are padded to whole vectors.
struct trial_block {
  column values;              ///< Input: f or ln f. Output: w = f / (bound * q).
  const double* log_density;  ///< q = exp(log_density) * factors.
  const double* factors;
  const std::uint64_t* accept_words;
  std::size_t count;
};

/// One bit for each trial of a block.
struct trial_mask {
  std::array<std::uint64_t, block_size / 64> words{};

  void reset(std::size_t index) { words[index / 64] &= ~(std::uint64_t{1} << index % 64); }
  /// Calls `visit(index)` for each set bit, in ascending order.
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (std::size_t k = 0; k < words.size(); ++k) {
      for (std::uint64_t word = words[k]; word != 0; word &= word - 1) {
        visit(64 * k + static_cast<std::size_t>(std::countr_zero(word)));
      }
    }
  }
};

struct trial_outcomes {
  trial_mask accepted;      ///< to_open_unit(accept_word) < w.
  trial_mask out_of_range;  ///< w is NaN or outside [0, 1].
};

trial_outcomes test_trials(trial_block& trials, bool is_logarithm, double log_bound);

}  // namespace entrodraw::simd
