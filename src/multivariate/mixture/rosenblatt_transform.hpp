#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "multivariate/mixture/gaussian_mixture.hpp"
#include "multivariate/model/model.hpp"

namespace entrodraw::joint {

/// The Rosenblatt transform of a Gaussian mixture, one variable at a time. Given the variables that
/// are already fixed, the current one is a mixture of normals, truncated to the box.
class rosenblatt_transform {
 public:
  /// Both must outlive this. `source` has at most max_components.
  rosenblatt_transform(const gaussian_mixture& source, const box& bounds);

  [[nodiscard]] double cdf(double y) const;
  [[nodiscard]] double quantile(double u) const;
  /// Distributed as `quantile` for uniform u, with no root to find.
  [[nodiscard]] double draw(double u) const;

  /// Fixes the current variable at `y`, and advances to the next.
  void condition_on(double y);
  /// ln of the density of the variables fixed so far.
  [[nodiscard]] double log_density() const { return log_density_; }

 private:
  /// A component whose weight in the current distribution is not negligible.
  struct term {
    double weight;  ///< Before truncation.
    double mean;
    double deviation;
    double below;  ///< The probabilities below, above and inside the box.
    double above;
    double inside;

    [[nodiscard]] double quantile(double u) const;
  };

  void compute_terms();
  [[nodiscard]] std::span<const term> terms() const { return {terms_.data(), term_count_}; }
  /// The probability between y and the lower face, or the upper one if `is_upper`.
  [[nodiscard]] double tail_probability(double y, bool is_upper) const;
  [[nodiscard]] double density(double y) const;

  const gaussian_mixture* source_;
  const box* bounds_;
  std::size_t axis_ = 0;
  double log_density_ = 0;
  std::array<double, max_dimension> fixed_;
  std::array<double, max_components> log_weights_;  ///< Given the fixed variables.
  std::array<double, max_components> means_;
  std::array<term, max_components> terms_;
  std::size_t term_count_ = 0;
  double log_total_ = 0;  ///< ln of the weights' sum inside the box.
};

}  // namespace entrodraw::joint
