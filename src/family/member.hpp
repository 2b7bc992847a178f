#pragma once

#include <memory>

#include "family/state.hpp"

namespace entrodraw::families {

/// A family at fixed parameters and inside a cut, found by integrating f. The state must have a
/// `rejection` model. Each thread keeps the last one, so further calls for it are cheap.
class integrated_member {
 public:
  /// Throws `invalid_argument` if a parameter is out of range.
  integrated_member(const detail::family_state& state, const parameter_values& p,
                    domain cut = {-inf, inf});

  [[nodiscard]] bool has_mass() const { return member_ != nullptr; }
  [[nodiscard]] integral_result get_integral() const;
  /// These throw `invalid_argument` if there is no mass.
  [[nodiscard]] double invert(std::uint64_t word) const;
  [[nodiscard]] double evaluate_cdf(double x, bool is_upper) const;
  [[nodiscard]] double evaluate_pdf(double x) const;

 private:
  void require_mass() const;

  const detail::family_state& state_;
  parameter_values p_;
  domain cut_;
  std::shared_ptr<const univariate::trained_model> member_;
};

[[noreturn]] void throw_empty_cut(std::span<const parameter> parameters, const double* p,
                                  domain cut);

}  // namespace entrodraw::families
