#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/entrodraw.hpp>

#include "command.hpp"
#include "console.hpp"
#include "option_groups.hpp"

// The commands in model_commands.cpp work on every kind of model. To add a kind, implement `model`
// and `model_factory`, and list the factory at the end of this file and in `model_options`.

namespace entrodraw::cli {

enum class tail { lower, upper };

/// Element i names the `interpolation` with the value i + 1.
inline constexpr std::array law_names{"histogram", "linear", "log-x", "log-y", "log-log"};

/// A trained model of any kind. An operation that a kind does not override throws `usage_error`.
class model {
 public:
  virtual ~model() = default;

  virtual model_type type() const = 0;
  virtual std::string serialize() const = 0;
  virtual report_fields make_report() const = 0;

  /// Restricts the draws and the quantiles to an interval.
  virtual void set_cut(domain cut);

  /// The number of values in one draw.
  virtual std::size_t dimension() const { return 1; }
  /// Fills `values` with consecutive draws.
  virtual void draw(std::span<double> values, engine& rng);
  /// If so, text has no exponents, and `draw_integers` gives the draws without rounding.
  virtual bool has_integer_values() const { return false; }
  virtual void draw_integers(std::span<std::int64_t> values, engine& rng);
  /// Called after the last draw.
  virtual void print_warnings() const {}

  virtual double quantile(double u, tail side) const;
  virtual double cdf(double x, tail side) const;
  /// A new Monte Carlo estimate, for a kind that has one.
  virtual integral_result integrate(std::uint64_t evaluations, engine rng) const;
  /// Returns an SVG document.
  virtual std::string plot(std::size_t draw_count, engine& rng);
  /// Returns a source file that defines the quantile function `name`.
  virtual std::string export_source(language target, const std::string& name) const;

 protected:
  /// Returns an SVG with a histogram of each variable, and of each pair.
  std::string plot_draws(const std::string& title, const std::vector<variable>& variables,
                         std::size_t draw_count, engine& rng);
};

/// Throws `usage_error` unless --count is from 1 to `max_count`.
void check_plot_count(std::size_t count, std::size_t max_count);

using model_pointer = std::unique_ptr<model>;

// `title` appears in plots and exported source. Drawing requires values for all of a family's
// parameters, and for the conditions `x` of a conditional or a network.
model_pointer make_model(const distribution<>& sampler, std::string title);
model_pointer make_model(const family& sampler, std::string title,
                         const std::vector<constant>& values = {});
model_pointer make_model(const discrete& sampler);
model_pointer make_model(const discrete_family& sampler, const std::vector<constant>& values);
model_pointer make_model(const multivariate& sampler, std::string title);
model_pointer make_model(const conditional& sampler, std::vector<double> x = {});
model_pointer make_model(const network& sampler, std::vector<double> x = {});

report_fields make_integral_fields(const integral_result& integral);
/// NAME=LOW:HIGH for each variable.
std::vector<std::string> format_ranges(const std::vector<variable>& variables);

/// The values of the options that every kind of model has.
struct training_request {
  std::string formula;  ///< Empty if none was given.
  bool is_logarithm = false;
  std::string domain_text;  ///< LOW:HIGH, or empty. A family's limits may be formulas.
  options settings;
  bool is_integer = false;  ///< Whether the domain ended in :int.

  std::string make_title() const { return is_logarithm ? "ln f = " + formula : formula; }
};

/// Loads or trains one kind of model, and stores the options that only this kind has.
class model_factory {
 public:
  virtual ~model_factory() = default;

  virtual model_type type() const = 0;
  virtual bool can_load(model_type file_type) const { return file_type == type(); }
  virtual model_pointer load(const std::string& path) const = 0;
  virtual model_pointer train(const training_request& request) const;

  /// Training options define a new model of this kind.
  virtual void add_training_options(command /*target*/) {}
  /// Drawing options apply to a trained model.
  virtual void add_drawing_options(command /*target*/) {}
  /// These two return the name of an option that was given, or "".
  virtual std::string_view find_training_option() const { return {}; }
  virtual std::string_view find_drawing_option() const { return {}; }
};

/// For a kind that has no options, and whose `Model` is constructed from a path.
template <class Model, model_type Type>
class load_only_factory final : public model_factory {
 public:
  model_type type() const override { return Type; }
  model_pointer load(const std::string& path) const override {
    return std::make_unique<Model>(path);
  }
};

using factory_pointer = std::unique_ptr<model_factory>;

/// The options that name a saved model or define a new one.
class model_options {
 public:
  enum class purpose { storing, drawing };

  void add_to(command target, purpose use);
  model_pointer load_or_train() const;

 private:
  model_type select_type() const;
  training_request make_request() const;

  std::vector<factory_pointer> factories_;
  std::string path_;
  std::string formula_;
  std::string domain_;
  std::vector<std::string> constants_;
  bool is_logarithm_ = false;
  training_options training_;
  std::optional<std::uint64_t> max_evaluations_;
  std::optional<double> max_seconds_;
  std::optional<std::uint64_t> threads_;
  std::string cut_;
};

factory_pointer make_distribution_factory();
factory_pointer make_family_factory();
factory_pointer make_conditional_factory();
factory_pointer make_solution_factory();
factory_pointer make_classifier_factory();
factory_pointer make_multivariate_factory();

}  // namespace entrodraw::cli
