#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "family/bin_decoder.hpp"
#include "family/rejection_blocks.hpp"

namespace entrodraw::families {

/// Completes the draws of a block whose first trials are not below their squeezes, with the results
/// of edraw_draw_by_rejection. Each step is a pass over all of them without an unpredictable
/// branch.
class trial_batch {
 public:
  /// The arguments are those of `draw_by_rejection`, and must outlive the batch.
  // NOLINTNEXTLINE(*-member-init)
  trial_batch(const edraw_envelope& e, const bin_decoder& bins, const std::uint64_t* words,
              const detail::parameter_columns& values, double* draws)
      : envelope_(e), bins_(bins), words_(words), values_(values), draws_(draws) {}

  /// Adds draw `index`, with its first trial.
  void add(std::size_t index, std::uint32_t cell, std::size_t bin, double squeeze) {
    trial& added = trials_[rejected_.size + undecided_.size];
    added.word = words_[index];
    added.squeeze = squeeze;
    added.cell = cell;
    added.bin = bin;
    added.index = static_cast<std::uint16_t>(index);
    added.number = 0;
    compare_with_band(added);
  }

  /// Sets the added draws as edraw_decode_slot does, or to NaN where rejection fails.
  void finish();

 private:
  struct trial {
    std::uint64_t word;
    double squeeze;
    std::size_t bin;
    std::uint32_t cell;
    std::uint16_t index;   ///< Of its draw.
    std::uint16_t number;  ///< Of earlier trials of that draw.
    // These are set only in a trial that is not above the band.
    std::uint16_t component;
    bool is_conditional;
    bool is_accepted;
    double t;
    double min_weight;
    double log_scale;
  };

  struct trial_list {  // NOLINT(*-member-init)
    void push_if(bool condition, trial* item) {
      items[size] = item;
      size += static_cast<std::uint32_t>(condition);
    }
    /// The items, which a caller may append to this list again as it reads them.
    std::span<trial* const> take() { return {items.data(), std::exchange(size, 0)}; }

    std::array<trial*, rejection_batch_size + 1> items;
    std::uint32_t size = 0;
  };

  [[nodiscard]] double get_parameter(const trial& item, std::size_t j) const {
    return values_.first[j][item.index * values_.stride];
  }
  [[nodiscard]] std::array<double, max_family_parameters> get_point(const trial& item,
                                                                    std::uint32_t n) const;
  void compare_with_band(trial& item) {
    const bool is_rejected =
        edraw_is_above_band(&envelope_, {item.word, item.bin, item.squeeze}) != 0;
    rejected_.push_if(is_rejected, &item);
    undecided_.push_if(!is_rejected, &item);
  }
  template <std::uint32_t N>
  void retry_rejected();
  void evaluate_undecided();
  template <class Predicate, class Consumer>
  void run_program(edraw_program edraw_component::* program, std::span<trial* const> items,
                   unsigned component_mask, Predicate is_selected, Consumer consume);

  const edraw_envelope& envelope_;
  const bin_decoder& bins_;
  const std::uint64_t* words_;
  const detail::parameter_columns& values_;
  double* draws_;
  std::array<trial, rejection_batch_size> trials_;
  trial_list rejected_;
  trial_list undecided_;
};

/// edraw_map_slot_value for each of `count` draws that is not NaN, if `e` has a moving map.
void apply_moving_map(const edraw_envelope& e, const detail::parameter_columns& values,
                      double* draws, std::size_t count);

}  // namespace entrodraw::families
