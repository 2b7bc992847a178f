// The functions of entrodraw.h for joint families.

#include "bindings/c/definition.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

struct entrodraw_joint_family {
  static constexpr const char* name = "the joint family";
  joint_family model;
};

entrodraw_joint_family* entrodraw_joint_family_from_definition(
    const entrodraw_family_definition* definition, const entrodraw_family_variable* variables,
    size_t count, const entrodraw_options* options, entrodraw_error* error) {
  return try_call(error, [&] {
    const entrodraw_family_definition& source = *not_null(definition, "definition");
    if (source.function != nullptr || (options != nullptr && options->is_logarithm != 0))
      throw bad_argument("a joint family takes a formula of f, not a function or a logarithm");
    std::vector<family_variable> ranges;
    for (const auto& [name, ends] : to_span(variables, count, "variables"))
      ranges.push_back(
          {not_null(name, "the name of a variable"), to_limit(ends[0]), to_limit(ends[1])});
    return make_handle<entrodraw_joint_family>(not_null(source.formula, "formula"), ranges,
                                               to_parameters(source), to_options(options));
  });
}

entrodraw_joint_family* entrodraw_joint_family_load(const char* path, entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_joint_family>(path); });
}

int entrodraw_joint_family_save(const entrodraw_joint_family* family, const char* path,
                                entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(family), not_null(path, "path")); });
}

void entrodraw_joint_family_free(entrodraw_joint_family* family) { delete family; }

size_t entrodraw_joint_family_dimension(const entrodraw_joint_family* family) {
  return family == nullptr ? 0 : family->model.dimension();
}

size_t entrodraw_joint_family_parameter_count(const entrodraw_joint_family* family) {
  return family == nullptr ? 0 : family->model.parameters().size();
}

int entrodraw_joint_family_fill(const entrodraw_joint_family* family, entrodraw_engine* engine,
                                const double* p, double* points, size_t count,
                                entrodraw_error* error) {
  return try_call(error, [&] {
    to_span(points, count, "points");
    to_span(p, count, "p");
    visit_engine(engine, [&](auto& g) { get_model(family).generate_random(points, count, g, p); });
  });
}

int entrodraw_joint_family_report(const entrodraw_joint_family* family, entrodraw_report* report,
                                  entrodraw_error* error) {
  return try_call(error, [&] { store_result(get_model(family).report(), report); });
}
