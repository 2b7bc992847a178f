#pragma once

// What the bindings of every sampler share. The package in python/entrodraw validates and
// broadcasts the arguments, so each array here is flat and contiguous.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <entrodraw/entrodraw.hpp>

namespace entrodraw::python {

namespace nb = nanobind;
using namespace nb::literals;  // NOLINT(google-build-using-namespace)

/// Releases the GIL for its lifetime.
class released_gil {
 public:
  released_gil() : state_(PyEval_SaveThread()) {}
  released_gil(const released_gil&) = delete;
  released_gil& operator=(const released_gil&) = delete;
  ~released_gil();

 private:
  PyThreadState* state_;
};

/// Holds the GIL for its lifetime.
class acquired_gil {
 public:
  acquired_gil();
  acquired_gil(const acquired_gil&) = delete;
  acquired_gil& operator=(const acquired_gil&) = delete;
  ~acquired_gil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

template <class T>
using flat_array = nb::ndarray<nb::numpy, T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using input_array = flat_array<const double>;
/// Each has one element for each row, or one for all rows.
using column_list = std::vector<input_array>;
using range_pair = std::pair<double, double>;

template <class T>
std::vector<T> to_vector(const flat_array<const T>& array) {
  return {array.data(), array.data() + array.size()};
}
inline domain to_domain(range_pair range) { return {range.first, range.second}; }
inline range_pair to_pair(domain range) { return {range.lower, range.upper}; }

/// A new NumPy array with a copy of `values`.
nb::typed<nb::object, flat_array<double>> copy_to_array(std::span<const double> values);

/// A formula, or a function that the Python object of the sampler keeps alive. The library holds no
/// reference to it, so that the garbage collector sees every cycle.
using density_argument = std::variant<std::string, nb::callable>;

/// Sets `values` to function(x, p), from any thread.
void call_function(nb::handle function, std::span<const double> x, std::span<const double> p,
                   std::span<double> values);

/// Lets Python handle signals and show progress, while the GIL is released.
class progress_monitor {
 public:
  /// `callback` is None for a line on sys.stderr, or else is called with the stage and a count.
  explicit progress_monitor(nb::object callback = nb::none()) : callback_(std::move(callback)) {}
  progress_monitor(const progress_monitor&) = delete;
  progress_monitor& operator=(const progress_monitor&) = delete;
  ~progress_monitor();

  /// Throws the exception of a signal handler or of the callback. Returns false to cancel.
  bool report(const progress& state);
  basic_callback<bool(const progress&)> make_callback() {
    return [this](const progress& state) { return report(state); };
  }

 private:
  nb::object callback_;
  nb::object line_;
  std::optional<std::chrono::steady_clock::time_point> last_report_;
};

struct training_settings : options {
  nb::object progress_callback = nb::none();
};

/// Returns job(options), which runs without the GIL.
template <class Job>
auto run_training(const training_settings& settings, const Job& job) {
  progress_monitor monitor(settings.progress_callback);
  options monitored = settings;  // NOLINT(cppcoreguidelines-slicing)
  monitored.on_progress = monitor.make_callback();
  const released_gil release;
  return job(monitored);
}

/// Calls job(rows, first, size) without the GIL, for consecutive blocks of `row_count` rows. `rows`
/// holds the columns of that block, interleaved.
void for_each_block(const column_list& columns, std::size_t row_count,
                    const basic_callback<void(const double*, std::size_t, std::size_t)>& job);

/// Sets each element of `out` to function(row).
template <class T, class Function>
void map_rows(const column_list& columns, const flat_array<T>& out, const Function& function) {
  for_each_block(columns, out.size(), [&](const double* rows, std::size_t first, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i)
      out.data()[first + i] = function(rows + i * columns.size());
  });
}

/// Defines the method name(columns, out) from function(sampler, row).
template <class Sampler, class Function>
void define_map(nb::class_<Sampler>& type, const char* name, Function function) {
  using result = std::invoke_result_t<Function, const Sampler&, const double*>;
  type.def(
      name,
      [function](const Sampler& sampler, const column_list& columns,
                 const flat_array<result>& out) {
        map_rows(columns, out, [&](const double* row) { return function(sampler, row); });
      },
      "columns"_a, "out"_a.noconvert());
}

/// An engine that Python threads may share.
struct shared_engine {
  explicit shared_engine(const engine& initial) : state(initial) {}
  engine state;
  std::recursive_mutex mutex;  ///< Recursive, since f may draw from the same engine.
};

/// Exclusive use of the random source that an `rng` argument names.
class random_source {
 public:
  explicit random_source(nb::handle rng);

  /// For many draws. A NumPy generator seeds a new engine, which is several times as fast.
  engine& get_engine();

  /// For one draw, as a random bit generator.
  std::uint64_t operator()();
  static constexpr std::uint64_t min() { return engine::min(); }
  static constexpr std::uint64_t max() { return engine::max(); }

 private:
  engine* engine_ = nullptr;
  nb::object bit_generator_;
  std::unique_ptr<engine> owned_engine_;
  std::unique_lock<std::recursive_mutex> lock_;
};

/// Defines the method draw(rng, columns, out) from fill(sampler, engine, rows, draws, count), for
/// which get_width(sampler) elements of `out` make one draw.
template <class T, class Sampler, class Fill, class GetWidth>
void define_draw(nb::class_<Sampler>& type, const char* name, Fill fill, GetWidth get_width) {
  type.def(
      name,
      [=](const Sampler& sampler, nb::handle rng, const column_list& columns,
          const flat_array<T>& out) {
        random_source source(rng);
        engine& words = source.get_engine();
        const std::size_t width = get_width(sampler);
        for_each_block(columns, out.size() / width,
                       [&](const double* rows, std::size_t first, std::size_t size) {
                         fill(sampler, words, rows, out.data() + first * width, size);
                       });
      },
      "rng"_a.none(), "columns"_a, "out"_a.noconvert());
}

template <class T, class Sampler, class Fill>
void define_draw(nb::class_<Sampler>& type, const char* name, Fill fill) {
  define_draw<T>(type, name, fill, [](const Sampler&) { return std::size_t{1}; });
}

inline std::string_view to_view(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// A class with `serialize`, and with a `deserialize` that takes the bytes alone.
template <class Model>
nb::class_<Model> define_model(nb::module_& module, const char* name) {
  nb::class_<Model> type(module, name);
  type.def("serialize", [](const Model& model) {
    std::string bytes;
    {
      const released_gil release;
      bytes = model.serialize();
    }
    return nb::bytes(bytes.data(), bytes.size());
  });
  type.def_static("deserialize", [](const nb::bytes& bytes) {
    const std::string_view view = to_view(bytes);
    const released_gil release;
    return Model::deserialize(view);
  });
  return type;
}

/// A class whose text is that of `to_string`.
template <class Report>
nb::class_<Report> define_report(nb::module_& module, const char* name) {
  nb::class_<Report> type(module, name, "How a model was trained, and how accurate it is.");
  type.def("__repr__", [](const Report& report) { return to_string(report); });
  return type;
}

/// Returns chart::plot(arguments..., engine, options), which runs without the GIL.
template <class... Arguments>
std::string make_plot(nb::handle rng, const std::string& title, std::size_t draw_count,
                      const Arguments&... arguments) {
  random_source source(rng);
  engine& words = source.get_engine();
  progress_monitor monitor;
  const released_gil release;
  return chart::plot(arguments..., words, {title, draw_count, monitor.make_callback()});
}

void define_engine(nb::module_& module);
void define_tables(nb::module_& module);
void define_univariate(nb::module_& module);
void define_families(nb::module_& module);
void define_multivariate(nb::module_& module);
void define_estimation(nb::module_& module);
void define_maxent(nb::module_& module);

}  // namespace entrodraw::python
