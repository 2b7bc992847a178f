// `distribution` and `discrete`.

#include "support.hpp"

namespace entrodraw::python {
namespace {

using real_distribution = distribution<>;

univariate_density make_univariate_density(const density_argument& f, bool is_logarithm) {
  const auto* formula = std::get_if<std::string>(&f);
  univariate_density density(formula != nullptr ? *formula : "");
  if (formula == nullptr) {
    density = batch([function = nb::handle(std::get<nb::callable>(f))](
                        const double* x, std::size_t count, double* values) {
      call_function(function, {x, count}, {}, {values, count});
    });
  }
  density.is_logarithm = is_logarithm;
  return density;
}

/// What both samplers have.
template <class Sampler>
nb::class_<Sampler> define_sampler(nb::module_& module, const char* name) {
  using result = Sampler::result_type;
  auto type = define_model<Sampler>(module, name);
  type.def_static("train",
                  [](const density_argument& f, bool is_logarithm, range_pair range,
                     const training_settings& settings) {
                    const univariate_density density = make_univariate_density(f, is_logarithm);
                    return run_training(settings, [&](const options& monitored) {
                      return Sampler(density, to_domain(range), monitored);
                    });
                  })
      .def_static(
          "from_lines", [](const lines& values) { return Sampler(values); },
          nb::call_guard<released_gil>())
      .def(
          "draw_one",
          [](const Sampler& sampler, nb::handle rng) {
            random_source source(rng);
            return sampler(source);
          },
          "rng"_a.none())
      .def("integral", &Sampler::integral)
      .def("report", &Sampler::report)
      .def(
          "plot",
          [](const Sampler& sampler, nb::handle rng, const std::string& title,
             std::size_t draw_count) { return make_plot(rng, title, draw_count, sampler); },
          "rng"_a.none(), "title"_a, "draw_count"_a);
  define_draw<result>(type, "draw",
                      [](const Sampler& sampler, engine& rng, const double* /*rows*/, result* draws,
                         std::size_t count) { sampler.generate_random(draws, count, rng); });
  return type;
}

template <class Source>
real_distribution tabulate(const Source& source, const training_settings& settings) {
  return run_training(
      settings, [&](const options& monitored) { return real_distribution(source, monitored); });
}

void define_distribution(nb::module_& module) {
  using sampler = real_distribution;
  using report = distribution_report;
  define_report<report>(module, "DistributionReport")
      .def_ro("tolerance", &report::tolerance)
      .def_ro("u_error", &report::u_error)
      .def_ro("tail_error", &report::tail_error)
      .def_ro("objective", &report::objective)
      .def_ro("entropy", &report::entropy)
      .def_ro("narrowest_peak", &report::narrowest_peak)
      .def_ro("evaluations", &report::evaluations)
      .def_ro("bytes", &report::bytes);
  auto type = define_sampler<sampler>(module, "Distribution");
  type.def_static("from_table", tabulate<table>)
      .def_static("from_table", tabulate<bins>)
      .def_static(
          "from_mixture",
          [](const std::vector<std::pair<double, sampler>>& terms) {
            mixture sum;
            for (const auto& [weight, component] : terms) sum.add(weight, component);
            return sampler(sum);
          },
          nb::call_guard<released_gil>())
      .def("mean", &sampler::mean)
      .def("variance", &sampler::variance)
      .def("support", [](const sampler& self) { return to_pair(self.support()); })
      .def("to_source", [](const sampler& self, language target, std::string_view name) {
        return to_source(self, target, name);
      });
  define_draw<double>(
      type, "draw_in_cut",
      [](const sampler& self, engine& rng, const double* cuts, double* draws, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i)
          draws[i] = self(rng, {cuts[2 * i], cuts[2 * i + 1]});
      });
  using array_method = void (sampler::*)(const double*, double*, std::size_t) const;
  for (const auto& [name, member] : std::initializer_list<std::pair<const char*, array_method>>{
           {"quantile", &sampler::quantile},
           {"upper_quantile", &sampler::upper_quantile},
           {"cdf", &sampler::cdf},
           {"upper_cdf", &sampler::upper_cdf},
           {"pdf", &sampler::pdf}}) {
    type.def(
        name,
        [evaluate = member](const sampler& self, const column_list& columns,
                            const flat_array<double>& out) {
          for_each_block(columns, out.size(),
                         [&](const double* x, std::size_t first, std::size_t size) {
                           (self.*evaluate)(x, out.data() + first, size);
                         });
        },
        "columns"_a, "out"_a.noconvert());
  }
  type.def(
      "draw_parallel",
      [](const sampler& self, unsigned thread_count, nb::handle rng, const column_list& /*columns*/,
         const flat_array<double>& out) {
        constexpr std::size_t block_size = 1 << 27;
        random_source source(rng);
        engine& words = source.get_engine();
        progress_monitor monitor;
        const released_gil release;
        for (std::size_t first = 0; first < out.size(); first += block_size) {
          monitor.report({"drawing", first});
          self.generate_parallel(out.data() + first, std::min(block_size, out.size() - first),
                                 words, thread_count);
        }
      },
      "thread_count"_a, "rng"_a.none(), "columns"_a, "out"_a.noconvert());
  define_map(type, "quantile_in_cut", [](const sampler& self, const double* row) {
    return self.quantile(row[0], domain{row[1], row[2]});
  });
  define_map(type, "probability", [](const sampler& self, const double* row) {
    return self.probability({row[0], row[1]});
  });
}

void define_discrete(nb::module_& module) {
  using detail::floor_to_integer;
  define_report<discrete_report>(module, "DiscreteReport")
      .def_ro("tolerance", &discrete_report::tolerance)
      .def_ro("u_error", &discrete_report::u_error)
      .def_ro("evaluations", &discrete_report::evaluations)
      .def_ro("bytes", &discrete_report::bytes);
  auto type = define_sampler<discrete>(module, "Discrete");
  type.def_static(
          "from_weights",
          [](const input_array& weights, std::int64_t first) {
            return discrete(to_vector(weights), first);
          },
          nb::call_guard<released_gil>())
      .def("support", [](const discrete& self) { return std::pair(self.min(), self.max()); });
  define_map(type, "quantile",
             [](const discrete& self, const double* u) { return self.quantile(*u); });
  define_map(type, "upper_quantile",
             [](const discrete& self, const double* q) { return self.upper_quantile(*q); });
  define_map(type, "cdf",
             [](const discrete& self, const double* n) { return self.cdf(floor_to_integer(*n)); });
  define_map(type, "upper_cdf", [](const discrete& self, const double* n) {
    return self.upper_cdf(floor_to_integer(*n));
  });
  define_map(type, "pmf", [](const discrete& self, const double* n) {
    const std::int64_t floor = floor_to_integer(*n);
    return static_cast<double>(floor) == *n ? self.pmf(floor) : 0;
  });
}

}  // namespace

void define_univariate(nb::module_& module) {
  define_distribution(module);
  define_discrete(module);
}

}  // namespace entrodraw::python
