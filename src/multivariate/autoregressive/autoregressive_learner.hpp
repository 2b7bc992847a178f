#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "multivariate/autoregressive/autoregressive_map.hpp"
#include "multivariate/autoregressive/soap.hpp"
#include "multivariate/model/point_cloud.hpp"
#include "multivariate/search/target.hpp"

namespace entrodraw::joint {

/// Trains an autoregressive map q by replaying every stored evaluation of f.
///
/// With w = f / q, it minimizes E_q[w^order], a Renyi divergence. Order 1 is the limit that
/// maximizes the integral of f ln q, and higher orders flatten the largest weights. The gradient is
/// E_q[(w^order / E_q[w^order] - 1) grad ln q]. Its second term has mean zero, but cancels the
/// noise of the first as q approaches f, and lets the points where f = 0 shape the cuts.
class autoregressive_learner {
 public:
  /// `target` and `random` must outlive this. The first map is a broad product around `mass`, or
  /// else `initial`, moved onto `mass` along the axes where it is far from it.
  autoregressive_learner(target_density& target, random_stream& random, const point_cloud& mass,
                         std::optional<autoregressive_data> initial);

  /// The trial cost of the maps that this trains.
  static double predict_trial_cost(std::size_t dimension);
  /// The fraction of a round's evaluations to draw from the map. `replay` takes the rest.
  [[nodiscard]] double get_drawn_fraction(double progress) const;

  /// Stores an evaluation at `x`, which was drawn from the density g.
  void add_evaluation(const double* x, double log_f, double log_g, double log_q);
  /// Takes gradient steps on about `point_count` stored points, which later include those in
  /// the target's log. The position of `round` in
  /// [0, round_count) sets the learning rate and the order.
  void replay(double point_count, int round, int round_count);
  [[nodiscard]] map_pointer make_map() const;

 private:
  /// The densities are those of the standardized variables.
  struct evaluation {
    double log_f;
    float log_g;
    float log_q;  ///< When the point was last replayed.
  };

  /// The two terms of a point's coefficient in the gradient.
  struct gradient_terms {
    double positive;
    double baseline;
  };

  /// The training state of one variable. Each is a separate job for a thread.
  struct conditional_state {
    std::vector<soap_optimizer> optimizers;  ///< One for each layer.
    simd::float_vector gradient;
    simd::float_vector hidden;
    simd::float_vector slopes;
    simd::float_vector outputs;
    simd::float_vector y;
    simd::float_vector log_q;
  };

  /// Whether `fitted_mass_` is far from `mass` along `axis`.
  [[nodiscard]] bool is_far(const extent& mass, std::size_t axis) const;
  /// Applies to the standardization of `axis` the affine map from `fitted_mass_` to `mass`.
  void move_axis(const extent& mass, std::size_t axis);
  /// Standardizes the variables by `mass` and starts new perceptrons, or moves a warm map onto it.
  void initialize(const extent& mass);
  /// Calls `initialize` if the stored points show that the standardization is far off, and converts
  /// them. Returns whether it did.
  bool restandardize();
  void add_conditional(std::size_t axis);
  /// Sets `log_unit_` and `max_weight_` from the evaluations from index `first` on, unless f is
  /// zero at all of them.
  void update_weight_scale(std::size_t first);
  /// Sets the defensive weight, `log_steep_limit_` and `total_weight_decay_`.
  void set_regularization(double variance);
  /// The number of calls of `explore_outliers` in the round at `progress`.
  [[nodiscard]] int count_generations(double progress) const;
  /// Evaluates and stores `count` points near those from index `first` on that have the largest
  /// weights.
  void explore_outliers(std::size_t first, std::size_t count);
  /// Stores points whose density is unknown. Each weight of `cloud` is ln f.
  void add_search_points(const point_cloud& cloud, double power);
  [[nodiscard]] gradient_terms compute_terms(const evaluation& point, double order) const;
  [[nodiscard]] std::vector<double> compute_priorities(double order);
  simd::perceptron_block get_block(std::size_t axis);
  /// Evaluates the conditionals at the points of `batch`, and updates their `log_q`.
  void evaluate_batch(const std::vector<std::size_t>& batch);
  void apply_gradient(const simd::float_vector& coefficients, double rate, double weight_decay);

  target_density* target_;
  random_stream* random_;
  bool is_warm_;
  bool has_sampled_margins_ = false;  ///< `choose_face_margins` has run.
  autoregressive_data data_;
  extent fitted_mass_;  ///< The mass that the perceptrons started from, in warped variables.
  std::vector<standardized_axis> axes_;
  std::vector<conditional_state> conditionals_;
  simd::float_vector features_;

  std::vector<float> coordinates_;  ///< y, for each point of `evaluations_`.
  std::vector<evaluation> evaluations_;
  std::size_t drawn_count_ = 0;     ///< The size of `evaluations_` before the last exploration.
  std::size_t explored_count_ = 0;  ///< Its size after that.
  double log_unit_ = -inf;          ///< ln of the mean of the capped weights.
  double max_weight_ = 1;           ///< The cap, in that unit.
  double log_steep_limit_ = 0;      ///< Beyond this ln w, the loss grows linearly with w.
  double total_weight_decay_ = 0;
  double mean_positive_ = 1;  ///< The mean of `positive` over that of `baseline`.
};

}  // namespace entrodraw::joint
