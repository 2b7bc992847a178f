#pragma once

#include <cstddef>
#include <memory>

#include <entrodraw/options.hpp>

extern "C" {
#include <unuran.h>
}

namespace bench {

/// UNU.RAN's PINV at its default u-resolution of 1e-10. It converts to false if set-up fails.
class pinv {
 public:
  template <class Function>
  pinv(Function f, entrodraw::domain range, double centre, bool with_cdf = false) {
    unur_set_error_handler_off();
    using function_type = counting_function<Function>;
    const auto source = std::make_shared<function_type>(function_type{f});
    UNUR_DISTR* density = unur_distr_cont_new();
    unur_distr_set_extobj(density, source.get());
    unur_distr_cont_set_pdf(density, [](double x, const UNUR_DISTR* d) -> double {
      return (*static_cast<const function_type*>(unur_distr_get_extobj(d)))(x);
    });
    unur_distr_cont_set_domain(density, range.lower, range.upper);
    unur_distr_cont_set_center(density, centre);
    UNUR_PAR* settings = unur_pinv_new(density);
    unur_pinv_set_keepcdf(settings, with_cdf ? 1 : 0);
    if (UNUR_GEN* generator = unur_init(settings)) generator_.reset(generator, unur_free);
    unur_distr_free(density);
    evaluations_ = source->call_count;
    source_ = source;
  }

  explicit operator bool() const { return generator_ != nullptr; }
  [[nodiscard]] std::size_t evaluations() const { return evaluations_; }
  [[nodiscard]] double quantile(double u) const {
    return unur_pinv_eval_approxinvcdf(generator_.get(), u);
  }
  [[nodiscard]] double cdf(double x) const { return unur_pinv_eval_approxcdf(generator_.get(), x); }

 private:
  template <class Function>
  struct counting_function {
    double operator()(double x) const { return ++call_count, f(x); }
    Function f;
    mutable std::size_t call_count = 0;
  };

  std::shared_ptr<void> source_;  // PINV's cdf calls f.
  std::shared_ptr<UNUR_GEN> generator_;
  std::size_t evaluations_ = 0;
};

}  // namespace bench
