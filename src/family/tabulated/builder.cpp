#include "family/tabulated/builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <entrodraw/error.hpp>

#include "family/model/training_budget.hpp"
#include "family/tabulated/geometric_law.hpp"
#include "family/tabulated/linear_fit.hpp"
#include "univariate/encoder/tabulated.hpp"

namespace entrodraw::families {
namespace {

void check_parameter_order(const std::vector<family_table>& tables, const std::string& name) {
  constexpr double min_spacing = 1 / max_magnitude;
  if (tables.size() < 2) {
    throw invalid_argument(fmt::format("a family needs two or more tables, got {}", tables.size()));
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const double p = tables[i].parameter;
    if (!(std::abs(p) <= max_magnitude)) {
      throw invalid_argument(
          fmt::format("table {} is at {} = {}, which is out of range", i + 1, name, p));
    }
    if (i == 0 || p - tables[i - 1].parameter >= min_spacing) continue;
    const bool is_jump = p == tables[i - 1].parameter && i >= 2 && i + 1 < tables.size() &&
                         p > tables[i - 2].parameter;
    if (is_jump) continue;
    throw invalid_argument(fmt::format(
        "table {} is at {} = {}, after {}; the values must ascend, and only an interior value may "
        "appear twice",
        i + 1, name, p, tables[i - 1].parameter));
  }
}

// EDRAW_CUBIC_LAW stands for a law that is linear in ln f.
std::uint32_t get_law_flags(family_law law) {
  constexpr std::array<std::uint32_t, 5> flags{EDRAW_STEP_LAW, 0, EDRAW_LOG_LAW, EDRAW_CUBIC_LAW,
                                               EDRAW_CUBIC_LAW | EDRAW_LOG_LAW};
  const auto code = static_cast<std::size_t>(law);
  const bool is_unit_base = law >= family_law::unit_base_histogram;
  const std::size_t index =
      code - static_cast<std::size_t>(is_unit_base ? family_law::unit_base_histogram
                                                   : family_law::histogram);
  if (index >= flags.size()) {
    throw invalid_argument(fmt::format(
        "the family_law must be 1 to 5, or 21 to 25 for a unit base, got {}; corresponding points "
        "(11 to 15) are not supported, and a unit base is the nearest law",
        code));
  }
  return flags[index] | (is_unit_base && index > 0 ? std::uint32_t{EDRAW_UNIT_BASE} : 0);
}

// The flags of the law from each table to the next.
std::vector<std::uint32_t> list_law_flags(const family_laws& laws, std::size_t table_count) {
  std::vector<std::size_t> ends;
  ends.reserve(laws.regions.size());
  for (const auto& region : laws.regions) ends.push_back(laws.is_single ? table_count : region.end);
  univariate::check_region_ends(ends, table_count, "tables");
  std::vector<std::uint32_t> flags;
  for (std::size_t k = 0; k < ends.size(); ++k)
    flags.resize(ends[k] - 1, get_law_flags(laws.regions[k].law));
  return flags;
}

class tabulated_builder {
 public:
  tabulated_builder(const std::vector<family_table>& tables, const std::string& name,
                    const options& settings, family_summary& summary)
      : tables_(tables),
        name_(name),
        budget_(settings, false),
        summary_(summary),
        goal_{summary.tolerance} {}

  tabulated_model build(const std::vector<std::uint32_t>& law_flags) && {
    model_.column_count = static_cast<std::uint32_t>(tables_.front().columns.size());
    for_each_table([&](std::size_t i) { read_table(i); });
    set_missing_ends();
    for_each_table([&](std::size_t i) {
      const bool has_span =
          i + 1 < tables_.size() && tables_[i + 1].parameter > tables_[i].parameter;
      has_span ? add_span(i, law_flags[i]) : add_table(densities_[i], tables_[i].parameter, 0);
    });
    if (std::ranges::none_of(model_.tables, [](const auto& t) { return t.integral > 0; }))
      throw invalid_argument("the tables have no mass: every value is zero");
    summary_.u_error += cubic_error_;
    summary_.patches = model_.intervals.size() - model_.tables.size();
    return std::move(model_);
  }

 private:
  template <class Action>
  void for_each_table(const Action& action) {
    for (std::size_t i = 0; i < tables_.size(); ++i) {
      try {
        action(i);
      } catch (error& failure) {
        detail::add_context(failure,
                            fmt::format("the table at {} = {}", name_, tables_[i].parameter));
        throw;
      }
    }
  }

  void read_table(std::size_t index) {
    const family_table& source = tables_[index];
    const std::size_t first_row = model_.rows.size();
    densities_.push_back(make_piecewise_density(source.density, first_row));
    model_.clipped_probability =
        std::max(model_.clipped_probability, densities_.back().clipped_probability);
    append_rows(source.density, index, model_.rows);
    add_columns(source.columns, model_.rows.size() - first_row);
  }

  void add_columns(const std::vector<std::vector<double>>& columns, std::size_t row_count) {
    if (columns.size() != model_.column_count) {
      throw invalid_argument(fmt::format("it has {} columns, and the first table has {}",
                                         columns.size(), model_.column_count));
    }
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (columns[j].size() != row_count) {
        throw invalid_argument(
            fmt::format("columns[{}] has {} values; give one for each line and point, which is {}",
                        j, columns[j].size(), row_count));
      }
      if (!std::ranges::all_of(columns[j], [](double v) { return std::abs(v) <= max_magnitude; }))
        throw invalid_argument(fmt::format("columns[{}] has a value that is NaN or too large", j));
    }
    for (std::size_t row = 0; row < row_count; ++row) {
      for (const std::vector<double>& column : columns) model_.columns.push_back(column[row]);
    }
  }

  // On a unit base, a table of lines alone takes the ends of the next continuum, or else the last.
  void set_missing_ends() {
    domain ends{0, 0};
    const auto visit = [&](std::size_t i) {
      const tabulated_density& source = tables_[i].density;
      if (!source.x.empty() || !source.legendre.empty()) ends = densities_[i].ends;
    };
    for (std::size_t i = 0; i < tables_.size(); ++i) visit(i);
    for (std::size_t i = tables_.size(); i-- > 0; densities_[i].ends = ends) visit(i);
  }

  void add_table(const piecewise_density& density, double p, std::uint32_t law) {
    budget_.check();
    const std::vector<linear_segment> segments = fit_segments(density, goal_, summary_);
    edraw_table& added = model_.add_table(segments);
    added.parameter = p;
    added.law = law;
    added.min_x = density.ends.lower;
    added.max_x = density.ends.upper;
    for (const linear_segment& segment : segments) model_.interval_rows.push_back(segment.row);
    model_.interval_rows.push_back(0);  // For the sentinel.
  }

  // Adds a table, and any control tables between it and the next.
  void add_span(std::size_t index, std::uint32_t law) {
    const piecewise_density& first = densities_[index];
    const piecewise_density& second = densities_[index + 1];
    const double lower = tables_[index].parameter;
    const double upper = tables_[index + 1].parameter;
    const bool is_logarithmic = (law & EDRAW_LOG_LAW) != 0;
    if (is_logarithmic && !(lower >= 1 / max_magnitude && upper / lower <= max_magnitude)) {
      throw invalid_argument(
          fmt::format("a law in ln {0} needs 0 < {0}, and at most 300 decades between tables; use "
                      "a law linear in {0}",
                      name_));
    }
    if (first.ends.lower == second.ends.lower && first.ends.upper == second.ends.upper)
      law &= ~std::uint32_t{EDRAW_UNIT_BASE};
    if ((law & EDRAW_CUBIC_LAW) == 0) {
      add_table(first, lower, law);
      return;
    }
    const geometric_pair pair(first, second, (law & EDRAW_UNIT_BASE) != 0);
    const std::vector<double> ends = pair.divide(goal_, cubic_error_);
    const auto to_parameter = [&](double w) {
      const double p =
          is_logarithmic ? lower * std::pow(upper / lower, w) : std::lerp(lower, upper, w);
      return w < 1 ? std::min(p, upper) : upper;
    };
    for (std::size_t k = 1; k < ends.size(); ++k) {
      const double start = ends[k - 1];
      const double step = (ends[k] - start) / 3;
      // The two inner tables are at the end of their range, so a search for p skips them.
      add_table(k == 1 ? first : pair.make_control_table(start, 0), to_parameter(start), law);
      add_table(pair.make_control_table(start, step), to_parameter(ends[k]), 0);
      add_table(pair.make_control_table(ends[k], -step), to_parameter(ends[k]), 0);
    }
  }

  const std::vector<family_table>& tables_;
  const std::string& name_;
  training_budget budget_;
  family_summary& summary_;
  accuracy goal_;
  std::vector<piecewise_density> densities_;
  double cubic_error_ = 0;
  tabulated_model model_;
};

}  // namespace

tabulated_model build_tabulated_model(const std::vector<family_table>& tables,
                                      const family_laws& laws, const std::string& name,
                                      const options& settings, family_summary& summary) {
  check_parameter_order(tables, name);
  tabulated_model model =
      tabulated_builder(tables, name, settings, summary).build(list_law_flags(laws, tables.size()));
  model.selects_table = settings.sampling != sampling_method::inversion;
  model.build_guides();
  return model;
}

}  // namespace entrodraw::families
