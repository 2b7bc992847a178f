#pragma once

#include <initializer_list>
#include <string_view>
#include <typeinfo>

#include <entrodraw/uniform_source.hpp>

namespace entrodraw {

namespace detail {
template <class Random>
struct root_uniform {
  Random* generator;
  double operator()() const { return generator->Rndm(); }
};
}  // namespace detail

/// The type that `make_root_source` returns, for a member variable.
template <class Random>
using root_source = uniform_source<detail::root_uniform<Random>>;

/// A `uniform_source` with the true resolution of one of ROOT's generators, which it identifies by
/// its dynamic type. An unknown generator gets the default. `generator` must outlive the result.
///
///     auto rng = entrodraw::make_root_source(*gRandom);
template <class Random>
root_source<Random> make_root_source(Random& generator) {
  using source = root_source<Random>;
  const detail::root_uniform<Random> uniform{&generator};
  // ClassName() would give the name of its base for a user's class without a dictionary.
  const std::string_view type = typeid(generator).name();
  if (type == "8TRandom2" || type == "8TRandom3") {
    return source(uniform, generator_grid{0x1p-32, 0xFFFFFFFF});
  }
  if (type == "7TRandom") return source(uniform, generator_grid{0x1p-31, 0x7FFFFFFF});
  if (type == "8TRandom1") return source(uniform, 24);
  // MixMax has 53 bits near 1. Stating fewer lets further calls extend that tail.
  for (const std::string_view name : {"12MixMaxEngine", "14RanluxppEngine"}) {
    if (type.find(name) != std::string_view::npos) return source(uniform, 48);
  }
  return source(uniform);
}

}  // namespace entrodraw
