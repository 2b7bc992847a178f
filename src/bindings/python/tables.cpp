// Tables, and the files that hold them.

#include <nanobind/stl/filesystem.h>

#include "support.hpp"

namespace entrodraw::python {
namespace {

using std::filesystem::path;

void define_laws(nb::module_& module) {
  nb::enum_<interpolation>(module, "Interpolation")
      .value("histogram", interpolation::histogram)
      .value("linear", interpolation::linear)
      .value("log_x", interpolation::log_x)
      .value("log_y", interpolation::log_y)
      .value("log_log", interpolation::log_log);
  nb::enum_<family_law>(module, "FamilyLaw")
      .value("histogram", family_law::histogram)
      .value("linear", family_law::linear)
      .value("log_parameter", family_law::log_parameter)
      .value("log_f", family_law::log_f)
      .value("log_log", family_law::log_log)
      .value("unit_base_histogram", family_law::unit_base_histogram)
      .value("unit_base", family_law::unit_base)
      .value("unit_base_log_parameter", family_law::unit_base_log_parameter)
      .value("unit_base_log_f", family_law::unit_base_log_f)
      .value("unit_base_log_log", family_law::unit_base_log_log);
  nb::enum_<bin_values>(module, "BinValues")
      .value("counts", bin_values::counts)
      .value("densities", bin_values::densities);
  nb::enum_<bin_edges>(module, "BinEdges")
      .value("lower", bin_edges::lower)
      .value("upper", bin_edges::upper)
      .value("centre", bin_edges::centre)
      .value("log_centre", bin_edges::log_centre);
}

template <class Table, class... Extra>
nb::class_<Table> define_columns(nb::module_& module, const char* name, const char* description) {
  nb::class_<Table> type(module, name, description);
  type.def("__init__",
           [](Table* self, const input_array& x, const input_array& y, Extra... extra) {
             new (self) Table(to_vector(x), to_vector(y), extra...);
           })
      .def_prop_ro("x", [](const Table& self) { return copy_to_array(self.x); })
      .def_prop_ro("y", [](const Table& self) { return copy_to_array(self.y); });
  return type;
}

void define_files(nb::module_& module) {
  using release_gil = nb::call_guard<released_gil>;
  nb::class_<csv_options>(module, "FileSettings")
      .def(nb::init())
      .def_rw("columns", &csv_options::columns)
      .def_rw("separator", &csv_options::separator)
      .def_rw("decimal_comma", &csv_options::decimal_comma)
      .def_rw("decimal_point", &csv_options::decimal_point)
      .def_rw("skip_rows", &csv_options::skip_rows)
      .def_rw("comment_prefix", &csv_options::comment_prefix)
      .def_rw("block", &csv_options::block)
      .def_rw("line_prefix", &csv_options::line_prefix)
      .def_rw("merge_blocks", &csv_options::merge_blocks)
      .def_rw("terminator", &csv_options::terminator)
      .def_rw("drop_missing", &csv_options::drop_missing)
      .def_rw("edges", &csv_options::edges)
      .def_rw("first_edge", &csv_options::first_edge)
      .def_rw("last_edge", &csv_options::last_edge);
  module.def(
      "read_table",
      [](const path& file, interpolation law, const csv_options& settings) {
        return read_table(file, law, settings);
      },
      release_gil());
  module.def(
      "read_bins",
      [](const path& file, bin_values kind, const csv_options& settings) {
        return read_bins(file, kind, settings);
      },
      release_gil());
  module.def(
      "read_lines",
      [](const path& file, const csv_options& settings) { return read_lines(file, settings); },
      release_gil());
  module.def("read_columns", [](const path& file, const csv_options& settings) {
    csv_table result;
    {
      const released_gil release;
      result = read_csv(file, settings);
    }
    std::vector<decltype(copy_to_array({}))> columns(result.columns.size());
    std::ranges::transform(result.columns, columns.begin(), copy_to_array);
    return std::pair(result.names, columns);
  });
}

}  // namespace

void define_tables(nb::module_& module) {
  define_laws(module);
  define_columns<table, interpolation>(module, "Table", "Points (x, f) and their interpolation.");
  define_columns<bins, bin_values>(module, "Bins", "A histogram: x holds its edges.");
  define_columns<lines>(module, "Lines", "Discrete values x with weights y.");
  nb::class_<legendre_series>(module, "LegendreSeries", "A density on [-1, 1].")
      .def("__init__", [](legendre_series* self, const input_array& higher, double a0) {
        new (self) legendre_series(to_vector(higher), a0);
      });
  nb::class_<tabulated_density>(module, "TabulatedDensity")
      .def(nb::init<table, lines>())
      .def(nb::init<legendre_series, lines>())
      .def(nb::init<lines>());
  define_files(module);
}

}  // namespace entrodraw::python
