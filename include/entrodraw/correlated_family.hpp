#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/family.hpp>

namespace entrodraw {

namespace detail {
struct correlated_state;
}

/// The density of (x, y) at one value of the parameter.
struct correlated_table {
  double parameter;
  tabulated_density density;  ///< Of x.
  /// The density of y for each line of `density`, and then for each point. Each is normalized.
  std::vector<tabulated_density> conditionals;
};

/// Draws a pair from tables, such as an outgoing energy x and a cosine y at an incident energy.
///
/// x is drawn as by a tabulated `family`. Between two points of its table, the joint density is
/// linear in x, or constant under the histogram law. The model never changes and copies share it,
/// so drawing is safe from any number of threads.
class ENTRODRAW_API correlated_family {
 public:
  correlated_family(const std::vector<correlated_table>& tables, const family_laws& laws,
                    const std::string& name = "p", const options& settings = options());

  // There are no move operations, so that a moved-from family can still draw.
  correlated_family(const correlated_family&) = default;
  correlated_family& operator=(const correlated_family&) = default;
  ~correlated_family() = default;

  /// {x, y}, from two 64-bit words of any engine.
  template <class Engine>
  std::array<double, 2> operator()(Engine& rng, double p) const {
    const std::uint64_t x_word = detail::draw_word(rng);
    return decode(x_word, detail::draw_word(rng), p);
  }

  /// Sets draws[2 i] and draws[2 i + 1] to a pair at the parameter values[i].
  template <class Engine>
  void generate_random(double* draws, std::size_t count, Engine& rng, const double* values) const {
    for (std::size_t i = 0; i < count; ++i) {
      const std::array<double, 2> pair = (*this)(rng, values[i]);
      draws[2 * i] = pair[0];
      draws[2 * i + 1] = pair[1];
    }
  }

  /// The family of x alone.
  [[nodiscard]] const family& marginal() const noexcept;
  /// Its errors are the largest of any table, and its size is that of them all.
  [[nodiscard]] family_report report() const;

  /// For `save` and `load`.
  [[nodiscard]] std::string serialize() const;
  static correlated_family deserialize(std::string_view bytes);

  friend bool operator==(const correlated_family& a, const correlated_family& b) {
    return a.serialize() == b.serialize();
  }
  friend bool operator!=(const correlated_family& a, const correlated_family& b) {
    return !(a == b);
  }

 private:
  explicit correlated_family(std::shared_ptr<const detail::correlated_state> state);

  [[nodiscard]] std::array<double, 2> decode(std::uint64_t x_word, std::uint64_t y_word,
                                             double p) const;

  std::shared_ptr<const detail::correlated_state> state_;
};

}  // namespace entrodraw
