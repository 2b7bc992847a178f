#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <entrodraw/family.hpp>

#include "expression/formula.hpp"
#include "family/bin_decoder.hpp"
#include "family/envelope/envelope.hpp"
#include "family/locators.hpp"
#include "family/model/definition.hpp"
#include "family/model/model.hpp"
#include "family/operand_map.hpp"
#include "family/tabulated/model.hpp"

namespace entrodraw::families {

/// The part of a family that evaluates f.
struct rejection_model {
  family_definition definition;
  envelope bounds;
  /// False if it serves only cuts, and other draws use the table.
  bool is_default = true;
};

}  // namespace entrodraw::families

namespace entrodraw::detail {

/// The immutable state that the copies of a family share.
struct family_state {
  /// `trained` has no boxes if there is no table, and then `by_rejection` must be set.
  explicit family_state(families::trained_model trained,
                        std::optional<families::rejection_model> by_rejection = {});
  /// `trained` has only the parameter and the summary.
  family_state(families::trained_model trained, families::tabulated_model from_tables);
  family_state(const family_state&) = delete;  // `tables` points into the models.

  [[nodiscard]] bool has_table() const { return !model.boxes.empty(); }

  families::trained_model model;
  std::optional<families::rejection_model> rejection;
  std::optional<families::tabulated_model> tabulated;
  std::optional<expression::formula> formula;  ///< f, if it was given as a formula.
  family_tables tables{};
  families::cell_locator cells;
  families::operand_map map;
  families::bin_decoder bins;
  families::box_locator boxes;
  std::uint64_t id = 0;  ///< Unique in the process, unlike the address.
};

}  // namespace entrodraw::detail

namespace entrodraw::families {

/// For parameters p that are out of range or at a threshold.
[[noreturn]] void throw_undrawable(const detail::family_state& state, const double* p);

/// The quantile for a word. Throws if a parameter in p is out of range or at a threshold.
double invert_word(const detail::family_state& state, std::uint64_t word, const double* p);

/// `table` or `bounds` may be null. The method is rejection if there are bounds.
family_report make_report(const family_summary& summary, const trained_model* table,
                          const envelope* bounds);

inline family make_family(trained_model model) {
  return detail::access::construct<family>(
      std::make_shared<const detail::family_state>(std::move(model)));
}

}  // namespace entrodraw::families
