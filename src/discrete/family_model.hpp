#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <entrodraw/detail/discrete_family_kernel.hpp>

#include "io/model_file.hpp"

namespace entrodraw::integers {

/// What a `discrete_family` needs of each of its representations. The parameters are valid.
class family_model {
 public:
  family_model() = default;
  family_model(const family_model&) = delete;
  family_model& operator=(const family_model&) = delete;
  virtual ~family_model() = default;

  /// The arrays live as long as the model.
  [[nodiscard]] const detail::discrete_tables& tables() const { return tables_; }

  // These two return `no_integer` at a threshold.
  [[nodiscard]] virtual std::int64_t draw(std::uint64_t word, const double* p) const {
    return detail::invert_tables(tables_, tables_.parameter_count, p,
                                 detail::to_family_probability(word), word);
  }
  [[nodiscard]] virtual std::int64_t get_quantile(double u, const double* p) const {
    return detail::get_table_quantile(tables_, tables_.parameter_count, p, u);
  }
  /// The probability of a draw in (after, last], or NaN at a threshold.
  [[nodiscard]] virtual double get_probability(std::int64_t after, std::int64_t last,
                                               const double* p) const = 0;

  [[nodiscard]] virtual std::size_t count_cells() const = 0;
  [[nodiscard]] virtual std::size_t count_bytes() const;
  virtual void write(io::writer& out) const = 0;

 protected:
  detail::discrete_tables tables_{};
};

inline std::size_t family_model::count_bytes() const {
  using namespace detail;
  const auto& sizes = tables_.sizes;
  return sizes.guide * sizeof(interval_range) + sizes.shortcut * sizeof(std::uint16_t) +
         sizes.starts * sizeof(double) + sizes.cells * sizeof(cdf_cell) +
         sizes.rows * sizeof(cdf_row) + sizes.guesses * sizeof(row_guess) +
         sizes.intervals * sizeof(weight_interval) + sizes.cumulative * sizeof(float) +
         sizes.weights * (sizeof(double) + sizeof(interpolation));
}

}  // namespace entrodraw::integers
