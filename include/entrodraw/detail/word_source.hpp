#pragma once

#include <cstddef>
#include <cstdint>

#include <entrodraw/detail/word.hpp>

namespace entrodraw::detail {

/// A type-erased reference to an engine, for compiled code that reads random words in batches.
class word_source {
 public:
  template <class Engine>
  static word_source from_engine(Engine& g) {
    return word_source(&g, [](void* erased, std::uint64_t* words, std::size_t count) {
      fill_words(*static_cast<Engine*>(erased), words, count);
    });
  }

  void operator()(std::uint64_t* words, std::size_t count) const { fill_(engine_, words, count); }

 private:
  using fill_function = void (*)(void*, std::uint64_t*, std::size_t);
  word_source(void* erased, fill_function fill) : engine_(erased), fill_(fill) {}

  void* engine_;
  fill_function fill_;
};

}  // namespace entrodraw::detail
