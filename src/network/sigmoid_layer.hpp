#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

namespace entrodraw::networks {

inline double sigmoid(double a) { return 1 / (1 + std::exp(-a)); }
inline double logit(double v) { return std::log(v / (1 - v)); }

/// logit v, limited to the range on which networks are trained.
inline double clamp_logit(double v) {
  constexpr double limit = 12;
  return std::clamp(logit(v), -limit, limit);
}

/// s(t; c) = sum of W (sigmoid(w (t - centre) + a . c) - 1/2) + b t + d . c + offset, where c are
/// the conditions. W, w and b are positive, so s increases with t.
///
/// The parameters are ln W, ln(w - min_rate), the centre and a for each unit, then d and the
/// offset, and last ln b if the layer has that term.
class sigmoid_layer {
 public:
  /// Keeps the tails of a density from decaying too slowly to be drawn.
  static constexpr double min_rate = 0.3;
  static constexpr std::size_t max_units = 256;

  struct response {
    double value = 0;
    double slope = 0;  ///< ds/dt.
  };

  sigmoid_layer() = default;
  sigmoid_layer(std::size_t units, std::size_t conditions, bool has_linear_term);

  [[nodiscard]] std::size_t units() const { return units_; }
  [[nodiscard]] std::size_t conditions() const { return conditions_; }
  [[nodiscard]] std::size_t unit_size() const { return 3 + conditions_; }
  [[nodiscard]] const std::vector<double>& parameters() const { return parameters_; }
  void set_parameters(const double* parameters);

  [[nodiscard]] response operator()(double t, const double* c) const;
  /// The same, and adds the gradient of p * s + q * ds/dt, where {p, q} is `get_weights(response)`.
  template <class Function>
  response differentiate(double t, const double* c, double* gradient, Function get_weights) const {
    std::array<activation, max_units> hidden;  // NOLINT(*-member-init)
    const response r = evaluate(t, c, hidden.data());
    add_gradient(t, c, hidden.data(), get_weights(r), gradient);
    return r;
  }

  /// Without a linear term, s ranges from bias - amplitude to bias + amplitude.
  [[nodiscard]] double compute_bias(const double* c) const;
  [[nodiscard]] double amplitude() const { return amplitude_; }
  /// Adds the gradient of `bias_weight` * bias + `amplitude_weight` * amplitude.
  void add_range_gradient(const double* c, double bias_weight, double amplitude_weight,
                          double* gradient) const;

  /// The t at which the layer's value is `s`, or a very large one if there is none.
  [[nodiscard]] double invert(double s, const double* c) const;

 private:
  struct activation {
    double centred;  ///< sigmoid - 1/2.
    double slope;
  };

  [[nodiscard]] std::size_t offset_index() const { return units_ * unit_size() + conditions_; }
  response evaluate(double t, const double* c, activation* hidden) const;
  void add_gradient(double t, const double* c, const activation* hidden, response weights,
                    double* gradient) const;

  std::size_t units_ = 0;
  std::size_t conditions_ = 0;
  std::vector<double> parameters_;
  std::vector<double> heights_;  ///< W.
  std::vector<double> rates_;    ///< w.
  double linear_ = 0;            ///< b.
  double amplitude_ = 0;
};

/// The encoder v = sigmoid(s(t; c)) of Miller and Horn, rescaled to span (0, 1).
double evaluate_cdf(const sigmoid_layer& layer, double t, const double* c);
double evaluate_quantile(const sigmoid_layer& layer, double v, const double* c);
/// ln dv/dt. Adds `weight` times its gradient to `gradient`, if that is not null.
double evaluate_log_density(const sigmoid_layer& layer, double t, const double* c,
                            double* gradient = nullptr, double weight = 1);

}  // namespace entrodraw::networks
