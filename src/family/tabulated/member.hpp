#pragma once

#include <cstdint>
#include <optional>

#include <entrodraw/integral.hpp>

#include "family/tabulated/model.hpp"

namespace entrodraw::families {

/// A tabulated family at one value of its parameter. Only `get_integral` works without mass.
class tabulated_member {
 public:
  /// `view` must outlive this.
  tabulated_member(const edraw_tabulated& view, double p);

  /// False at a threshold, and if p is out of range.
  [[nodiscard]] bool has_mass() const { return mixture_.count != 0; }
  [[nodiscard]] double get_integral() const { return mixture_.integral; }
  [[nodiscard]] domain get_support() const;
  [[nodiscard]] double evaluate_pdf(double x);
  [[nodiscard]] double evaluate_cdf(double x, bool is_upper);
  /// F(x), or F(x) - 1 if `is_upper`. With `is_open`, a line at x counts as above it.
  [[nodiscard]] double get_signed_probability(double x, bool is_upper, bool is_open = false);
  /// The smallest x at which the signed probability reaches u, which must not be 0.
  [[nodiscard]] double invert(double u);

 private:
  void locate(double x, bool is_open);

  const edraw_tabulated& view_;
  edraw_mixture mixture_;
};

/// The draw for a word by the selection of a table, or nothing where there is no mass.
std::optional<table_draw> draw_with_location(const tabulated_model& model,
                                             const edraw_tabulated& view, std::uint64_t word,
                                             double p);

}  // namespace entrodraw::families
