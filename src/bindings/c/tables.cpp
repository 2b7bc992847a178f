// The functions of entrodraw.h for evaluated tables.

#include <cstdint>
#include <vector>

#include <entrodraw/correlated_family.hpp>

#include "bindings/c/handles.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

struct entrodraw_correlated_family {
  static constexpr const char* name = "the correlated family";
  correlated_family model;
};

namespace {

// The family checks the codes that fit in the type.
family_law to_family_law(int code) {
  if (code >= 0 && code <= UINT8_MAX) return static_cast<family_law>(code);
  throw bad_argument("a law between tables must be 1 to 5 or 21 to 25, got " +
                     std::to_string(code));
}

template <class Law>
std::vector<law_region<Law>> to_regions(const entrodraw_law_region* regions, std::size_t count,
                                        Law (*to_law)(int)) {
  std::vector<law_region<Law>> result;
  for (const auto& [end, law] : to_span(regions, count, "regions"))
    result.push_back({end, to_law(law)});
  return result;
}

tabulated_density to_tabulated_density(const entrodraw_tabulated_density& source) {
  const bool has_one_law = source.count > 0 && source.region_count == 0;
  table points(to_vector(source.x, source.count, "x"), to_vector(source.f, source.count, "f"),
               has_one_law ? to_interpolation(source.law) : interpolation::linear);
  points.regions = to_regions(source.regions, source.region_count, to_interpolation);
  tabulated_density result(
      std::move(points), lines(to_vector(source.line_x, source.line_count, "line_x"),
                               to_vector(source.line_weights, source.line_count, "line_weights")));
  if (source.legendre != nullptr) {
    result.legendre =
        legendre_series(to_vector(source.legendre, source.legendre_order, "legendre"), source.a0)
            .coefficients;
  }
  return result;
}

family_table to_family_table(const entrodraw_family_table& source) {
  family_table result{source.parameter, to_tabulated_density(source.density)};
  const auto values = to_span(source.columns, source.column_count * source.row_count, "columns");
  for (std::size_t j = 0; j < source.column_count; ++j) {
    const auto column = values.subspan(j * source.row_count, source.row_count);
    result.columns.emplace_back(column.begin(), column.end());
  }
  return result;
}

correlated_table to_correlated_table(const entrodraw_family_table& source) {
  correlated_table result{source.parameter, to_tabulated_density(source.density), {}};
  for (const auto& density : to_span(source.conditionals, source.row_count, "conditionals"))
    result.conditionals.push_back(to_tabulated_density(density));
  return result;
}

template <class Handle, class Table>
Handle* make_from_tables(const entrodraw_tabulated_definition* definition,
                         const entrodraw_options* c_options,
                         Table (*convert)(const entrodraw_family_table&)) {
  const auto& source = *not_null(definition, "definition");
  std::vector<Table> tables;
  for (const auto& item : to_span(source.tables, source.table_count, "tables")) {
    try {
      tables.push_back(convert(item));
    } catch (error& failure) {
      detail::add_context(failure, "table " + std::to_string(tables.size() + 1));
      throw;
    }
  }
  options settings = to_options(c_options);
  settings.sampling = to_sampling_method(source.sampling);
  const family_laws laws = source.region_count == 0
                               ? family_laws(to_family_law(source.law))
                               : to_regions(source.regions, source.region_count, to_family_law);
  return make_handle<Handle>(tables, laws, std::string(source.name != nullptr ? source.name : "p"),
                             settings);
}

}  // namespace

entrodraw_distribution* entrodraw_distribution_from_regions(
    const double* x, const double* f, size_t count, const entrodraw_law_region* regions,
    size_t region_count, const entrodraw_options* options, entrodraw_error* error) {
  return try_call(error, [&] {
    const table source(to_vector(x, count, "x"), to_vector(f, count, "f"),
                       to_regions(regions, region_count, to_interpolation));
    return make_handle(source, to_options(options));
  });
}

entrodraw_family* entrodraw_family_from_tables(const entrodraw_tabulated_definition* definition,
                                               const entrodraw_options* options,
                                               entrodraw_error* error) {
  return try_call(error, [&] {
    return make_from_tables<entrodraw_family>(definition, options, to_family_table);
  });
}

int entrodraw_family_draw_located(const entrodraw_family* family, entrodraw_engine* engine,
                                  double p, entrodraw_table_draw* draw, entrodraw_error* error) {
  return try_call(error, [&] {
    const table_draw d =
        visit_engine(engine, [&](auto& g) { return get_model(family).draw_located(g, p); });
    *not_null(draw, "draw") = {d.x, d.table, d.is_line ? 1 : 0, d.interval, d.position, d.row};
  });
}

double entrodraw_family_interpolate_column(const entrodraw_family* family,
                                           const entrodraw_table_draw* draw, size_t column,
                                           entrodraw_error* error) {
  return try_call(error, [&] {
    const auto& [x, table, is_line, interval, position, row] = *not_null(draw, "draw");
    return get_model(family).interpolate_column({x, table, is_line != 0, interval, position, row},
                                                column);
  });
}

entrodraw_correlated_family* entrodraw_correlated_family_from_tables(
    const entrodraw_tabulated_definition* definition, const entrodraw_options* options,
    entrodraw_error* error) {
  return try_call(error, [&] {
    return make_from_tables<entrodraw_correlated_family>(definition, options, to_correlated_table);
  });
}

entrodraw_correlated_family* entrodraw_correlated_family_load(const char* path,
                                                              entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_correlated_family>(path); });
}

int entrodraw_correlated_family_save(const entrodraw_correlated_family* family, const char* path,
                                     entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(family), not_null(path, "path")); });
}

void entrodraw_correlated_family_free(entrodraw_correlated_family* family) { delete family; }

int entrodraw_correlated_family_fill(const entrodraw_correlated_family* family,
                                     entrodraw_engine* engine, const double* p, double* pairs,
                                     size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    to_span(pairs, count, "pairs");
    to_span(p, count, "p");
    visit_engine(engine, [&](auto& g) { get_model(family).generate_random(pairs, count, g, p); });
  });
}

entrodraw_family* entrodraw_correlated_family_marginal(const entrodraw_correlated_family* family,
                                                       entrodraw_error* error) {
  return try_call(error,
                  [&] { return make_handle<entrodraw_family>(get_model(family).marginal()); });
}

int entrodraw_correlated_family_report(const entrodraw_correlated_family* family,
                                       entrodraw_report* report, entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(family).report(), report); });
}
