// Densities and dependence from samples.

#include "support.hpp"

namespace entrodraw::python {
namespace {

template <class... Arguments>
relation<Arguments...> make_relation(const density_argument& g) {
  if (const auto* formula = std::get_if<std::string>(&g)) return *formula;
  return [function = nb::handle(std::get<nb::callable>(g))](Arguments... arguments) {
    const acquired_gil acquire;
    return nb::cast<double>(function(std::vector{arguments...}));
  };
}

void define_observations(nb::module_& module) {
  nb::class_<column>(module, "Column")
      .def("__init__",
           [](column* self, std::string name, const input_array& values, range_pair range) {
             new (self) column(std::move(name), to_vector(values), to_domain(range));
           });
  nb::class_<weights>(module, "Weights")
      .def("__init__", [](weights* self, const input_array& values, bool are_counts) {
        (new (self) weights(to_vector(values)))->are_counts = are_counts;
      });
}

void define_estimates(nb::module_& module) {
  using columns = std::vector<column>;
  module.def("estimate", [](const column& x, const weights& w, const training_settings& settings) {
    return run_training(settings, [&](const options& monitored) {
      return estimate(x.values, w, x.range, monitored);
    });
  });
  module.def(
      "estimate_joint", [](const columns& x, const weights& w, const training_settings& settings) {
        return run_training(
            settings, [&](const options& monitored) { return estimate_joint(x, w, monitored); });
      });
  module.def("estimate_family", [](const column& y, const column& x, const weights& w,
                                   const training_settings& settings) {
    return run_training(
        settings, [&](const options& monitored) { return estimate_family(y, x, w, monitored); });
  });
  module.def("estimate_conditional", [](const columns& y, const columns& x, const weights& w,
                                        const training_settings& settings) {
    return run_training(settings, [&](const options& monitored) {
      return estimate_conditional(y, x, w, monitored);
    });
  });
  module.def("estimate_network", [](const columns& y, const columns& x, const weights& w,
                                    const training_settings& settings) {
    return run_training(settings,
                        [&](const options& monitored) { return network(y, x, w, monitored); });
  });
}

void define_dependence(nb::module_& module) {
  nb::enum_<trend>(module, "Trend").value("rising", trend::rising).value("falling", trend::falling);
  nb::enum_<noise>(module, "Noise")
      .value("additive", noise::additive)
      .value("multiplicative", noise::multiplicative);
  nb::class_<calibration> type(module, "Calibration");
  type.def(nb::init<const distribution<>&, const distribution<>&, trend>());
  define_map(type, "evaluate", [](const calibration& g, const double* x) { return g(*x); });

  module.def("transform", [](const distribution<>& x, const density_argument& g,
                             const training_settings& settings) {
    const auto function = make_relation<double>(g);
    return run_training(
        settings, [&](const options& monitored) { return transformed(x, function, monitored); });
  });
  for (const auto& [name, estimator] : {std::pair("estimate_output", &estimate_output),
                                        std::pair("estimate_input", &estimate_input)}) {
    module.def(name, [fit = estimator](const density_argument& g, const column& samples,
                                       const training_settings& settings) {
      const auto function = make_relation<double>(g);
      return run_training(settings, [&](const options& monitored) {
        return fit(function, samples.values, samples.range, monitored);
      });
    });
  }
  module.def("estimate_noise",
             [](noise kind, const column& x1, const column& y, const training_settings& settings) {
               return run_training(settings, [&](const options& monitored) {
                 return estimate_noise(kind, x1.values, y.values, monitored);
               });
             });
  module.def("estimate_general_noise",
             [](const density_argument& g, const column& x1, const column& y, range_pair bounds,
                const training_settings& settings) {
               const auto function = make_relation<double, double>(g);
               return run_training(settings, [&](const options& monitored) {
                 return estimate_noise(function, x1.values, y.values, to_domain(bounds), monitored);
               });
             });
}

}  // namespace

void define_estimation(nb::module_& module) {
  define_observations(module);
  define_estimates(module);
  define_dependence(module);
}

}  // namespace entrodraw::python
