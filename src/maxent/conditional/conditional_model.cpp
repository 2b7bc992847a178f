#include <entrodraw/maxent/conditional.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include "io/model_file.hpp"
#include "maxent/conditional/feature_limits.hpp"
#include "maxent/conditional/training.hpp"
#include "support/floating_point.hpp"

namespace entrodraw::maxent {
namespace {

/// Times `max_magnitude`, this is still far from overflow.
constexpr double max_weight_magnitude = 1e50 * max_magnitude;

size_t find_argmax(const std::vector<double>& values) {
  return std::ranges::max_element(values) - values.begin();
}

/// Replaces scores by probabilities, and returns ln Z.
double apply_softmax(std::vector<double>& scores) {
  const double max_score = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - max_score);
  for (double& score : scores) score /= total;
  return max_score + std::log(total);
}

/// The index in `known` of each name in `source`.
std::vector<std::optional<std::uint32_t>> translate_indices(const vocabulary& source,
                                                            const vocabulary& known) {
  std::vector<std::optional<std::uint32_t>> indices;
  indices.reserve(source.size());
  for (const std::string& name : source.names()) indices.push_back(known.find(name));
  return indices;
}

vocabulary read_vocabulary(io::reader& in) {
  vocabulary names;
  for (const std::string& name : in.get_strings()) {
    const size_t expected = names.size();
    io::reader::require(names.add(name) == expected, "a name occurs twice");
  }
  return names;
}

}  // namespace

struct conditional_model::contents {
  vocabulary labels;
  vocabulary features;
  std::vector<double> weights;  ///< A row of labels for each feature.
  training_report report;

  void add_scores(std::optional<std::uint32_t> feature, double value,
                  std::vector<double>& scores) const {
    if (!feature) return;
    const double* row = &weights[*feature * labels.size()];
    for (size_t k = 0; k < scores.size(); ++k) scores[k] += value * row[k];
  }

  /// Calls `visit(event, scores)`.
  template <class Visit>
  void for_each_score(const events& data, Visit visit) const {
    const auto indices = translate_indices(data.features(), features);
    std::vector<double> scores;
    for (size_t event = 0; event < data.size(); ++event) {
      scores.assign(labels.size(), 0);
      for (size_t e = data.starts()[event]; e < data.starts()[event + 1]; ++e) {
        add_scores(indices[data.feature_ids()[e]], get_entry_value(data, e), scores);
      }
      visit(event, scores);
    }
  }
};

conditional_model train(const events& data, const training_options& settings) {
  const support::floating_point_guard guard;
  training_state state(data, settings);
  run_trainer(state);
  auto trained = std::make_shared<conditional_model::contents>();
  trained->labels = data.labels();
  trained->features = data.features();
  trained->report = state.report();
  trained->weights.reserve(data.features().size() * data.labels().size());
  for (Index first = 0; first < state.weights.size(); first += state.row_length()) {
    const double* row = &state.weights[first];
    trained->weights.insert(trained->weights.end(), row, row + data.labels().size());
  }
  return conditional_model(std::move(trained));
}

std::vector<double> conditional_model::probabilities(const context& input) const {
  check_feature_values(input);
  std::vector<double> scores(labels().size());
  for (const auto& [name, x] : input) contents_->add_scores(features().find(name), x, scores);
  apply_softmax(scores);
  return scores;
}

void conditional_model::probabilities(
    const events& data, const basic_callback<void(const std::vector<double>&)>& visit) const {
  contents_->for_each_score(data, [&](size_t /*event*/, std::vector<double>& scores) {
    apply_softmax(scores);
    visit(scores);
  });
}

const std::string& conditional_model::predict(const context& input) const {
  return labels().names()[find_argmax(probabilities(input))];
}

evaluation conditional_model::evaluate(const events& data) const {
  if (data.size() == 0) throw invalid_argument("evaluate: data has no events");
  const auto indices = translate_indices(data.labels(), labels());
  evaluation result{data.size(), 0, 0, 0};
  contents_->for_each_score(data, [&](size_t event, std::vector<double>& scores) {
    const std::optional<std::uint32_t> label = indices[data.label_ids()[event]];
    if (!label) {
      ++result.unknown_labels;
      result.log_loss = inf;
      return;
    }
    if (find_argmax(scores) == *label) ++result.accuracy;
    const double label_score = scores[*label];
    result.log_loss += apply_softmax(scores) - label_score;
  });
  result.accuracy /= static_cast<double>(data.size());
  result.log_loss /= static_cast<double>(data.size());
  return result;
}

const vocabulary& conditional_model::labels() const noexcept { return contents_->labels; }
const vocabulary& conditional_model::features() const noexcept { return contents_->features; }
const training_report& conditional_model::report() const noexcept { return contents_->report; }

double conditional_model::weight(std::string_view feature, std::string_view label) const {
  const auto row = features().find(feature);
  const auto label_index = labels().find(label);
  return row && label_index ? contents_->weights[*row * labels().size() + *label_index] : 0;
}

std::string conditional_model::serialize() const {
  io::writer out(model_type::maxent_conditional);
  out.put_strings(labels().names());
  out.put_strings(features().names());
  out.put_vector(contents_->weights);
  const training_report& summary = report();
  for (const std::uint64_t count : {summary.events, summary.iterations}) out.put(count);
  for (const double value : {summary.l2, summary.objective, summary.log_likelihood, summary.gap}) {
    out.put(value);
  }
  out.put(summary.converged);
  return out.finish();
}

conditional_model conditional_model::deserialize(std::string_view bytes) {
  io::reader in(bytes, model_type::maxent_conditional);
  auto loaded = std::make_shared<contents>();
  loaded->labels = read_vocabulary(in);
  loaded->features = read_vocabulary(in);
  loaded->weights = in.get_vector<double>();
  training_report& summary = loaded->report;
  for (size_t* count : {&summary.events, &summary.iterations}) *count = in.get<std::uint64_t>();
  for (double* value : {&summary.l2, &summary.objective, &summary.log_likelihood, &summary.gap}) {
    *value = in.get<double>();
    io::reader::require(!std::isnan(*value), "the report contains a NaN");
  }
  summary.converged = in.get<bool>();
  in.finish();
  io::reader::require(loaded->labels.size() > 0, "there are no labels");
  io::reader::require(loaded->weights.size() == loaded->features.size() * loaded->labels.size(),
                      "the weight count is not features times labels");
  const auto is_in_range = [](double weight) { return std::abs(weight) <= max_weight_magnitude; };
  io::reader::require(std::ranges::all_of(loaded->weights, is_in_range),
                      "a weight is not finite, or too large");
  return conditional_model(std::move(loaded));
}

}  // namespace entrodraw::maxent
