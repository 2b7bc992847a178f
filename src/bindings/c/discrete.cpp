// The functions of discrete.h, in the same order.

#include <entrodraw/discrete.h>

#include "bindings/c/definition.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

struct entrodraw_discrete {
  static constexpr const char* name = "the distribution";
  discrete model;
};

struct entrodraw_discrete_family {
  static constexpr const char* name = "the family";
  discrete_family model;
};

namespace {

template <class Body>
std::int64_t try_integer_call(entrodraw_error* error, const Body& body) {
  std::int64_t result = invalid_integer;
  try_call(error, [&] { result = body(); });
  return result;
}

}  // namespace

entrodraw_discrete* entrodraw_discrete_from_formula(const char* formula, double lower, double upper,
                                                    const entrodraw_options* options,
                                                    entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model<entrodraw_discrete>(options, not_null(formula, "formula"),
                                           domain{lower, upper});
  });
}

entrodraw_discrete* entrodraw_discrete_from_function(entrodraw_function* f, void* data,
                                                     double lower, double upper,
                                                     const entrodraw_options* options,
                                                     entrodraw_error* error) {
  return try_call(error, [&] {
    return train_model<entrodraw_discrete>(options, bind_data<double>(f, data),
                                           domain{lower, upper});
  });
}

entrodraw_discrete* entrodraw_discrete_from_weights(const double* weights, size_t count,
                                                    int64_t first, entrodraw_error* error) {
  return try_call(error, [&] {
    return make_handle<entrodraw_discrete>(to_vector(weights, count, "weights"), first);
  });
}

entrodraw_discrete* entrodraw_discrete_load(const char* path, entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_discrete>(path); });
}

int entrodraw_discrete_save(const entrodraw_discrete* d, const char* path, entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(d), not_null(path, "path")); });
}

void entrodraw_discrete_free(entrodraw_discrete* d) { delete d; }

int64_t entrodraw_discrete_draw(const entrodraw_discrete* d, entrodraw_engine* engine,
                                entrodraw_error* error) {
  return try_integer_call(
      error, [&] { return visit_engine(engine, [&](auto& rng) { return get_model(d)(rng); }); });
}

int entrodraw_discrete_fill(const entrodraw_discrete* d, entrodraw_engine* engine, int64_t* draws,
                            size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    visit_engine(engine, [&](auto& rng) {
      get_model(d).generate_random(to_span(draws, count, "draws"), rng);
    });
  });
}

int64_t entrodraw_discrete_quantile(const entrodraw_discrete* d, double u, entrodraw_error* error) {
  return try_integer_call(error, [&] { return get_model(d).quantile(u); });
}

double entrodraw_discrete_cdf(const entrodraw_discrete* d, int64_t n, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).cdf(n); });
}

double entrodraw_discrete_upper_cdf(const entrodraw_discrete* d, int64_t n,
                                    entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).upper_cdf(n); });
}

double entrodraw_discrete_pmf(const entrodraw_discrete* d, int64_t n, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(d).pmf(n); });
}

int entrodraw_discrete_report(const entrodraw_discrete* d, entrodraw_report* report,
                              entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(d).report(), report); });
}

entrodraw_discrete_family* entrodraw_discrete_family_from_definition(
    const entrodraw_family_definition* definition, const entrodraw_options* options,
    entrodraw_error* error) {
  return try_call(error,
                  [&] { return train_definition<entrodraw_discrete_family>(definition, options); });
}

entrodraw_discrete_family* entrodraw_discrete_family_from_weights(
    const double* grid, size_t point_count, const double* weights, size_t choice_count,
    int interpolation, entrodraw_error* error) {
  return try_call(error, [&] {
    std::vector<std::vector<double>> rows;
    rows.reserve(point_count);
    for (std::size_t i = 0; i < point_count; ++i)
      rows.push_back(to_vector(not_null(weights, "weights") + i * choice_count, choice_count, ""));
    return make_handle<entrodraw_discrete_family>(to_vector(grid, point_count, "grid"), rows,
                                                  to_interpolation(interpolation));
  });
}

entrodraw_discrete_family* entrodraw_discrete_family_load(const char* path,
                                                          entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_discrete_family>(path); });
}

entrodraw_discrete_family* entrodraw_discrete_family_load_with_definition(
    const char* path, const entrodraw_family_definition* definition,
    const entrodraw_options* options, entrodraw_error* error) {
  return try_call(error, [&] {
    const entrodraw_family_definition& source = *not_null(definition, "definition");
    return load_model<entrodraw_discrete_family>(path, to_density(source, options),
                                                 to_domain(source.ends));
  });
}

int entrodraw_discrete_family_save(const entrodraw_discrete_family* family, const char* path,
                                   entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(family), not_null(path, "path")); });
}

void entrodraw_discrete_family_free(entrodraw_discrete_family* family) { delete family; }

size_t entrodraw_discrete_family_parameter_count(const entrodraw_discrete_family* family) {
  return family == nullptr ? 0 : family->model.parameters().size();
}

int64_t entrodraw_discrete_family_draw(const entrodraw_discrete_family* family,
                                       entrodraw_engine* engine, const double* p,
                                       entrodraw_error* error) {
  return try_integer_call(error, [&] {
    return visit_engine(engine,
                        [&](auto& rng) { return get_model(family)(rng, not_null(p, "p")); });
  });
}

int entrodraw_discrete_family_fill(const entrodraw_discrete_family* family,
                                   entrodraw_engine* engine, const double* p, int64_t* draws,
                                   size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    visit_engine(engine, [&](auto& rng) {
      get_model(family).generate_random(to_span(draws, count, "draws").data(), count, rng,
                                        to_span(p, count, "p").data());
    });
  });
}

int64_t entrodraw_discrete_family_quantile(const entrodraw_discrete_family* family, double u,
                                           const double* p, entrodraw_error* error) {
  return try_integer_call(error, [&] { return get_model(family).quantile(u, not_null(p, "p")); });
}

double entrodraw_discrete_family_cdf(const entrodraw_discrete_family* family, int64_t n,
                                     const double* p, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(family).cdf(n, not_null(p, "p")); });
}

double entrodraw_discrete_family_pmf(const entrodraw_discrete_family* family, int64_t n,
                                     const double* p, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(family).pmf(n, not_null(p, "p")); });
}

int entrodraw_discrete_family_can_draw(const entrodraw_discrete_family* family, const double* p,
                                       entrodraw_error* error) {
  bool result = false;
  try_call(error, [&] { result = get_model(family).can_draw(not_null(p, "p")); });
  return static_cast<int>(result);
}

int entrodraw_discrete_family_report(const entrodraw_discrete_family* family,
                                     entrodraw_report* report, entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(family).report(), report); });
}
