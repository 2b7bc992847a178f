#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/detail/alias_table.hpp>
#include <entrodraw/discrete.hpp>

namespace entrodraw::maxent {

/// A RandomNumberDistribution over the state indices 0, 1, ..., n - 1: a `discrete` that draws from
/// one random word by Walker's alias method. A state of zero probability is never drawn.
class ENTRODRAW_API discrete_distribution : public detail::streamable<discrete_distribution> {
 public:
  using result_type = std::size_t;
  /// The distribution has no state besides its parameters.
  using param_type = discrete_distribution;
  using distribution_type = discrete_distribution;

  /// Always draws 0.
  discrete_distribution();
  /// Weights need not sum to one. They must be finite, non-negative and not all zero.
  explicit discrete_distribution(std::vector<double> weights);
  discrete_distribution(std::initializer_list<double> weights)
      : discrete_distribution(std::vector<double>(weights)) {}
  // No move operations, so that a moved-from object keeps its table.
  discrete_distribution(const discrete_distribution&) = default;
  discrete_distribution& operator=(const discrete_distribution&) = default;

  template <class Engine>
  result_type operator()(Engine& g) const {
    return (*aliases_)(detail::draw_word(g));
  }
  template <class Engine>
  result_type operator()(Engine& g, const param_type& other) const {
    return other(g);
  }
  /// Fills `states` with the same draws as repeated calls.
  template <class Range, class Engine>
  void generate_random(Range&& states, Engine& g) const {
    detail::fill_integers(states, g,
                          [this](std::uint64_t word, std::size_t) { return (*aliases_)(word); });
  }

  /// The same distribution, for quantiles, the CDF, views and draws by inversion.
  const discrete& as_discrete() const noexcept { return states_; }
  const std::vector<double>& probabilities() const noexcept { return states_.get_probabilities(); }
  discrete_report report() const noexcept;
  /// The first and last states that can be drawn.
  result_type(min)() const noexcept { return static_cast<result_type>((states_.min)()); }
  result_type(max)() const noexcept { return static_cast<result_type>((states_.max)()); }
  param_type param() const { return *this; }
  void param(const param_type& other) { *this = other; }
  void reset() noexcept {}

  /// For the stream operators.
  std::string serialize() const;
  static discrete_distribution deserialize(std::string_view bytes);

  friend bool operator==(const discrete_distribution& a, const discrete_distribution& b) {
    return a.states_ == b.states_;
  }
  friend bool operator!=(const discrete_distribution& a, const discrete_distribution& b) {
    return !(a == b);
  }

 private:
  discrete states_;
  std::shared_ptr<const detail::alias_table> aliases_;
};

}  // namespace entrodraw::maxent
