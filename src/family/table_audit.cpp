#include "family/table_audit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "family/envelope/parameter_measure.hpp"
#include "family/fit/family_problem.hpp"
#include "family/state.hpp"

namespace entrodraw::families {
namespace {

using univariate::tail;

class table_auditor {
 public:
  table_auditor(const trained_model& table, family_definition definition)
      : table_(table),
        sampler_(make_family(table)),
        definition_(std::move(definition)),
        root_(get_root_cell(table.parameters)) {}

  std::optional<table_violation> audit(bool uses_probes) {
    constexpr std::size_t max_box_count = 128;
    const std::size_t box_count = sampler_.report().boxes;
    for (std::size_t i = 0; i < box_count; i += box_count / max_box_count + 1) {
      if (auto violation = check_member(get_box_point(i))) return violation;
    }
    if (!uses_probes) return {};
    for (const auto& [mismatch, probe] : list_mismatches()) {
      // The hint lets the encoder see a peak that its own probes would miss.
      definition_.points.push_back(probe.x);
      if (check_member(probe.p)) return probe;
      definition_.points.pop_back();
    }
    return {};
  }

 private:
  // Inverts edraw_get_coordinate at generic coordinates.
  [[nodiscard]] point get_box_point(std::size_t index) const {
    const edraw_box& box = table_.boxes[index];
    point p{};
    for (std::size_t j = 0; j < table_.parameters.size(); ++j) {
      const double z = 2 * get_kronecker_coordinate(index, j) - 1;
      p[j] = box.centre[j] + z * box.width[j] / (1 - z * box.warp[j]);
      if ((box.log_mask >> j & 1U) != 0) p[j] = box.origin[j] + std::exp(p[j]);
      p[j] = p[j] > root_[j].lower ? std::min(p[j], root_[j].upper) : root_[j].lower;
    }
    return p;
  }

  [[nodiscard]] std::optional<table_violation> check_member(const point& p) const {
    const double tolerance = table_.summary.tolerance;
    const integral_result integral = sampler_.integral(p.data());
    std::optional<univariate::trained_model> member;
    if (integral.logarithm == -inf) return {};
    if (!try_call([&] { member = definition_.train_member(p.data(), tolerance / 4); }) || !member)
      return {};
    const univariate::encoder& v = member->encoder;
    const double relative_error = integral.error / integral.value;
    if (std::abs(integral.logarithm - member->summary.log_integral) >
        2 * std::max(tolerance, relative_error)) {
      return {{v.approximate_median(), p}};
    }
    for (const univariate::cdf_segment& segment : v.components.front().segments) {
      for (const double offset : {-1e4, -300.0, -10.0, -2.0, 2.0, 10.0, 300.0, 1e4}) {
        const double u = segment.below + offset * tolerance;
        if (!(u > 0 && u < 1)) continue;
        const double x = sampler_.quantile(u, p.data());
        if (v.signed_probability(tail::lower, std::nextafter(x, -inf)) > u + tolerance ||
            v.signed_probability(tail::lower, std::nextafter(x, inf)) < u - tolerance) {
          return {{x, p}};
        }
      }
    }
    return {};
  }

  // Half of the probes follow the table, and half spread over the domain or far into its tails.
  [[nodiscard]] double get_probe(std::size_t index, const parameter_values& p, domain ends,
                                 double width) const {
    const double u = get_kronecker_coordinate(index, max_family_parameters);
    if (index % 4 < 2) return sampler_.quantile(u, p.data());
    if (ends.upper - ends.lower < inf) return std::lerp(ends.lower, ends.upper, u);
    constexpr double max_distance = 1e4;  // In widths.
    return sampler_.quantile(0.5, p.data()) +
           width * std::sinh((2 * u - 1) * std::asinh(max_distance));
  }

  // The probes at which f differs most from the table's density.
  [[nodiscard]] std::vector<std::pair<double, table_violation>> list_mismatches() const {
    constexpr std::size_t probe_count = 65536;
    constexpr std::size_t max_count = 12;
    std::vector<double> probes;
    std::vector<parameter_values> probe_parameters;
    std::vector<double> widths;
    for (std::size_t i = 0; i < probe_count; ++i) {
      const parameter_values p = get_sample_point(table_.parameters, root_, i);
      if (sampler_.integral(p.data()).logarithm == -inf) continue;
      const domain ends = sampler_.support(p.data());
      const double width = sampler_.quantile(0.75, p.data()) - sampler_.quantile(0.25, p.data());
      const double x = get_probe(i, p, ends, width);
      if (!(x > ends.lower && x < ends.upper)) continue;
      probes.push_back(x);
      probe_parameters.push_back(p);
      widths.push_back(width);
    }
    std::vector<double> log_f(probes.size());
    definition_.evaluate_logs(probes, probe_parameters, log_f.data());
    std::vector<std::pair<double, table_violation>> mismatches;
    for (std::size_t i = 0; i < probes.size(); ++i) {
      point p{};
      std::copy_n(probe_parameters[i].begin(), p.size(), p.begin());
      const double density = std::exp(log_f[i] - sampler_.integral(p.data()).logarithm);
      const double expected = sampler_.pdf(probes[i], p.data());
      const double mismatch = std::abs(density - expected) / (expected + 1 / widths[i]);
      if (mismatch > 10 * table_.summary.tolerance && mismatch < inf)
        mismatches.push_back({mismatch, {probes[i], p}});
    }
    std::ranges::stable_sort(mismatches, std::greater(),
                             &std::pair<double, table_violation>::first);
    mismatches.resize(std::min(mismatches.size(), max_count));
    return mismatches;
  }

  const trained_model& table_;
  family sampler_;
  family_definition definition_;
  cell_box root_;
};

}  // namespace

std::optional<table_violation> audit_table(const trained_model& table,
                                           const family_definition& definition, bool uses_probes) {
  return table_auditor(table, definition).audit(uses_probes);
}

void select_search_mode(family_definition& definition, double tolerance) {
  using enum univariate::search_mode;
  constexpr std::size_t sample_count = 4;
  for (std::size_t i = 0; i < sample_count; ++i) {
    const parameter_values p =
        get_sample_point(definition.parameters, get_root_cell(definition.parameters), i);
    const auto get_log_integral = [&](univariate::search_mode mode) {
      definition.search = mode;
      const auto member = definition.train_member(p.data(), tolerance);
      return member ? member->summary.log_integral : -inf;
    };
    const double sparse_result = get_log_integral(sparse);
    if (std::abs(get_log_integral(dense) - sparse_result) > tolerance) return;
  }
  definition.search = sparse;
}

}  // namespace entrodraw::families
