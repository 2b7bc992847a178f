#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/callback.hpp>
#include <entrodraw/maxent/events.hpp>
#include <entrodraw/options.hpp>

namespace entrodraw::maxent {

/// The limit on features times labels.
inline constexpr std::size_t max_weights = std::size_t{1} << 27U;

enum class trainer {
  fast,  ///< Dual coordinate ascent, and L-BFGS where that is slow.
  gis,   ///< Generalized iterative scaling. No feature may be negative.
  iis,   ///< Improved iterative scaling. Likewise.
};

/// Training minimizes the objective, sum of -ln p(label | context) + l2 / 2 * sum of weight^2.
struct training_options {
  /// One over the variance of the Gaussian prior on each weight. Zero means no prior.
  double l2 = 1;
  trainer method = trainer::fast;
  /// The bound on the objective's relative distance from its minimum. Without a prior, each
  /// expected count is instead within tolerance / 10 * the feature's total of the observed one,
  /// and likewise for the difference between nearly dependent features.
  double tolerance = 1e-5;
  /// If not zero, stop after this many iterations and return the model, converged or not.
  std::size_t stop_after = 0;
  /// Called at each iteration. If it returns false, training throws `cancelled`.
  basic_callback<bool(const progress&)> on_progress;
};

struct training_report {
  std::size_t events = 0;
  std::size_t iterations = 0;
  double l2 = 0;
  double objective = 0;
  double log_likelihood = 0;  ///< The sum of ln p(label | context) over the training events.
  double gap = 0;  ///< The objective is at most this far above its minimum. Infinite if l2 is 0.
  bool converged = false;  ///< False only if `stop_after` ended training.
};

struct evaluation {
  std::size_t events = 0;
  /// Events whose label was not in the training data. They count as wrong, and make the log-loss
  /// infinite.
  std::size_t unknown_labels = 0;
  double accuracy = 0;  ///< From 0 to 1.
  double log_loss = 0;  ///< The mean of -ln p(label | context): the cross entropy in nats.
};

class conditional_model;

/// Returns a model that meets the tolerance, or throws.
ENTRODRAW_API conditional_model train(const events& data, const training_options& settings = {});

/// p(label | context), proportional to exp(sum of weight(feature, label) * value) over the
/// context's features. Unknown features are ignored. Copies share the immutable weights.
class ENTRODRAW_API conditional_model {
 public:
  // No move operations, so that a moved-from object keeps its weights.
  conditional_model(const conditional_model&) = default;
  conditional_model& operator=(const conditional_model&) = default;

  /// In the order of `labels()`.
  std::vector<double> probabilities(const context& input) const;
  /// Calls `visit` with the probabilities for each event in turn.
  void probabilities(const events& data,
                     const basic_callback<void(const std::vector<double>&)>& visit) const;
  /// The most probable label.
  const std::string& predict(const context& input) const;
  evaluation evaluate(const events& data) const;

  const vocabulary& labels() const noexcept;
  const vocabulary& features() const noexcept;
  /// Zero if either is unknown.
  double weight(std::string_view feature, std::string_view label) const;
  const training_report& report() const noexcept;

  std::string serialize() const;
  static conditional_model deserialize(std::string_view bytes);

 private:
  struct contents;
  friend conditional_model train(const events& data, const training_options& settings);
  explicit conditional_model(std::shared_ptr<const contents> shared)
      : contents_(std::move(shared)) {}

  std::shared_ptr<const contents> contents_;
};

}  // namespace entrodraw::maxent
