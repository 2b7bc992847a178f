#pragma once

#include <functional>
#include <string>
#include <vector>

#include "estimation/normal_mixture_fit.hpp"
#include "estimation/tail_envelope.hpp"

namespace entrodraw::estimation {

/// One fit to a sample, in the coordinate z of one transform.
struct candidate {
  std::string name;
  observations::coordinate_transform transform;
  std::function<double(double)> log_density;  ///< Of z.
  double log_likelihood = 0;
  double parameter_count = 0;
  normal_mixture peaks = {};  // NOLINT(readability-redundant-member-init)
  double score = 0;           ///< The penalized log-likelihood in x.
  double weight = 0;
};

/// The density of one variable, as a model average of normal mixtures and log-splines under several
/// transforms. A candidate's weight is proportional to exp(score / temperature).
class estimated_density {
 public:
  /// `sample` must outlive this.
  explicit estimated_density(const observations::compressed_sample& sample);

  /// For x inside the bounds. It is normalized to within about one observation's probability.
  [[nodiscard]] double log_pdf(double x) const;
  /// The positions of its kinks, steps and narrow peaks.
  [[nodiscard]] std::vector<double> list_breakpoints() const;
  /// The names and weights of the candidates, such as "71% 2 normals, 29% a log-spline".
  [[nodiscard]] std::string describe() const;

 private:
  void add_candidate(candidate fit, double log_jacobian);
  void add_mixtures(const observations::coordinate_transform& transform, bool is_untransformed);
  [[nodiscard]] double evaluate_candidate(const candidate& fit, double x) const;

  const observations::compressed_sample& sample_;
  std::vector<candidate> candidates_;
  double best_score_ = -inf;
  tail_envelope lower_tail_;
  tail_envelope upper_tail_;
};

}  // namespace entrodraw::estimation
