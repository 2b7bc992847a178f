#pragma once

#include <bit>
#include <cstdint>

namespace bench {

/// xoshiro256++ as one inline stream, a fast engine for both entrodraw and its rivals.
class inline_engine {
 public:
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }

  result_type operator()() {
    const result_type word = std::rotl(a_ + d_, 23) + a_;
    const result_type shifted = b_ << 17;
    c_ ^= a_;
    d_ ^= b_;
    b_ ^= c_;
    a_ ^= d_;
    c_ ^= shifted;
    d_ = std::rotl(d_, 45);
    return word;
  }

 private:
  result_type a_ = 0x9E3779B97F4A7C15;
  result_type b_ = 0xBF58476D1CE4E5B9;
  result_type c_ = 0x94D049BB133111EB;
  result_type d_ = 0xD1B54A32D192ED03;
};

/// A double in (0, 1) from one call of a 64-bit engine.
template <class Engine>
double draw_uniform(Engine& g) {
  return (static_cast<double>(static_cast<std::int64_t>(g() >> 12)) + 0.5) * 0x1p-52;
}

}  // namespace bench
