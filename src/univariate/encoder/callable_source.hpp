#pragma once

#include <exception>
#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "univariate/encoder/density_source.hpp"

namespace entrodraw::univariate {

/// A callable that returns f, or ln f if `is_logarithm`.
///
/// Training evaluates f at huge |x| on an infinite side, where functions such as std::cyl_bessel_k
/// throw. A `std::runtime_error` there counts as overflow, and is kept for `rethrow_exception`.
class callable_source final : public density_source {
 public:
  using batch_callable = std::function<void(const double* x, std::size_t count, double* values)>;

  callable_source(std::function<double(double)> function, bool is_logarithm,
                  search_mode mode = search_mode::sparse)
      : function_(std::move(function)), is_logarithm_(is_logarithm), mode_(mode) {}
  callable_source(batch_callable function, bool is_logarithm,
                  search_mode mode = search_mode::sparse)
      : batch_function_(std::move(function)), is_logarithm_(is_logarithm), mode_(mode) {}

  void evaluate(std::span<sample> samples, bool is_precise) override;
  [[nodiscard]] search_mode get_search_mode() const override { return mode_; }
  bool is_spurious_zero(double x, const sample& neighbour) override;
  void rethrow_exception(domain range) const override;

 private:
  void call_function(std::span<const double> x, std::span<double> values);
  template <class Action>
  bool try_call(std::span<const double> x, const Action& action);
  double evaluate_point(double x);
  void mark_range_errors();
  [[nodiscard]] const std::exception_ptr* find_exception(domain range) const;

  // Exactly one of the two is set.
  std::function<double(double)> function_;
  batch_callable batch_function_;
  bool is_logarithm_;
  search_mode mode_;
  std::map<double, std::exception_ptr> exceptions_;  // By x.
  std::vector<double> x_;
  std::vector<double> values_;
};

}  // namespace entrodraw::univariate
