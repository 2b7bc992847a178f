#include <pthread.h>

#include <random>
#include <sstream>

#include "support.hpp"

namespace entrodraw::python {
namespace {

/// The leading members of NumPy's bitgen_t, which is part of its documented C interface.
struct numpy_bit_generator {
  void* state;
  std::uint64_t (*next_uint64)(void* state);
};

/// For rng=None. A child process discards it, or it would repeat the draws of its parent.
thread_local std::optional<engine> default_engine;

engine& get_default_engine() {
  if (!default_engine) {
    std::random_device device;
    std::seed_seq seeds{device(), device(), device(), device()};
    default_engine.emplace(seeds);
  }
  return *default_engine;
}

/// Objects that are looked up once, and never released.
struct numpy_names {
  nb::handle generator_type, default_rng, bit_generator, capsule, lock, acquire, release;
};
numpy_names numpy;

std::unique_lock<std::recursive_mutex> lock_engine(shared_engine& shared) {
  std::unique_lock lock(shared.mutex, std::try_to_lock);
  if (!lock) {
    const released_gil release;  // The owner of the mutex may be waiting for the GIL.
    lock.lock();
  }
  return lock;
}

}  // namespace

random_source::random_source(nb::handle rng) {
  std::uint64_t seed = 0;
  if (rng.is_none()) {
    engine_ = &get_default_engine();
  } else if (rng.type().is(numpy.generator_type)) {
    bit_generator_ = rng.attr(numpy.bit_generator);
  } else if (nb::isinstance<shared_engine>(rng)) {
    auto& shared = nb::cast<shared_engine&>(rng);
    lock_ = lock_engine(shared);
    engine_ = &shared.state;
  } else if (PyIndex_Check(rng.ptr()) != 0 && nb::try_cast(rng, seed)) {
    owned_engine_ = std::make_unique<engine>(seed);
    engine_ = owned_engine_.get();
  } else {
    bit_generator_ = numpy.default_rng(rng).attr(numpy.bit_generator);
  }
}

engine& random_source::get_engine() {
  if (engine_ == nullptr) {
    const std::uint64_t seed = (*this)();
    owned_engine_ = std::make_unique<engine>(seed, (*this)());
    engine_ = owned_engine_.get();
  }
  return *engine_;
}

std::uint64_t random_source::operator()() {
  if (engine_ != nullptr) return (*engine_)();
  const auto capsule = nb::cast<nb::capsule>(bit_generator_.attr(numpy.capsule));
  const auto* generator = static_cast<const numpy_bit_generator*>(capsule.data("BitGenerator"));
  const nb::object lock = bit_generator_.attr(numpy.lock);
  lock.attr(numpy.acquire)();
  const std::uint64_t word = generator->next_uint64(generator->state);
  lock.attr(numpy.release)();
  return word;
}

void define_engine(nb::module_& module) {
  const nb::module_ random = nb::module_::import_("numpy.random");
  const auto intern = [](const char* name) { return nb::handle(PyUnicode_InternFromString(name)); };
  numpy = {nb::getattr(random, "Generator").release(),
           nb::getattr(random, "default_rng").release(),
           intern("bit_generator"),
           intern("capsule"),
           intern("lock"),
           intern("acquire"),
           intern("release")};
  pthread_atfork(nullptr, nullptr, [] { default_engine.reset(); });

  nb::class_<shared_engine>(
      module, "Engine",
      "The library's random number engine. Each pair of seed and stream gives "
      "an independent sequence, the same as in C++.")
      .def(
          "__init__",
          [](shared_engine* self, std::uint64_t seed, std::uint64_t stream) {
            new (self) shared_engine(engine(seed, stream));
          },
          "seed"_a, "stream"_a = 0)
      .def("__getstate__",
           [](shared_engine& self) {
             const auto lock = lock_engine(self);
             std::ostringstream text;
             text << self.state;
             return text.str();
           })
      .def("__setstate__", [](shared_engine* self, const std::string& state) {
        engine restored;
        std::istringstream text(state);
        if (!(text >> restored)) throw io_error("the state of the engine is corrupt");
        new (self) shared_engine(restored);
      });
}

}  // namespace entrodraw::python
