#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <entrodraw/family.hpp>

namespace entrodraw {

namespace detail {
struct joint_family_state;
}

/// A variable of a `joint_family`. Each limit is a number, or a formula in the parameters and the
/// earlier variables.
struct family_variable {
  std::string name;
  limit lower;
  limit upper;
};

/// Draws two or three variables together, given parameters that may change on every call.
///
///     joint_family gas("v^2*exp(-v^2)*sqrt(v^2+y^2-2*v*y*mu)", {{"v", 0, inf}, {"mu", -1, 1}},
///                      {{"y", 1e-3, 310}});
///     std::array<double, 2> target;
///     gas(rng, target, y);
///
/// The model never changes and copies share it, so drawing is safe from any number of threads.
class ENTRODRAW_API joint_family {
 public:
  joint_family(const std::string& formula, const std::vector<family_variable>& variables,
               const std::vector<parameter>& parameters, const options& settings = options());

  // There are no move operations, so that a moved-from family can still draw.
  joint_family(const joint_family&) = default;
  joint_family& operator=(const joint_family&) = default;
  ~joint_family() = default;

  /// Fills the array `x` with one value for each variable, from one 64-bit word of any engine.
  /// `values` is one number for each parameter.
  template <class Engine, class Array, class... Values>
  void operator()(Engine& rng, Array&& x, Values... values) const {
    const std::array<double, sizeof...(Values)> p{static_cast<double>(values)...};
    check_sizes(std::size(x), p.size());
    generate_random(std::data(x), 1, rng, p.data());
  }

  /// Variable k of draw i is draws[i * dimension() + k], and its parameter j is
  /// values[i * parameters().size() + j].
  template <class Engine>
  void generate_random(double* draws, std::size_t count, Engine& rng, const double* values) const {
    for (std::size_t i = 0; i < count; ++i) decode(detail::draw_word(rng), i, values, draws);
  }

  [[nodiscard]] std::size_t dimension() const noexcept;
  [[nodiscard]] const std::vector<parameter>& parameters() const noexcept;
  [[nodiscard]] family_report report() const;

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const;
  static joint_family deserialize(std::string_view bytes);

  friend bool operator==(const joint_family& a, const joint_family& b) {
    return a.serialize() == b.serialize();
  }
  friend bool operator!=(const joint_family& a, const joint_family& b) { return !(a == b); }

 private:
  explicit joint_family(std::shared_ptr<const detail::joint_family_state> state);

  void check_sizes(std::size_t variable_count, std::size_t parameter_count) const;
  void decode(std::uint64_t word, std::size_t index, const double* values, double* draws) const;

  std::shared_ptr<const detail::joint_family_state> state_;
};

}  // namespace entrodraw
