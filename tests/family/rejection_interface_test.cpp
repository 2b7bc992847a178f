// The calls of a family that draws by rejection, cuts, and joint families.

#include <array>
#include <chrono>
#include <cmath>
#include <numbers>
#include <sstream>
#include <thread>

#include <boost/random/sobol.hpp>
#include <entrodraw/joint_family.hpp>
#include <entrodraw/model_file.hpp>

#include "family/envelope_support.hpp"
#include "family/serialization.hpp"
#include "support/catch.hpp"

namespace {

using namespace entrodraw;
using family_test::measure_chi_square;

const family& get_kink_family() {
  static const family instance("exp(-x*max(a,b))", {0, inf}, {{"a", 0, 2}, {"b", 1, 2}});
  return instance;
}

// A line on a moving origin, with a threshold where a > b + 1.
const family& get_line_family() {
  static const family instance("1e-4/((x-m)^2+1e-8)+c*x^2", {"a", "b+1"},
                               {{"m", -1, 1}, {"a", -1, 2}, {"b", 0, 1}, {"c", 0, 1}});
  return instance;
}

}  // namespace

TEST_CASE("Bulk draws by rejection equal single draws") {
  constexpr std::size_t count = 5003;
  for (const family& f : {get_kink_family(), get_line_family()}) {
    engine rng(3);
    std::vector<double> values;
    for (std::size_t i = 0; i < count; ++i) {
      for (const parameter& p : f.parameters()) {
        values.push_back(
            std::uniform_real_distribution<>(p.lower, p.name == "a" ? 1 : p.upper)(rng));
      }
    }
    if (f.parameters().size() == 4)
      std::ranges::copy(std::array{0.0, 1.5, 0.5 + 1e-9, 0.0}, &values[4 * 700]);
    engine single_rng = rng;
    std::vector<double> draws(count);
    f.generate_random(draws, rng, values);
    std::size_t mismatch_count = 0;
    for (std::size_t i = 0; i < count; ++i)
      mismatch_count += draws[i] == f(single_rng, &values[i * f.parameters().size()]) ? 0 : 1;
    CHECK(mismatch_count == 0);
    values[900 * f.parameters().size()] = 7;
    CHECK_THROWS_WITH(f.generate_random(draws, rng, values), contains_text("draw 900"));
  }
}

TEST_CASE("Bulk draws equal single draws for each kind of instruction, coordinate and slot") {
  options settings;
  settings.sampling = sampling_method::rejection;
  settings.max_evaluations = 20'000;  // Most trials then evaluate f.
  settings.keep_callable = true;
  const auto check_bulk = [&](const family_density& density, const family_domain& range,
                              const std::vector<parameter>& parameters) {
    const family f(density, range, parameters, settings);
    constexpr std::size_t count = 1087;
    engine rng(5);
    std::vector<double> values;
    for (std::size_t i = 0; i < count; ++i) {
      for (const parameter& p : parameters)
        values.push_back(std::uniform_real_distribution<>(p.lower, p.upper)(rng));
    }
    engine single_rng = rng;
    std::vector<double> draws(count);
    f.generate_random(draws, rng, values);
    std::vector<double> expected;
    for (std::size_t i = 0; i < count; ++i)
      expected.push_back(f(single_rng, &values[i * parameters.size()]));
    CHECK(draws == expected);
    values[5 * parameters.size()] = -7;
    CHECK_THROWS_WITH(f.generate_random(draws, rng, values), contains_text("draw 5"));
    return detail::access::get_state(f).envelope.has_moving_map;
  };
  const parameter a{"a", 1, 2};
  check_bulk("(x>=a-1 ? sqrt(x) : abs(sin(9*x)))+(floor(a*x) ? 1 : x^a)/besselk(0,1+x)", {0, 2},
             {a});
  check_bulk("1+a*x+b*x^2+c*x^3+d*x^4+g*x^5", {0, 1},
             {a, {"b", 0, 1}, {"c", 0, 1}, {"d", 0, 1}, {"g", 0, 1}});
  check_bulk("exp(a*x+b*x^2)/sqrt(pi-x)", {0, std::numbers::pi}, {{"a", -1, 2}, {"b", -2, -1}});
  settings.max_evaluations = 0;
  CHECK(check_bulk("x^-2.5+1/(1-x)", {"c", 0.5}, {{"c", 1e-30, 0.01}}) == 1);
  CHECK(check_bulk("exp(-x*b)", {0, inf}, {{"b", 1e-30, 1e30}}) == 1);
  const auto get_limit = [](double p) { return p * p; };
  const auto get_density = [](double x, double p) { return std::exp(p * p - x); };
  CHECK(check_bulk(get_density, {get_limit, inf}, {a}) == 1);
}

TEST_CASE("A family without a table keeps the whole interface") {
  const family& f = get_kink_family();
  CHECK(f.report().method == sampling_method::rejection);
  CHECK(!f.report().has_table);
  CHECK(f.report().evaluations_per_draw > 0);
  CHECK_THAT(to_string(f.report()), contains_text("evaluations of f per draw"));
  CHECK_THAT(f.quantile(0.3, 1.2, 1.5), WithinRel(-std::log(0.7) / 1.5, 1e-7));
  CHECK_THAT(f.upper_quantile(1e-12, 1.6, 1.5), WithinRel(-std::log(1e-12) / 1.6, 1e-5));
  CHECK_THAT(f.upper_cdf(15, 1.6, 1.5), WithinRel(std::exp(-24.0), 1e-3));
  CHECK_THAT(f.pdf(2, 1.6, 1.5), WithinRel(1.6 * std::exp(-3.2), 1e-7));
  CHECK(f.pdf(-1, 1.6, 1.5) == 0);
  CHECK(f.quantile(0, 1.6, 1.5) == 0);
  CHECK(f.support(1.6, 1.5).upper == inf);
  engine rng(1);
  engine copy = rng;
  CHECK(f(rng, -0.0, 1.5) == f(copy, 0.0, 1.5));
  CHECK_THROWS_WITH(f(rng, -1e-300, 1.5), contains_text("outside the trained range"));
  CHECK_THROWS_WITH(f(rng, 1, std::nan("")), contains_text("check how it was computed"));

  const family_member member = get_line_family().at(0.1, -1, 0.5, 0.5);
  std::stringstream text;
  family_member restored;
  text << member;
  CHECK(!(text >> restored).fail());
  CHECK(restored == member);
  copy = rng;
  for (int i = 0; i < 1000; ++i) REQUIRE(restored(rng) == member(copy));
}

TEST_CASE("A smooth family of two parameters has a table by default") {
  const std::vector<parameter> ranges{{"a", 0, 0.5}, {"b", 0, 0.5}};
  CHECK(family("1+a*x+b*x^2", {0, 1}, ranges).report().has_table);
  CHECK(family([](double x, double a, double b) { return 1 + a * x + b * x * x; }, {0, 1}, ranges)
            .report()
            .has_table);
}

TEST_CASE("Quasi-random points are mapped monotonically") {
  boost::random::sobol points(1);
  CHECK_THAT(get_kink_family()(points, 1, 2), WithinRel(std::numbers::ln2 / 2, 1e-7));
  CHECK_THAT(get_kink_family()(points, 1, 2), WithinRel(std::numbers::ln2, 1e-7));
}

TEST_CASE("Words with only their leading bits set give unbiased draws") {
  struct counting_engine {
    using result_type = std::uint64_t;
    static constexpr result_type min() { return 0; }
    static constexpr result_type max() { return ~result_type{0}; }
    result_type operator()() { return word += result_type{1} << 49; }
    result_type word = 0;
  } rng;
  CHECK(measure_chi_square([&] { return get_kink_family()(rng, 1, 2); },
                           [](double u) { return -std::log1p(-u) / 2; }, 1 << 15) < 6);
}

TEST_CASE("A cut may change on every draw") {
  options settings;
  settings.sampling = GENERATE(sampling_method::automatic, sampling_method::rejection);
  const family decay("exp(-k*x)", {0, inf}, {{"k", 1, 3}}, settings);
  engine rng(5);
  for (const domain cut : {domain{-1, 0.7}, {1.3, 1.3001}, {2, inf}, {40, 41}}) {
    CAPTURE(cut.lower);
    const double start = std::max(cut.lower, 0.0);
    const auto exact = [&](double u) {
      return start - std::log1p(u * std::expm1(-2.2 * (cut.upper - start))) / 2.2;
    };
    CHECK_THAT(decay.quantile(0.3, cut, 2.2), WithinAbs(exact(0.3), 1e-7));
    CHECK(decay.quantile(0, cut, 2.2) == start);
    CHECK(measure_chi_square([&] { return decay(rng, cut, 2.2); }, exact, 4000) < 6);
  }
  CHECK_THROWS_WITH(decay(rng, domain{-2, -1}, 2), contains_text("has no probability"));
  CHECK_THROWS_WITH(decay(rng, domain{2, 1}, 2), contains_text("lower < upper"));
  CHECK_THROWS_WITH(decay(rng, domain{1, 2}, 5), contains_text("outside the trained range"));
}

TEST_CASE("A cut of several components, and of a table alone") {
  engine rng(6);
  const std::array p{0.2, -0.5, 0.5, 1.0};
  const domain cut{0.2001, 1};
  CHECK(measure_chi_square([&] { return get_line_family()(rng, cut, p.data()); },
                           [&](double u) { return get_line_family().quantile(u, cut, p.data()); }) <
        6);
  const family decay([](double x, double k) { return std::exp(-k * x); }, {0, inf}, {{"k", 1, 3}});
  CHECK_THAT(decay.quantile(0.5, domain{0, 1}, 2),
             WithinAbs(-std::log1p(std::expm1(-2) / 2) / 2, 1e-6));
  CHECK_THAT(decay.quantile(0.5, domain{10, inf}, 2), WithinAbs(10 + std::numbers::ln2 / 2, 1e-3));
  CHECK_THROWS_WITH(decay(rng, domain{1, 1 + 1e-6}, 2), contains_text("keep_callable"));
}

TEST_CASE("A named point of a parameter is a boundary of cells and of boxes") {
  const auto flip = [](double x, double p) { return p >= 2.7 ? x : 1 - x; };
  options settings;
  settings.keep_callable = true;
  settings.sampling = GENERATE(sampling_method::inversion, sampling_method::rejection);
  const family f(flip, {0, 1}, {{"p", 1, 10, {2.7}}}, settings);
  CHECK_THAT(f.quantile(0.25, 2.7), WithinAbs(0.5, 1e-7));
  CHECK(f.report().boxes < 30);
  CHECK_THROWS_WITH(family("x", {0, 1}, {{"p", 1, 10, {11}}}), contains_text("outside its range"));
}

TEST_CASE("The limits on training apply to an envelope") {
  options settings;
  settings.max_seconds = 1e-9;
  CHECK_THROWS_WITH(family("exp(-x*max(a,b))", {0, inf}, {{"a", 1, 2}, {"b", 1, 2}}, settings),
                    contains_text("max_seconds"));
  settings = options();
  settings.max_evaluations = 100'000;
  CHECK(family("x^(a-1)*(1-x)^(b-1)", {0, 1}, {{"a", 1, 5}, {"b", 1, 5}}, settings)
            .report()
            .evaluations <= 100'000);
  settings.max_evaluations = 5000;
  std::size_t call_count = 0;
  const auto f = [&](double x, double a) { return ++call_count, std::exp(-a * x); };
  CHECK_THROWS_AS(family(f, {0, inf}, {{"a", 1, 2}}, settings), limit_exceeded);
  CHECK(call_count <= 5000);
}

TEST_CASE("max_seconds interrupts the training of one member of a slow callable") {
  options settings;
  settings.max_seconds = 0.05;
  settings.keep_callable = GENERATE(false, true);
  std::size_t call_count = 0;
  const auto f = [&](double x, double a) {
    ++call_count;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return std::exp(-a * x);
  };
  CHECK_THROWS_WITH(family(f, {0, inf}, {{"a", 1, 2}}, settings), contains_text("max_seconds"));
  CHECK(call_count <= 6);
}

TEST_CASE("A limit on evaluations that falls in the audit of a table is not ignored") {
  const auto f = [](double x, double a) { return 1 + a * x; };
  options settings;
  settings.tolerance = 1e-3;
  settings.max_evaluations = family(f, {0, 1}, {{"a", 0, 1}}, settings).report().evaluations - 1;
  CHECK_THROWS_AS(family(f, {0, 1}, {{"a", 0, 1}}, settings), limit_exceeded);
}

TEST_CASE("A file with an invalid envelope is rejected as corrupt") {
  const auto load_edited = [](auto edit) {
    const std::string bytes = to_bytes(get_kink_family());
    io::reader in(bytes, model_type::family);
    families::trained_model table = families::read_model(in);
    families::rejection_model model = families::read_rejection(in, table, nullptr, nullptr);
    edit(model.bounds);
    io::writer out(model_type::family);
    families::write_model(out, table);
    families::write_rejection(out, model);
    return from_bytes<family>(out.finish());
  };
  using families::envelope;
  CHECK(load_edited([](envelope&) {}) == get_kink_family());
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.splits[1].children[0] = 0; }),
                    contains_text("a link"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.splits.back().children[0] = 5; }),
                    contains_text("a link"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.splits[0].axis = 2; }),
                    contains_text("a split"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.instructions[0].a = 90; }),
                    contains_text("a program"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.instructions[0].opcode = EDRAW_OP_CALL; }),
                    contains_text("a program"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.aliases[0] |= 0x3FFU; }),
                    contains_text("a slot"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.components[0].origin.result = 0xF0000000; }),
                    contains_text("a program"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.slot_size = 0; }), contains_text("a slot"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.bins[0].component = 9; }),
                    contains_text("a bin"));
  CHECK_THROWS_WITH(load_edited([](envelope& e) { e.cells.pop_back(); }), contains_text("sizes"));
}

TEST_CASE("The free-gas target has the right joint distribution") {
  const joint_family gas("v^2*exp(-v^2)*sqrt(v^2+y^2-2*v*y*mu)", {{"v", 0, inf}, {"mu", -1, 1}},
                         {{"y", 1e-3, 310}});
  CHECK(gas.report().evaluations_per_draw < 0.5);
  engine rng(9);
  std::array<double, 2> x{};
  for (const double y : {1e-3, 0.7, 2.0, 310.0}) {
    CAPTURE(y);
    // The integral over mu is proportional to the difference of the cubes of the relative speeds.
    const family speed("x*exp(-x^2)*(x>y ? 3*x^2*y+y^3 : 3*y^2*x+x^3)", {0, inf},
                       {{"y", y, 2 * y}});
    CHECK(measure_chi_square([&] { return gas(rng, x, y), x[0]; },
                             [&](double u) { return speed.quantile(u, y); }) < 6);
    const auto draw_conditional_probability = [&] {
      gas(rng, x, y);
      const auto get_cube = [&](double mu) {
        return std::pow(x[0] * x[0] + y * y - 2 * x[0] * y * mu, 1.5);
      };
      return (get_cube(-1) - get_cube(x[1])) / (get_cube(-1) - get_cube(1));
    };
    CHECK(measure_chi_square(draw_conditional_probability, [](double u) { return u; }) < 6);
  }
  const auto loaded = from_bytes<joint_family>(to_bytes(gas));
  std::array<double, 2> restored{};
  engine copy = rng;
  gas(rng, x, 3);
  loaded(copy, restored, 3);
  CHECK(x == restored);
  CHECK_THROWS_WITH(gas(rng, x, 400), contains_text("outside the trained range"));
  CHECK_THROWS_WITH(gas(rng, x, 1, 2), contains_text("2 variables and 1 parameters"));
}

TEST_CASE("A joint family of three variables with limits that depend on earlier ones") {
  const joint_family simplex("exp(-k*r)", {{"r", 0, 1}, {"s", 0, "r"}, {"t", 0, "k*s"}},
                             {{"k", 1, 2}});
  const family marginal("x^2*exp(-k*x)", {0, 1}, {{"k", 1, 2}});
  engine rng(4);
  std::array<double, 3> x{};
  CHECK(measure_chi_square([&] { return simplex(rng, x, 1.3), x[0]; },
                           [&](double u) { return marginal.quantile(u, 1.3); }) < 6);
  CHECK(measure_chi_square([&] { return simplex(rng, x, 1.3), x[2] / x[1] / 1.3; },
                           [](double u) { return u; }) < 6);
  CHECK_THROWS_WITH(joint_family("u-v*k", {{"u", 0, 1}, {"v", 0, 1}}, {{"k", 0, 1}}),
                    contains_text("negative"));
  CHECK_THROWS_WITH(joint_family("k/abs(u-v)", {{"u", 0, 1}, {"v", 0, 1}}, {{"k", 1, 2}}),
                    contains_text("no finite bound"));
  CHECK_THROWS_WITH(joint_family("u", {{"u", 0, 1}, {"k", 0, 1}}, {{"k", 0, 1}}),
                    contains_text("already in use"));
}
