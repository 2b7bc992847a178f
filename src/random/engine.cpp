#include <entrodraw/engine.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#define HWY_TARGET_INCLUDE "random/engine.cpp"
#include "numerics/for_each_target.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t lanes = engine::lanes;

using word_tag = hn::CappedTag<std::uint64_t, lanes>;

/// xoshiro256++ on as many adjacent lanes as one vector holds. Instead of s2 it keeps the next s1,
/// which is s0 ^ s1 ^ s2. That saves an operation in each step.
struct vector_state {
  HWY_INLINE explicit vector_state(const std::uint64_t* state)
      : s0(hn::LoadU(word_tag(), state)),
        s1(hn::LoadU(word_tag(), state + lanes)),
        next_s1(hn::Xor(hn::Xor(s0, s1), hn::LoadU(word_tag(), state + 2 * lanes))),
        s3(hn::LoadU(word_tag(), state + 3 * lanes)) {}

  HWY_INLINE void advance(std::uint64_t* words) {
    hn::StoreU(hn::Add(hn::RotateRight<64 - 23>(hn::Add(s0, s3)), s0), word_tag(), words);
    const auto odd = hn::Xor(s3, s1);
    s0 = hn::Xor(s0, odd);
    s3 = hn::RotateRight<64 - 45>(odd);
    const auto following_s1 = hn::Xor(hn::Xor(s1, hn::ShiftLeft<17>(s1)), s0);
    s1 = next_s1;
    next_s1 = following_s1;
  }

  HWY_INLINE void store(std::uint64_t* state) const {
    hn::StoreU(s0, word_tag(), state);
    hn::StoreU(s1, word_tag(), state + lanes);
    hn::StoreU(hn::Xor(hn::Xor(s0, s1), next_s1), word_tag(), state + 2 * lanes);
    hn::StoreU(s3, word_tag(), state + 3 * lanes);
  }

  hn::Vec<word_tag> s0, s1, next_s1, s3;
};

/// Advances every lane of `state` by `steps`, and writes the interleaved outputs to `words`.
void advance_lanes(std::uint64_t* state, std::uint64_t* words, std::size_t steps) {
  // Narrow vectors pass over the output several times, so a block must stay in the cache.
  constexpr std::size_t block_steps = 256;
  constexpr std::size_t width = hn::MaxLanes(word_tag());
  // Two vectors at a time hide the latency of the recurrence.
  constexpr bool has_pairs = width < lanes;
  for (std::size_t first = 0; first < steps; first += block_steps) {
    const std::size_t end = std::min(first + block_steps, steps);
    for (std::size_t lane = 0; lane < lanes; lane += 2 * width) {
      vector_state low(state + lane);
      vector_state high(state + lane + (has_pairs ? width : 0));
#pragma GCC unroll 2
      for (std::size_t step = first; step < end; ++step) {
        low.advance(words + step * lanes + lane);
        if (has_pairs) high.advance(words + step * lanes + lane + width);
      }
      low.store(state + lane);
      if (has_pairs) high.store(state + lane + width);
    }
  }
}

}  // namespace
}  // namespace entrodraw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw {

HWY_EXPORT(advance_lanes);

namespace {

using state_type = engine::state_type;

/// The output of SplitMix64 for state `z`, which is a bijection.
std::uint64_t hash_splitmix64(std::uint64_t z) {
  z += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

/// Each word depends on both inputs, so that streams share no linear relation. The first two words
/// determine `seed` and `stream` uniquely, and the last two are never both zero.
state_type make_state(std::uint64_t seed, std::uint64_t stream) {
  const std::uint64_t key = hash_splitmix64(seed);
  const std::uint64_t first = hash_splitmix64(stream + key);
  const std::uint64_t second = hash_splitmix64(key + first);
  const std::uint64_t third = hash_splitmix64(first + second);
  return {first, second, third, hash_splitmix64(third)};
}

/// One step of the xoshiro256 recurrence.
state_type advance_state(const state_type& s) {
  const std::uint64_t even = s[2] ^ s[0];
  const std::uint64_t odd = s[3] ^ s[1];
  return {s[0] ^ odd, s[1] ^ even, even ^ (s[1] << 17), std::rotl(odd, 45)};
}

/// A polynomial over GF(2) of degree below 256. Bit k of word w is the coefficient of x^(64 w + k).
using jump_polynomial = std::array<std::uint64_t, 4>;

/// The sum over the terms x^k of `polynomial` of `state` after k calls of the linear map `advance`.
template <class Advance>
state_type apply_polynomial(const jump_polynomial& polynomial, state_type state, Advance advance) {
  state_type sum{};
  for (const std::uint64_t terms : polynomial) {
    for (int power = 0; power < 64; ++power) {
      const std::uint64_t mask = 0 - ((terms >> power) & 1);
      sum = {sum[0] ^ (state[0] & mask), sum[1] ^ (state[1] & mask), sum[2] ^ (state[2] & mask),
             sum[3] ^ (state[3] & mask)};
      state = advance(state);
    }
  }
  return sum;
}

/// Multiplies by x, modulo the characteristic polynomial of the recurrence.
jump_polynomial multiply_by_x(const jump_polynomial& a) {
  constexpr jump_polynomial x_256{0x9d116f2bb0f0f001, 0x0280002bcefd1a5e, 0x04b4edcf26259f85,
                                  0x0003c03c3f3ecb19};
  const std::uint64_t mask = 0 - (a[3] >> 63);
  return {(a[0] << 1) ^ (x_256[0] & mask), (a[1] << 1 | a[0] >> 63) ^ (x_256[1] & mask),
          (a[2] << 1 | a[1] >> 63) ^ (x_256[2] & mask),
          (a[3] << 1 | a[2] >> 63) ^ (x_256[3] & mask)};
}

/// x^steps modulo the characteristic polynomial, which advances a state by `steps`.
jump_polynomial make_jump_polynomial(std::uint64_t steps) {
  jump_polynomial power{1};
  for (std::uint64_t bit = std::bit_floor(steps); bit != 0; bit >>= 1) {
    power = apply_polynomial(power, power, multiply_by_x);
    if ((steps & bit) != 0) power = multiply_by_x(power);
  }
  return power;
}

void set_lane(std::uint64_t* lane_words, const state_type& state) {
  for (std::size_t word = 0; word < state.size(); ++word)
    lane_words[word * engine::lanes] = state[word];
}

}  // namespace

engine::engine(result_type seed, result_type stream) { initialize_lanes(make_state(seed, stream)); }

engine engine::from_state(const state_type& state) {
  engine result;
  result.initialize_lanes(state);
  return result;
}

void engine::initialize_lanes(state_type state) {
  constexpr jump_polynomial lane_spacing{0x180ec6d33cfd0aba, 0xd5a61266f0c9392c, 0xa9582618e03fc9aa,
                                         0x39abdc4529b1661c};  // 2^128 steps.
  if (state == state_type{}) state = make_state(default_seed, 0);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    if (lane != 0) state = apply_polynomial(lane_spacing, state, advance_state);
    set_lane(&state_[lane], state);
  }
}

void engine::refill() noexcept {
  HWY_DYNAMIC_DISPATCH(advance_lanes)(state_.data(), buffer_.data(), buffer_size / lanes);
}

// As in single calls, the state advances by whole buffers, so equal histories give equal objects.
void engine::generate_random(result_type* words, std::size_t count) noexcept {
  const std::size_t buffered = std::min<std::size_t>(count, buffer_size - index_);
  words = std::copy_n(buffer_.data() + index_, buffered, words);
  index_ += static_cast<unsigned>(buffered);
  const std::size_t remainder = (count - buffered) % buffer_size;
  const std::size_t direct = count - buffered - remainder;
  if (direct != 0) HWY_DYNAMIC_DISPATCH(advance_lanes)(state_.data(), words, direct / lanes);
  if (remainder != 0) {
    refill();
    std::copy_n(buffer_.data(), remainder, words + direct);
    index_ = static_cast<unsigned>(remainder);
  }
}

void engine::discard(unsigned long long count) noexcept {
  constexpr unsigned long long min_jump_count = 1 << 16;  // Fewer words are faster to generate.
  if (count >= min_jump_count) {
    // The jump skips whole buffers, and leaves the loop below at least one to refill.
    const std::uint64_t skipped = (count / buffer_size - 2) * buffer_size;
    const jump_polynomial jump = make_jump_polynomial(skipped / lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const state_type state{state_[lane], state_[lane + lanes],
                             state_[lane + 2 * std::size_t{lanes}],
                             state_[lane + 3 * std::size_t{lanes}]};
      set_lane(&state_[lane], apply_polynomial(jump, state, advance_state));
    }
    count -= skipped;
  }
  while (count > buffer_size - index_) {
    count -= buffer_size - index_;
    refill();
    index_ = 0;
  }
  index_ += static_cast<unsigned>(count);
}

bool engine::equals(const engine& other) const noexcept {
  return state_ == other.state_ && index_ == other.index_ &&
         std::equal(buffer_.begin() + index_, buffer_.end(), other.buffer_.begin() + index_);
}

// A snapshot is the state followed by the unread words of the buffer.
std::string engine::save_snapshot() const {
  std::string bytes(reinterpret_cast<const char*>(state_.data()), sizeof state_);
  return bytes.append(reinterpret_cast<const char*>(buffer_.data() + index_),
                      (buffer_size - index_) * sizeof(result_type));
}

bool engine::restore_snapshot(std::string_view snapshot) {
  if (snapshot.size() < sizeof state_ || snapshot.size() > sizeof state_ + sizeof buffer_ ||
      snapshot.size() % sizeof(result_type) != 0) {
    return false;
  }
  decltype(state_) state{};
  std::memcpy(state.data(), snapshot.data(), sizeof state);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    result_type any_bits = 0;
    for (std::size_t i = lane; i < state.size(); i += lanes) any_bits |= state[i];
    if (any_bits == 0) return false;  // The all-zero state is a fixed point.
  }
  snapshot.remove_prefix(sizeof state);
  state_ = state;
  index_ = buffer_size - static_cast<unsigned>(snapshot.size() / sizeof(result_type));
  std::memcpy(buffer_.data() + index_, snapshot.data(), snapshot.size());
  return true;
}

}  // namespace entrodraw
#endif
