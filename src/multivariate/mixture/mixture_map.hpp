#pragma once

#include <cstddef>
#include <vector>

#include "multivariate/mixture/gaussian_mixture.hpp"
#include "multivariate/model/axis_warp.hpp"
#include "multivariate/model/map.hpp"

namespace entrodraw::joint {

/// A Gaussian mixture in warped coordinates y. The one-to-one map is the Rosenblatt transform: v_i
/// is the distribution function of y_i given the variables before it, truncated to the box.
class mixture_map final : public proposal_map {
 public:
  mixture_map(const box& support, mixture_data data);

  void propose(detail::word_source words, std::size_t trials, proposals& result) const override;
  void propose_factored(detail::word_source words, std::size_t trials, proposals& result,
                        simd::column& factors) const override;
  void log_proposal(const double* points, std::size_t count, simd::column& log_q) const override;
  [[nodiscard]] bool is_truncated() const override;
  double encode(const double* x, double* u) const override;
  double decode(const double* u, double* x) const override;
  void transform_uniforms(proposals& block) const override;
  [[nodiscard]] map_pointer make_widened() const override;
  [[nodiscard]] double trial_cost() const override;
  [[nodiscard]] map_data data() const override;

 private:
  axis_warp warp_;
  gaussian_mixture mixture_;
};

/// Wide Gaussians that bound f / q away from `components`: a few of increasing width around them
/// all, and at `spanning_index` one that spans the finite ranges of `bounds`. The weights sum to 1.
std::vector<gaussian> make_defensive_components(const std::vector<gaussian>& components,
                                                const box& bounds);
inline constexpr std::size_t spanning_index = 1;

}  // namespace entrodraw::joint
