// The functions of entrodraw.h for several variables.

#include <bit>

#include "bindings/c/handles.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

struct entrodraw_multivariate {
  static constexpr const char* name = "the multivariate sampler";
  multivariate model;
};

namespace {

options to_joint_options(const entrodraw_options* source) {
  options result = to_options(source);
  if (source == nullptr) return result;
  if (source->unweighting != ENTRODRAW_FULL_UNWEIGHTING &&
      source->unweighting != ENTRODRAW_PARTIAL_UNWEIGHTING) {
    throw bad_argument("unweighting must be 0 (full) or 1 (partial), got " +
                       std::to_string(source->unweighting));
  }
  if (source->unweighting != ENTRODRAW_FULL_UNWEIGHTING) result.unweighting = unweighting::partial;
  result.seed = source->seed;
  result.evaluation_seconds = source->evaluation_seconds;
  if (source->cut != nullptr) result.cut = bind_data<const double*>(source->cut, source->cut_data);
  for (const auto& [decode, density, data] :
       to_span(source->channels, source->channel_count, "channels")) {
    result.channels.push_back(
        {bind_data<const double*, double*>(not_null(decode, "the decode of a channel"), data),
         bind_data<const double*>(not_null(density, "the density of a channel"), data)});
  }
  if (source->warm_start != nullptr) result.warm_start = &source->warm_start->model;
  return result;
}

std::vector<variable> to_variables(const entrodraw_range* ranges, std::size_t dimension,
                                   const entrodraw_options* source) {
  auto variables = to_ranges<variable>(ranges, dimension, "variables");
  if (source == nullptr || source->is_integer == nullptr) return variables;
  for (std::size_t i = 0; i < dimension; ++i) variables[i].is_integer = source->is_integer[i] != 0;
  return variables;
}

/// The formula or callable `f`, which gives ln f if `source` says so.
detail::joint_input to_input(const auto& f, const entrodraw_options* source) {
  detail::joint_input input = detail::make_joint_input(f);
  input.is_logarithm = source != nullptr && source->is_logarithm != 0;
  return input;
}

entrodraw_multivariate* train_joint(const auto& f, const entrodraw_range* ranges,
                                    std::size_t dimension, const entrodraw_options* source) {
  return make_handle<entrodraw_multivariate>(
      to_input(f, source), to_variables(ranges, dimension, source), to_joint_options(source));
}

entrodraw_multivariate* load_joint(const char* path, const auto& f,
                                   const entrodraw_options* source) {
  return load_model<entrodraw_multivariate>(path, to_input(f, source), to_joint_options(source));
}

entrodraw_options make_load_options(int is_logarithm) {
  entrodraw_options result{};
  result.is_logarithm = is_logarithm;
  return result;
}

void integrate_joint(const auto& f, const entrodraw_range* ranges, std::size_t dimension,
                     const entrodraw_options* source, entrodraw_integral* integral) {
  not_null(integral, "the output");
  store_result(integrate(to_input(f, source), to_variables(ranges, dimension, source),
                         to_joint_options(source)),
               integral);
}

/// Calls `draw(engine, counts)`, and adds the counts to `total` unless that is null.
void draw_with_tally(entrodraw_engine* engine, entrodraw_tally* total, const auto& draw) {
  auto counts = std::bit_cast<tally>(total != nullptr ? *total : entrodraw_tally{});
  visit_engine(engine, [&](auto& g) { draw(g, counts); });
  if (total != nullptr) *total = std::bit_cast<entrodraw_tally>(counts);
}

}  // namespace

entrodraw_multivariate* entrodraw_multivariate_from_formula(const char* formula,
                                                            const entrodraw_range* variables,
                                                            size_t dimension,
                                                            const entrodraw_options* options,
                                                            entrodraw_error* error) {
  return try_call(error, [&] {
    return train_joint(not_null(formula, "formula"), variables, dimension, options);
  });
}

entrodraw_multivariate* entrodraw_multivariate_from_function(
    entrodraw_point_function* f, void* data, const entrodraw_range* variables, size_t dimension,
    const entrodraw_options* options, entrodraw_error* error) {
  return try_call(error, [&] {
    return train_joint(bind_data<const double*>(f, data), variables, dimension, options);
  });
}

entrodraw_multivariate* entrodraw_multivariate_from_batch(entrodraw_batch_function* f, void* data,
                                                          const entrodraw_range* variables,
                                                          size_t dimension,
                                                          const entrodraw_options* options,
                                                          entrodraw_error* error) {
  return try_call(error,
                  [&] { return train_joint(bind_batch(f, data), variables, dimension, options); });
}

entrodraw_multivariate* entrodraw_multivariate_load(const char* path, entrodraw_point_function* f,
                                                    void* data, int is_logarithm,
                                                    entrodraw_error* error) {
  const entrodraw_options options = make_load_options(is_logarithm);
  return try_call(error, [&] {
    if (f == nullptr) return load_model<entrodraw_multivariate>(path);
    return load_joint(path, bind_data<const double*>(f, data), &options);
  });
}

entrodraw_multivariate* entrodraw_multivariate_load_with_batch(const char* path,
                                                               entrodraw_batch_function* f,
                                                               void* data, int is_logarithm,
                                                               entrodraw_error* error) {
  const entrodraw_options options = make_load_options(is_logarithm);
  return try_call(error, [&] { return load_joint(path, bind_batch(f, data), &options); });
}

entrodraw_multivariate* entrodraw_multivariate_load_with_options(
    const char* path, entrodraw_point_function* f, entrodraw_batch_function* batch, void* data,
    const entrodraw_options* options, entrodraw_error* error) {
  return try_call(error, [&] {
    if (f != nullptr && batch != nullptr) throw bad_argument("f and batch are both set; pass one");
    if (batch != nullptr) return load_joint(path, bind_batch(batch, data), options);
    if (f != nullptr) return load_joint(path, bind_data<const double*>(f, data), options);
    return load_model<entrodraw_multivariate>(path, to_joint_options(options));
  });
}

int entrodraw_multivariate_save(const entrodraw_multivariate* m, const char* path,
                                entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(m), not_null(path, "path")); });
}

void entrodraw_multivariate_free(entrodraw_multivariate* m) { delete m; }

size_t entrodraw_multivariate_dimension(const entrodraw_multivariate* m) {
  return m == nullptr ? 0 : m->model.dimension();
}

int entrodraw_multivariate_fill(const entrodraw_multivariate* m, entrodraw_engine* engine,
                                double* points, size_t count, entrodraw_tally* tally,
                                entrodraw_error* error) {
  return try_call(error, [&] {
    const auto out = to_span(points, count * get_model(m).dimension(), "points");
    draw_with_tally(engine, tally,
                    [&](auto& g, auto& counts) { m->model.generate_random(out, g, counts); });
  });
}

int entrodraw_multivariate_fill_events(const entrodraw_multivariate* m, entrodraw_engine* engine,
                                       double* points, double* weights, size_t count,
                                       entrodraw_tally* tally, entrodraw_error* error) {
  return try_call(error, [&] {
    const auto out = to_span(points, count * get_model(m).dimension(), "points");
    const auto event_weights = to_span(weights, count, "weights");
    draw_with_tally(engine, tally, [&](auto& g, auto& counts) {
      m->model.generate_events(out, event_weights, g, counts);
    });
  });
}

int entrodraw_multivariate_fill_weighted(const entrodraw_multivariate* m, entrodraw_engine* engine,
                                         double* points, double* densities, size_t count,
                                         entrodraw_error* error) {
  return try_call(error, [&] {
    const auto out = to_span(points, count * get_model(m).dimension(), "points");
    const auto map_densities = to_span(densities, count, "densities");
    visit_engine(engine, [&](auto& g) { m->model.generate_weighted(out, map_densities, g); });
  });
}

double entrodraw_multivariate_pdf(const entrodraw_multivariate* m, const double* point,
                                  entrodraw_error* error) {
  return try_call(error, [&] { return get_model(m).pdf(not_null(point, "point")); });
}

int entrodraw_multivariate_integral(const entrodraw_multivariate* m, entrodraw_integral* integral,
                                    entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(m).integral(), integral); });
}

int entrodraw_multivariate_report(const entrodraw_multivariate* m, entrodraw_report* report,
                                  entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(m).report(), report); });
}

double entrodraw_multivariate_decode(const entrodraw_multivariate* m, const double* u,
                                     double* point, entrodraw_error* error) {
  return try_call(error,
                  [&] { return get_model(m).decode(not_null(u, "u"), not_null(point, "point")); });
}

double entrodraw_multivariate_encode(const entrodraw_multivariate* m, const double* point,
                                     double* u, entrodraw_error* error) {
  return try_call(error,
                  [&] { return get_model(m).encode(not_null(point, "point"), not_null(u, "u")); });
}

int entrodraw_multivariate_integrate(const entrodraw_multivariate* m, entrodraw_engine* engine,
                                     size_t evaluations, entrodraw_vector_function* observables,
                                     void* data, entrodraw_integral* integrals, size_t count,
                                     entrodraw_error* error) {
  return try_call(error, [&] {
    const multivariate& sampler = get_model(m);
    to_span(integrals, count, "integrals");
    if (observables == nullptr && count != 1) {
      throw bad_argument("count must be 1 if observables is null, got " + std::to_string(count));
    }
    const auto results = visit_engine(engine, [&](auto& g) {
      if (observables == nullptr) return std::vector{sampler.integrate(evaluations, g)};
      return sampler.integrate(evaluations, g, count,
                               bind_data<const double*, double*>(observables, data));
    });
    for (const integral_result& result : results) store_result(result, integrals++);
  });
}

int entrodraw_integrate_formula(const char* formula, const entrodraw_range* variables,
                                size_t dimension, const entrodraw_options* options,
                                entrodraw_integral* integral, entrodraw_error* error) {
  return try_call(error, [&] {
    integrate_joint(not_null(formula, "formula"), variables, dimension, options, integral);
  });
}

int entrodraw_integrate_function(entrodraw_point_function* f, void* data,
                                 const entrodraw_range* variables, size_t dimension,
                                 const entrodraw_options* options, entrodraw_integral* integral,
                                 entrodraw_error* error) {
  return try_call(error, [&] {
    integrate_joint(bind_data<const double*>(f, data), variables, dimension, options, integral);
  });
}
