#include "multivariate/mixture/quantized_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace entrodraw::joint {

quantized_map::quantized_map(const box& support, const mixture_data& data)
    : support_(support),
      quantizer_(support, data.cells),
      latent_(quantizer_.get_latent_support(), data) {}

void quantized_map::propose(detail::word_source words, std::size_t trials,
                            proposals& result) const {
  latent_.propose(words, trials, result);
  quantize_block(result);
}

void quantized_map::quantize_block(proposals& block) const {
  for (std::size_t n = 0; n < block.count; ++n) {
    block.log_density[n] -= quantizer_.quantize_point(&block.points[n * support_.dimension()]);
  }
}

double quantized_map::compute_log_density(const double* x) const {
  std::array<double, max_dimension> u{};
  return quantizer_.integrate_cells(
      x, [&](const double* latent) { return latent_.encode(latent, u.data()); });
}

void quantized_map::log_proposal(const double* points, std::size_t count,
                                 simd::column& log_q) const {
  for (std::size_t n = 0; n < count; ++n) {
    log_q[n] = compute_log_density(points + n * support_.dimension());
  }
}

double quantized_map::encode(const double* x, double* u) const {
  std::array<double, max_dimension> latent{};
  quantizer_.dequantize_point(x, latent.data());
  if (std::ranges::any_of(latent, [](double value) { return std::isnan(value); })) {
    std::fill_n(u, support_.dimension(), NAN);
    return -inf;
  }
  latent_.encode(latent.data(), u);
  return compute_log_density(x);
}

double quantized_map::decode(const double* u, double* x) const {
  const double log_density = latent_.decode(u, x);
  return log_density - quantizer_.quantize_point(x);
}

void quantized_map::transform_uniforms(proposals& block) const {
  latent_.transform_uniforms(block);
  quantize_block(block);
}

mixture_data quantized_map::add_cells(const proposal_map& latent) const {
  auto data = std::get<mixture_data>(latent.data());
  data.cells = quantizer_.cells();
  return data;
}

map_pointer quantized_map::make_widened() const {
  return std::make_shared<quantized_map>(support_, add_cells(*latent_.make_widened()));
}

}  // namespace entrodraw::joint
