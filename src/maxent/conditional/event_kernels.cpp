#include "maxent/conditional/event_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#define HWY_TARGET_INCLUDE "maxent/conditional/event_kernels.cpp"
#include "numerics/for_each_target.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace entrodraw::maxent::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using tag = hn::CappedTag<double, row_multiple>;
using vector = hn::Vec<tag>;
constexpr tag d;
constexpr std::size_t lanes = hn::MaxLanes(d);
/// The score of a padding entry, which gives it zero probability.
constexpr double padding_score = -1e300;

HWY_INLINE vector splat(double value) { return hn::Set(d, value); }
HWY_INLINE vector load(const double* source) { return hn::LoadU(d, source); }
HWY_INLINE void store(vector value, double* target) { hn::StoreU(value, d, target); }
HWY_INLINE double sum_lanes(vector value) { return hn::GetLane(hn::SumOfLanes(d, value)); }

/// Operations on the row of one event.
class event_rows {
 public:
  explicit event_rows(const events& data)
      : starts_(data.starts().data()),
        ids_(data.feature_ids().data()),
        values_(data.values().empty() ? nullptr : data.values().data()),
        length_(pad_label_count(data.labels().size())),
        padding_(data.labels().size()) {
    padding_.resize(length_, padding_score);
  }

  std::size_t length() const { return length_; }

  /// Stores each label's score minus the maximum score.
  HWY_INLINE void compute_scores(std::size_t event, const double* weights,
                                 double* HWY_RESTRICT row) const {
    vector max_score = splat(padding_score);
    std::size_t first = 0;
    for (; first + 4 * lanes <= length_; first += 4 * lanes) {
      max_score = hn::Max(max_score, score_four_vectors(event, weights, first, row));
    }
    for (; first < length_; first += lanes) {
      vector sum = load(&padding_[first]);
      for (std::size_t e = starts_[event]; e < starts_[event + 1]; ++e) {
        sum = hn::MulAdd(load_value(e), load(weights + ids_[e] * length_ + first), sum);
      }
      store(sum, row + first);
      max_score = hn::Max(max_score, sum);
    }
    max_score = hn::MaxOfLanes(d, max_score);
    for (std::size_t k = 0; k < length_; k += lanes) {
      store(hn::Sub(load(row + k), max_score), row + k);
    }
  }

  /// Replaces scores by probabilities, and returns the normalizer.
  HWY_INLINE double normalize(double* row) const {
    const vector cutoff = splat(-300);
    vector sum = hn::Zero(d);
    for (std::size_t k = 0; k < length_; k += lanes) {
      const vector x = load(row + k);
      const vector term = hn::IfThenZeroElse(hn::Lt(x, cutoff), hn::Exp(d, hn::Max(x, cutoff)));
      store(term, row + k);
      sum = hn::Add(sum, term);
    }
    const double normalizer = sum_lanes(sum);
    for (std::size_t k = 0; k < length_; k += lanes) {
      store(hn::Mul(load(row + k), splat(1 / normalizer)), row + k);
    }
    return normalizer;
  }

  /// Adds factor * value * row to the row of each of the event's features.
  HWY_INLINE void scatter(std::size_t event, double factor, const double* HWY_RESTRICT row,
                          double* HWY_RESTRICT table) const {
    const std::size_t length = length_;
    const std::size_t end = starts_[event + 1];
    for (std::size_t e = starts_[event]; e < end; ++e) {
      const vector scale = hn::Mul(splat(factor), load_value(e));
      double* target = table + ids_[e] * length;
      for (std::size_t k = 0; k < length; k += lanes) {
        store(hn::MulAdd(scale, load(row + k), load(target + k)), target + k);
      }
    }
  }

  HWY_INLINE double compute_squared_norm(std::size_t event) const {
    if (values_ == nullptr) return static_cast<double>(starts_[event + 1] - starts_[event]);
    double sum = 0;
    for (auto e = starts_[event]; e < starts_[event + 1]; ++e) sum += values_[e] * values_[e];
    return sum;
  }

  // An event's rows are reached by a chain of dependent loads, so each link is prefetched.
  HWY_INLINE void prefetch_start(std::size_t event) const { __builtin_prefetch(starts_ + event); }
  HWY_INLINE void prefetch_entries(std::size_t event) const {
    __builtin_prefetch(ids_ + starts_[event]);
    __builtin_prefetch(ids_ + starts_[event + 1]);
    if (values_ != nullptr) __builtin_prefetch(values_ + starts_[event]);
  }
  HWY_INLINE void prefetch_row(const double* row) const {
    for (std::size_t k = 0; k < length_; k += 64 / sizeof(double)) __builtin_prefetch(row + k);
    __builtin_prefetch(row + length_ - 1);
  }
  HWY_INLINE void prefetch_rows(std::size_t event, const double* table) const {
    for (std::size_t e = starts_[event]; e < starts_[event + 1]; ++e) {
      prefetch_row(table + ids_[e] * length_);
    }
  }

 private:
  HWY_INLINE vector load_value(std::size_t entry) const {
    return splat(values_ == nullptr ? 1 : values_[entry]);
  }

  /// Four vectors of scores in one pass over the features. Returns their elementwise maximum.
  HWY_INLINE vector score_four_vectors(std::size_t event, const double* weights, std::size_t first,
                                       double* row) const {
    vector s0 = load(&padding_[first]);
    vector s1 = load(&padding_[first + lanes]);
    vector s2 = load(&padding_[first + 2 * lanes]);
    vector s3 = load(&padding_[first + 3 * lanes]);
    for (std::size_t e = starts_[event]; e < starts_[event + 1]; ++e) {
      const double* source = weights + ids_[e] * length_ + first;
      s0 = hn::MulAdd(load_value(e), load(source), s0);
      s1 = hn::MulAdd(load_value(e), load(source + lanes), s1);
      s2 = hn::MulAdd(load_value(e), load(source + 2 * lanes), s2);
      s3 = hn::MulAdd(load_value(e), load(source + 3 * lanes), s3);
    }
    store(s0, row + first);
    store(s1, row + first + lanes);
    store(s2, row + first + 2 * lanes);
    store(s3, row + first + 3 * lanes);
    return hn::Max(hn::Max(s0, s1), hn::Max(s2, s3));
  }

  const std::size_t* starts_;
  const std::uint32_t* ids_;
  const double* values_;
  std::size_t length_;
  std::vector<double> padding_;  ///< Initial scores: 0, or `padding_score`.
};

double sum_loss(const events& data, const double* weights, double* gradient, double* residuals,
                double* probabilities) {
  const event_rows rows(data);
  std::vector<double> row(rows.length());
  long double loss = 0;
  for (std::size_t event = 0; event < data.size(); ++event) {
    const std::uint32_t label = data.label_ids()[event];
    rows.compute_scores(event, weights, row.data());
    const double label_score = row[label];
    loss += std::log(rows.normalize(row.data())) - label_score;
    if (probabilities != nullptr) std::ranges::copy(row, probabilities + event * row.size());
    if (gradient == nullptr) continue;
    row[label] = 0;  // The sum of the others is accurate even where p rounds to 1.
    residuals[event] = std::reduce(row.begin(), row.end());
    row[label] = -residuals[event];
    rows.scatter(event, -1, row.data(), gradient);
  }
  return static_cast<double>(loss);
}

void sweep_duals(const events& data, std::span<const std::uint32_t> order, double l2, double* duals,
                 double* weights, float* gaps) {
  const event_rows rows(data);
  const std::size_t length = rows.length();
  const std::size_t count = order.size();
  std::vector<double> scratch(length);
  double* const row = scratch.data();
  for (std::size_t i = 0; i < count; ++i) {
    const auto peek = [&](std::size_t ahead) { return order[std::min(i + ahead, count - 1)]; };
    rows.prefetch_start(peek(8));
    rows.prefetch_entries(peek(4));
    rows.prefetch_row(duals + peek(4) * length);
    rows.prefetch_rows(peek(1), weights);

    const std::size_t event = order[i];
    double* dual = duals + event * length;
    rows.compute_scores(event, weights, row);
    rows.normalize(row);
    vector curvatures = hn::Zero(d);
    vector squares = curvatures;
    for (std::size_t k = 0; k < length; k += lanes) {
      const vector predicted = load(row + k);
      const vector current = load(dual + k);
      const vector step = hn::Sub(predicted, current);
      const vector square = hn::Mul(step, step);
      const vector larger = hn::Max(hn::Max(predicted, current), splat(1e-100));
      curvatures = hn::Add(curvatures, hn::Div(square, larger));
      squares = hn::Add(squares, square);
      store(step, row + k);
    }
    // The entropy's curvature along the step is at least this, so `fraction` never overshoots.
    const double curvature = sum_lanes(curvatures);
    gaps[event] = static_cast<float>(curvature);
    if (!(curvature > 0)) continue;
    const double penalty_curvature = sum_lanes(squares) * rows.compute_squared_norm(event) / l2;
    const double fraction = curvature / (curvature + penalty_curvature);
    for (std::size_t k = 0; k < length; k += lanes) {
      store(hn::MulAdd(splat(fraction), load(row + k), load(dual + k)), dual + k);
    }
    rows.scatter(event, -fraction / l2, row, weights);
  }
}

double sum_entropy(std::span<const double> probabilities) {
  vector sum = hn::Zero(d);
  for (std::size_t k = 0; k < probabilities.size(); k += lanes) {
    const vector p = load(&probabilities[k]);
    sum = hn::NegMulAdd(p, hn::Log(d, hn::Max(p, splat(1e-300))), sum);
  }
  return sum_lanes(sum);
}

}  // namespace
}  // namespace entrodraw::maxent::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace entrodraw::maxent::kernels {

HWY_EXPORT(sum_loss);
HWY_EXPORT(sweep_duals);
HWY_EXPORT(sum_entropy);

double sum_loss(const events& data, const double* weights, double* gradient, double* residuals,
                double* probabilities) {
  return HWY_DYNAMIC_DISPATCH(sum_loss)(data, weights, gradient, residuals, probabilities);
}

void sweep_duals(const events& data, std::span<const std::uint32_t> order, double l2, double* duals,
                 double* weights, float* gaps) {
  HWY_DYNAMIC_DISPATCH(sweep_duals)(data, order, l2, duals, weights, gaps);
}

double sum_entropy(std::span<const double> probabilities) {
  return HWY_DYNAMIC_DISPATCH(sum_entropy)(probabilities);
}

}  // namespace entrodraw::maxent::kernels
#endif
