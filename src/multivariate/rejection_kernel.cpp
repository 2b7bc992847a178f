#include "multivariate/rejection_kernel.hpp"

#define HWY_TARGET_INCLUDE "multivariate/rejection_kernel.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

HWY_INLINE std::uint64_t get_mask_bits(hn::Mask<tag> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(tag(), mask, bytes.data());
  return bytes[0];
}

trial_outcomes acceptance_kernel(trial_block& trials, bool is_logarithm, double log_bound) {
  const std::size_t count = trials.count;
  const double* log_density = trials.log_density;
  const double* factors = trials.factors;
  const std::uint64_t* accept_words = trials.accept_words;
  for (std::size_t n = 0; n < count; n += hn::Lanes(tag())) {
    const vec value = load(&trials.values[n]);
    const vec log_envelope = hn::Add(load(log_density + n), splat(log_bound));
    if (is_logarithm) {
      store(exp(hn::Sub(value, log_envelope)), &trials.values[n]);
    } else {
      // The envelope may be out of the range of a double, but its square root is not.
      const vec root = bounded_exp(hn::Mul(log_envelope, splat(-0.5)));
      store(hn::Mul(hn::Mul(value, root), root), &trials.values[n]);
    }
  }
  trial_outcomes outcomes;
  for (std::size_t first = 0; first < count; first += 64) {
    const std::size_t size = HWY_MIN(count - first, std::size_t{64});
    std::uint64_t accepted = 0;
    std::uint64_t in_range = 0;
    for (std::size_t n = 0; n < size; n += hn::Lanes(tag())) {
      const vec weight = hn::Div(load(&trials.values[first + n]), load(factors + first + n));
      store(weight, &trials.values[first + n]);
      accepted |= get_mask_bits(hn::Lt(load_open_units(accept_words + first + n), weight)) << n;
      in_range |= get_mask_bits(hn::And(hn::Ge(weight, splat(0)), hn::Le(weight, splat(1)))) << n;
    }
    const std::uint64_t used_bits = ~std::uint64_t{0} >> (64 - size);
    outcomes.accepted.words[first / 64] = accepted & used_bits;
    outcomes.out_of_range.words[first / 64] = ~in_range & used_bits;
  }
  return outcomes;
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(acceptance_kernel);

trial_outcomes test_trials(trial_block& trials, bool is_logarithm, double log_bound) {
  return HWY_DYNAMIC_DISPATCH(acceptance_kernel)(trials, is_logarithm, log_bound);
}

}  // namespace entrodraw::simd
#endif
