#include <entrodraw/discrete.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "discrete/summation.hpp"
#include "discrete/weights.hpp"
#include "io/model_file.hpp"
#include "support/floating_point.hpp"
#include "support/network_options.hpp"

namespace entrodraw {

template <>
inline constexpr auto io::fields<detail::mass_block> =
    std::tuple(&detail::mass_block::count, &detail::mass_block::mass, &detail::mass_block::sum);

struct detail::discrete_state {
  /// Builds the decoder of a profile that is not empty.
  explicit discrete_state(integers::mass_profile source, double error_limit = 0,
                          std::size_t evaluation_count = 0);

  integers::mass_profile profile;
  double tolerance;
  std::size_t evaluations;
  std::vector<mass_segment> segments;
  std::vector<std::uint32_t> guide;
  std::uint32_t shift;
};

detail::discrete_state::discrete_state(integers::mass_profile source, double error_limit,
                                       std::size_t evaluation_count)
    : profile(std::move(source)), tolerance(error_limit), evaluations(evaluation_count) {
  const std::size_t count = profile.firsts.size();
  segments.reserve(count);
  std::uint64_t max_word = 0;
  for (std::size_t i = 0; i < count; ++i) {
    // Each half is measured from its own end, so that both tails keep their precision.
    const double below = profile.lower_sums[i];
    if (profile.probabilities[i] > 0) {
      max_word = std::max(
          max_word, below <= 0.75
                        ? static_cast<std::uint64_t>(std::max(1.0, std::ceil(below * 0x1p64))) - 1
                        : ~static_cast<std::uint64_t>(profile.upper_sums[i] * 0x1p64));
    }
    segments.push_back({max_word, profile.firsts[i], profile.block_indices[i]});
  }
  int bits = 8;
  while (bits < 22 && count >> (bits - 1) != 0) ++bits;
  shift = 64 - bits;
  std::uint32_t index = 0;
  while (profile.probabilities[index] == 0) ++index;
  for (std::uint64_t cell = 0; cell <= std::uint64_t{1} << bits; ++cell) {
    const std::uint64_t word = (cell << shift) - (cell >> bits);
    while (segments[index].max_word < word) ++index;
    guide.push_back(index);
  }
}

namespace integers {
namespace {

using state_pointer = std::shared_ptr<const detail::discrete_state>;

state_pointer tabulate_weights(std::vector<std::int64_t> values, std::vector<double> weights) {
  constexpr std::size_t max_count = std::size_t{1} << 31;
  const support::floating_point_guard guard;
  if (weights.size() >= max_count)
    throw limit_exceeded(fmt::format("there must be fewer than {} weights", max_count));
  mass_profile profile;
  profile.probabilities = maxent::normalize_weights(weights, "the weights");
  const auto largest = std::ranges::max_element(weights);
  profile.log_total =
      std::log(*largest) - std::log(profile.probabilities[largest - weights.begin()]);
  profile.block_indices.resize(values.size());
  profile.firsts = std::move(values);
  profile.accumulate();
  return std::make_shared<detail::discrete_state>(std::move(profile));
}

state_pointer tabulate_sequence(std::vector<double> weights, std::int64_t first) {
  if (first < -max_integer || first > max_integer - std::ssize(weights)) {
    throw invalid_argument(fmt::format(
        "the {} integers from first ({}) must be below 2^62 in magnitude", weights.size(), first));
  }
  std::vector<std::int64_t> values(weights.size());
  std::iota(values.begin(), values.end(), first);
  return tabulate_weights(std::move(values), std::move(weights));
}

state_pointer tabulate_lines(const lines& source) {
  if (source.x.size() != source.y.size()) {
    throw invalid_argument(fmt::format("there must be one weight for each of {} integers, got {}",
                                       source.x.size(), source.y.size()));
  }
  maxent::check_weights(source.y, "the weights");
  std::map<std::int64_t, double> sums;
  for (std::size_t i = 0; i < source.x.size(); ++i) {
    const double x = source.x[i];
    if (!(std::abs(x) < 0x1p62) || x != std::floor(x)) {
      throw invalid_argument(fmt::format(
          "{}: the value must be an integer below 2^62 in magnitude, got {}; a distribution takes "
          "lines at any positions",
          source.format_location(i), x));
    }
    sums[static_cast<std::int64_t>(x)] += source.y[i];
  }
  std::vector<std::int64_t> values;
  std::vector<double> weights;
  for (const auto& [value, weight] : sums) {
    values.push_back(value);
    weights.push_back(weight);
  }
  return tabulate_weights(std::move(values), std::move(weights));
}

mass_function make_mass_function(const univariate_density& f, const options& settings) {
  family_density density = [&f](double n, const double* /*p*/) { return f.function(n); };
  if (f.batch_callable) {
    density =
        batch([&f](const double* n, std::size_t count, const double* /*p*/, std::size_t /*stride*/,
                   double* values) { f.batch_callable(n, count, values); });
  }
  density.is_logarithm = f.is_logarithm;
  if (f.function || f.batch_callable) return {density, std::nullopt, 0};
  const expression::formula parsed(f.formula, {select_variable_name(f.formula, {}, settings)},
                                   settings.constants);
  return {{}, f.is_logarithm ? parsed.exponentiate() : parsed, 0};
}

state_pointer train_discrete(const univariate_density& f, domain range, const options& settings) {
  constexpr double default_tolerance = 1e-10;
  constexpr domain valid{1e-13, 0.1};
  const support::floating_point_guard guard;
  support::require_standard_method(settings, "a distribution over integers");
  const double tolerance = settings.tolerance == 0 ? default_tolerance : settings.tolerance;
  if (!(tolerance >= valid.lower && tolerance <= valid.upper)) {
    throw invalid_argument(fmt::format("tolerance must be between {} and {}, got {}", valid.lower,
                                       valid.upper, tolerance));
  }
  if (!(std::ceil(range.lower) <= std::floor(range.upper))) {
    throw invalid_argument(
        fmt::format("the range must contain an integer, got [{}, {}]", range.lower, range.upper));
  }
  families::training_budget budget(settings, true);
  budget.check();
  const mass_function function = make_mass_function(f, settings);
  mass_profile profile = sum_masses(function, nullptr, range,
                                    {.tolerance = tolerance,
                                     .tail_tolerance = std::min(tolerance / 4, 1e-9),
                                     .dense_radius = 1 << 16,
                                     .probes_per_octave = 1024,
                                     .max_block_probability = 0x1p-17,
                                     .points = settings.points,
                                     .budget = &budget});
  if (profile.empty()) {
    throw invalid_argument(fmt::format(
        "f is 0 at every integer tried in [{}, {}]; correct the range, or give the position of "
        "its peak in options::points",
        range.lower, range.upper));
  }
  return std::make_shared<detail::discrete_state>(std::move(profile), tolerance,
                                                  budget.get_evaluation_count());
}

void validate_profile(const mass_profile& profile) {
  using io::reader;
  const std::size_t count = profile.firsts.size();
  reader::require(profile.probabilities.size() == count && profile.block_indices.size() == count,
                  "the arrays of segments differ in size");
  const auto is_bounded = [](double value) { return std::abs(value) < 1e100; };
  for (const mass_block& block : profile.blocks) {
    reader::require(block.count > 0 && block.count <= max_integer &&
                        std::ranges::all_of(block.mass, is_bounded) &&
                        std::ranges::all_of(block.sum, is_bounded),
                    "a block is invalid");
  }
  for (std::size_t i = 0; i < count; ++i) {
    reader::require(profile.block_indices[i] <= profile.blocks.size() &&
                        profile.firsts[i] >= -max_integer && profile.firsts[i] <= max_integer &&
                        profile.get_last(i) <= max_integer && profile.probabilities[i] >= 0,
                    "a segment is out of range");
    reader::require(i == 0 || profile.get_last(i - 1) < profile.firsts[i], "segments overlap");
  }
  reader::require(std::abs(maxent::sum_weights(profile.probabilities) - 1) < 1e-9,
                  "the probabilities do not sum to 1");
}

}  // namespace
}  // namespace integers

discrete::discrete(std::shared_ptr<const detail::discrete_state> state)
    : state_(std::move(state)), decoder_{state_->segments.data(), state_->profile.blocks.data(),
                                         state_->guide.data(),    state_->shift,
                                         state_->segments.size(), state_->profile.blocks.size()} {}

discrete::discrete()
    : discrete([] {
        static const auto single_state = integers::tabulate_sequence({1.0}, 0);
        return single_state;
      }()) {}

discrete::discrete(const univariate_density& f, domain range, const options& settings)
    : discrete(integers::train_discrete(f, range, settings)) {}

discrete::discrete(std::vector<double> weights, std::int64_t first)
    : discrete(integers::tabulate_sequence(std::move(weights), first)) {}

discrete::discrete(const lines& values) : discrete(integers::tabulate_lines(values)) {}

std::int64_t discrete::quantile(double u) const {
  integers::check_probability(u);
  return state_->profile.quantile(u);
}

std::int64_t discrete::upper_quantile(double q) const {
  integers::check_probability(q);
  return state_->profile.upper_quantile(q);
}

double discrete::cdf(std::int64_t n) const { return state_->profile.cdf(n); }
double discrete::upper_cdf(std::int64_t n) const { return state_->profile.upper_cdf(n); }
double discrete::pmf(std::int64_t n) const { return state_->profile.pmf(n); }

std::int64_t discrete::min() const noexcept { return state_->profile.firsts[state_->guide[0]]; }
std::int64_t discrete::max() const noexcept { return state_->profile.upper_quantile(0); }

integral_result discrete::integral() const {
  const support::floating_point_guard guard;
  const integers::mass_profile& profile = state_->profile;
  const double relative_error = profile.error + 0x1p-50 * (1 + std::abs(profile.log_total));
  const double value = std::exp(profile.log_total);
  return {value, value * relative_error, profile.log_total};
}

const std::vector<double>& discrete::get_probabilities() const noexcept {
  return state_->profile.probabilities;
}

discrete_report discrete::report() const noexcept {
  constexpr std::size_t segment_bytes =
      sizeof(detail::mass_segment) + 4 * sizeof(double) + sizeof(std::uint32_t);
  return {decoder_.segment_count,
          decoder_.segment_count * segment_bytes +
              decoder_.block_count * sizeof(detail::mass_block) +
              state_->guide.size() * sizeof(std::uint32_t),
          state_->tolerance, state_->profile.error, state_->evaluations};
}

bool discrete::equals(const discrete& other) const {
  if (state_ == other.state_) return true;
  const integers::mass_profile& a = state_->profile;
  const integers::mass_profile& b = other.state_->profile;
  return a.probabilities == b.probabilities && a.firsts == b.firsts &&
         a.block_indices == b.block_indices &&
         std::ranges::equal(a.blocks, b.blocks, [](const auto& x, const auto& y) {
           return x.count == y.count && std::ranges::equal(x.sum, y.sum);
         });
}

std::string discrete::serialize() const {
  const integers::mass_profile& profile = state_->profile;
  io::writer out(model_type::discrete);
  out.require_version(2);
  out.put(state_->tolerance);
  out.put<std::uint64_t>(state_->evaluations);
  out.put(profile.log_total);
  out.put(profile.error);
  out.put_vector(profile.firsts);
  out.put_vector(profile.probabilities);
  out.put_vector(profile.block_indices);
  out.put_vector(profile.blocks);
  return out.finish();
}

discrete discrete::deserialize(std::string_view bytes) {
  const support::floating_point_guard guard;
  io::reader in(bytes, model_type::discrete);
  const auto tolerance = in.get<double>();
  const auto evaluations = in.get<std::uint64_t>();
  integers::mass_profile profile;
  profile.log_total = in.get<double>();
  profile.error = in.get<double>();
  profile.firsts = in.get_vector<std::int64_t>();
  profile.probabilities = in.get_vector<double>();
  profile.block_indices = in.get_vector<std::uint32_t>();
  profile.blocks = in.get_vector<detail::mass_block>();
  in.finish();
  integers::validate_profile(profile);
  profile.accumulate();
  return discrete(
      std::make_shared<const detail::discrete_state>(std::move(profile), tolerance, evaluations));
}

std::string to_string(const discrete_report& report) {
  std::string size = fmt::format("states          {}\ntable           {} bytes\n",
                                 report.state_count, report.bytes);
  if (report.tolerance == 0) return size;
  return fmt::format("tolerance       {:g}\nu-error         {:.2g}\nevaluations     {}\n{}",
                     report.tolerance, report.u_error, report.evaluations, size);
}

std::int64_t detail::floor_to_integer(double x) {
  if (std::isnan(x)) throw invalid_argument("n is not a number");
  return static_cast<std::int64_t>(std::clamp(std::floor(x), -0x1p62, 0x1p62));
}

}  // namespace entrodraw
