// The functions of entrodraw.h for one variable.

#include "bindings/c/handles.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

entrodraw_distribution* entrodraw_distribution_from_formula(const char* formula, double lower,
                                                            double upper,
                                                            const entrodraw_options* options,
                                                            entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model(options, not_null(formula, "formula"), domain{lower, upper});
  });
}

entrodraw_distribution* entrodraw_distribution_from_function(entrodraw_function* f, void* data,
                                                             double lower, double upper,
                                                             const entrodraw_options* options,
                                                             entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model(options, bind_data<double>(f, data), domain{lower, upper});
  });
}

entrodraw_distribution* entrodraw_distribution_from_batch(entrodraw_batch_function* f, void* data,
                                                          double lower, double upper,
                                                          const entrodraw_options* options,
                                                          entrodraw_error* error) {
  return try_call(error,
                  [&] { return train_model(options, bind_batch(f, data), domain{lower, upper}); });
}

entrodraw_distribution* entrodraw_distribution_from_table(const double* x, const double* f,
                                                          size_t count, int interpolation,
                                                          const entrodraw_options* options,
                                                          entrodraw_error* error) {
  return try_call(error, [&] {
    const table source(to_vector(x, count, "x"), to_vector(f, count, "f"),
                       to_interpolation(interpolation));
    return make_handle(source, to_options(options));
  });
}

entrodraw_distribution* entrodraw_distribution_from_bins(const double* edges, const double* values,
                                                         size_t count, int kind,
                                                         const entrodraw_options* options,
                                                         entrodraw_error* error) {
  return try_call(error, [&] {
    if (kind != ENTRODRAW_COUNTS && kind != ENTRODRAW_DENSITIES) {
      throw bad_argument("kind must be ENTRODRAW_COUNTS or ENTRODRAW_DENSITIES, got " +
                         std::to_string(kind));
    }
    const bins source(to_vector(edges, count + 1, "edges"), to_vector(values, count, "values"),
                      kind == ENTRODRAW_COUNTS ? bin_values::counts : bin_values::densities);
    return make_handle(source, to_options(options));
  });
}

entrodraw_distribution* entrodraw_distribution_from_lines(const double* x, const double* weights,
                                                          size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    return make_handle(lines(to_vector(x, count, "x"), to_vector(weights, count, "weights")));
  });
}

entrodraw_distribution* entrodraw_distribution_from_mixture(entrodraw_distribution* const* parts,
                                                            const double* weights, size_t count,
                                                            entrodraw_error* error) {
  return try_call(error, [&] {
    mixture sum;
    for (std::size_t i = 0; i < count; ++i) {
      sum.add(not_null(weights, "weights")[i], get_model(not_null(parts, "parts")[i]));
    }
    return make_handle(sum);
  });
}

entrodraw_distribution* entrodraw_distribution_load(const char* path, entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_distribution>(path); });
}

int entrodraw_distribution_save(const entrodraw_distribution* d, const char* path,
                                entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(d), not_null(path, "path")); });
}

void entrodraw_distribution_free(entrodraw_distribution* d) { delete d; }

double entrodraw_distribution_draw(const entrodraw_distribution* d, entrodraw_engine* engine,
                                   entrodraw_error* error) {
  return try_call(error, [&] { return visit_engine(engine, get_model(d)); });
}

int entrodraw_distribution_fill(const entrodraw_distribution* d, entrodraw_engine* engine,
                                double* draws, size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    const auto out = to_span(draws, count, "draws");
    visit_engine(engine, [&](auto& g) { get_model(d).generate_random(out, g); });
  });
}

int entrodraw_distribution_fill_parallel(const entrodraw_distribution* d, entrodraw_engine* engine,
                                         double* draws, size_t count, unsigned thread_count,
                                         entrodraw_error* error) {
  auto* rng = engine != nullptr ? std::get_if<entrodraw::engine>(&engine->source) : nullptr;
  if (rng == nullptr) return entrodraw_distribution_fill(d, engine, draws, count, error);
  return try_call(error, [&] {
    get_model(d).generate_parallel(to_span(draws, count, "draws"), *rng, thread_count);
  });
}

double entrodraw_distribution_quantile(const entrodraw_distribution* d, double u,
                                       entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).quantile(u); });
}

int entrodraw_distribution_quantiles(const entrodraw_distribution* d, const double* u, double* x,
                                     size_t count, entrodraw_error* error) {
  return try_call(error,
                  [&] { get_model(d).quantile(to_span(u, count, "u"), to_span(x, count, "x")); });
}

double entrodraw_distribution_draw_in_cut(const entrodraw_distribution* d, entrodraw_engine* engine,
                                          double lower, double upper, entrodraw_error* error) {
  return try_call(error, [&] {
    return visit_engine(engine, [&](auto& g) { return get_model(d)(g, domain{lower, upper}); });
  });
}

double entrodraw_distribution_quantile_in_cut(const entrodraw_distribution* d, double u,
                                              double lower, double upper, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).quantile(u, domain{lower, upper}); });
}

double entrodraw_distribution_probability(const entrodraw_distribution* d, double lower,
                                          double upper, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).probability({lower, upper}); });
}

double entrodraw_distribution_upper_quantile(const entrodraw_distribution* d, double q,
                                             entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).upper_quantile(q); });
}

double entrodraw_distribution_cdf(const entrodraw_distribution* d, double x,
                                  entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).cdf(x); });
}

double entrodraw_distribution_upper_cdf(const entrodraw_distribution* d, double x,
                                        entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).upper_cdf(x); });
}

double entrodraw_distribution_pdf(const entrodraw_distribution* d, double x,
                                  entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).pdf(x); });
}

int entrodraw_distribution_upper_quantiles(const entrodraw_distribution* d, const double* q,
                                           double* x, size_t count, entrodraw_error* error) {
  return try_call(
      error, [&] { get_model(d).upper_quantile(to_span(q, count, "q"), to_span(x, count, "x")); });
}

int entrodraw_distribution_cdfs(const entrodraw_distribution* d, const double* x, double* u,
                                size_t count, entrodraw_error* error) {
  return try_call(error, [&] { get_model(d).cdf(to_span(x, count, "x"), to_span(u, count, "u")); });
}

int entrodraw_distribution_upper_cdfs(const entrodraw_distribution* d, const double* x, double* q,
                                      size_t count, entrodraw_error* error) {
  return try_call(error,
                  [&] { get_model(d).upper_cdf(to_span(x, count, "x"), to_span(q, count, "q")); });
}

int entrodraw_distribution_pdfs(const entrodraw_distribution* d, const double* x, double* f,
                                size_t count, entrodraw_error* error) {
  return try_call(error, [&] { get_model(d).pdf(to_span(x, count, "x"), to_span(f, count, "f")); });
}

int entrodraw_distribution_integral(const entrodraw_distribution* d, entrodraw_integral* integral,
                                    entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(d).integral(), integral); });
}

int entrodraw_distribution_report(const entrodraw_distribution* d, entrodraw_report* report,
                                  entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(d).report(), report); });
}
