#include <entrodraw/maxent/conditional.hpp>

#include <hwy/targets.h>
#include <zlib.h>

#include <cmath>
#include <map>
#include <random>
#include <utility>

#include <entrodraw/model_file.hpp>

#include "io/model_file.hpp"
#include "maxent/error_checks.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace {

using namespace entrodraw::maxent;

struct example {
  std::string label;
  context features;
};

/// Three overlapping classes, with binary features that vary in number, and one real feature.
std::vector<example> make_noisy_examples(double unit = 1, double offset = 0) {
  std::mt19937_64 random(7);
  std::vector<example> examples(120);
  for (example& each : examples) {
    const auto label = random() % 3;
    each.label = std::string(1, static_cast<char>('a' + label));
    const double size = static_cast<double>(random() % 100 + 20 * label) / 70;
    each.features = {"bias", {"size", unit * size + offset}};
    for (std::size_t f = 0; f < 4; ++f) {
      if (random() % 5 < (f == label ? 3U : 1U)) each.features.emplace_back(std::to_string(f));
    }
  }
  return examples;
}

events make_events(const std::vector<example>& examples) {
  events data;
  for (const example& each : examples) data.add(each.label, each.features);
  return data;
}

training_options make_options(trainer method, double l2, double tolerance) {
  training_options settings;
  settings.method = method;
  settings.l2 = l2;
  settings.tolerance = tolerance;
  return settings;
}

/// The dual, the entropy and the gradient, computed independently from a model's weights.
struct reference_values {
  reference_values(const conditional_model& model, const std::vector<example>& examples) {
    std::map<std::pair<std::string, std::string>, double> observed;
    std::map<std::pair<std::string, std::string>, double> expected;
    for (const auto& [label, features] : examples) {
      std::map<std::string, double> exponentials;
      double z = 0;
      for (const std::string& other : model.labels().names()) {
        double score = 0;
        for (const auto& [name, value] : features) score += value * model.weight(name, other);
        z += exponentials[other] = std::exp(score);
      }
      dual -= std::log(z);
      for (const auto& [other, exponential] : exponentials) {
        entropy -= exponential / z * std::log(exponential / z);
        for (const auto& [name, value] : features)
          expected[{name, other}] += value * exponential / z;
      }
      for (const auto& [name, value] : features) observed[{name, label}] += value;
    }
    for (const auto& [key, count] : expected) {
      const double weight = model.weight(key.first, key.second);
      dual += weight * observed[key];
      max_gradient =
          std::max(max_gradient, std::abs(observed[key] - count - model.report().l2 * weight));
    }
  }

  double dual = 0;  ///< sum of weight * observed count - sum of ln Z(h).
  double entropy = 0;
  double max_gradient = 0;
};

}  // namespace

TEST_CASE("all three trainers reach the same optimum, where the dual is the log-likelihood") {
  const double l2 = GENERATE(0.0, 0.05, 1.0);
  const std::vector<example> examples = make_noisy_examples();
  const events data = make_events(examples);
  const double tolerance = l2 > 0 ? 1e-12 : 1e-7;
  const conditional_model fast = train(data, make_options(trainer::fast, l2, tolerance));
  for (const trainer method : {trainer::fast, trainer::gis, trainer::iis}) {
    CAPTURE(l2, method);
    const conditional_model model = train(data, make_options(method, l2, tolerance));
    const reference_values reference(model, examples);
    CHECK(model.report().converged);
    CHECK(reference.max_gradient < 2e-4);
    CHECK_THAT(model.report().objective, WithinRel(fast.report().objective, 1e-10));
    CHECK_THAT(model.probabilities({"bias", "1"})[0],
               WithinAbs(fast.probabilities({"bias", "1"})[0], 1e-5));
    CHECK_THAT(reference.dual, WithinRel(model.report().log_likelihood, 1e-12));
    CHECK_THAT(reference.dual, WithinRel(-120 * model.evaluate(data).log_loss, 1e-12));
    // Maximum likelihood is maximum entropy.
    if (l2 == 0) CHECK_THAT(reference.entropy, WithinRel(-reference.dual, 1e-6));
  }
}

TEST_CASE("iterative scaling never decreases the likelihood, and IIS converges faster than GIS") {
  const events data = make_events(make_noisy_examples());
  const double l2 = GENERATE(0.0, 2.0);
  std::map<trainer, double> objectives;
  for (const trainer method : {trainer::gis, trainer::iis}) {
    training_options settings = make_options(method, l2, 1e-12);
    objectives[method] = 120 * std::log(3);
    for (settings.stop_after = 1; settings.stop_after <= 40; ++settings.stop_after) {
      const training_report report = train(data, settings).report();
      CHECK(report.iterations == settings.stop_after);
      CHECK_FALSE(report.converged);
      CHECK(report.objective < std::exchange(objectives[method], report.objective));
    }
  }
  CHECK(objectives[trainer::iis] < objectives[trainer::gis]);
}

TEST_CASE("the reported gap bounds the distance to the optimum") {
  const events data = make_events(make_noisy_examples());
  const double minimum = train(data, make_options(trainer::iis, 1, 1e-13)).report().objective;
  for (const double tolerance : {1e-1, 1e-3, 1e-5, 1e-8}) {
    const training_report report = train(data, make_options(trainer::fast, 1, tolerance)).report();
    CHECK(report.objective - minimum <= report.gap);
    CHECK(report.gap <= tolerance * minimum);
  }
}

TEST_CASE("the fast trainer converges for any units and offsets of real features") {
  const auto [unit, offset] =
      GENERATE(std::pair(1e9, 0.0), std::pair(-1e-9, 0.0), std::pair(1.0, 2e4));
  CAPTURE(unit, offset);
  const training_options no_prior = make_options(trainer::fast, 0, 1e-10);
  const events data = make_events(make_noisy_examples(unit, offset));
  CHECK_THAT(
      train(data, no_prior).report().objective,
      WithinRel(train(make_events(make_noisy_examples()), no_prior).report().objective, 1e-8));
  CHECK(train(data).report().converged);
}

TEST_CASE("a difference between two large features is fitted in few iterations") {
  const events times = read_events(ENTRODRAW_TEST_DATA "/samples/start_end_times.events");
  const training_report report = train(times).report();
  CHECK(report.iterations < 100);
  CHECK_THAT(report.objective, WithinRel(421.34537, 1e-5));

  // An orthogonal map of two features does not change the minimum, with or without a prior.
  const auto [offset, unit] = GENERATE(std::pair(1e9, 1.0), std::pair(1e11, 1e7));
  const double l2 = GENERATE(0.0, 1.0);
  CAPTURE(offset, unit, l2);
  std::mt19937_64 random(3);
  events original;
  events rotated;
  for (int i = 0; i < 300; ++i) {
    const auto label = random() % 3;
    const double start = unit * (offset + static_cast<double>(random() % 100'000));
    const double end = start + unit * static_cast<double>(random() % 200 + 50 * label);
    original.add(std::to_string(label), {"bias", {"start", start}, {"end", end}});
    rotated.add(std::to_string(label), {"bias",
                                        {"sum", (end + start) / std::sqrt(2)},
                                        {"difference", (end - start) / std::sqrt(2)}});
  }
  const training_options settings = make_options(trainer::fast, l2, 1e-5);
  const conditional_model model = train(original, settings);
  CHECK(model.report().iterations < 100);
  CHECK_THAT(model.report().objective,
             WithinRel(train(rotated, settings).report().objective, 1e-5));
  CHECK_THAT(model.evaluate(original).log_loss * 300,
             WithinRel(-model.report().log_likelihood, 1e-5));
}

TEST_CASE("large feature values and outliers do not cause false convergence") {
  const auto get_objective = [](const std::vector<example>& examples) {
    const training_report report = train(make_events(examples)).report();
    CHECK(report.gap <= 1e-5 * report.objective);
    return report.objective;
  };
  // From this size up, the prior has no effect on the feature.
  const double expected = get_objective(make_noisy_examples(1e6));
  for (const double unit : {1e12, 1e30, 1e90}) {
    CHECK_THAT(get_objective(make_noisy_examples(unit)), WithinRel(expected, 1e-5));
  }
  // The model predicts this outlier's label with certainty.
  std::vector<example> examples = make_noisy_examples();
  const double without_outlier = get_objective(examples);
  examples.push_back({"c", {"bias", {"size", GENERATE(1e8, 1e16)}}});
  CHECK_THAT(get_objective(examples), WithinRel(without_outlier, 1e-5));
}

TEST_CASE("every instruction set trains the same model") {
  events data;
  for (int i = 0; i < 400; ++i)
    data.add(std::to_string(i * i % 37), {"bias", {std::to_string(i % 9), 0.1 * (i % 7)}});
  const training_options strict = make_options(trainer::fast, 1, 1e-11);
  const double objective = train(data, make_options(trainer::iis, 1, 1e-11)).report().objective;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    CHECK_THAT(train(data, strict).report().objective, WithinRel(objective, 2e-11));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("training handles empty contexts, separable labels and unknown labels") {
  events data;
  data.add("yes", {});
  CHECK(train(data).predict({"unseen"}) == "yes");
  data.add("no", {"x", {"never", 0}});
  data.add("yes", {"y", "y"});
  for (const trainer method : {trainer::fast, trainer::gis, trainer::iis}) {
    const conditional_model separable = train(data, make_options(method, 0, 1e-3));
    CHECK(separable.probabilities({"x"})[1] > 0.999);
    CHECK(separable.probabilities({{"y", 1e6}})[0] == 1);
  }
  events unseen_labels;
  unseen_labels.add("maybe", {"x"});
  unseen_labels.add("no", {"x", "unseen"});
  const evaluation score = train(data).evaluate(unseen_labels);
  CHECK(score.unknown_labels == 1);
  CHECK(score.accuracy == 0.5);
  CHECK(std::isinf(score.log_loss));
}

TEST_CASE("training throws the error type that matches the cause") {
  const events data = make_events(make_noisy_examples(-1));
  CHECK_ERROR(train(data, make_options(trainer::iis, 1, 1e-5)), invalid_argument,
              "'size' is negative");
  CHECK_ERROR(train(data, make_options(trainer::fast, -1, 1e-5)), invalid_argument,
              "l2 must be 0 or in [1e-50, 1e50), got -1");
  CHECK_ERROR(train(data, make_options(trainer::fast, 1, NAN)), invalid_argument, "tolerance");
  CHECK_ERROR(train(events()), invalid_argument, "no events");
  CHECK_ERROR(events().add("a", {{"x", NAN}}), invalid_argument, "'x'");
  training_options cancelling;
  cancelling.on_progress = [](const entrodraw::progress& at) { return at.evaluations < 2; };
  CHECK_ERROR(train(data, cancelling), cancelled, "cancelled");

  events badly_scaled;
  badly_scaled.add("a", {{"huge", 1e9}});
  badly_scaled.add("b", {"small"});
  CHECK_ERROR(train(badly_scaled, make_options(trainer::gis, 1, 1e-5)), error, "did not converge");
  events wide;
  for (int i = 0; i < 12'000; ++i) wide.add(std::to_string(i), {std::to_string(i)});
  CHECK_ERROR(train(wide), limit_exceeded, "12000 features times 12000 labels");
}

TEST_CASE("event files are read plain or gzipped, with any line ending") {
  const scratch_directory directory;
  const std::string ending = GENERATE("\n", "\r\n", "\r");
  std::string text = "\xEF\xBB\xBF";
  constexpr std::size_t repeats = 9000;  // Enough to cross the reader's buffer.
  for (std::size_t i = 0; i < repeats; ++i) text += "#  x\ty:-2.5e0 x url:a:1 " + ending + ending;
  text += "B";
  gzFile compressed = gzopen(directory.path("compressed").c_str(), "wb");
  gzwrite(compressed, text.data(), static_cast<unsigned>(text.size()));
  gzclose(compressed);

  for (const std::string& path : {directory.write("plain", text), directory.path("compressed")}) {
    const events data = read_events(path);
    CHECK(data.size() == repeats + 1);
    CHECK(data.labels().names() == std::vector<std::string>{"#", "B"});
    CHECK(data.features().names() == std::vector<std::string>{"x", "y", "url:a"});
    CHECK(std::vector(data.values().end() - 3, data.values().end()) ==
          std::vector<double>{2, -2.5, 1});
  }
  CHECK_THROWS_WITH(read_events(directory.write("bad", text + " z:")), contains_text("line 18001"));
  const std::string bytes = directory.read("compressed");
  CHECK_THROWS_WITH(read_events(directory.write("cut", bytes.substr(0, bytes.size() - 5))),
                    contains_text("gzip stream is truncated"));
}

TEST_CASE("an invalid event file throws, and names the line") {
  const scratch_directory directory;
  const std::string word =
      GENERATE("x:abc", "x:nan", "x:1e999", "x:1e200", "x:0,5", ":1", "x:1.5.2");
  CHECK_THROWS_WITH(read_events(directory.write("e", "A x\n\nB " + word + "\n")),
                    contains_text("e, line 3"));
  CHECK_THROWS_WITH(read_events(directory.write("e", std::string("A\0 \0", 4))),
                    contains_text("UTF-16"));
  CHECK_ERROR(read_events(directory.write("e", " \n")), invalid_argument, "no events");
  CHECK_THROWS_WITH(read_events(directory.write("e", "A\xC2\xA0x")), contains_text("no-break"));
  CHECK_THROWS_WITH(read_events(directory.path("absent")), contains_text("No such file"));
}

TEST_CASE("conditional models are saved, and validated on loading") {
  const events data = make_events(make_noisy_examples());
  const conditional_model model = train(data);
  CHECK(train(data).serialize() == model.serialize());
  const auto reloaded = entrodraw::from_bytes<conditional_model>(model.serialize());
  CHECK(reloaded.serialize() == model.serialize());
  CHECK(reloaded.probabilities({"0", {"size", 2}}) == model.probabilities({"0", {"size", 2}}));

  const std::string samples = ENTRODRAW_TEST_DATA "/samples/";
  const auto weather = entrodraw::load<conditional_model>(samples + "weather.edraw");
  CHECK_THAT(
      weather.report().log_likelihood,
      WithinRel(-6 * weather.evaluate(read_events(samples + "weather.events")).log_loss, 1e-12));

  const auto load_crafted = [](const std::vector<std::string>& labels,
                               const std::vector<double>& weights) {
    entrodraw::io::writer out(entrodraw::model_type::maxent_conditional);
    out.put_strings(labels);
    out.put_strings({"x"});
    out.put_vector(weights);
    for (int field = 0; field < 6; ++field) out.put(0.0);
    out.put(true);
    return conditional_model::deserialize(out.finish());
  };
  CHECK(load_crafted({"a", "b"}, {0, 1}).predict({"x"}) == "b");
  CHECK_ERROR(load_crafted({"a", "b"}, {0}), io_error, "weight count is not features times labels");
  CHECK_ERROR(load_crafted({"a", "a"}, {0}), io_error, "twice");
  CHECK_ERROR(load_crafted({"a"}, {NAN}), io_error, "not finite");
  CHECK_ERROR(load_crafted({}, {}), io_error, "no labels");
}
