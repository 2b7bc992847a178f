#include <functional>
#include <limits>
#include <random>

#include <entrodraw/correlated_family.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/view.hpp>

#include "codegen/mock_device_memory.hpp"
#include "family/tabulated/builder.hpp"
#include "family/tabulated/reference.hpp"
#include "family/tabulated/serialization.hpp"

namespace tabulated_test {
namespace {

using entrodraw::correlated_family;
using entrodraw::domain;
using entrodraw::interpolation;
using entrodraw::legendre_series;
using entrodraw::lines;
using entrodraw::table;

table make_linear(numbers x, numbers f) {
  return {std::move(x), std::move(f), interpolation::linear};
}
table make_steps(numbers x, numbers f) {
  return {std::move(x), std::move(f), interpolation::histogram};
}

table make_five_law_table() {
  using enum interpolation;
  return {{0, 1, 2, 3, 4, 6, 9},
          {0, 2, 1, 3, 0.5, 2, 0.01},
          {{2, linear}, {3, histogram}, {4, log_x}, {5, log_y}, {7, log_log}}};
}

// Every kind of table: several laws, a gap, lines inside and outside the continuum, and a series.
std::vector<family_table> make_mixed_tables() {
  return {{1, {make_five_law_table(), lines({2.5, 12, 0.5}, {3, 1, 0})}},
          {4, {make_steps({0.5, 1, 2, 5}, {1, 0, 2, 0}), lines({2.5, -1}, {1, 2})}},
          {6, make_linear({1, 2, 2, 7}, {1, 3, 1, 0})},
          {20, legendre_series({0.3, 0.1, 0.02}, 2)}};
}

TEST_CASE("A distribution follows several laws in one table") {
  const entrodraw::distribution<> d(make_five_law_table());
  const family_table source{0, make_five_law_table()};
  const reference_member exact(source, source, family_law::histogram, -1);
  CHECK_THAT(d.integral().value, WithinRel(exact.get_mass(0, 9), 1e-12));
  for (const double x : {0.5, 1.5, 2.5, 3.5, 5.0, 8.0})
    CHECK_THAT(d.pdf(x) * d.integral().value,
               WithinRel(evaluate_density(source.density, x), 1e-12));
  CHECK_THAT(d.pdf(3.5) * d.integral().value, WithinRel(std::sqrt(1.5), 1e-12));
}

TEST_CASE("A tabulated family follows each law between its tables") {
  const auto law = static_cast<family_law>(GENERATE(1, 2, 3, 4, 5, 21, 22, 23, 24, 25));
  CAPTURE(law);
  const std::vector<family_table> tables = make_mixed_tables();
  const family f(tables, law);
  CHECK(f.report().u_error <= 1e-7);
  for (std::size_t i = 0; i + 1 < tables.size(); ++i) {
    for (const double w : {0.0, 0.02, 0.61}) {
      const double p = std::lerp(tables[i].parameter, tables[i + 1].parameter, w);
      const reference_member exact(tables[i], tables[i + 1], law, p);
      check_probabilities(f, exact, p);
      if (w < 0.5) continue;
      check_draws(f, p);
      const double x = f.quantile(0.77, p) + 0.01;
      CHECK_THAT(f.pdf(x, p) * f.integral(p).value, WithinRel(exact.evaluate(x), 2e-3));
    }
  }
  CHECK_THAT(f.integral(20).value, WithinRel(2, 1e-9));
  CHECK((f.support(20).lower == -1 && f.support(20).upper == 1));
  CHECK(entrodraw::from_bytes<family>(to_bytes(f)).quantile(0.3, 2.5) == f.quantile(0.3, 2.5));
}

TEST_CASE("The law between tables may differ by interval") {
  const std::vector<family_table> tables = make_mixed_tables();
  const std::vector<entrodraw::law_region<family_law>> regions{
      {2, family_law::unit_base}, {3, family_law::histogram}, {4, family_law::log_parameter}};
  const family f(tables, regions);
  for (std::size_t i = 0; i < regions.size(); ++i) {
    const double p = tables[i].parameter + 1;
    check_probabilities(f, {tables[i], tables[i + 1], regions[i].law, p}, p);
  }
  CHECK_THROWS_WITH(family(tables, {{3, family_law::linear}}), contains_text("tables, which is 4"));
}

TEST_CASE("A draw finds its tables on a dense grid of any sign") {
  std::vector<family_table> tables;
  numbers grid{-1e9, -3, -1e-30, 0};
  for (int i = 0; i < 300; ++i) grid.push_back(1 + i * 1e-9);
  grid.push_back(1e12);
  for (const double p : grid)
    tables.push_back({p, lines({static_cast<double>(tables.size())}, {1})});
  const family f(tables, family_law::histogram);
  entrodraw::engine rng(1);
  for (std::size_t i = 0; i < grid.size(); ++i) {
    CHECK(f(rng, grid[i]) == static_cast<double>(i));
    if (i > 0)
      CHECK(f(rng, std::nextafter(grid[i], -entrodraw::inf)) == static_cast<double>(i - 1));
  }
}

TEST_CASE("Tables of one shape give monotone draws") {
  const tabulated_density shape =
      GENERATE(tabulated_density(make_linear({-1, 1}, {1, 1})), tabulated_density(lines({3}, {1})),
               tabulated_density(make_five_law_table()));
  const family f({{-1, shape}, {1, shape}}, family_law::unit_base);
  CHECK(f.report().is_monotone);
  std::mt19937_64 rng(1);
  std::mt19937_64 located_rng(1);
  std::mt19937_64 words(1);
  for (int i = 0; i < 50; ++i) {
    const double x = f(rng, 0.25);
    CHECK(x == f.draw_located(located_rng, 0.25).x);
    CHECK_THAT(x, WithinAbs(f.quantile(static_cast<double>(words()) * 0x1p-64, 0.25), 1e-12));
  }
  CHECK_THROWS_WITH(f(rng, 1.5), contains_text("outside"));
}

TEST_CASE("A cut includes the lines at its ends, and no others") {
  const tabulated_density mixed(make_steps({0, 1, 3, 4}, {1, 0, 1, 0}),
                                lines({1, 2, 3}, {1, 1, 1}));
  const family f({{0, mixed}, {1, mixed}}, family_law::linear);
  CHECK_THAT(f.cdf(2, 0.5), WithinRel(0.6, 1e-14));
  CHECK(f.quantile(0.3, domain{2, 4}, 0.5) == 2);
  CHECK(f.quantile(0.6, domain{2, 4}, 0.5) == 3);
  CHECK_THAT(f.quantile(0.8, domain{2, 4}, 0.5), WithinAbs(3.4, 1e-14));
  for (const double u : {1e-300, 0.5, 1 - 0x1p-53})
    CHECK(f.quantile(u, domain{1.5, 2.5}, 0.5) == 2);
  CHECK_THAT(f.quantile(0.5, domain{0.25, 0.25 + 1e-9}, 0.5), WithinAbs(0.25 + 5e-10, 1e-15));
  entrodraw::engine rng(1);
  CHECK(f(rng, domain{1.5, 2.5}, 0.5) == 2);
  CHECK_THROWS_WITH(f(rng, domain{1.2, 1.8}, 0.5), contains_text("no probability"));
}

TEST_CASE("The negative part of a Legendre series is clipped and reported") {
  // 1/2 + 3 x / 4 is negative below -2/3, where its integral is -1/24.
  const family f({{0, legendre_series({})}, {1, legendre_series({0.5})}}, family_law::linear);
  CHECK_THAT(f.report().clipped_probability, WithinRel(1.0 / 24, 1e-12));
  CHECK_THAT(f.integral(1).value, WithinRel(1, 1e-12));
  CHECK_THAT(f.support(1).lower, WithinAbs(-2.0 / 3, 1e-14));
  CHECK_THAT(f.cdf(0, 1), WithinAbs(0.16, 1e-12));
  CHECK_THAT(f.cdf(0, 0.5), WithinAbs(0.33, 1e-12));
}

TEST_CASE("A located draw is the plain draw, and interpolates columns") {
  const auto law = GENERATE(family_law::linear, family_law::unit_base, family_law::unit_base_log_f);
  const std::vector<family_table> tables{
      {0,
       {make_linear({0, 1, 1, 4}, {1, 2, 1, 1}), lines({9, 8}, {1, 1})},
       {{90, 80, 0, 10, 10, 40}}},
      {1, make_steps({2, 3, 5}, {1, 2, 0}), {{-1, -2, -3}}}};
  const family f(tables, law);
  entrodraw::engine rng(1);
  for (int i = 0; i < 300; ++i) {
    const double p = (i + 0.5) / 300;
    entrodraw::engine copy = rng;
    const entrodraw::table_draw draw = f.draw_located(rng, p);
    CHECK(draw.x == f(copy, p));
    const tabulated_density& source = tables.at(draw.table).density;
    const double column = f.interpolate_column(draw, 0);
    if (draw.is_line) {
      CHECK((draw.x == source.discrete.x.at(draw.interval) && column == 10 * draw.x));
      continue;
    }
    const double x =
        std::lerp(source.x.at(draw.interval), source.x.at(draw.interval + 1), draw.position);
    const double y = (x - source.x.front()) / (source.x.back() - source.x.front());
    CHECK_THAT(draw.x,
               WithinAbs(law == family_law::linear ? x : std::lerp(2 * p, 4 + p, y), 1e-12));
    CHECK_THAT(
        column,
        WithinAbs(draw.table == 0 ? 10 * x : -1.0 - static_cast<double>(draw.interval), 1e-12));
  }
  CHECK_THROWS_WITH(f.interpolate_column({}, 1), contains_text("has 1 columns"));
  CHECK_THROWS_WITH(f.draw_located(rng, 2), contains_text("outside"));
}

TEST_CASE("Single, bulk and view draws of a tabulated family agree") {
  entrodraw::options settings;
  const bool is_monotone = GENERATE(false, true);
  if (is_monotone) settings.sampling = entrodraw::sampling_method::inversion;
  const family f(make_mixed_tables(), family_law::unit_base, "E", settings);
  CHECK(f.report().is_monotone == is_monotone);
  mock_device_memory device;
  const entrodraw::family_view view = view_of(f).relocated(std::ref(device));
  numbers energies(700);
  for (std::size_t i = 0; i < energies.size(); ++i)
    energies[i] = 1 + static_cast<double>(i % 77) / 4;
  std::mt19937_64 rng(1);
  numbers draws(energies.size());
  f.generate_random(draws, rng, energies);
  rng.seed(1);
  std::mt19937_64 words(1);
  for (std::size_t i = 0; i < draws.size(); ++i) {
    const std::uint64_t word = words();
    CHECK((f(rng, energies[i]) == draws[i] && view.draw(word, energies[i]) == draws[i]));
  }
  for (const std::uint64_t word : {std::uint64_t{0}, ~std::uint64_t{0}}) {
    for (const double p : {1.0, 2.0, 4.0, 20.0})
      CHECK((view.draw(word, p) >= f.support(p).lower && view.draw(word, p) <= f.support(p).upper));
  }
  CHECK(view.upper_quantile(1e-9, 5) == f.upper_quantile(1e-9, 5));
  CHECK(std::isnan(view.draw(std::uint64_t{1}, 21)));
  energies[600] = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(f.generate_random(draws, rng, energies), contains_text("draw 600: E = nan"));
}

correlated_family make_correlated_family() {
  // At p = 0 the joint density is x (1 + y) on [0, 1] x [-1, 1], plus (1 - x) (1 - y) / 2.
  return {
      {{0, make_linear({0, 1}, {1, 2}), {make_linear({-1, 1}, {1, 0}), legendre_series({1.0 / 3})}},
       {1,
        {make_steps({0, 2}, {0.75, 0}), lines({5}, {1.5})},
        {lines({7}, {1}), make_linear({2, 3}, {1, 1}), legendre_series({}, 0)}}},
      family_law::linear};
}

TEST_CASE("A correlated family draws from its joint density") {
  const correlated_family f = make_correlated_family();
  constexpr std::size_t count = 100'000;
  numbers draws(2 * count);
  entrodraw::engine rng(3);
  f.generate_random(draws.data(), count, rng, numbers(count, 0.5).data());
  const auto get_frequency = [&](domain x, domain y) {
    double sum = 0;
    for (std::size_t i = 0; i < draws.size(); i += 2) {
      const bool is_inside = draws[i] >= x.lower && draws[i] <= x.upper &&
                             draws[i + 1] >= y.lower && draws[i + 1] <= y.upper;
      sum += is_inside ? 1 : 0;
    }
    return sum / count;
  };
  // The two integrals are 1.5 and 3. The allowance is at least 4 standard errors.
  CHECK_THAT(get_frequency({0, 0.5}, {-1, 0}), WithinAbs((0.0625 + 0.28125) / 4.5, 4e-3));
  CHECK_THAT(get_frequency({0.5, 1}, {0, 1}), WithinAbs((0.5625 + 0.03125) / 4.5, 5e-3));
  CHECK_THAT(get_frequency({0, 2}, {2, 3}), WithinAbs(1.0 / 3, 6e-3));
  CHECK_THAT(get_frequency({5, 5}, {7, 7}), WithinAbs(1.0 / 3, 6e-3));
  CHECK_THAT(f.marginal().integral(0.5).value, WithinRel(2.25, 1e-14));
  CHECK_THROWS_WITH(f(rng, -1), contains_text("outside"));
}

TEST_CASE("A saved correlated family gives the same draws") {
  const auto saved =
      entrodraw::load<correlated_family>(ENTRODRAW_TEST_DATA "/format2/correlated_family.edraw");
  const auto copy = entrodraw::from_bytes<correlated_family>(to_bytes(saved));
  CHECK(copy == saved);
  CHECK(entrodraw::from_bytes<correlated_family>(to_bytes(make_correlated_family())) != saved);
  std::mt19937_64 rng(1);
  CHECK(copy(rng, 0.25) == std::array{0.517448826479552, -0.41757391893227847});
}

TEST_CASE("Invalid tables are refused with their position") {
  const table flat = make_linear({0, 1}, {1, 1});
  const auto check_refused = [&](const family_table& second, const std::string& text,
                                 family_law law = family_law::linear) {
    CHECK_THROWS_WITH(family({{0, flat}, second}, law, "E"), contains_text(text));
  };
  using enum interpolation;
  check_refused({1, table({0, 1, 2}, {1, 1, 1}, {{2, linear}})},
                "E = 1: the law regions end at [2]");
  check_refused({1, table({0, 1, 2}, {1, 1, 1}, {{2, log_x}, {3, linear}})}, "row 1: x = 0 has no");
  check_refused({1, lines({0, 1}, {1, -1})}, "its lines: row 2");
  check_refused({1, legendre_series({1, 0.2})}, "list the coefficients from a_1");
  check_refused({1, legendre_series({0.99})}, "negative part");
  check_refused({1, flat, {{1, 2}}}, "the first table has 0");
  check_refused({1, flat}, "needs 0 < E", family_law::log_parameter);
  check_refused({1, flat}, "corresponding points",
                static_cast<family_law>(12));  // NOLINT(*EnumCast*)
  CHECK_THROWS_WITH(family({{0, flat, {{1}}}, {1, flat, {{1}}}}, family_law::linear),
                    contains_text("columns[0] has 1 values"));
  const auto check_pairs = [&](const std::vector<tabulated_density>& conditionals,
                               const char* text) {
    CHECK_THROWS_WITH(
        correlated_family({{0, flat, {flat, flat}}, {1, flat, conditionals}}, family_law::linear),
        contains_text(text));
  };
  check_pairs({flat}, "p = 1: it has 1 conditionals");
  check_pairs({flat, legendre_series({}, 0)}, "conditionals[1]: it has no mass");
}

TEST_CASE("A tabulated model with an invalid index is rejected as corrupt") {
  using namespace entrodraw;
  using families::tabulated_model;
  const auto read_edited = [](void (*edit)(tabulated_model&)) {
    families::family_summary summary{.tolerance = 1e-3};
    tabulated_model model =
        families::build_tabulated_model(make_mixed_tables(), family_law::linear, "p", {}, summary);
    edit(model);
    io::writer out(model_type::family);
    write_tabulated_model(out, model);
    const std::string bytes = out.finish();
    io::reader in(bytes, model_type::family);
    return families::read_tabulated_model(in);
  };
  CHECK_NOTHROW(read_edited([](auto&) {}));
  CHECK_THROWS_AS(read_edited([](auto& m) { m.tables.back().end += 1; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.tables[2].law = EDRAW_CUBIC_LAW; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.tables[1].parameter = 0; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.intervals.back().preceding = 1; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.intervals[3].end = -5; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.interval_rows[0] = 1000; }), io_error);
  CHECK_THROWS_AS(read_edited([](auto& m) { m.column_count = 1; }), io_error);
}

}  // namespace
}  // namespace tabulated_test
