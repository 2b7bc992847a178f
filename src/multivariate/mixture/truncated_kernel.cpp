#include "multivariate/mixture/truncated_kernel.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#define HWY_TARGET_INCLUDE "multivariate/mixture/truncated_kernel.cpp"
#include "numerics/for_each_target.hpp"
#include "numerics/vector_math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace entrodraw::simd::HWY_NAMESPACE {
namespace {

template <std::size_t Size>
HWY_INLINE vec evaluate_polynomial(const std::array<double, Size>& coefficients, vec x) {
  vec sum = splat(coefficients.back());
  for (std::size_t k = Size - 1; k-- > 0;) sum = hn::MulAdd(sum, x, splat(coefficients[k]));
  return sum;
}

/// P(Z > z) for a standard normal Z, from a rational fit to exp(z^2 / 2) P on [0, max_z].
HWY_INLINE vec compute_upper_tail(vec z) {
  constexpr double max_z = 7.5;  // P is 3e-14 there.
  static constexpr std::array numerator{
      0.49999999999879285,  0.4623397411456041,    0.2126218999608769,   0.055895219711426365,
      0.008338034055306358, 0.0005672363194441227, 7.246369770843811e-10};
  static constexpr std::array denominator{1.0,
                                          1.7225640428100113,
                                          1.2996510600987268,
                                          0.553441412898463,
                                          0.14156881007142638,
                                          0.020897904142593217,
                                          0.0014219481142962718};
  if (hn::AllTrue(tag(), hn::Gt(z, splat(max_z)))) return splat(0);
  const vec a = hn::Min(hn::Abs(z), splat(max_z));
  const vec tail = bounded_exp(a * a * splat(-0.5)) * evaluate_polynomial(numerator, a) /
                   evaluate_polynomial(denominator, a);
  return hn::IfThenElse(hn::Lt(z, splat(0)), splat(1) - tail, tail);
}

/// The Taylor series of P(Z > z + direction * shift) in the shift, to 1e-12 within `max_shift`. It
/// serves a component whose conditional mean varies little, at a fifth of the cost.
struct tail_series {
  static constexpr std::size_t degree = 8;
  static constexpr double max_shift = 0.12;

  HWY_INLINE tail_series(double z, double direction) {
    constexpr double max_z = 20;
    const vec x = splat(direction * std::clamp(z, -max_z, max_z));
    coefficients[0] = compute_upper_tail(splat(z));
    // The derivatives of the density follow the recurrence of the Hermite polynomials.
    vec previous = splat(0);
    vec derivative = bounded_exp(x * x * splat(-0.5)) *
                     splat(-direction * std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    double factorial = 1;
    for (std::size_t m = 1; m <= degree; ++m) {
      factorial *= static_cast<double>(m);
      coefficients[m] = derivative * splat(1 / factorial);
      const vec next = hn::NegMulSub(x, derivative, splat(static_cast<double>(m - 1)) * previous);
      previous = derivative;
      derivative = next;
    }
  }

  [[nodiscard]] HWY_INLINE vec evaluate(vec shift) const {
    vec sum = coefficients[degree];
    for (std::size_t m = degree; m-- > 0;) sum = hn::MulAdd(sum, shift, coefficients[m]);
    return sum;
  }

  vec coefficients[degree + 1];
};

/// Replaces each p by the z for which P(Z < z) = p, from a rational fit in sqrt(-2 ln p) - sqrt(2
/// ln 2).
HWY_INLINE void compute_normal_quantiles(column& values, std::size_t count) {
  static constexpr std::array numerator{
      1.2324192462054803e-12, 1.4756646264326896,  3.1144415129155605,   2.5079736188054014,
      0.9722275147687962,     0.18551437636201062, 0.015511667944573563, 0.000397088423806517};
  static constexpr std::array denominator{1.0,
                                          2.2745788839978482,
                                          1.9787065194433993,
                                          0.8281029723849739,
                                          0.16994427140016105,
                                          0.015049635736344357,
                                          0.00039705962146816497};
  const std::size_t lanes = hn::Lanes(tag());
  column work;
  for (std::size_t n = 0; n < count; n += lanes) {
    const vec p = load(&values[n]);
    store(hn::Max(hn::Min(p, splat(1) - p), splat(1e-18)), &work[n]);
  }
  for (std::size_t n = 0; n < count; n += lanes) store(unchecked_log(load(&work[n])), &work[n]);
  for (std::size_t n = 0; n < count; n += lanes) {
    store(hn::Sqrt(splat(-2) * load(&work[n])) - splat(1.1774100225154747), &work[n]);
  }
  for (std::size_t n = 0; n < count; n += lanes) {
    const vec s = load(&work[n]);
    const vec z = evaluate_polynomial(numerator, s) / evaluate_polynomial(denominator, s);
    store(hn::Xor(z, hn::And(load(&values[n]) - splat(0.5), splat(-0.0))), &values[n]);
  }
}

/// The conditional mixtures of `count_` points. Entry k * stride_ + n is component k at point n.
/// The work is divided into short loops, whose iterations the processor can overlap.
class conditional_tile {
 public:
  static constexpr std::size_t capacity = joint::max_components * max_lanes;

  HWY_INLINE conditional_tile(const joint::gaussian_mixture& mixture, point_columns& points,
                              std::size_t first, std::size_t count)
      : mixture_(&mixture),
        points_(&points),
        first_(first),
        count_(count),
        stride_(pad_to_lanes(count)) {
    for (std::size_t k = 0; k < mixture.size(); ++k) {
      std::fill_n(&weights_[k * stride_], stride_, mixture.components()[k].weight);
    }
    std::fill_n(scales_.data(), stride_, 1.0);
    std::fill_n(products_.data(), stride_, 1.0);
  }

  /// Sets the distribution of `axis` given the earlier ones.
  HWY_INLINE void compute_terms(std::size_t axis, double lower, double upper) {
    constexpr double min_weight = 1e-150;  // Avoids subnormal products.
    constexpr std::size_t min_series_count = 16;
    column above;
    for (std::size_t k = 0; k < mixture_->size(); ++k) {
      const double centre = mixture_->components()[k].mean[axis];
      const double deviation = get_deviation(k, axis);
      const double low = (centre - lower) / deviation;
      const double high = (upper - centre) / deviation;
      const std::size_t at = k * stride_;
      // The shift of the mean from `centre`, in deviations, is replaced by the mean below.
      double* shifts = &means_[at];
      double* below = &below_[at];
      const double max_shift = compute_shifts(k, axis, shifts);
      if (max_shift == 0) {
        const vec below_tail = compute_upper_tail(splat(low));
        const vec above_tail = compute_upper_tail(splat(high));
        for (std::size_t n = 0; n < count_; n += lanes) {
          store(below_tail, below + n);
          store(above_tail, &above[n]);
        }
      } else if (max_shift < tail_series::max_shift && count_ >= min_series_count) {
        const tail_series below_series(low, 1);
        const tail_series above_series(high, -1);
        for (std::size_t n = 0; n < count_; n += lanes) {
          const vec shift = load(shifts + n);
          store(below_series.evaluate(shift), below + n);
          store(above_series.evaluate(shift), &above[n]);
        }
      } else {
        for (std::size_t n = 0; n < count_; n += lanes) {
          store(compute_upper_tail(splat(low) + load(shifts + n)), below + n);
        }
        for (std::size_t n = 0; n < count_; n += lanes) {
          store(compute_upper_tail(splat(high) - load(shifts + n)), &above[n]);
        }
      }
      for (std::size_t n = 0; n < count_; n += lanes) {
        const vec weight = hn::Max(load(&weights_[at + n]) * load(&scales_[n]), splat(min_weight));
        const vec total = k == 0 ? splat(0) : load(&totals_[n]);
        const vec inside = hn::Max(splat(1) - load(below + n) - load(&above[n]), splat(0));
        store(hn::MulAdd(splat(deviation), load(shifts + n), splat(centre)), &means_[at + n]);
        store(weight, &weights_[at + n]);
        store(total, &cumulative_[at + n]);
        store(hn::MulAdd(weight, inside, total), &totals_[n]);
      }
    }
  }

  /// u selects a component, and its remainder is inverted in that component.
  HWY_INLINE void draw_axis(std::size_t axis, double lower, double upper) {
    const std::size_t size = mixture_->size();
    std::array<double, joint::max_components> deviations;
    for (std::size_t k = 0; k < size; ++k) deviations[k] = get_deviation(k, axis);
    double* y = &(*points_)[axis][first_];
    column quantiles;
    column selected_deviations;
    for (std::size_t n = 0; n < count_; n += lanes) {
      const vec target = load(y + n) * load(&totals_[n]);
      vec start = splat(0);
      vec mean = load(&means_[n]);
      vec below = load(&below_[n]);
      vec weight = load(&weights_[n]);
      vec deviation = splat(deviations[0]);
      for (std::size_t k = 1, at = n + stride_; k < size; ++k, at += stride_) {
        const auto is_reached = hn::Gt(target, load(&cumulative_[at]));
        start = hn::IfThenElse(is_reached, load(&cumulative_[at]), start);
        mean = hn::IfThenElse(is_reached, load(&means_[at]), mean);
        below = hn::IfThenElse(is_reached, load(&below_[at]), below);
        weight = hn::IfThenElse(is_reached, load(&weights_[at]), weight);
        deviation = hn::IfThenElse(is_reached, splat(deviations[k]), deviation);
      }
      store(below + (target - start) / weight, &quantiles[n]);
      store(deviation, &selected_deviations[n]);
      store(mean, y + n);
    }
    compute_normal_quantiles(quantiles, count_);
    const vec min_y = splat(std::nextafter(lower, upper));
    const vec max_y = splat(std::nextafter(upper, lower));
    for (std::size_t n = 0; n < count_; n += lanes) {
      const vec value = hn::MulAdd(load(&selected_deviations[n]), load(&quantiles[n]), load(y + n));
      store(hn::Min(hn::Max(value, min_y), max_y), y + n);
    }
  }

  /// Multiplies each weight by its density at the drawn value. Adds ln of the conditional to
  /// `log_density`, or defers that until the last axis while the product is in range.
  HWY_INLINE void condition_on(std::size_t axis, double* log_density) {
    constexpr double min_total = 1e-3;  // The tails have an absolute error.
    constexpr double min_exponent = -300;
    constexpr double max_factor = 1e150;
    const double* y = &(*points_)[axis][first_];
    for (std::size_t k = 0; k < mixture_->size(); ++k) {
      const vec rate = splat(1 / get_deviation(k, axis));
      double* values = &means_[k * stride_];
      double* weights = &weights_[k * stride_];
      for (std::size_t n = 0; n < count_; n += lanes) {
        const vec z = (load(y + n) - load(values + n)) * rate;
        store(hn::Max(z * z * splat(-0.5), splat(min_exponent)), values + n);
      }
      for (std::size_t n = 0; n < count_; n += lanes) {
        const vec weight = load(weights + n) * rate * bounded_exp(load(values + n));
        store(weight, weights + n);
        store(k == 0 ? weight : load(&scales_[n]) + weight, &scales_[n]);
      }
    }
    const bool is_last = axis + 1 == mixture_->dimension();
    for (std::size_t n = 0; n < count_; n += lanes) {
      const vec scale = splat(1) / load(&scales_[n]);
      const vec total = load(&totals_[n]);
      vec product = load(&products_[n]) * total * scale *
                    splat(std::numbers::sqrt2 / std::numbers::inv_sqrtpi);
      const auto is_accurate_within = [&](double limit) HWY_ATTR {
        return hn::And(hn::Gt(total, splat(min_total)),
                       hn::And(hn::Gt(product, splat(1 / limit)), hn::Lt(product, splat(limit))));
      };
      if (is_last || !hn::AllTrue(tag(), is_accurate_within(max_factor))) {
        const vec logarithm = hn::IfThenElse(is_accurate_within(joint::max_magnitude),
                                             unchecked_log(product), splat(NAN));
        store(load(log_density + n) - logarithm, log_density + n);
        product = splat(1);
      }
      store(scale, &scales_[n]);
      store(product, &products_[n]);
    }
  }

 private:
  static constexpr std::size_t lanes = hn::MaxLanes(tag());

  [[nodiscard]] HWY_INLINE double get_deviation(std::size_t k, std::size_t axis) const {
    return mixture_->components()[k].factor[axis * (mixture_->dimension() + 1)];
  }

  /// Returns the largest magnitude of a shift.
  HWY_INLINE double compute_shifts(std::size_t k, std::size_t axis, double* shifts) const {
    const double* centre = mixture_->components()[k].mean.data();
    const double* row = &mixture_->whitener(k)[axis * mixture_->dimension()];
    const bool is_diagonal = std::all_of(row, row + axis, [](double entry) { return entry == 0; });
    const std::size_t column_count = is_diagonal ? 0 : axis;
    const column* y = points_->data();
    const std::size_t first = first_;
    vec max_shift = splat(0);
    // Each load of a coefficient is used for two vectors.
    for (std::size_t n = 0; n < count_; n += 2 * lanes) {
      const std::size_t next = n + lanes < count_ ? n + lanes : n;
      vec a = splat(0);
      vec b = splat(0);
      for (std::size_t j = 0; j < column_count; ++j) {
        a = hn::MulAdd(splat(row[j]), splat(centre[j]) - load(&y[j][first + n]), a);
        b = hn::MulAdd(splat(row[j]), splat(centre[j]) - load(&y[j][first + next]), b);
      }
      store(a, shifts + n);
      store(b, shifts + next);
      max_shift = hn::Max(max_shift, hn::Max(hn::Abs(a), hn::Abs(b)));
    }
    return hn::GetLane(hn::MaxOfLanes(tag(), max_shift));
  }

  const joint::gaussian_mixture* mixture_;
  point_columns* points_;
  std::size_t first_;
  std::size_t count_;
  std::size_t stride_;
  // The arrays are large, so they are not initialized.
  alignas(64) std::array<double, capacity> weights_;
  std::array<double, capacity> means_;
  std::array<double, capacity> below_;       ///< The probability below the lower face.
  std::array<double, capacity> cumulative_;  ///< The mass of the earlier components in the box.
  column totals_;
  column scales_;    ///< The factors that normalize `weights_`.
  column products_;  ///< The reciprocal of the conditionals whose logarithm is deferred.
};

void truncated_kernel(const joint::gaussian_mixture& mixture, const joint::box& bounds,
                      point_columns& points, std::size_t count, column& log_density) {
  const std::size_t tile_size = conditional_tile::capacity / mixture.size() / max_lanes * max_lanes;
  std::fill_n(log_density.data(), pad_to_lanes(count), 0.0);
  for (std::size_t first = 0; first < count; first += tile_size) {
    conditional_tile tile(mixture, points, first, std::min(tile_size, count - first));
    for (std::size_t i = 0; i < mixture.dimension(); ++i) {
      tile.compute_terms(i, bounds.lower[i], bounds.upper[i]);
      tile.draw_axis(i, bounds.lower[i], bounds.upper[i]);
      tile.condition_on(i, &log_density[first]);
    }
  }
}

}  // namespace
}  // namespace entrodraw::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::simd {

HWY_EXPORT(truncated_kernel);

void draw_truncated(const joint::gaussian_mixture& mixture, const joint::box& bounds,
                    point_columns& points, std::size_t count, column& log_density) {
  HWY_DYNAMIC_DISPATCH(truncated_kernel)(mixture, bounds, points, count, log_density);
}

}  // namespace entrodraw::simd
#endif
