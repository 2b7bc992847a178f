#include "discrete/envelope.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <entrodraw/error.hpp>

#include "support/floating_point.hpp"

namespace entrodraw::integers {
namespace {

/// SplitMix64, which gives the trials of a draw their bits from its one word.
class word_sequence {
 public:
  explicit word_sequence(std::uint64_t seed) : state_(seed) {}

  std::uint64_t get_word() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }
  /// In (0, 1).
  double get_uniform() { return static_cast<double>(get_word() >> 11U | 1U) * 0x1p-53; }
  std::int64_t get_index(std::int64_t count) {
    __extension__ using uint128 = unsigned __int128;
    return static_cast<std::int64_t>(uint128{get_word()} * static_cast<std::uint64_t>(count) >>
                                     64U);
  }

 private:
  std::uint64_t state_;
};

/// The median and its probability at three points of the parameter range.
std::vector<double> make_fingerprint(const family_source& source) {
  std::vector<double> values;
  if (!source.definition.has_callable()) return values;
  for (const double fraction : {0.13, 0.47, 0.91}) {
    parameter_values p{};
    for (std::size_t j = 0; const parameter& range : source.definition.parameters) {
      const double x = std::lerp(range.lower, range.upper, fraction);
      p[j++] = range.is_integer ? std::round(x) : x;
    }
    const mass_profile profile = source.sum_member(p.data());
    const std::int64_t median = profile.empty() ? 0 : profile.quantile(0.4771);
    values.insert(values.end(), {static_cast<double>(median), profile.pmf(median)});
  }
  return values;
}

enum class source_kind : std::uint8_t { formulas, callable, table };

void write_source(const family_source& source, const log_table* table, io::writer& out) {
  const families::family_definition& definition = source.definition;
  out.put(source.tolerance);
  out.put_string(source.variable_name);
  out.put<std::uint64_t>(definition.constants.size());
  for (const auto& [name, value] : definition.constants) {
    out.put_string(name);
    out.put(value);
  }
  out.put_vector(definition.points);
  if (table != nullptr) {
    out.put(source_kind::table);
    table->write(out);
    return;
  }
  out.put(definition.has_callable() ? source_kind::callable : source_kind::formulas);
  if (definition.has_callable()) return;
  out.put_string(definition.density.formula);
  out.put(definition.density.is_logarithm);
  for (const limit& end : definition.limits) {
    out.put_string(end.formula);
    out.put(end.value);
  }
}

options read_source_options(io::reader& in) {
  options settings;
  settings.tolerance = in.get<double>();
  io::reader::require(settings.tolerance >= 1e-10 && settings.tolerance <= 0.1,
                      "the tolerance is out of range");
  settings.variable_name = in.get_string();
  for (std::size_t count = in.get_count(16); count > 0; --count)
    settings.constants.push_back({in.get_string(), in.get<double>()});
  settings.points = in.get_vector<double>();
  return settings;
}

family_source read_formulas(io::reader& in, const std::vector<parameter>& parameters,
                            const options& settings) {
  family_density f = in.get_string();
  f.is_logarithm = in.get<bool>();
  const auto read_limit = [&in] {
    const std::string text = in.get_string();
    const auto value = in.get<double>();
    return text.empty() ? limit(value) : limit(text);
  };
  const family_domain range{read_limit(), read_limit()};
  try {
    return {f, range, parameters, settings, settings.tolerance};
  } catch (const error& failure) {
    io::reader::throw_corrupt(failure.what());
  }
}

}  // namespace

void cell_envelope::write(io::writer& out) const {
  out.put_vector(shifts);
  out.put(radius);
  out.put_vector(edges);
  out.put_vector(heights);
}

cell_envelope cell_envelope::read(io::reader& in, std::span<const parameter> parameters) {
  cell_envelope envelope{in.get_vector<double>(),
                         in.get<std::uint8_t>(),
                         in.get_vector<std::int64_t>(),
                         in.get_vector<double>(),
                         {}};
  const auto& [shifts, radius, edges, heights, areas] = envelope;
  if (edges.empty()) return {};
  io::reader::require(
      (shifts.size() == 1 || shifts.size() == std::size_t{1} << parameters.size()) && radius <= 1 &&
          std::ranges::all_of(shifts, [](double x) { return std::abs(x) <= 0x1p62; }) &&
          !heights.empty() && edges.size() == heights.size() + 1 && edges.front() >= -max_integer &&
          edges.back() <= max_integer &&
          std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end() &&
          std::ranges::all_of(heights, [](double h) { return h >= 0 && h < 1e100; }),
      "an envelope is invalid");
  envelope.accumulate();
  return envelope;
}

void cell_envelope::accumulate() {
  areas.clear();
  for (std::size_t i = 0; i < heights.size(); ++i) {
    areas.push_back((i == 0 ? 0 : areas.back()) +
                    heights[i] * static_cast<double>(edges[i + 1] - edges[i]));
  }
}

double cell_envelope::get_shift(const parameter_cell& cell, const double* p) const {
  std::array<double, 1U << max_family_parameters> values;  // NOLINT(*-member-init)
  std::ranges::copy(shifts, values.begin());
  for (std::size_t half = shifts.size() / 2; half > 0; half /= 2) {
    const int j = std::countr_zero(half);
    const double width = cell.upper[j] - cell.lower[j];
    const double t = width > 0 ? std::min(1.0, (p[j] - cell.lower[j]) / width) : 0;
    for (std::size_t i = 0; i < half; ++i) values[i] += t * (values[i + half] - values[i]);
  }
  return std::clamp(values[0], -0x1p62 + 1024, 0x1p62 - 1024);
}

mass_envelope::mass_envelope(family_source source, envelope_tree tree,
                             std::shared_ptr<const log_table> table)
    : source_(std::move(source)),
      tree_(std::move(tree)),
      table_(std::move(table)),
      fingerprint_(make_fingerprint(source_)) {
  tables_.kind = detail::discrete_kind::envelope;
  tables_.parameter_count = static_cast<std::uint32_t>(source_.definition.parameters.size());
}

std::int64_t mass_envelope::try_trials(const envelope_tree::node& node, std::uint64_t word,
                                       const double* p) const {
  constexpr int max_trials = 10'000;
  const cell_envelope& envelope = node.leaf;
  mass_evaluator f(source_.function, p);
  const domain limits = source_.get_limits(p);
  const auto evaluate = [&](std::int64_t n) {
    const auto x = static_cast<double>(n);
    const bool is_inside = x >= limits.lower && x <= limits.upper && std::abs(n) <= max_integer;
    const mass_value result = is_inside ? f.evaluate(n) : mass_value{};
    return result.value.is_finite() ? result : mass_value{};
  };
  const auto shift = static_cast<std::int64_t>(std::floor(envelope.get_shift(node.cell, p) + 0.5));
  extended_float reference;
  for (std::int64_t n = shift - envelope.radius; n <= shift + envelope.radius; ++n) {
    // The reference cancels from the result, so its noise only uses up the envelope's margin.
    const mass_value result = evaluate(n);
    reference = std::max(reference, result.noise < 0.01 ? result.value : f.evaluate_precisely(n));
  }
  if (!reference.is_positive()) return detail::no_integer;

  word_sequence words(word);
  for (int trial = 0; trial < max_trials; ++trial) {
    const double area = words.get_uniform() * envelope.areas.back();
    const std::size_t bin = std::ranges::lower_bound(envelope.areas, area) - envelope.areas.begin();
    const std::int64_t n = shift + envelope.edges[bin] +
                           words.get_index(envelope.edges[bin + 1] - envelope.edges[bin]);
    const double level = words.get_uniform() * envelope.heights[bin];
    const auto [value, noise] =
        n == shift && envelope.radius == 0 && level < 0.9 ? mass_value{reference} : evaluate(n);
    double weight = ratio(value, reference);
    const bool is_uncertain = noise > 0.1 || std::abs(weight - level) < 4 * noise * weight;
    if (is_uncertain && noise > source_.tolerance / 16)
      weight = ratio(f.evaluate_precisely(n), reference);
    if (level < weight) return n;
  }
  return detail::no_integer;
}

std::int64_t mass_envelope::draw(std::uint64_t word, const double* p) const {
  const auto guard = support::suspend_enabled_traps();
  const envelope_tree::node& node = tree_.find_leaf(p);
  const std::int64_t n = node.leaf.edges.empty() ? detail::no_integer : try_trials(node, word, p);
  return n != detail::no_integer ? n : get_quantile(detail::to_family_probability(word), p);
}

std::int64_t mass_envelope::get_quantile(double u, const double* p) const {
  const support::floating_point_guard guard;
  const mass_profile profile = source_.sum_member(p);
  return profile.empty() ? detail::no_integer : profile.quantile(u);
}

double mass_envelope::get_probability(std::int64_t after, std::int64_t last,
                                      const double* p) const {
  const support::floating_point_guard guard;
  const mass_profile profile = source_.sum_member(p);
  if (profile.empty()) return edraw_nan();
  if (after == detail::no_integer) return profile.cdf(last);
  return after == last - 1 ? profile.pmf(last) : profile.upper_cdf(after);
}

std::size_t mass_envelope::count_bytes() const {
  std::size_t bytes = 0;
  for (const auto& node : tree_.nodes)
    bytes += sizeof node + (node.leaf.shifts.size() + 3 * node.leaf.edges.size()) * sizeof(double);
  if (!table_) return bytes;
  for (const auto& node : table_->nodes)
    bytes += sizeof node + node.leaf.coefficients.size() * sizeof(double);
  return bytes;
}

void mass_envelope::write(io::writer& out) const {
  write_source(source_, table_.get(), out);
  out.put_vector(fingerprint_);
  tree_.write(out);
}

std::unique_ptr<mass_envelope> mass_envelope::read(io::reader& in,
                                                   const std::vector<parameter>& parameters,
                                                   const family_density* f,
                                                   const family_domain* range) {
  const options settings = read_source_options(in);
  const auto kind = in.get<source_kind>();
  io::reader::require(kind <= source_kind::table, "the form of f is unknown");
  if (kind == source_kind::callable && f == nullptr) {
    throw invalid_argument(
        "the family keeps a callable, which a file cannot store; pass f and the range to load");
  }
  std::shared_ptr<const log_table> table;
  family_source source = [&] {
    if (kind == source_kind::formulas) return read_formulas(in, parameters, settings);
    if (kind == source_kind::callable)
      return family_source(*f, *range, parameters, settings, settings.tolerance);
    table = std::make_shared<log_table>(log_table::read(in, parameters));
    return make_table_source(table, parameters, settings.tolerance);
  }();
  const auto fingerprint = in.get_vector<double>();
  auto result = std::make_unique<mass_envelope>(std::move(source),
                                                envelope_tree::read(in, parameters), table);
  const auto is_close = [&](double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); };
  if (!std::ranges::equal(result->fingerprint_, fingerprint, is_close))
    throw invalid_argument("f or its range differs from the one that the family was trained on");
  result->fingerprint_ = fingerprint;
  return result;
}

}  // namespace entrodraw::integers
