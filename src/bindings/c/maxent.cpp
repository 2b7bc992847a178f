// The functions of entrodraw.h for maximum entropy.

#include <cstdint>
#include <utility>

#include "bindings/c/handles.hpp"

using namespace entrodraw;
using namespace entrodraw::c;

struct entrodraw_maxent {
  static constexpr const char* name = "the solution";
  maxent::solution model;
  maxent::discrete_distribution sampler = model.distribution();
};

namespace {

const double* expose_array(const std::vector<double>* values, std::size_t* count) {
  if (count != nullptr) *count = values == nullptr ? 0 : values->size();
  return values == nullptr ? nullptr : values->data();
}

}  // namespace

entrodraw_maxent* entrodraw_maxent_solve(size_t states, const entrodraw_constraint* constraints,
                                         size_t constraint_count, const double* prior,
                                         entrodraw_error* error) {
  return try_call(error, [&] {
    maxent::problem problem(states);
    for (const auto& constraint : to_span(constraints, constraint_count, "constraints")) {
      maxent::target average = maxent::between(constraint.lower, constraint.upper);
      average.sigma = constraint.sigma;
      problem.expect(to_vector(constraint.values, states, "a constraint's `values`"), average);
    }
    if (prior != nullptr) problem.prior({prior, prior + states});
    return new entrodraw_maxent{maxent::solve(problem)};
  });
}

entrodraw_maxent* entrodraw_maxent_load(const char* path, entrodraw_error* error) {
  return try_call(error, [&] { return load_model<entrodraw_maxent>(path); });
}

int entrodraw_maxent_save(const entrodraw_maxent* m, const char* path, entrodraw_error* error) {
  return try_call(error, [&] { save(get_model(m), not_null(path, "path")); });
}

void entrodraw_maxent_free(entrodraw_maxent* m) { delete m; }

const double* entrodraw_maxent_probabilities(const entrodraw_maxent* m, size_t* count) {
  return expose_array(m == nullptr ? nullptr : &m->model.probabilities(), count);
}

const double* entrodraw_maxent_multipliers(const entrodraw_maxent* m, size_t* count) {
  return expose_array(m == nullptr ? nullptr : &m->model.multipliers(), count);
}

double entrodraw_maxent_entropy(const entrodraw_maxent* m, entrodraw_error* error) {
  return try_call(error, [&] { return get_model(m).entropy(); });
}

int entrodraw_maxent_fill(const entrodraw_maxent* m, entrodraw_engine* engine, int32_t first,
                          int32_t* states, size_t count, entrodraw_error* error) {
  return try_call(error, [&] {
    const maxent::discrete_distribution& sampler = not_null(m, entrodraw_maxent::name)->sampler;
    if (std::cmp_greater(sampler.max(), std::int64_t{INT32_MAX} - first)) {
      throw bad_argument("first = " + std::to_string(first) + " overflows states; pass 0 or 1");
    }
    visit_engine(engine, [&sampler, first, out = to_span(states, count, "states")](auto& g) {
      for (int32_t& state : out) state = first + static_cast<int32_t>(sampler(g));
    });
  });
}
