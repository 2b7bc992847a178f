// The functions of entrodraw.h for families.

#include "bindings/c/definition.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

entrodraw_family* entrodraw_family_from_definition(const entrodraw_family_definition* definition,
                                                   const entrodraw_options* options,
                                                   entrodraw_error* error) {
  return try_call(error, [&] { return train_definition<entrodraw_family>(definition, options); });
}

entrodraw_family* entrodraw_family_from_formula(const char* formula, const entrodraw_end ends[2],
                                                const entrodraw_range* parameters, size_t count,
                                                const entrodraw_options* options,
                                                entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model<entrodraw_family>(options, not_null(formula, "formula"), to_domain(ends),
                                         to_ranges<parameter>(parameters, count, "parameters"));
  });
}

entrodraw_family* entrodraw_family_from_function(entrodraw_family_function* f, void* data,
                                                 const entrodraw_end ends[2],
                                                 const entrodraw_range* parameters, size_t count,
                                                 const entrodraw_options* options,
                                                 entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model<entrodraw_family>(options, bind_data<double, const double*>(f, data),
                                         to_domain(ends),
                                         to_ranges<parameter>(parameters, count, "parameters"));
  });
}

entrodraw_family* entrodraw_family_load(const char* path, entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_family>(path); });
}

entrodraw_family* entrodraw_family_load_with_function(const char* path,
                                                      entrodraw_family_function* f, void* data,
                                                      int is_logarithm, entrodraw_error* error) {
  return try_call(error, [&] {
    const auto density = to_density(bind_data<double, const double*>(f, data), is_logarithm != 0);
    // The file holds the limits of x, which in C are never callables.
    return load_model<entrodraw_family>(path, density, family_domain(-inf, inf));
  });
}

int entrodraw_family_save(const entrodraw_family* family, const char* path,
                          entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(family), not_null(path, "path")); });
}

void entrodraw_family_free(entrodraw_family* family) { delete family; }

size_t entrodraw_family_parameter_count(const entrodraw_family* family) {
  return family == nullptr ? 0 : family->model.parameters().size();
}

double entrodraw_family_draw(const entrodraw_family* family, entrodraw_engine* engine,
                             const double* p, entrodraw_error* error) {
  return try_call(error, [&] {
    return visit_engine(engine, [&](auto& g) { return get_model(family)(g, not_null(p, "p")); });
  });
}

int entrodraw_family_fill(const entrodraw_family* family, entrodraw_engine* engine, const double* p,
                          double* draws, size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    to_span(draws, count, "draws");
    to_span(p, count, "p");
    visit_engine(engine, [&](auto& g) { get_model(family).generate_random(draws, count, g, p); });
  });
}

double entrodraw_family_quantile_at(const entrodraw_family* family, double u, const double* p,
                                    entrodraw_error* error) {
  return try_call(error, [&] { return get_model(family).quantile(u, not_null(p, "p")); });
}

int entrodraw_family_quantiles(const entrodraw_family* family, const double* u, const double* p,
                               double* x, size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    const entrodraw::family& f = get_model(family);
    const std::size_t stride = f.parameters().size();
    to_span(p, count, "p");
    fill_quantiles(u, x, count, [&](std::size_t i) { return f.quantile(u[i], p + i * stride); });
  });
}

double entrodraw_family_draw_in_cut(const entrodraw_family* family, entrodraw_engine* engine,
                                    double lower, double upper, const double* p,
                                    entrodraw_error* error) {
  return try_call(error, [&] {
    return visit_engine(engine, [&](auto& g) {
      return get_model(family)(g, domain{lower, upper}, not_null(p, "p"));
    });
  });
}

double entrodraw_family_quantile_in_cut(const entrodraw_family* family, double u, double lower,
                                        double upper, const double* p, entrodraw_error* error) {
  return try_call(
      error, [&] { return get_model(family).quantile(u, domain{lower, upper}, not_null(p, "p")); });
}

double entrodraw_family_cdf_at(const entrodraw_family* family, double x, const double* p,
                               entrodraw_error* error) {
  return try_call(error, [&] { return get_model(family).cdf(x, not_null(p, "p")); });
}

double entrodraw_family_pdf_at(const entrodraw_family* family, double x, const double* p,
                               entrodraw_error* error) {
  return try_call(error, [&] { return get_model(family).pdf(x, not_null(p, "p")); });
}

int entrodraw_family_integral_at(const entrodraw_family* family, const double* p,
                                 entrodraw_integral* out, entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(family).integral(not_null(p, "p")), out); });
}

int entrodraw_family_report(const entrodraw_family* family, entrodraw_report* report,
                            entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(family).report(), report); });
}

int entrodraw_family_sampling_report(const entrodraw_family* family,
                                     entrodraw_sampling_report* report, entrodraw_error* error) {
  return try_call(error, [&] {
    const family_report in = get_model(family).report();
    *not_null(report, "the output") = {static_cast<int>(in.method), in.has_table ? 1 : 0,
                                       in.evaluations_per_draw, in.fallback_fraction};
  });
}
