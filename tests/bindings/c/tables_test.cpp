#include <array>
#include <cmath>
#include <memory>

#include <entrodraw/entrodraw.h>
#include <entrodraw/correlated_family.hpp>
#include <entrodraw/engine.hpp>

#include "support/catch.hpp"

namespace c_tables_test {
namespace {

template <class Handle>
auto take_ownership(Handle* handle, void (*free)(Handle*)) {
  REQUIRE(handle != nullptr);
  return std::shared_ptr<Handle>(handle, free);
}

auto make_c_engine() {
  return take_ownership(entrodraw_engine_new(7, 0, nullptr), entrodraw_engine_free);
}

constexpr std::array<double, 3> points{0, 1, 3};
constexpr std::array<double, 3> values{1, 2, 4};
constexpr std::array<entrodraw_law_region, 2> regions{
    {{2, ENTRODRAW_LINEAR}, {3, ENTRODRAW_LOG_LOG}}};

// Two laws and a line, and then a Legendre series.
struct c_tables {
  c_tables() {
    auto& [first, second] = tables;
    first.parameter = 1;
    first.density = {points.data(),
                     values.data(),
                     3,
                     0,
                     regions.data(),
                     2,
                     &line_x,
                     values.data(),
                     1,
                     nullptr,
                     0,
                     0};
    second.parameter = 2;
    second.density.legendre = &a1;
    second.density.legendre_order = 1;
    second.density.a0 = 2;
    for (auto& conditional : conditionals) conditional = second.density;
    for (auto& table : tables) {
      table.row_count = &table == &first ? 4 : 2;
      table.columns = columns.data();
      table.column_count = 1;
      table.conditionals = conditionals.data();
    }
    definition.tables = tables.data();
    definition.table_count = 2;
    definition.law = int{ENTRODRAW_UNIT_BASE} + int{ENTRODRAW_LOG_X};
    definition.name = "E";
  }
  c_tables(const c_tables&) = delete;

  double line_x = 9;
  double a1 = 0.5;
  std::array<double, 4> columns{5, 6, 7, 8};
  std::array<entrodraw_tabulated_density, 4> conditionals{};
  std::array<entrodraw_family_table, 2> tables{};
  entrodraw_tabulated_definition definition{};
};

TEST_CASE("C gives the tabulated and correlated draws of C++") {
  using namespace entrodraw;
  const tabulated_density first(
      table({0, 1, 3}, {1, 2, 4}, {{2, interpolation::linear}, {3, interpolation::log_log}}),
      lines({9}, {1}));
  const tabulated_density series = legendre_series({0.5}, 2);
  const auto law = family_law::unit_base_log_parameter;
  const family expected({{1, first, {{5, 6, 7, 8}}}, {2, series, {{5, 6}}}}, law);
  const correlated_family expected_pairs({{1, first, {4, series}}, {2, series, {2, series}}}, law);

  const c_tables input;
  const auto f = take_ownership(entrodraw_family_from_tables(&input.definition, nullptr, nullptr),
                                entrodraw_family_free);
  const auto pairs =
      take_ownership(entrodraw_correlated_family_from_tables(&input.definition, nullptr, nullptr),
                     entrodraw_correlated_family_free);
  const auto c_rng = make_c_engine();
  engine rng(7);
  const double p = 1.4;
  for (int i = 0; i < 30; ++i) {
    CHECK(entrodraw_family_draw(f.get(), c_rng.get(), &p, nullptr) == expected(rng, p));
    entrodraw_table_draw draw{};
    REQUIRE(entrodraw_family_draw_located(f.get(), c_rng.get(), p, &draw, nullptr) == ENTRODRAW_OK);
    const table_draw same = expected.draw_located(rng, p);
    CHECK((draw.x == same.x && draw.table == same.table && draw.interval == same.interval &&
           (draw.is_line != 0) == same.is_line));
    CHECK(entrodraw_family_interpolate_column(f.get(), &draw, 0, nullptr) ==
          expected.interpolate_column(same, 0));
    std::array<double, 2> pair{};
    entrodraw_correlated_family_fill(pairs.get(), c_rng.get(), &p, pair.data(), 1, nullptr);
    CHECK(pair == expected_pairs(rng, p));
  }
  std::array u{0.2, 0.7};
  REQUIRE(entrodraw_family_quantiles(f.get(), u.data(), std::array{1.1, 1.9}.data(), u.data(), 2,
                                     nullptr) == ENTRODRAW_OK);
  CHECK(u == std::array{expected.quantile(0.2, 1.1), expected.quantile(0.7, 1.9)});
}

TEST_CASE("C names the table that is invalid") {
  c_tables input;
  entrodraw_error error{};
  input.tables[0].density.f = nullptr;
  CHECK(entrodraw_family_from_tables(&input.definition, nullptr, &error) == nullptr);
  CHECK(error.status == ENTRODRAW_BAD_ARGUMENT);
  CHECK_THAT(error.message, contains_text("table 1: f is null"));
  input.tables[0].density.f = values.data();
  input.tables[1].row_count = 3;
  CHECK(entrodraw_correlated_family_from_tables(&input.definition, nullptr, &error) == nullptr);
  CHECK_THAT(error.message, contains_text("E = 2: it has 3 conditionals"));

  input.tables[1].row_count = 2;
  entrodraw_options settings{};
  settings.max_seconds = 1e-12;
  CHECK(entrodraw_family_from_tables(&input.definition, &settings, &error) == nullptr);
  CHECK_THAT(error.message, contains_text("max_seconds"));
}

TEST_CASE("C has batch callbacks, cuts and array quantiles of one variable") {
  const auto decay = [](const double* x, std::size_t count, double* f, void* rate) {
    for (std::size_t i = 0; i < count; ++i) f[i] = std::exp(-*static_cast<double*>(rate) * x[i]);
  };
  double rate = 2;
  const auto d =
      take_ownership(entrodraw_distribution_from_batch(decay, &rate, 0, INFINITY, nullptr, nullptr),
                     entrodraw_distribution_free);
  CHECK_THAT(entrodraw_distribution_probability(d.get(), 1, INFINITY, nullptr),
             WithinAbs(std::exp(-2), 1e-9));
  CHECK_THAT(entrodraw_distribution_quantile_in_cut(d.get(), 0.75, 3, INFINITY, nullptr),
             WithinAbs(3 + std::log(2), 1e-8));
  CHECK_THAT(entrodraw_distribution_draw_in_cut(d.get(), make_c_engine().get(), 3, 4, nullptr),
             WithinAbs(3.5, 0.5));
  const std::array arguments{0.25, 0.5};
  const auto evaluate_last = [&](auto* array_function) {
    std::array<double, 2> results{};
    CHECK(array_function(d.get(), arguments.data(), results.data(), 2, nullptr) == ENTRODRAW_OK);
    return results[1];
  };
  CHECK_THAT(evaluate_last(entrodraw_distribution_upper_quantiles),
             WithinAbs(std::log(2) / 2, 1e-8));
  CHECK_THAT(evaluate_last(entrodraw_distribution_cdfs), WithinAbs(1 - std::exp(-1), 1e-9));
  CHECK_THAT(evaluate_last(entrodraw_distribution_upper_cdfs), WithinAbs(std::exp(-1), 1e-9));
  CHECK_THAT(evaluate_last(entrodraw_distribution_pdfs), WithinAbs(2 * std::exp(-1), 1e-8));
  std::array<double, 3> serial{};
  std::array<double, 3> parallel{1, 1, 1};
  entrodraw_distribution_fill(d.get(), make_c_engine().get(), serial.data(), 3, nullptr);
  entrodraw_distribution_fill_parallel(d.get(), make_c_engine().get(), parallel.data(), 3, 2,
                                       nullptr);
  CHECK(parallel == serial);
  std::array u{0.75, 1.5};
  entrodraw_error error{};
  CHECK(entrodraw_distribution_quantiles(d.get(), u.data(), u.data(), 2, &error) ==
        ENTRODRAW_REFUSED);
  CHECK_THAT(error.message, contains_text("quantile 1: "));
  CHECK_THAT(u[0], WithinAbs(std::log(2), 1e-8));

  const auto mixed =
      take_ownership(entrodraw_distribution_from_regions(points.data(), values.data(), 3,
                                                         regions.data(), 2, nullptr, nullptr),
                     entrodraw_distribution_free);
  // The second interval is 2 x^(ln 2 / ln 3).
  CHECK_THAT(entrodraw_distribution_cdf(mixed.get(), 1, nullptr),
             WithinRel(1.5 / (1.5 + 10 / (1 + std::log(2) / std::log(3))), 1e-12));
}

}  // namespace
}  // namespace c_tables_test
