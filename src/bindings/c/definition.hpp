#pragma once

// Conversions of an entrodraw_family_definition, for each kind of family.

#include "bindings/c/handles.hpp"

namespace entrodraw::c {

inline limit to_limit(const entrodraw_end& end) {
  return end.formula != nullptr ? limit(end.formula) : limit(end.value);
}

inline family_domain to_domain(const entrodraw_end* ends) {
  return {to_limit(*not_null(ends, "ends")), to_limit(ends[1])};
}

family_density to_density(const auto& f, bool is_logarithm) {
  return is_logarithm ? family_density(log_density(f)) : family_density(f);
}

inline family_density to_density(const entrodraw_family_definition& source,
                                 const entrodraw_options* c_options) {
  if ((source.formula == nullptr) == (source.function == nullptr))
    throw bad_argument("a definition must set exactly one of formula and function");
  const bool is_logarithm = c_options != nullptr && c_options->is_logarithm != 0;
  if (source.formula != nullptr) return to_density(source.formula, is_logarithm);
  return to_density(bind_data<double, const double*>(source.function, source.data), is_logarithm);
}

template <class Handle>
Handle* train_definition(const entrodraw_family_definition* definition,
                         const entrodraw_options* c_options) {
  const entrodraw_family_definition& source = *not_null(definition, "definition");
  const family_density f = to_density(source, c_options);
  options settings = to_options(c_options);
  settings.sampling = to_sampling_method(source.sampling);
  settings.keep_callable = source.keep_callable != 0;
  return make_handle<Handle>(f, to_domain(source.ends), to_parameters(source), settings);
}

}  // namespace entrodraw::c
