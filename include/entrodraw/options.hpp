#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/callback.hpp>

namespace entrodraw {

inline constexpr double inf = std::numeric_limits<double>::infinity();

/// The range of x. Either end may be infinite.
struct domain {
  double lower;
  double upper;
};

/// A named variable and its range.
struct variable {
  std::string name;
  double lower;
  double upper;
  bool is_integer = false;  ///< Whether it takes only the integers in [lower, upper].
};

class multivariate;

/// A named constant in a formula.
struct constant {
  std::string name;
  double value;
};

/// Marks a formula or a callable as returning ln f rather than f.
template <class Function>
struct log_density {
  explicit log_density(Function logarithm) : function(std::move(logarithm)) {}
  Function function;
};

/// The result of `batch`.
template <class Function>
struct batch_function {
  Function function;
};

/// Marks a callable as evaluating `count` points per call, stored contiguously:
/// `void(const double* points, std::size_t count, double* values)`.
template <class Function>
batch_function<Function> batch(Function function) {
  return {std::move(function)};
}

/// The state of training, as passed to `options::on_progress`.
struct progress {
  const char* stage;
  std::size_t evaluations;
};

/// The representation of an encoder or a decoder.
enum class method : std::uint8_t {
  standard,  ///< The default: the most accurate, and the fastest.
  network,   ///< The sigmoid network of Miller and Horn.
};

/// How a family turns random bits into a draw.
enum class sampling_method : std::uint8_t {
  automatic,  ///< The default: whichever suits the family.
  inversion,  ///< A table of the quantile, so that a draw is monotone in the bits.
  rejection,  ///< An envelope and a squeeze, between which a draw evaluates f.
};

/// How a multivariate turns weighted trials into events.
enum class unweighting : std::uint8_t {
  full,     ///< The default: every event has weight 1, under a bound that training certifies.
  partial,  ///< An event above the bound keeps its weight, and f may be negative.
};

/// A user's phase-space mapping, which follows some of the peaks of f.
struct channel {
  /// Maps u in the unit cube one-to-one to a point x. Both have one entry for each variable. The
  /// entries of x for integer variables are already set, and are not part of the mapping.
  basic_callback<void(const double* u, double* x)> decode;
  /// |du/dx| at any x, and zero where `decode` does not reach.
  basic_callback<double(const double* x)> density;
};

/// Settings for training. The defaults need no tuning.
struct options {
  // Not an aggregate, so that a braced domain never converts to options.
  options() {}  // NOLINT(modernize-use-equals-default)

  /// The maximum error, as a probability. Zero selects the sampler's default.
  double tolerance = 0;
  /// The name of the variable in the formula of a distribution or a family.
  std::string variable_name = "x";
  /// Values for the other names in a formula.
  std::vector<constant> constants;
  /// Positions where a callable has a narrow peak, a step or a pole. With several variables, the
  /// coordinates of each point are contiguous.
  std::vector<double> points;
  /// The maximum number of evaluations of f in training. Zero selects the sampler's default.
  std::size_t max_evaluations = 0;
  /// For a family or several variables: the time limit, to which training adapts. Zero sets no
  /// limit.
  double max_seconds = 0;
  /// With several variables: the seed of the random points that training uses.
  std::uint64_t seed = 0;
  /// With several variables: whether events may have weights other than 1.
  entrodraw::unweighting unweighting = entrodraw::unweighting::full;
  /// With several variables: a cheap predicate. Where it is false, f is zero and is not called.
  basic_callback<bool(const double*)> cut;
  /// With several variables: mappings through which points are drawn. Training learns their
  /// weights.
  std::vector<channel> channels;
  /// With several variables: the approximate time of one evaluation of f, by which the map is
  /// selected. Zero selects 1e-7, or for a callable 100 / `max_evaluations` if that is larger.
  double evaluation_seconds = 0;
  /// With several variables: a sampler of a similar f, whose map is the starting point of training.
  /// It is read only during training, and need not have its f.
  const multivariate* warm_start = nullptr;
  /// If either is method::network, the default tolerance is 1e-3.
  method encoder = method::standard;
  method decoder = method::standard;
  /// For a family: how it draws.
  sampling_method sampling = sampling_method::automatic;
  /// For a family: whether draws may call its callables, which must then outlive it.
  bool keep_callable = false;
  /// The width of a network encoder. Zero selects it automatically.
  std::size_t hidden_units = 0;
  /// The maximum number of threads in training. Zero selects one per core.
  unsigned threads = 0;
  /// Whether a callable may be called from several threads at once.
  bool thread_safe = false;
  /// Called periodically on the caller's thread. If it returns false, training throws `cancelled`.
  basic_callback<bool(const progress&)> on_progress;
};

}  // namespace entrodraw
