// entrodraw maxent train, test and predict, and the model that they use.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include <entrodraw/maxent/conditional.hpp>

#include "command.hpp"
#include "console.hpp"
#include "model.hpp"
#include "option_groups.hpp"

namespace entrodraw::cli {
namespace {

constexpr const char* events_help = "One event a line, plain or gzipped; - is standard input";

/// Each command adds options for the members that it uses.
struct classifier_arguments {
  std::string model_path;
  std::string events_path = "-";
  output_options output;
  std::optional<double> l2;
  std::string trainer;
  std::optional<double> tolerance;
  std::optional<std::uint64_t> stop_after;
  std::optional<std::uint64_t> top;
  bool is_unlabelled = false;
  bool is_json = false;
};

report_fields make_classifier_report(const maxent::conditional_model& classifier) {
  const maxent::training_report& report = classifier.report();
  return {{"events", report.events},
          {"features", classifier.features().size()},
          {"labels", classifier.labels().size()},
          {"l2", report.l2},
          {"iterations", report.iterations},
          {"objective", report.objective},
          {"log_likelihood", report.log_likelihood},
          {"gap", report.gap},
          {"status", report.converged ? "converged" : "stopped early"}};
}

class classifier_model final : public model {
 public:
  explicit classifier_model(const std::string& path)
      : classifier_(load<maxent::conditional_model>(path)) {}

  model_type type() const override { return model_type::maxent_conditional; }
  std::string serialize() const override { return classifier_.serialize(); }
  report_fields make_report() const override { return make_classifier_report(classifier_); }

 private:
  maxent::conditional_model classifier_;
};

/// The `top` most probable labels with their probabilities `p`, or only the first label if it is 0.
std::string format_prediction(const std::vector<std::string>& labels, const std::vector<double>& p,
                              std::size_t top) {
  std::vector<std::size_t> order(p.size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t count = std::clamp<std::size_t>(top, 1, p.size());
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count), {},
                            [&](std::size_t k) { return std::pair(-p[k], k); });
  if (top == 0) return labels[order[0]] + "\n";
  order.resize(count);
  std::string line;
  for (const std::size_t k : order) line += fmt::format("{}\t{:.9g}\t", labels[k], p[k]);
  line.back() = '\n';
  return line;
}

}  // namespace

factory_pointer make_classifier_factory() {
  return std::make_unique<load_only_factory<classifier_model, model_type::maxent_conditional>>();
}

void add_maxent_train_command(command parent) {
  command target = parent.add_subcommand(
      "train", "Train p(label | features) on lines of a label, then feature or feature:value",
      {"maxent train train.events --l2 1 -o tagger.edraw --json",
       "maxent train train.events.gz --trainer iis --stop-after 100 -o tagger.edraw"});
  const auto args = std::make_shared<classifier_arguments>();
  target.add_option("events", "FILE", args->events_path, events_help, presence::required);
  args->output.add_to(target);
  target.add_number("--l2", args->l2, "The prior's inverse variance, or 0 for none (default: 1)");
  target.add_choice("--trainer", {"fast", "gis", "iis"}, args->trainer, "Default: fast");
  target.add_number("--tolerance", args->tolerance,
                    "The objective's maximum relative excess over its minimum (default: 1e-5)");
  target.add_count("--stop-after", args->stop_after,
                   "Save the model after this many iterations, converged or not");
  target.set_action([=] {
    maxent::training_options settings;
    settings.l2 = args->l2.value_or(settings.l2);
    settings.tolerance = args->tolerance.value_or(settings.tolerance);
    if (args->trainer == "gis") settings.method = maxent::trainer::gis;
    if (args->trainer == "iis") settings.method = maxent::trainer::iis;
    settings.stop_after = args->stop_after.value_or(0);
    settings.on_progress = show_progress;
    const auto classifier = maxent::train(maxent::read_events(args->events_path), settings);
    args->output.write_model(classifier.serialize(), make_classifier_report(classifier));
    if (!classifier.report().converged) warn("training stopped before it converged");
    if (classifier.features().size() == 0)
      warn("the events have no features; separate words with spaces or tabs");
  });
}

void add_maxent_test_command(command parent) {
  command target =
      parent.add_subcommand("test", "Print a model's accuracy and log-loss on labelled events",
                            {"maxent test tagger.edraw test.events --json"});
  const auto args = std::make_shared<classifier_arguments>();
  target.add_option("model", "FILE", args->model_path, "From `maxent train`", presence::required);
  target.add_option("events", "FILE", args->events_path, events_help, presence::required);
  target.add_flag("--json", args->is_json, "Print JSON");
  target.set_action([=] {
    const auto classifier = load<maxent::conditional_model>(args->model_path);
    const maxent::evaluation result = classifier.evaluate(maxent::read_events(args->events_path));
    if (result.unknown_labels > 0) {
      warn(fmt::format("the log-loss is infinite, since {} events have an unknown label",
                       result.unknown_labels));
    }
    print_report({{"events", result.events},
                  {"unknown_labels", result.unknown_labels},
                  {"accuracy", result.accuracy},
                  {"log_loss", result.log_loss}},
                 args->is_json);
  });
}

void add_maxent_predict_command(command parent) {
  command target =
      parent.add_subcommand("predict", "Print the most probable label of each event",
                            {"maxent predict tagger.edraw test.events",
                             "maxent predict tagger.edraw --unlabelled --top 3 < new.events"});
  const auto args = std::make_shared<classifier_arguments>();
  target.add_option("model", "FILE", args->model_path, "From `maxent train`", presence::required);
  target.add_option("events", "FILE", args->events_path, events_help);
  target.add_count("--top", args->top, "Print this many labels, each with its probability");
  target.add_flag("--unlabelled", args->is_unlabelled, "Lines start with a feature, not a label");
  target.set_action([=] {
    using format = maxent::event_format;
    const auto classifier = load<maxent::conditional_model>(args->model_path);
    const maxent::events data = maxent::read_events(
        args->events_path, args->is_unlabelled ? format::unlabelled : format::labelled);
    const auto is_feature = [&](const std::string& word) {
      return classifier.features().find(word.substr(0, word.rfind(':'))) &&
             !classifier.labels().find(word);
    };
    if (std::ranges::any_of(data.labels().names(), is_feature))
      warn("a line's first word was skipped as its label, but is a feature; try --unlabelled");
    classifier.probabilities(data, [&](const std::vector<double>& p) {
      print(format_prediction(classifier.labels().names(), p, args->top.value_or(0)));
    });
  });
}

}  // namespace entrodraw::cli
