// The module, its errors and its options.

#include <nanobind/stl/filesystem.h>

#include "support.hpp"

namespace entrodraw::python {
namespace {

template <class... Arguments>
void set_error(const char* type_name, const error& failure, const Arguments&... arguments) {
  const std::string_view message = failure.what();
  const nb::module_ errors = nb::module_::import_("entrodraw._errors");
  const nb::object type = errors.attr(type_name);
  const nb::object text = errors.attr("decode_message")(nb::bytes(message.data(), message.size()));
  PyErr_SetObject(type.ptr(), type(text, arguments...).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) try {
  std::rethrow_exception(thrown);
} catch (const maxent::infeasible& failure) {
  set_error("Infeasible", failure, failure.conflict());
} catch (const invalid_argument& failure) {
  set_error("InvalidArgument", failure);
} catch (const limit_exceeded& failure) {
  set_error("LimitExceeded", failure);
} catch (const cancelled& failure) {
  set_error("Cancelled", failure);
} catch (const io_error& failure) {
  set_error("FileError", failure);
} catch (const error& failure) {
  set_error("Error", failure);
}

void define_options(nb::module_& module) {
  nb::enum_<method>(module, "Method")
      .value("standard", method::standard)
      .value("network", method::network);
  nb::enum_<sampling_method>(module, "Sampling")
      .value("automatic", sampling_method::automatic)
      .value("inversion", sampling_method::inversion)
      .value("rejection", sampling_method::rejection);
  nb::enum_<unweighting>(module, "Unweighting")
      .value("full", unweighting::full)
      .value("partial", unweighting::partial);
  nb::enum_<language>(module, "Language")
      .value("c", language::c)
      .value("fortran", language::fortran);
  nb::class_<constant>(module, "Constant").def(nb::init<std::string, double>());
  nb::class_<parameter>(module, "Range")
      .def("__init__",
           [](parameter* self, std::string name, double lower, double upper, bool is_integer,
              std::vector<double> points) {
             (new (self) parameter(std::move(name), lower, upper, std::move(points)))->is_integer =
                 is_integer;
           })
      .def("get_midpoint",
           [](const parameter& self) { return chart::interpolate_parameter(self, 0.5); })
      .def_ro("name", &parameter::name)
      .def_ro("lower", &parameter::lower)
      .def_ro("upper", &parameter::upper)
      .def_ro("is_integer", &parameter::is_integer);
  nb::class_<training_settings>(module, "Settings")
      .def(nb::init())
      .def_rw("tolerance", &options::tolerance)
      .def_rw("variable_name", &options::variable_name)
      .def_rw("constants", &options::constants)
      .def_rw("points", &options::points)
      .def_rw("max_evaluations", &options::max_evaluations)
      .def_rw("max_seconds", &options::max_seconds)
      .def_rw("seed", &options::seed)
      .def_rw("unweighting", &options::unweighting)
      .def_rw("evaluation_seconds", &options::evaluation_seconds)
      .def_rw("warm_start", &options::warm_start)
      .def_rw("encoder", &options::encoder)
      .def_rw("decoder", &options::decoder)
      .def_rw("sampling", &options::sampling)
      .def_rw("keep_callable", &options::keep_callable)
      .def_rw("hidden_units", &options::hidden_units)
      .def_rw("threads", &options::threads)
      .def_rw("progress", &training_settings::progress_callback, nb::for_setter(nb::arg().none()));
  nb::class_<integral_result>(module, "IntegralResult")
      .def_ro("value", &integral_result::value)
      .def_ro("error", &integral_result::error)
      .def_ro("logarithm", &integral_result::logarithm);
}

void define_model_files(nb::module_& module) {
  module.def("read_model_file", [](const std::filesystem::path& path) {
    std::string bytes;
    {
      const released_gil release;
      bytes = detail::read_model_file(path);
    }
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("get_model_kind", [](const nb::bytes& bytes) {
    return get_model_type_name(detail::parse_model_kind(to_view(bytes)));
  });
  module.def("replace_file", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    const std::string_view view = to_view(bytes);
    const released_gil release;
    replace_file(path, view);
  });
}

}  // namespace
}  // namespace entrodraw::python

NB_MODULE(_core, module) {            // NOLINT(performance-unnecessary-value-param)
  using namespace entrodraw::python;  // NOLINT(google-build-using-namespace)
  // A sampler in a daemon thread or in a traceback outlives the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("version") = ENTRODRAW_VERSION;
  define_options(module);
  define_model_files(module);
  define_engine(module);
  define_tables(module);
  define_univariate(module);
  define_families(module);
  define_multivariate(module);
  define_estimation(module);
  define_maxent(module);
}
