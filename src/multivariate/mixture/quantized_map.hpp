#pragma once

#include "multivariate/mixture/mixture_map.hpp"
#include "multivariate/model/quantizer.hpp"

namespace entrodraw::joint {

/// A mixture fitted to observations with point masses, where its density is a probability in each
/// variable that is on one. A draw returns the ratio of the latent and dequantization densities,
/// which is an unbiased importance weight and close to that density.
class quantized_map final : public proposal_map {
 public:
  quantized_map(const box& support, const mixture_data& data);

  void propose(detail::word_source words, std::size_t trials, proposals& result) const override;
  void log_proposal(const double* points, std::size_t count, simd::column& log_q) const override;
  [[nodiscard]] bool is_truncated() const override { return latent_.is_truncated(); }
  double encode(const double* x, double* u) const override;
  double decode(const double* u, double* x) const override;
  void transform_uniforms(proposals& block) const override;
  [[nodiscard]] map_pointer make_widened() const override;
  [[nodiscard]] double trial_cost() const override { return latent_.trial_cost(); }
  [[nodiscard]] map_data data() const override { return add_cells(latent_); }

 private:
  void quantize_block(proposals& block) const;
  [[nodiscard]] mixture_data add_cells(const proposal_map& latent) const;
  [[nodiscard]] double compute_log_density(const double* x) const;

  box support_;
  quantizer quantizer_;
  mixture_map latent_;
};

}  // namespace entrodraw::joint
