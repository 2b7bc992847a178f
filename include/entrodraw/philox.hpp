#pragma once

#include <cstdint>

#include <entrodraw/detail/host_device.hpp>

namespace entrodraw {

/// Salmon, Moraes, Dror and Shaw's counter-based generator Philox4x32-10, as a 64-bit engine for
/// the host and for CUDA. Word i depends only on the seed and i, so any word takes O(1) time.
///
/// The key is the seed and the counter is i / 2. Its outputs (x, y) are the upper and lower half
/// of an even word, and (z, w) of an odd one. That is `cuda::word` after
/// `curand_init(seed, 0, 2 * i, &state)`.
class philox {
 public:
  using result_type = std::uint64_t;

  struct word_pair {
    result_type even;
    result_type odd;
  };

  /// The first word has the index `offset`.
  ENTRODRAW_HOST_DEVICE explicit philox(result_type seed = 0, result_type offset = 0) noexcept
      : seed_(seed),
        index_(offset),
        odd_word_(offset % 2 == 0 ? 0 : get_words(seed, offset / 2).odd) {}

  /// The words 2 * counter and 2 * counter + 1.
  ENTRODRAW_HOST_DEVICE static word_pair get_words(result_type seed, result_type counter) noexcept {
    const auto get_high = [](result_type word) { return static_cast<std::uint32_t>(word >> 32); };
    const auto get_low = [](result_type word) { return static_cast<std::uint32_t>(word); };
    std::uint32_t x = get_low(counter);
    std::uint32_t y = get_high(counter);
    std::uint32_t z = 0;
    std::uint32_t w = 0;
    for (std::uint32_t round = 0; round < 10; ++round) {
      const result_type x_product = result_type{0xD2511F53} * x;
      const result_type z_product = result_type{0xCD9E8D57} * z;
      x = get_high(z_product) ^ y ^ (get_low(seed) + round * 0x9E3779B9);
      z = get_high(x_product) ^ w ^ (get_high(seed) + round * 0xBB67AE85);
      y = get_low(z_product);
      w = get_low(x_product);
    }
    return {result_type{x} << 32 | y, result_type{z} << 32 | w};
  }

  ENTRODRAW_HOST_DEVICE static constexpr result_type(min)() noexcept { return 0; }
  ENTRODRAW_HOST_DEVICE static constexpr result_type(max)() noexcept { return ~result_type{0}; }

  ENTRODRAW_HOST_DEVICE result_type operator()() noexcept {
    if (index_++ % 2 != 0) return odd_word_;
    const word_pair words = get_words(seed_, index_ / 2);
    odd_word_ = words.odd;
    return words.even;
  }

  ENTRODRAW_HOST_DEVICE void discard(result_type count) noexcept {
    *this = philox(seed_, index_ + count);
  }

 private:
  result_type seed_;
  result_type index_;     ///< Of the next word.
  result_type odd_word_;  ///< The next word, if its index is odd.
};

}  // namespace entrodraw
