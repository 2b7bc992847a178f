// The samplers that take parameters on every draw.

#include <array>
#include <functional>

#include "support.hpp"

namespace entrodraw::python {
namespace {

using limit_argument = std::variant<double, std::string, nb::callable>;
using limit_pair = std::pair<limit_argument, limit_argument>;

limit make_limit(const limit_argument& end, std::size_t parameter_count) {
  if (const auto* number = std::get_if<double>(&end)) return *number;
  if (const auto* formula = std::get_if<std::string>(&end)) return *formula;
  return [function = nb::handle(std::get<nb::callable>(end)), parameter_count](const double* p) {
    const acquired_gil acquire;
    return nb::cast<double>(function(std::vector(p, p + parameter_count)));
  };
}

family_domain make_limits(const limit_pair& ends, std::size_t parameter_count) {
  return {make_limit(ends.first, parameter_count), make_limit(ends.second, parameter_count)};
}

family_density make_family_density(const density_argument& f, bool is_logarithm,
                                   std::size_t parameter_count) {
  const auto* formula = std::get_if<std::string>(&f);
  family_density density(formula != nullptr ? *formula : "");
  if (formula == nullptr) {
    density = batch([function = nb::handle(std::get<nb::callable>(f)), parameter_count](
                        const double* x, std::size_t count, const double* p, std::size_t stride,
                        double* values) {
      if (stride == 0) {
        call_function(function, {x, count}, {p, parameter_count}, {values, count});
        return;
      }
      std::vector<double> rows;
      for (std::size_t i = 0; i < count; ++i) {
        rows.push_back(x[i]);
        rows.insert(rows.end(), p + i * stride, p + i * stride + parameter_count);
      }
      call_function(function, rows, {}, {values, count});
    });
  }
  density.is_logarithm = is_logarithm;
  return density;
}

const char* get_name(sampling_method value) {
  return value == sampling_method::rejection ? "rejection" : "inversion";
}

/// One draw, or nothing unless every parameter is given once, as a float or an int.
template <class Family>
auto try_scalar_draw(const Family& sampler, nb::handle rng, const nb::tuple& positional,
                     const nb::dict& named) {
  const std::vector<parameter>& ranges = sampler.parameters();
  std::array<double, max_family_parameters> p{};
  std::optional<decltype(sampler(std::declval<engine&>(), p.data()))> result;
  if (positional.size() + named.size() != ranges.size()) return result;
  for (std::size_t j = 0; j < ranges.size(); ++j) {
    const nb::handle value = j < positional.size()
                                 ? nb::handle(positional[j])
                                 : PyDict_GetItemString(named.ptr(), ranges[j].name.c_str());
    if (!value || (!nb::isinstance<nb::float_>(value) && !nb::isinstance<nb::int_>(value)) ||
        !nb::try_cast(value, p[j]))
      return result;
  }
  random_source source(rng);
  result = sampler(source, static_cast<const double*>(p.data()));
  return result;
}

/// What `family` and `discrete_family` both have.
template <class Result, class Family>
nb::class_<Family> define_family_sampler(nb::module_& module, const char* name) {
  auto type = define_model<Family>(module, name);
  type.def_static("train",
                  [](const density_argument& f, bool is_logarithm, const limit_pair& ends,
                     const std::vector<parameter>& ranges, const training_settings& settings) {
                    const auto density = make_family_density(f, is_logarithm, ranges.size());
                    const family_domain limits = make_limits(ends, ranges.size());
                    return run_training(settings, [&](const options& monitored) {
                      return Family(density, limits, ranges, monitored);
                    });
                  })
      .def_static("restore",
                  [](const nb::bytes& bytes, const density_argument& f, bool is_logarithm,
                     const limit_pair& ends, std::size_t parameter_count) {
                    return Family::deserialize(
                        to_view(bytes), make_family_density(f, is_logarithm, parameter_count),
                        make_limits(ends, parameter_count));
                  })
      .def("parameters", &Family::parameters, nb::rv_policy::copy)
      .def("report", &Family::report)
      .def("try_draw_one", try_scalar_draw<Family>, "rng"_a.none(), "positional"_a, "named"_a)
      .def(
          "plot",
          [](const Family& self, const chart::fixed_parameters& values, nb::handle rng,
             const std::string& title,
             std::size_t draw_count) { return make_plot(rng, title, draw_count, self, values); },
          "values"_a, "rng"_a.none(), "title"_a, "draw_count"_a);
  define_draw<Result>(
      type, "draw",
      [](const Family& self, engine& rng, const double* p, Result* draws, std::size_t count) {
        self.generate_random(std::span(draws, count), rng,
                             std::span(p, count * self.parameters().size()));
      });
  define_map(type, "quantile",
             [](const Family& self, const double* row) { return self.quantile(*row, row + 1); });
  return type;
}

void define_real_family(nb::module_& module) {
  define_report<family_report>(module, "FamilyReport")
      .def_prop_ro("method", [](const family_report& self) { return get_name(self.method); })
      .def_ro("has_table", &family_report::has_table)
      .def_ro("evaluations_per_draw", &family_report::evaluations_per_draw)
      .def_ro("fallback_fraction", &family_report::fallback_fraction)
      .def_ro("tolerance", &family_report::tolerance)
      .def_ro("u_error", &family_report::u_error)
      .def_ro("tail_error", &family_report::tail_error)
      .def_ro("narrowest_peak", &family_report::narrowest_peak)
      .def_ro("evaluations", &family_report::evaluations)
      .def_ro("is_monotone", &family_report::is_monotone)
      .def_ro("clipped_probability", &family_report::clipped_probability)
      .def_ro("bytes", &family_report::bytes);
  auto type = define_family_sampler<double, family>(module, "Family");
  type.def_static("from_tables",
                  [](const std::vector<std::pair<double, tabulated_density>>& densities,
                     family_law law, const std::string& name, const training_settings& settings) {
                    std::vector<family_table> tables;
                    tables.reserve(densities.size());
                    for (const auto& [p, density] : densities) tables.push_back({p, density});
                    return run_training(settings, [&](const options& monitored) {
                      return family(tables, law, name, monitored);
                    });
                  })
      .def("to_source", [](const family& self, language target, std::string_view name) {
        return to_source(self, target, name);
      });
  define_draw<double>(
      type, "draw_in_cut",
      [](const family& self, engine& rng, const double* row, double* draws, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i, row += 2 + self.parameters().size())
          draws[i] = self(rng, domain{row[0], row[1]}, row + 2);
      });
  define_map(type, "quantile_in_cut", [](const family& self, const double* row) {
    return self.quantile(row[0], domain{row[1], row[2]}, row + 3);
  });
  define_map(type, "upper_quantile", [](const family& self, const double* row) {
    return self.upper_quantile(*row, row + 1);
  });
  define_map(type, "cdf",
             [](const family& self, const double* row) { return self.cdf(*row, row + 1); });
  define_map(type, "upper_cdf",
             [](const family& self, const double* row) { return self.upper_cdf(*row, row + 1); });
  define_map(type, "pdf",
             [](const family& self, const double* row) { return self.pdf(*row, row + 1); });
  define_map(type, "integral",
             [](const family& self, const double* p) { return self.integral(p).value; });
  define_map(type, "lower",
             [](const family& self, const double* p) { return self.support(p).lower; });
  define_map(type, "upper",
             [](const family& self, const double* p) { return self.support(p).upper; });
}

void define_discrete_family(nb::module_& module) {
  using detail::floor_to_integer;
  using sampler = discrete_family;
  using report = discrete_family_report;
  define_report<report>(module, "DiscreteFamilyReport")
      .def_prop_ro("method", [](const report& self) { return get_name(self.method); })
      .def_ro("tolerance", &report::tolerance)
      .def_ro("u_error", &report::u_error)
      .def_ro("evaluations", &report::evaluations)
      .def_ro("bytes", &report::bytes);
  auto type = define_family_sampler<std::int64_t, sampler>(module, "DiscreteFamily");
  type.def_static(
      "from_alternatives",
      [](const std::vector<table>& alternatives, const std::string& name) {
        return sampler(alternatives, name);
      },
      nb::call_guard<released_gil>());
  define_map(type, "cdf", [](const sampler& self, const double* row) {
    return self.cdf(floor_to_integer(*row), row + 1);
  });
  define_map(type, "upper_cdf", [](const sampler& self, const double* row) {
    return self.upper_cdf(floor_to_integer(*row), row + 1);
  });
  define_map(type, "pmf", [](const sampler& self, const double* row) {
    const std::int64_t floor = floor_to_integer(*row);
    const double mass = self.pmf(floor, row + 1);
    return static_cast<double>(floor) == *row ? mass : 0;
  });
  define_map(type, "total_weight",
             [](const sampler& self, const double* p) { return self.total_weight(*p); });
}

constexpr auto fill_points = [](const auto& self, engine& rng, const double* p, double* draws,
                                std::size_t count) { self.generate_random(draws, count, rng, p); };

void define_joint_family(nb::module_& module) {
  auto type = define_model<joint_family>(module, "JointFamily");
  type.def_static("train",
                  [](const std::string& formula,
                     const std::vector<std::pair<std::string, limit_pair>>& named_limits,
                     const std::vector<parameter>& ranges, const training_settings& settings) {
                    std::vector<family_variable> variables;
                    for (const auto& [name, ends] : named_limits) {
                      const family_domain limits = make_limits(ends, ranges.size());
                      variables.push_back({name, limits.lower, limits.upper});
                    }
                    return run_training(settings, [&](const options& monitored) {
                      return joint_family(formula, variables, ranges, monitored);
                    });
                  })
      .def("dimension", &joint_family::dimension)
      .def("parameters", &joint_family::parameters, nb::rv_policy::copy)
      .def("report", &joint_family::report);
  define_draw<double>(type, "draw", fill_points, std::mem_fn(&joint_family::dimension));
}

void define_correlated_family(nb::module_& module) {
  using sampler = correlated_family;
  using table_argument = std::tuple<double, tabulated_density, std::vector<tabulated_density>>;
  constexpr auto get_dimension = [](const sampler&) { return std::size_t{2}; };
  auto type = define_model<sampler>(module, "CorrelatedFamily");
  type.def_static("train",
                  [](const std::vector<table_argument>& densities, family_law law,
                     const std::string& name, const training_settings& settings) {
                    std::vector<correlated_table> tables;
                    tables.reserve(densities.size());
                    for (const auto& [p, density, conditionals] : densities)
                      tables.push_back({p, density, conditionals});
                    return run_training(settings, [&](const options& monitored) {
                      return sampler(tables, law, name, monitored);
                    });
                  })
      .def("dimension", get_dimension)
      .def("marginal", &sampler::marginal, nb::rv_policy::copy)
      .def("parameters", [](const sampler& self) { return self.marginal().parameters(); })
      .def("report", &sampler::report);
  define_draw<double>(type, "draw", fill_points, get_dimension);
}

}  // namespace

void define_families(nb::module_& module) {
  define_real_family(module);
  define_discrete_family(module);
  define_joint_family(module);
  define_correlated_family(module);
}

}  // namespace entrodraw::python
