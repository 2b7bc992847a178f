#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/error.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw {

inline constexpr std::size_t max_observations = 100'000'000;

/// The observed values of one variable.
struct column {
  column(std::string label, std::vector<double> observed, domain bounds = {-inf, inf})
      : name(std::move(label)), values(std::move(observed)), range(bounds) {}

  std::string name;
  std::vector<double> values;
  /// For a variable to draw, its known bounds. For a condition, the values that the result accepts;
  /// an infinite end is replaced by the extreme of the data.
  domain range;
};

/// A weight for each row, in any unit, as from importance sampling. The sample counts as
/// (sum of w)^2 / (sum of w^2) rows.
struct weights {
  weights() {}  // NOLINT(modernize-use-equals-default)
  explicit weights(std::vector<double> per_row) : values(std::move(per_row)) {}

  std::vector<double> values;  ///< Empty if all rows have equal weight.
  bool are_counts = false;
};

/// How many times each row was observed, as for the centres of a histogram's bins.
struct counts : weights {
  explicit counts(std::vector<double> per_row) : weights(std::move(per_row)) { are_counts = true; }
};

/// An invalid row of observations.
class ENTRODRAW_API row_error : public invalid_argument {
 public:
  row_error(std::size_t index, const std::string& cause)
      : invalid_argument("row " + std::to_string(index + 1) + ": " + cause), index_(index) {}

  /// Zero-based. The message counts from 1.
  [[nodiscard]] std::size_t index() const noexcept { return index_; }

 private:
  std::size_t index_;
};

}  // namespace entrodraw
