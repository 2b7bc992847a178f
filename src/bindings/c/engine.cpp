// The functions of entrodraw.h for engines.

#include "bindings/c/handles.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

entrodraw_engine* entrodraw_engine_new(uint64_t seed, uint64_t stream, entrodraw_error* error) {
  return try_call(error, [&] { return new entrodraw_engine{engine(seed, stream)}; });
}

entrodraw_engine* entrodraw_engine_from_uniform(entrodraw_uniform_function* uniform, void* data,
                                                int bits, entrodraw_error* error) {
  return try_call(error, [&] {
    const entrodraw_engine::callback call{not_null(uniform, "uniform"), data};
    return new entrodraw_engine{bits == 0 ? uniform_source(call) : uniform_source(call, bits)};
  });
}

void entrodraw_engine_free(entrodraw_engine* engine) { delete engine; }

int entrodraw_engine_fill(entrodraw_engine* engine, double* u, size_t count,
                          entrodraw_error* error) {
  return try_call(error, [&] {
    visit_engine(engine, [&](auto& g) {
      // The midpoints of 2^52 equal intervals, which excludes 0 and 1.
      for (double& x : to_span(u, count, "u")) x = (static_cast<double>(g() >> 12) + 0.5) * 0x1p-52;
    });
  });
}
