// Maximum entropy, conditional models and information measures.

#include <nanobind/stl/filesystem.h>

#include "support.hpp"

namespace entrodraw::python {
namespace {

using index_array = flat_array<const std::size_t>;
using context_argument = std::vector<std::pair<std::string, double>>;

maxent::context to_context(const context_argument& features) {
  maxent::context result;
  for (const auto& [name, value] : features) result.emplace_back(name, value);
  return result;
}

void define_problem(nb::module_& module) {
  using maxent::problem, maxent::solution, maxent::target;
  const nb::class_<maxent::feature> feature_type(module, "Feature", "A value for each state.");
  module.def("make_feature",
             [](const input_array& values) { return maxent::feature(to_vector(values)); });
  module.def("make_sparse_feature", [](const index_array& states, const input_array& values) {
    return maxent::sparse(to_vector(states), to_vector(values));
  });
  nb::class_<target>(module, "Target", "The required average of a feature.")
      .def(nb::init<double>());
  module.def("between", maxent::between, "lower"_a, "upper"_a, "An average in this range.");
  module.def("at_least", maxent::at_least, "lower"_a, "An average of at least `lower`.");
  module.def("at_most", maxent::at_most, "upper"_a, "An average of at most `upper`.");
  module.def("about", maxent::about, "value"_a, "sigma"_a, "A measurement with an error bar.");

  auto type = define_model<solution>(module, "Solution");
  type.def("log_z", &solution::log_z)
      .def("entropy", &solution::entropy)
      .def("relative_entropy", &solution::relative_entropy)
      .def("on_boundary", &solution::on_boundary);
  for (const auto& [name, member] : {std::pair("probabilities", &solution::probabilities),
                                     std::pair("multipliers", &solution::multipliers),
                                     std::pair("expectations", &solution::expectations),
                                     std::pair("residuals", &solution::residuals)}) {
    type.def(name, [get = member](const solution& self) { return copy_to_array((self.*get)()); });
  }
  using constraint_argument = std::tuple<const maxent::feature*, target, std::string>;
  module.def("solve",
             [](std::size_t state_count, const std::vector<constraint_argument>& constraints,
                const std::optional<input_array>& prior, const training_settings& settings) {
               return run_training(settings, [&](const options& monitored) {
                 problem input(state_count);
                 for (const auto& [values, average, name] : constraints)
                   input.expect(*values, average, name);
                 if (prior) input.prior(to_vector(*prior));
                 input.on_progress = monitored.on_progress;
                 return maxent::solve(input);
               });
             });
  for (const auto& [name, solver] :
       {std::pair("from_moments", &maxent::from_moments),
        std::pair("from_central_moments", &maxent::from_central_moments)}) {
    module.def(name, [solve = solver](const input_array& moments, range_pair range,
                                      const training_settings& settings) {
      return run_training(settings, [&](const options& monitored) {
        return solve(to_vector(moments), to_domain(range), monitored);
      });
    });
  }
}

void define_classifier(nb::module_& module) {
  using maxent::conditional_model, maxent::evaluation, maxent::events, maxent::trainer;
  using report = maxent::training_report;
  nb::enum_<trainer>(module, "Trainer")
      .value("fast", trainer::fast)
      .value("gis", trainer::gis)
      .value("iis", trainer::iis);
  nb::class_<events>(module, "Events", "Labelled contexts.")
      .def(nb::init())
      .def("add", [](events& self, std::string_view label,
                     const context_argument& features) { self.add(label, to_context(features)); })
      .def("__len__", &events::size);
  module.def(
      "read_events", [](const std::filesystem::path& path) { return maxent::read_events(path); },
      "path"_a, nb::call_guard<released_gil>(),
      "Read one event per line: a label, and then `feature` or `feature:value`.");
  nb::class_<report>(module, "TrainingReport", "How a conditional model was trained.")
      .def_ro("events", &report::events)
      .def_ro("iterations", &report::iterations)
      .def_ro("l2", &report::l2)
      .def_ro("objective", &report::objective)
      .def_ro("log_likelihood", &report::log_likelihood)
      .def_ro("gap", &report::gap)
      .def_ro("converged", &report::converged);
  nb::class_<evaluation>(module, "Evaluation", "The performance of a conditional model on events.")
      .def_ro("events", &evaluation::events)
      .def_ro("unknown_labels", &evaluation::unknown_labels)
      .def_ro("accuracy", &evaluation::accuracy)
      .def_ro("log_loss", &evaluation::log_loss);
  define_model<conditional_model>(module, "ConditionalModel")
      .def_static("train",
                  [](const events& data, double l2, trainer algorithm, std::size_t stop_after,
                     const training_settings& settings) {
                    return run_training(settings, [&](const options& monitored) {
                      maxent::training_options training;
                      training.l2 = l2;
                      training.method = algorithm;
                      if (monitored.tolerance != 0) training.tolerance = monitored.tolerance;
                      training.stop_after = stop_after;
                      training.on_progress = monitored.on_progress;
                      return maxent::train(data, training);
                    });
                  })
      .def("probabilities",
           [](const conditional_model& self, const context_argument& features) {
             return copy_to_array(self.probabilities(to_context(features)));
           })
      .def("predict",
           [](const conditional_model& self, const context_argument& features) {
             return self.predict(to_context(features));
           })
      .def("evaluate", &conditional_model::evaluate, nb::call_guard<released_gil>())
      .def("labels", [](const conditional_model& self) { return self.labels().names(); })
      .def("weight", &conditional_model::weight)
      .def("report", &conditional_model::report, nb::rv_policy::copy);
}

void define_information(nb::module_& module) {
  module.def("entropy", maxent::entropy, "p"_a, "-sum p ln p, in nats. p may hold counts.");
  module.def("cross_entropy", maxent::cross_entropy, "p"_a, "q"_a, "-sum p ln q, in nats.");
  module.def("relative_entropy", maxent::relative_entropy, "p"_a, "q"_a,
             "sum p ln(p / q), in nats.");
  module.def("conditional_entropy", maxent::conditional_entropy, "joint"_a,
             "The entropy of the column index given the row index, in nats.");
  module.def("mutual_information", maxent::mutual_information, "joint"_a,
             "The information that the row and column indices share, in nats.");
}

}  // namespace

void define_maxent(nb::module_& module) {
  define_problem(module);
  define_classifier(module);
  define_information(module);
}

}  // namespace entrodraw::python
