#pragma once

// The handles that several files use, and the operations that all handles share.

#include <string>
#include <variant>

#include "bindings/c/support.hpp"

struct entrodraw_engine {
  struct callback {
    entrodraw_uniform_function* function;
    void* data;
    double operator()() const { return function(data); }
  };
  std::variant<entrodraw::engine, entrodraw::uniform_source<callback>> source;
};

struct entrodraw_distribution {
  static constexpr const char* name = "the distribution";
  entrodraw::distribution<> model;
};

struct entrodraw_family {
  static constexpr const char* name = "the family";
  entrodraw::family model;
};

namespace entrodraw::c {

template <class Handle>
const auto& get_model(const Handle* handle) {
  return not_null(handle, Handle::name)->model;
}

template <class Visitor>
auto visit_engine(entrodraw_engine* handle, const Visitor& visitor) {
  return std::visit(visitor, not_null(handle, "the engine")->source);
}

/// Binds `data` as the last argument of the C function `f`.
template <class... Arguments, class Function>
auto bind_data(Function* f, void* data) {
  return [f = not_null(f, "f"), data](Arguments... arguments) { return f(arguments..., data); };
}

template <class Handle = entrodraw_distribution, class... Arguments>
Handle* make_handle(const Arguments&... arguments) {
  return new Handle{decltype(Handle::model)(arguments...)};
}

/// Trains a model of the formula or callable `f`, which gives ln f if `options` says so.
template <class Handle = entrodraw_distribution, class Function, class... Domain>
Handle* train_model(const entrodraw_options* options, Function f, const Domain&... domain) {
  return options != nullptr && options->is_logarithm != 0
             ? make_handle<Handle>(log_density(f), domain..., to_options(options))
             : make_handle<Handle>(f, domain..., to_options(options));
}

template <class Handle, class... Density>
Handle* load_model(const char* path, const Density&... f) {
  return new Handle{load<decltype(Handle::model)>(not_null(path, "path"), f...)};
}

inline void store_result(const integral_result& integral, entrodraw_integral* out) {
  *not_null(out, "the output") = {integral.value, integral.error, integral.logarithm};
}

double get_error(const auto& report) { return report.u_error; }
inline double get_error(const multivariate_report& report) { return report.misplaced; }

void store_result(const auto& in, entrodraw_report* out) {
  *not_null(out, "the output") = {in.tolerance, get_error(in), in.evaluations, in.bytes};
}

}  // namespace entrodraw::c
