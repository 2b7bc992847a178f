#include "multivariate/stratified_points.hpp"

#include <array>

#include "multivariate/model/model.hpp"

namespace entrodraw::joint {
namespace {

std::uint32_t reverse_bits(std::uint32_t x) {
  x = (x & 0x5555'5555U) << 1 | (x >> 1 & 0x5555'5555U);
  x = (x & 0x3333'3333U) << 2 | (x >> 2 & 0x3333'3333U);
  x = (x & 0x0f0f'0f0fU) << 4 | (x >> 4 & 0x0f0f'0f0fU);
  return __builtin_bswap32(x);
}

/// Flips each bit by a hash of the higher ones. After reversal those are the lower ones, which are
/// all that a sum or a product propagates (Laine and Karras). The first sum makes the result
/// uniform.
std::uint32_t scramble_bits(std::uint32_t x, std::uint64_t key) {
  x = reverse_bits(x);
  x ^= x * 0x3d20'adeaU;
  x += static_cast<std::uint32_t>(key);
  x *= static_cast<std::uint32_t>(key >> 32) | 1;
  x ^= x * 0x0552'6c56U;
  x ^= x * 0x53a2'2864U;
  return reverse_bits(x);
}

}  // namespace

stratified_points::stratified_points(std::size_t dimension, random::random_stream& random)
    : sequence_(dimension), keys_(dimension), random_(&random) {
  random.words()(keys_.data(), dimension);
}

void stratified_points::generate_points(double* points, std::size_t count) {
  const std::size_t d = keys_.size();
  std::array<std::uint64_t, simd::block_size * max_dimension> low_bits;
  random_->words()(low_bits.data(), count * d);
  // Boost's sequence omits its first point, the origin.
  for (std::size_t n = 0; n < count * d; n += d, has_origin_ = true) {
    for (std::size_t i = 0; i < d; ++i) {
      const auto high_bits = static_cast<std::uint32_t>(has_origin_ ? sequence_() >> 32 : 0);
      const std::uint64_t scrambled = scramble_bits(high_bits, keys_[i]);
      points[n + i] = simd::to_open_unit(scrambled << 32 | low_bits[n + i] >> 32);
    }
  }
}

}  // namespace entrodraw::joint
