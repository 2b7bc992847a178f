#pragma once

#include <memory>
#include <span>
#include <vector>

#include "discrete/family_model.hpp"
#include "discrete/log_table.hpp"

namespace entrodraw::integers {

/// Bounds f(shift + k) / reference in bins of k, for all parameters in a cell. The shift follows
/// the median, and the reference is the largest f within `radius` of the shift.
struct cell_envelope {
  /// The shift at each corner of the cell, to be interpolated, or one constant shift.
  std::vector<double> shifts;
  std::uint8_t radius = 0;
  std::vector<std::int64_t> edges;  ///< Empty if draws sum f instead.
  std::vector<double> heights;
  std::vector<double> areas;  ///< Cumulative. Set by `accumulate`.

  void accumulate();
  /// Before rounding.
  [[nodiscard]] double get_shift(const parameter_cell& cell, const double* p) const;

  void write(io::writer& out) const;
  static cell_envelope read(io::reader& in, std::span<const parameter> parameters);
};

using envelope_tree = parameter_tree<cell_envelope>;

/// A family of any parameters that keeps f: it draws by rejection, and sums f for a probability.
class mass_envelope final : public family_model {
 public:
  /// `table` is the one that `source` evaluates, or null.
  mass_envelope(family_source source, envelope_tree tree, std::shared_ptr<const log_table> table);
  /// `f` and `range` replace stored callables, and may be null.
  static std::unique_ptr<mass_envelope> read(io::reader& in,
                                             const std::vector<parameter>& parameters,
                                             const family_density* f, const family_domain* range);

  [[nodiscard]] std::int64_t draw(std::uint64_t word, const double* p) const override;
  [[nodiscard]] std::int64_t get_quantile(double u, const double* p) const override;
  [[nodiscard]] double get_probability(std::int64_t after, std::int64_t last,
                                       const double* p) const override;
  [[nodiscard]] std::size_t count_cells() const override { return tree_.count_leaves(); }
  [[nodiscard]] std::size_t count_bytes() const override;
  void write(io::writer& out) const override;

 private:
  [[nodiscard]] std::int64_t try_trials(const envelope_tree::node& node, std::uint64_t word,
                                        const double* p) const;

  family_source source_;
  envelope_tree tree_;
  std::shared_ptr<const log_table> table_;
  std::vector<double> fingerprint_;  ///< Values of a callable, which identify it on loading.
};

}  // namespace entrodraw::integers
