#pragma once

#include "multivariate/candidate.hpp"

namespace entrodraw::joint {

/// The evaluations that validation takes without a limit, for a map with that acceptance.
double predict_validation_evaluations(const trained_model& model, double acceptance);

/// Sets the bound of a trained map, and measures its misplaced probability and the integral.
class map_validator {
 public:
  /// All the arguments must outlive this. `model` must have its tolerance set.
  map_validator(target_density& target, random_stream& random, const options& settings,
                trained_model& model);

  /// The trials that one set of points needs to certify a bound; none with partial unweighting.
  [[nodiscard]] double count_min_trials(double efficiency) const;
  [[nodiscard]] double count_min_evaluations(double acceptance) const;

  /// Adds points that were drawn before training saw them to the estimate of the integral. Each
  /// counts as `weight` times a point of validation.
  void add_training_set(const weight_statistics& weights, double weight);
  void discard_training_sets() { pool_ = {}; }

  /// Sets the model's measurements, or throws. The model's map must be that of `best`. `probe`
  /// covers the known violations of the bound, and may be null.
  void validate(const map_candidate& best, const map_pointer& probe);

 private:
  /// `count_min_trials`, which throws if they would take too long.
  [[nodiscard]] double require_feasible_trials(double efficiency) const;
  /// Draws at least `min_trials` new points, and more within `budget`. First checks that the limit
  /// on evaluations allows them and `later_trials` more.
  weight_statistics draw_set(double min_trials, double later_trials, evaluation_budget budget);
  void validate_by_holdout();
  void validate_by_confidence_limit();
  void choose_partial_bound();
  void record_misplaced(const weight_statistics& weights);

  target_density* target_;
  random_stream* random_;
  trained_model* model_;
  double tolerance_;
  bool has_limit_;
  const map_candidate* best_ = nullptr;
  map_pointer probe_;
  integral_pool pool_;
  bool has_validation_set_ = false;
};

}  // namespace entrodraw::joint
