#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "console.hpp"
#include "model.hpp"
#include "parameter_values.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

class multivariate_model final : public model {
 public:
  multivariate_model(const multivariate& sampler, std::string title)
      : sampler_(sampler), title_(std::move(title)) {}

  model_type type() const override { return model_type::multivariate; }
  std::string serialize() const override { return sampler_.serialize(); }
  /// With partial unweighting, the weight of an event follows its coordinates.
  std::size_t dimension() const override { return sampler_.dimension() + (is_partial() ? 1 : 0); }

  report_fields make_report() const override {
    std::string names;
    std::vector<double> lower;
    std::vector<double> upper;
    for (const variable& range : sampler_.variables()) {
      names += (names.empty() ? "" : " ") + range.name;
      if (range.is_integer) names += integer_suffix;
      lower.push_back(range.lower);
      upper.push_back(range.upper);
    }
    const multivariate_report& report = sampler_.report();
    report_fields fields{{"kind", "multivariate"},
                         {"variables", names},
                         {"lower", lower},
                         {"upper", upper},
                         {"method", report.method}};
    if (report.evaluations > 0) {  // A fit to observations has no f to be checked against.
      append(fields, make_integral_fields(sampler_.integral()));
      if (is_partial()) fields.push_back({"unweighting", "partial"});
      append(fields, {{"tolerance", report.tolerance},
                      {"misplaced", report.misplaced},
                      {"misplaced_error", report.misplaced_error},
                      {"acceptance", report.acceptance},
                      {"smallest_volume", report.smallest_volume},
                      {"searched_volume", report.searched_volume},
                      {"evaluations", std::uint64_t{report.evaluations}}});
    }
    fields.push_back({"bytes", std::uint64_t{report.bytes}});
    return fields;
  }

  void draw(std::span<double> values, engine& rng) override {
    if (!is_partial()) {
      sampler_.generate_random(values, rng, tally_);
      return;
    }
    const std::size_t d = sampler_.dimension();
    std::vector<double> weights(values.size() / dimension());
    std::vector<double> points(weights.size() * d);
    sampler_.generate_events(points, weights, rng);
    for (std::size_t n = 0; n < weights.size(); ++n) {
      *std::copy_n(&points[n * d], d, &values[n * (d + 1)]) = weights[n];
    }
  }

  void print_warnings() const override {
    if (tally_.overweights == 0) return;
    warn(fmt::format(
        "{} of {} events were overweight, up to weight {:.3g}; misplaced is {:.2g}, tolerance {:g}",
        tally_.overweights, tally_.events, tally_.largest_weight, tally_.misplaced(),
        sampler_.report().tolerance));
  }

  std::string plot(std::size_t draw_count, engine& rng) override {
    constexpr std::size_t max_values = 50'000'000;
    if (is_partial()) {
      throw usage_error("plot requires unweighted events; train the model without --partial");
    }
    check_plot_count(draw_count, max_values / dimension());
    return plot_draws(title_, sampler_.variables(), draw_count, rng);
  }

  /// Averages equal batches, so that a long integration shows progress and can be cancelled.
  integral_result integrate(std::uint64_t evaluations, engine rng) const override {
    constexpr std::uint64_t max_batch_size = 2'000'000;
    const std::uint64_t batch_count = evaluations / max_batch_size + 1;
    const std::uint64_t batch_size = evaluations / batch_count;
    // The sums are relative to training's integral, so that they cannot overflow.
    const double log_scale = sampler_.integral().logarithm;
    double mean = 0;
    double variance = 0;
    for (std::uint64_t index = 0; index < batch_count; ++index) {
      report_progress({"integrating", index * batch_size});
      const integral_result batch = sampler_.integrate(batch_size, rng);
      const double term = std::copysign(std::exp(batch.logarithm - log_scale), batch.value) /
                          static_cast<double>(batch_count);
      mean += term;
      variance += std::pow(term * batch.error / batch.value, 2);
    }
    const double logarithm = log_scale + std::log(std::abs(mean));
    const double value = std::exp(logarithm);
    return {std::copysign(value, mean),
            std::isnan(variance) ? value : value * std::sqrt(variance) / std::abs(mean), logarithm};
  }

 private:
  bool is_partial() const { return sampler_.report().unweighting == unweighting::partial; }

  multivariate sampler_;
  std::string title_;
  tally tally_;
};

class multivariate_factory final : public model_factory {
 public:
  model_type type() const override { return model_type::multivariate; }

  model_pointer load(const std::string& path) const override {
    return make_model(entrodraw::load<multivariate>(path), path);
  }

  void add_training_options(command target) override {
    target.begin_group("Several variables");
    target.add_option("--var", "NAME=LOW:HIGH", ranges_,
                      "A variable and its range, with :int for integers; give 2 to 64");
    target.add_flag("--partial", is_partial_,
                    "Partial unweighting: f may be negative, and a weight follows each point");
    target.add_option("--warm-start", "FILE", warm_start_path_,
                      "A model of a similar f, from which training starts");
    target.add_option("--point", "X,Y,...", points_, "The position of a narrow peak of f");
    target.add_count("--training-seed", seed_, "The seed of the training points (default: 0)");
  }

  std::string_view find_training_option() const override {
    return find_given({{"--var", !ranges_.empty()},
                       {"--partial", is_partial_},
                       {"--warm-start", !warm_start_path_.empty()},
                       {"--point", !points_.empty()},
                       {"--training-seed", seed_.has_value()}});
  }

  model_pointer train(const training_request& request) const override {
    auto [formula, is_logarithm, domain_text, settings, is_integer] = request;
    if (formula.empty() || ranges_.size() < 2 || !domain_text.empty()) {
      throw usage_error(
          "several variables require a formula and a --var for each, as in --var x=0:1 "
          "--var y=0:inf; one variable requires --domain instead, as in --domain E=0:inf");
    }
    std::vector<variable> variables;
    variables.reserve(ranges_.size());
    for (std::string_view text : ranges_) {
      const bool has_suffix = text.ends_with(integer_suffix);
      if (has_suffix) text.remove_suffix(integer_suffix.size());
      variables.emplace_back(parse_variable(text, "--var")).is_integer = has_suffix;
    }
    if (is_partial_) settings.unweighting = unweighting::partial;
    std::optional<multivariate> previous;
    if (!warm_start_path_.empty()) {
      settings.warm_start = &previous.emplace(entrodraw::load<multivariate>(warm_start_path_));
    }
    settings.seed = seed_.value_or(0);
    for (const std::string& text : points_) {
      const std::vector<double> point = parse_numbers(text, "--point");
      if (point.size() != variables.size())
        throw_usage_error("--point must have {} numbers, got '{}'", variables.size(), text);
      settings.points.insert(settings.points.end(), point.begin(), point.end());
    }
    return make_model(is_logarithm ? multivariate(log_density(formula), variables, settings)
                                   : multivariate(formula, variables, settings),
                      request.make_title());
  }

 private:
  std::vector<std::string> ranges_;
  std::vector<std::string> points_;
  std::optional<std::uint64_t> seed_;
  bool is_partial_ = false;
  std::string warm_start_path_;
};

}  // namespace

model_pointer make_model(const multivariate& sampler, std::string title) {
  return std::make_unique<multivariate_model>(sampler, std::move(title));
}

factory_pointer make_multivariate_factory() { return std::make_unique<multivariate_factory>(); }

}  // namespace entrodraw::cli
