// Real evaluations. Without the file that scripts/extract_endf_tables.py writes, these are skipped.

#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>

#include "family/tabulated/endf_tables.hpp"
#include "family/tabulated/reference.hpp"

namespace tabulated_test {
namespace {

const std::map<std::string, endf_family>& get_evaluations() {
  static const auto families = read_endf_families(ENTRODRAW_ENDF_TABLES);
  if (families.empty()) WARN("skipped: there is no " ENTRODRAW_ENDF_TABLES);
  return families;
}

family make_evaluated_family(const std::string& name) {
  const endf_family& source = get_evaluations().at(name);
  return {source.tables, source.regions, "E"};
}

TEST_CASE("Each evaluated family follows the laws of its file") {
  for (const auto& [name, source] : get_evaluations()) {
    INFO(name);
    REQUIRE(source.regions.size() == 1);
    const family f = make_evaluated_family(name);
    const std::size_t last = source.tables.size() - 2;
    for (const std::size_t i : {std::size_t{0}, last / 2, last}) {
      const double p = std::lerp(source.tables[i].parameter, source.tables[i + 1].parameter, 0.3);
      if (p == source.tables[i].parameter) continue;
      check_probabilities(f, {source.tables[i], source.tables[i + 1], source.regions[0].law, p}, p);
      if (f.integral(p).value > 0) check_draws(f, p);
    }
  }
}

TEST_CASE("The fission spectrum of U-238 has three laws") {
  if (get_evaluations().empty()) return;
  const std::string name = "U-238 MF 5 MT 18 spectrum";
  const family_table& first = get_evaluations().at(name).tables[0];
  CHECK_THAT(make_evaluated_family(name).integral(first.parameter).value,
             WithinAbs(1.00000029, 1e-8));
  CHECK_THAT(entrodraw::distribution<>(first.density).integral().value,
             WithinAbs(1.00000029, 1e-8));
}

TEST_CASE("The photons of Fe-56 have lines, and its neutrons have Kalbach's r") {
  if (get_evaluations().empty()) return;
  const family photons = make_evaluated_family("Fe-56 MF 6 MT 91 photons");
  for (const auto& [energy, expected] : {std::pair{7e6, 0.6673}, {2e7, 0.5508}}) {
    lattice_engine rng;
    double line_count = 0;
    for (std::size_t i = 0; i < lattice_engine::count; ++i)
      line_count += photons.draw_located(rng, energy).is_line ? 1 : 0;
    CHECK_THAT(line_count / lattice_engine::count, WithinAbs(expected, 2e-4));
  }
  const std::string name = "Fe-56 MF 6 MT 91 neutrons";
  const family neutrons = make_evaluated_family(name);
  entrodraw::engine rng(1);
  for (int i = 0; i < 100; ++i) {
    const entrodraw::table_draw draw = neutrons.draw_located(rng, 14.1e6);
    const family_table& source = get_evaluations().at(name).tables.at(draw.table);
    CHECK((source.parameter == 14e6 || source.parameter == 16e6));
    CHECK((source.density.x[draw.interval] <= draw.x &&
           draw.x <= source.density.x[draw.interval + 1]));
    CHECK(neutrons.interpolate_column(draw, 0) == source.columns[0][draw.interval]);
  }
}

TEST_CASE("The Legendre series of Zr-90 are small, and give correlated pairs") {
  if (get_evaluations().empty()) return;
  CHECK(make_evaluated_family("Zr-90 MF 4 MT 2 series").report().bytes < 2'000'000);

  // The mean cosine is the integral of a_1 over that of a_0.
  const endf_family& source = get_evaluations().at("Zr-90 MF 6 MT 16 neutrons");
  const entrodraw::correlated_table& last = source.correlated.back();
  double a0 = 0;
  double a1 = 0;
  for (std::size_t i = 0; i < last.conditionals.size(); ++i) {
    const numbers& x = last.density.x;
    const double width = x[std::min(i + 1, x.size() - 1)] - x[i == 0 ? 0 : i - 1];
    a0 += width * last.conditionals[i].legendre[0];
    a1 += width * last.conditionals[i].legendre[1];
  }
  const entrodraw::correlated_family pairs(source.correlated, source.regions, "E");
  entrodraw::engine rng(2);
  constexpr int count = 200'000;
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += pairs(rng, last.parameter)[1];
  CHECK_THAT(sum / count, WithinAbs(a1 / a0, 6e-3));  // 4.6 standard errors.
}

}  // namespace
}  // namespace tabulated_test
