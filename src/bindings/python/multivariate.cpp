// The samplers of several variables.

#include <cmath>
#include <functional>

#include "support.hpp"

namespace entrodraw::python {
namespace {

std::vector<variable> to_variables(const std::vector<parameter>& ranges) {
  return {ranges.begin(), ranges.end()};
}
std::vector<parameter> to_ranges(const std::vector<variable>& variables) {
  return {variables.begin(), variables.end()};
}

detail::joint_input make_joint_density(const density_argument& f, bool is_logarithm) {
  detail::joint_input input;
  input.is_logarithm = is_logarithm;
  input.is_batch = std::holds_alternative<nb::callable>(f);
  if (!input.is_batch) {
    input.formula = std::get<std::string>(f);
    return input;
  }
  input.evaluate = [function = nb::handle(std::get<nb::callable>(f))](
                       const double* points, std::size_t count, std::size_t dimension,
                       double* values) {
    call_function(function, {points, count * dimension}, {}, {values, count});
  };
  return input;
}

/// Sets the cut and the channels, whose functions take one point.
void set_point_functions(training_settings& settings, std::size_t dimension,
                         const std::optional<nb::callable>& cut,
                         const std::vector<std::pair<nb::callable, nb::callable>>& channels) {
  const auto make_scalar_function = [dimension](nb::handle function) {
    return [=](const double* x) {
      double value = 0;
      call_function(function, {x, dimension}, {}, {&value, 1});
      return value;
    };
  };
  if (cut) settings.cut = [f = make_scalar_function(*cut)](const double* x) { return f(x) != 0; };
  for (const auto& [decode, density] : channels) {
    settings.channels.push_back(
        {[function = nb::handle(decode), dimension](const double* u, double* x) {
           call_function(function, {u, dimension}, {}, {x, dimension});
         },
         make_scalar_function(density)});
  }
}

/// Defines name(rng, points, weights) from fill(sampler, points, weights, engine). The blocks have
/// a fixed size, since the draws depend on it.
template <class Fill>
void define_point_draw(nb::class_<multivariate>& type, const char* name, Fill fill) {
  type.def(
      name,
      [fill](const multivariate& self, nb::handle rng, const flat_array<double>& points,
             const flat_array<double>& weights) {
        constexpr std::size_t block_size = 1 << 14;
        const std::size_t count = points.size() / self.dimension();
        random_source source(rng);
        engine& words = source.get_engine();
        progress_monitor monitor;
        const released_gil release;
        for (std::size_t first = 0; first < count; first += block_size) {
          monitor.report({"drawing", first});
          const std::size_t size = std::min(block_size, count - first);
          fill(self, std::span(points.data() + first * self.dimension(), size * self.dimension()),
               weights.size() == 0 ? std::span<double>() : std::span(weights.data() + first, size),
               words);
        }
      },
      "rng"_a.none(), "points"_a.noconvert(), "weights"_a.noconvert());
}

/// Defines name(columns, out) from function(sampler, row, point), which writes one point.
template <class Sampler, class Function>
void define_point_map(nb::class_<Sampler>& type, const char* name, Function function) {
  type.def(
      name,
      [function](const Sampler& self, const column_list& columns, const flat_array<double>& out) {
        const std::size_t width = self.variables().size();
        for_each_block(columns, out.size() / width,
                       [&](const double* rows, std::size_t first, std::size_t size) {
                         for (std::size_t i = 0; i < size; ++i)
                           function(self, rows + i * columns.size(),
                                    out.data() + (first + i) * width);
                       });
      },
      "columns"_a, "out"_a.noconvert());
}

/// Without `observables`, the one observable is 1.
std::vector<integral_result> integrate_observables(const multivariate& sampler,
                                                   std::size_t evaluations, nb::handle rng,
                                                   std::size_t count,
                                                   const std::optional<nb::callable>& observables) {
  constexpr std::size_t report_interval = 1024;
  random_source source(rng);
  engine& words = source.get_engine();
  progress_monitor monitor;
  const released_gil release;
  std::size_t point_count = 0;
  return sampler.integrate(evaluations, words, count, [&](const double* x, double* values) {
    if (++point_count % report_interval == 0) monitor.report({"integrating", point_count});
    *values = 1;
    if (observables) call_function(*observables, {x, sampler.dimension()}, {}, {values, count});
  });
}

void define_joint_sampler(nb::module_& module) {
  using report = multivariate_report;
  define_report<report>(module, "MultivariateReport")
      .def_ro("method", &report::method)
      .def_ro("tolerance", &report::tolerance)
      .def_ro("misplaced", &report::misplaced)
      .def_ro("misplaced_error", &report::misplaced_error)
      .def_ro("acceptance", &report::acceptance)
      .def_ro("smallest_volume", &report::smallest_volume)
      .def_ro("searched_volume", &report::searched_volume)
      .def_ro("evaluations", &report::evaluations)
      .def_ro("bytes", &report::bytes);
  auto type = define_model<multivariate>(module, "Multivariate");
  type.def_static("train",
                  [](const density_argument& f, bool is_logarithm,
                     const std::vector<parameter>& ranges, const training_settings& settings) {
                    const detail::joint_input input = make_joint_density(f, is_logarithm);
                    return run_training(settings, [&](const options& monitored) {
                      return multivariate(input, to_variables(ranges), monitored);
                    });
                  })
      .def_static("restore",
                  [](const nb::bytes& bytes, const density_argument& f, bool is_logarithm,
                     const training_settings& settings) {
                    return multivariate::deserialize(to_view(bytes),
                                                     make_joint_density(f, is_logarithm), settings);
                  })
      .def("variables", [](const multivariate& self) { return to_ranges(self.variables()); })
      .def("report", &multivariate::report, nb::rv_policy::copy)
      .def("integral", &multivariate::integral)
      .def("integrate", integrate_observables, "evaluations"_a, "rng"_a.none(), "count"_a,
           "observables"_a.none());
  using span = std::span<double>;
  define_point_draw(type, "draw", [](const multivariate& self, span points, span, engine& rng) {
    self.generate_random(points, rng);
  });
  define_point_draw(type, "draw_events",
                    [](const multivariate& self, span points, span weights, engine& rng) {
                      self.generate_events(points, weights, rng);
                    });
  define_point_draw(type, "draw_weighted",
                    [](const multivariate& self, span points, span densities, engine& rng) {
                      self.generate_weighted(points, densities, rng);
                    });
  define_map(type, "log_pdf", std::mem_fn(&multivariate::log_pdf));
  define_map(type, "map_density", std::mem_fn(&multivariate::map_density));
  define_point_map(type, "encode", std::mem_fn(&multivariate::encode));
  define_point_map(type, "decode", std::mem_fn(&multivariate::decode));

  module.def("set_point_functions", set_point_functions);
  module.def("integrate",
             [](const density_argument& f, bool is_logarithm, const std::vector<parameter>& ranges,
                const training_settings& settings) {
               const detail::joint_input input = make_joint_density(f, is_logarithm);
               return run_training(settings, [&](const options& monitored) {
                 return integrate(input, to_variables(ranges), monitored);
               });
             });
  module.def(
      "plot_points",
      [](const std::vector<parameter>& ranges, const input_array& points,
         const std::string& title) {
        return chart::plot_points(to_variables(ranges), to_vector(points), title);
      },
      nb::call_guard<released_gil>());
}

/// What `conditional` and `network` both have. A row holds the variables, and then the conditions.
template <class Sampler>
nb::class_<Sampler> define_conditional_sampler(nb::module_& module, const char* name) {
  auto type = define_model<Sampler>(module, name);
  type.def("variables", [](const Sampler& self) { return to_ranges(self.variables()); })
      .def("parameters", [](const Sampler& self) { return to_ranges(self.conditions()); })
      .def("dimension", [](const Sampler& self) { return self.variables().size(); })
      .def("report", &Sampler::report, nb::rv_policy::copy);
  define_draw<double>(
      type, "draw",
      [](const Sampler& self, engine& rng, const double* x, double* y, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i)
          self(y + i * self.variables().size(), rng, x + i * self.conditions().size());
      },
      [](const Sampler& self) { return self.variables().size(); });
  return type;
}

void define_conditional(nb::module_& module) {
  define_report<conditional_report>(module, "ConditionalReport")
      .def_ro("method", &conditional_report::method)
      .def_ro("bytes", &conditional_report::bytes);
  auto type = define_conditional_sampler<conditional>(module, "Conditional");
  define_map(type, "log_pdf", [](const conditional& self, const double* row) {
    return self.log_pdf(row, row + self.variables().size());
  });
}

void define_network(nb::module_& module) {
  define_report<network_report>(module, "NetworkReport")
      .def_ro("tolerance", &network_report::tolerance)
      .def_ro("encoder_error", &network_report::encoder_error)
      .def_ro("decoder_error", &network_report::decoder_error)
      .def_ro("encoder_units", &network_report::encoder_units)
      .def_ro("decoder_units", &network_report::decoder_units);
  auto type = define_conditional_sampler<network>(module, "Network");
  define_map(type, "log_pdf", [](const network& self, const double* row) {
    std::vector<double> v(self.variables().size());
    return std::log(self.encode(row, v.data(), row + v.size()));
  });
  define_point_map(type, "encode", [](const network& self, const double* row, double* v) {
    self.encode(row, v, row + self.variables().size());
  });
  define_point_map(type, "decode", [](const network& self, const double* row, double* y) {
    self.decode(row, y, row + self.variables().size());
  });
}

}  // namespace

void define_multivariate(nb::module_& module) {
  define_joint_sampler(module);
  define_conditional(module);
  define_network(module);
}

}  // namespace entrodraw::python
