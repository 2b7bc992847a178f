#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/access.hpp>
#include <entrodraw/detail/joint_input.hpp>
#include <entrodraw/detail/word_source.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/integral.hpp>
#include <entrodraw/options.hpp>
#include <entrodraw/report.hpp>

namespace entrodraw {

namespace detail {
struct joint_state;
}

/// Statistics of unweighted draws. Keep one for each thread, and add them up.
///
/// A trial is accepted with probability w, its weight over the trained bound. One with w > 1 is
/// overweight: it is drawn once, although it represents w events.
struct tally {
  std::uint64_t events = 0;
  std::uint64_t evaluations = 0;  ///< Of f.
  std::uint64_t overweights = 0;
  double overweight_sum = 0;  ///< The sum of their w.
  double largest_weight = 0;  ///< The largest of their w, or zero if there were none.

  double acceptance() const noexcept {
    return evaluations == 0 ? 1 : static_cast<double>(events) / static_cast<double>(evaluations);
  }

  /// The misplaced probability, as estimated from these draws.
  double misplaced() const noexcept {
    const double missing = overweight_sum - static_cast<double>(overweights);
    return overweights == 0 ? 0 : missing / (static_cast<double>(events) + missing);
  }

  tally& operator+=(const tally& other) noexcept {
    events += other.events;
    evaluations += other.evaluations;
    overweights += other.overweights;
    overweight_sum += other.overweight_sum;
    // NOLINTNEXTLINE(readability-use-std-min-max): <algorithm> is slow to compile.
    if (other.largest_weight > largest_weight) largest_weight = other.largest_weight;
    return *this;
  }
};

/// The results of training, measured on new points after the map and its bound were fixed.
struct multivariate_report {
  using is_entrodraw_report = void;
  std::string method;          ///< Such as "812 cells" or "3 Gaussians".
  double tolerance = 0;        ///< The maximum misplaced probability.
  double misplaced = 0;        ///< The measured misplaced probability.
  double misplaced_error = 0;  ///< One standard deviation of `misplaced`.
  double acceptance = 1;       ///< Events per evaluation of f.
  /// The search had a 95% probability to hit a region this small, in a box of `searched_volume`.
  /// That is the whole box if it is finite, and otherwise extends to six standard deviations of
  /// the mass.
  double smallest_volume = 0;
  double searched_volume = 0;
  std::size_t evaluations = 0;
  std::size_t bytes = 0;  ///< Of the saved model.
  entrodraw::unweighting unweighting = entrodraw::unweighting::full;
};

ENTRODRAW_API std::string to_string(const multivariate_report& report);

/// Draws from a density f of 2 to 64 variables, and gives its integral.
///
/// Training fits a map v(x) from the box onto the unit cube, whose density |dv/dx| is near f
/// normalized. Weighted draws come from the map alone. Unweighted draws correct it by rejection,
/// so they call f, and are as thread-safe as f is. Copies share one immutable model.
///
/// A point is `dimension()` doubles, and several points are stored consecutively. The integral is a
/// sum over each integer variable.
class ENTRODRAW_API multivariate {
 public:
  /// `f` is a formula, a callable that takes `const double*`, a `batch`, or a `log_density` of any
  /// of those. It need not be normalized. Throws unless the tolerance, 1e-4 by default, is met.
  template <class Function>
  multivariate(Function f, const std::vector<variable>& variables, const options& settings = {})
      : state_(train(detail::make_joint_input(std::move(f)), variables, settings)) {}

  // A sampler that was moved from must still draw, so moving copies.
  multivariate(const multivariate&) = default;
  multivariate& operator=(const multivariate&) = default;
  ~multivariate() = default;

  std::size_t dimension() const noexcept;
  const std::vector<variable>& variables() const noexcept;
  const multivariate_report& report() const noexcept;
  /// From the evaluations of training. Its error is one standard deviation.
  integral_result integral() const noexcept;

  /// A new estimate of the integral, from about `evaluations` stratified points, at least 1000.
  template <class Engine>
  integral_result integrate(std::size_t evaluations, Engine& g) const {
    return estimate_integral(evaluations, detail::draw_word(g));
  }

  /// The integrals of f times each of `count` observables, all from the same points.
  /// `observables(x, values)` writes them for the point x, and is called only where f is nonzero.
  template <class Engine>
  std::vector<integral_result> integrate(
      std::size_t evaluations, Engine& g, std::size_t count,
      const basic_callback<void(const double*, double*)>& observables) const {
    return estimate_integrals(evaluations, detail::draw_word(g), count, observables);
  }

  /// One unweighted point.
  template <class Engine>
  void operator()(double* point, Engine& g) const {
    draw(point, dimension(), to_words(g), nullptr);
  }
  template <class Engine>
  void operator()(double* point, Engine& g, tally& counts) const {
    draw(point, dimension(), to_words(g), &counts);
  }

  /// Fills a vector, array or span with unweighted points. It is much faster than single draws.
  template <class Range, class Engine>
  void generate_random(Range&& points, Engine& g) const {
    draw(points.data(), points.size(), to_words(g), nullptr);
  }
  template <class Range, class Engine>
  void generate_random(Range&& points, Engine& g, tally& counts) const {
    draw(points.data(), points.size(), to_words(g), &counts);
  }

  /// Fills `points` with events, and `weights` with max(1, w) times the sign of f for each.
  /// Weighted averages over them are unbiased, whatever the bound.
  template <class Points, class Weights, class Engine>
  void generate_events(Points&& points, Weights&& weights, Engine& g) const {
    draw_events(points.data(), points.size(), weights.data(), weights.size(), to_words(g), nullptr);
  }
  template <class Points, class Weights, class Engine>
  void generate_events(Points&& points, Weights&& weights, Engine& g, tally& counts) const {
    draw_events(points.data(), points.size(), weights.data(), weights.size(), to_words(g), &counts);
  }

  /// One point from the map, without calling f. Returns its density; its weight is f over that.
  template <class Engine>
  double weighted(double* point, Engine& g) const {
    double density = 0;
    draw_weighted(point, dimension(), &density, 1, to_words(g));
    return density;
  }
  template <class Points, class Densities, class Engine>
  void generate_weighted(Points&& points, Densities&& densities, Engine& g) const {
    draw_weighted(points.data(), points.size(), densities.data(), densities.size(), to_words(g));
  }

  /// Maps a point of the unit cube, such as a Sobol point, into the box. Returns |dv/dx| there.
  double decode(const double* u, double* x) const;
  /// The inverse of `decode`. Returns |dv/dx|. This and `map_density` throw if there are integer
  /// variables or channels, and `decode` throws with channels: many u then give the same x.
  double encode(const double* x, double* u) const;
  /// |dv/dx|, the density of weighted draws. It is zero outside the box.
  double map_density(const double* x) const;

  /// f over its integral: the density of unweighted draws.
  double pdf(const double* x) const;
  double log_pdf(const double* x) const;

  /// See `save` and `load`. A file cannot store a callable, so pass the same one to `load`. Without
  /// it, only the members that do not call f work. `settings` supplies the cut and the channels.
  std::string serialize() const;
  static multivariate deserialize(std::string_view bytes);
  /// For a model of a formula that has a cut or channels.
  static multivariate deserialize(std::string_view bytes, const options& settings);
  template <class Function>
  static multivariate deserialize(std::string_view bytes, Function f,
                                  const options& settings = {}) {
    return restore(bytes, detail::make_joint_input(std::move(f)), settings);
  }

 private:
  friend detail::access;
  explicit multivariate(std::shared_ptr<const detail::joint_state> state)
      : state_(std::move(state)) {}
  const detail::joint_state& get_state() const noexcept { return *state_; }

  template <class Engine>
  static detail::word_source to_words(Engine& g) {
    static_assert(!detail::is_quasi_random<Engine>, "pass quasi-random points to decode");
    return detail::word_source::from_engine(g);
  }

  static std::shared_ptr<const detail::joint_state> train(detail::joint_input f,
                                                          const std::vector<variable>& variables,
                                                          const options& settings);
  static multivariate restore(std::string_view bytes, detail::joint_input f,
                              const options& settings);
  void draw(double* points, std::size_t size, detail::word_source words, tally* counts) const;
  void draw_events(double* points, std::size_t size, double* weights, std::size_t count,
                   detail::word_source words, tally* counts) const;
  void draw_weighted(double* points, std::size_t size, double* densities, std::size_t count,
                     detail::word_source words) const;
  integral_result estimate_integral(std::size_t evaluations, std::uint64_t seed) const;
  std::vector<integral_result> estimate_integrals(
      std::size_t evaluations, std::uint64_t seed, std::size_t count,
      const basic_callback<void(const double*, double*)>& observables) const;

  std::shared_ptr<const detail::joint_state> state_;
};

namespace detail {
ENTRODRAW_API integral_result integrate_input(joint_input f, const std::vector<variable>& variables,
                                              options settings);
}

/// The integral of f, which may be negative, over 1 to 64 variables. f is given as for a
/// `multivariate`. It takes at most `settings.max_evaluations`, by default a million.
template <class Function>
integral_result integrate(Function f, const std::vector<variable>& variables,
                          const options& settings = {}) {
  return detail::integrate_input(detail::make_joint_input(std::move(f)), variables, settings);
}

}  // namespace entrodraw
