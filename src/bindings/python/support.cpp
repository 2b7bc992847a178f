#include "support.hpp"

#include <unistd.h>

namespace entrodraw::python {
namespace {

/// At exit, Python before 3.14 unwinds a daemon thread that requests the GIL. That would abort in a
/// destructor, as it does with nanobind's guards, so the thread blocks instead.
template <class Request>
void request_gil(const Request& request) noexcept {
  try {
    request();
  } catch (...) {
    while (true) pause();
  }
}

}  // namespace

released_gil::~released_gil() {
  request_gil([this] { PyEval_RestoreThread(state_); });
}

acquired_gil::acquired_gil() {
  request_gil([this] { state_ = PyGILState_Ensure(); });
}

nb::typed<nb::object, flat_array<double>> copy_to_array(std::span<const double> values) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is only copied.
  const flat_array<double> view(const_cast<double*>(values.data()), {values.size()});
  return nb::cast(view, nb::rv_policy::copy);
}

void call_function(nb::handle function, std::span<const double> x, std::span<const double> p,
                   std::span<double> values) {
  const acquired_gil acquire;
  const auto result =
      nb::cast<input_array>(function(copy_to_array(x), std::vector(p.begin(), p.end())));
  if (result.size() != values.size()) {
    throw invalid_argument("a function returned " + std::to_string(result.size()) +
                           " values, where " + std::to_string(values.size()) + " are expected");
  }
  std::copy_n(result.data(), values.size(), values.data());
}

progress_monitor::~progress_monitor() {
  // Through the C interface, since a failure to erase the line must not replace the result.
  if (line_ && !nb::steal(PyObject_CallMethod(line_.ptr(), "erase", nullptr))) PyErr_Clear();
}

bool progress_monitor::report(const progress& state) {
  constexpr std::chrono::milliseconds interval(50);  // Acquiring a contended GIL takes 5 ms.
  const auto now = std::chrono::steady_clock::now();
  if (!last_report_ && callback_.is_none()) last_report_ = now;
  if (last_report_ && now - *last_report_ < interval) return true;
  last_report_ = now;
  const acquired_gil acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (callback_.is_none())
    callback_ = line_ = nb::module_::import_("entrodraw._progress").attr("ProgressLine")();
  return !callback_(state.stage, state.evaluations).is(nb::bool_(false));
}

void for_each_block(const column_list& columns, std::size_t row_count,
                    const basic_callback<void(const double*, std::size_t, std::size_t)>& job) {
  // Blocks grow while they are quick, since one row may take from 1 ns to 1 ms.
  constexpr std::chrono::milliseconds max_block_time(2);
  const bool is_interleaved = columns.size() == 1 && columns[0].size() == row_count;
  const std::size_t max_block_size = columns.empty() || is_interleaved ? 1 << 16 : 1 << 10;
  progress_monitor monitor;
  const released_gil release;
  std::vector<double> buffer(is_interleaved ? 0
                                            : std::min(row_count, max_block_size) * columns.size());
  std::size_t block_size = 64;
  for (std::size_t first = 0; first < row_count;) {
    const std::size_t size = std::min(block_size, row_count - first);
    for (std::size_t j = 0; !is_interleaved && j < columns.size(); ++j) {
      const std::size_t stride = columns[j].size() == 1 ? 0 : 1;
      const double* values = columns[j].data() + first * stride;
      for (std::size_t i = 0; i < size; ++i) buffer[i * columns.size() + j] = values[i * stride];
    }
    const auto start = std::chrono::steady_clock::now();
    job(is_interleaved ? columns[0].data() + first : buffer.data(), first, size);
    first += size;
    if (first == row_count) break;
    if (std::chrono::steady_clock::now() - start < max_block_time)
      block_size = std::min(8 * block_size, max_block_size);
    monitor.report({"computing", first});
  }
}

}  // namespace entrodraw::python
