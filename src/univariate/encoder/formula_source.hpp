#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expression/formula.hpp"
#include "expression/interval_analyzer.hpp"
#include "expression/local_expansion.hpp"
#include "expression/term_pruner.hpp"
#include "univariate/encoder/density_source.hpp"

namespace entrodraw::univariate {

/// A formula of one variable, evaluated in `extended_float` with a first-order running error bound
/// (`noise`). If cancellation leaves no correct digit, a point is recomputed from a power series,
/// or else in higher precision.
class formula_source final : public density_source {
 public:
  explicit formula_source(const expression::formula& f);

  void evaluate(std::span<sample> samples, bool is_precise) override;
  expression::interval_analysis analyze(std::span<const double> s) override;
  breakpoint locate_crossing(const expression::crossing& bracket) override;

 private:
  void load_formula(const expression::pruned_formula& f);
  void evaluate_prefix(int last_step, std::span<sample> samples, bool is_precise);
  void evaluate_step(int k, std::span<const sample> samples);
  template <expression::operation Op>
  void evaluate_point(int k, std::size_t i);
  template <expression::operation Op>
  void evaluate_operation(int k);
  void apply_expansion(int k);
  void recompute_precisely(int last_step, std::size_t point_index, double x);
  void add_work(std::size_t work, double x);
  [[nodiscard]] bool has_overflow(int last_step, std::size_t point_index) const;

  expression::term_pruner pruner_;
  const expression::pruned_formula* loaded_ = nullptr;
  std::span<const expression::instruction> steps_;  // Those of `loaded_`.
  expression::step_values values_;
  expression::step_table<double> noise_;
  std::vector<extended_float> precise_values_;
  expression::interval_analyzer analyzer_;
  std::optional<expression::local_expansion> expansion_;  // Set once a point needs more digits.
  std::size_t point_count_ = expression::max_sample_points;
  std::size_t work_ = 0;
};

}  // namespace entrodraw::univariate
