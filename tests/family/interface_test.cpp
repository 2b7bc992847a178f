#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/model_file.hpp>

#include "family/serialization.hpp"
#include "family/support.hpp"
#include "support/catch.hpp"

namespace {

using namespace entrodraw;
using doubles = std::vector<double>;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

const family& get_gamma_family() {
  static const family instance("x^(a-1)*exp(-x)", {0, inf}, {{"a", 0.2, 8}});
  return instance;
}

const family& get_plane_family() {
  static const family instance("1+a*x+b*x^2", {0, 1}, {{"a", 0, 1}, {"b", -0.5, 0.5}},
                               family_test::get_table_options());
  return instance;
}

doubles draw_uniform_values(const parameter& range, std::size_t count, engine& rng) {
  doubles values(count);
  for (double& p : values) p = std::uniform_real_distribution<>(range.lower, range.upper)(rng);
  return values;
}

struct constant_engine {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return ~result_type{0}; }
  result_type operator()() const { return word; }
  result_type word;
};

table make_table(doubles x, doubles f, interpolation law = interpolation::linear) {
  return {std::move(x), std::move(f), law};
}

/// Checks that `action` throws `Error` with `text` in its message. `error` means no subclass.
template <class Error, class Action>
void check_throws(const Action& action, const std::string& text) {
  INFO(text);
  try {
    action();
    FAIL_CHECK("no exception was thrown");
  } catch (const error& failure) {
    CHECK(dynamic_cast<const Error*>(&failure) != nullptr);
    CHECK((typeid(failure) == typeid(error)) == std::is_same_v<Error, error>);
    CHECK_THAT(failure.what(), contains_text(text));
  }
}

template <class Edit>
family load_edited(Edit edit) {
  const std::string bytes = to_bytes(get_gamma_family());
  io::reader in(bytes, model_type::family);
  families::trained_model trained = families::read_model(in);
  edit(trained);
  io::writer out(model_type::family);
  families::write_model(out, trained);
  return from_bytes<family>(out.finish());
}

}  // namespace

TEST_CASE("Bulk draws equal single draws") {
  constexpr std::size_t count = 20'011;
  engine parameter_rng(3);
  const doubles shapes =
      draw_uniform_values(get_gamma_family().parameters()[0], count, parameter_rng);
  const doubles a = draw_uniform_values(get_plane_family().parameters()[0], count, parameter_rng);
  const doubles b = draw_uniform_values(get_plane_family().parameters()[1], count, parameter_rng);
  doubles interleaved;
  doubles gamma_draws(count);
  doubles plane_draws(count);
  engine rng(7);
  for (std::size_t i = 0; i < count; ++i) gamma_draws[i] = get_gamma_family()(rng, shapes[i]);
  for (std::size_t i = 0; i < count; ++i) {
    plane_draws[i] = get_plane_family()(rng, a[i], b[i]);
    interleaved.insert(interleaved.end(), {a[i], b[i]});
  }

  rng.seed(7);
  doubles bulk = shapes;
  get_gamma_family().generate_random(bulk, rng, bulk);
  CHECK(bulk == gamma_draws);
  engine rng_copy = rng;
  get_plane_family().generate_random(bulk, rng, a, b);
  CHECK(bulk == plane_draws);
  get_plane_family().generate_random(bulk.data(), count, rng_copy, interleaved.data());
  CHECK(bulk == plane_draws);
  CHECK_THROWS_WITH(get_plane_family().generate_random(bulk, rng, a),
                    contains_text("need 40022 values"));
}

TEMPLATE_TEST_CASE("Bulk draws fill any range", "", std::vector<float>, std::deque<double>) {
  const doubles shapes{1, 2, 3};
  const family_member member = get_gamma_family().at(2.5);
  TestType draws(shapes.size());
  engine rng(1);
  engine single_rng(1);
  using value_type = typename TestType::value_type;
  get_gamma_family().generate_random(draws, rng, shapes);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    CHECK(draws[i] == static_cast<value_type>(get_gamma_family()(single_rng, shapes[i])));
  }
  member.generate_random(draws, rng);
  for (const value_type draw : draws) CHECK(draw == static_cast<value_type>(member(single_rng)));
}

#ifdef EDRAW_DEFINE_SIMD_PATCH
TEST_CASE("Vectors of every width give the draws of the scalar kernel") {
  engine rng(5);
  const edraw_family* gamma = &detail::access::get_state(get_gamma_family()).view;
  const edraw_family* plane = &detail::access::get_state(get_plane_family()).view;
  const auto decode_scalar = [](const edraw_family* f, std::uint64_t word, double p0, double p1) {
    const std::uint32_t box = edraw_get_box_link(f, f->parameter_count, std::array{p0, p1}.data());
    return edraw_decode_slow_path(f, box, word, p0, p1, 0);
  };
  for (const double a : draw_uniform_values({"a", 0.2, 0.9}, 500, rng)) {
    const std::uint64_t word = rng();
    if (__builtin_cpu_supports("avx2")) {
      CHECK(edraw_decode_1_avx2(gamma, word, 8 * a) == decode_scalar(gamma, word, 8 * a, 0));
      CHECK(edraw_decode_2_avx2(plane, word, a, 0.3) == decode_scalar(plane, word, a, 0.3));
    }
    CHECK(edraw_family_decode(plane, word, std::array{a, 0.3}.data()) ==
          decode_scalar(plane, word, a, 0.3));
  }
}
#endif

TEST_CASE("Every word gives a finite draw inside the support") {
  const family arcsine("1/sqrt(a^2-x^2)", {"-a", "a"}, {{"a", 0.1, 10}});
  for (unsigned bit = 0; bit < 64; ++bit) {
    const std::uint64_t power = std::uint64_t{1} << bit;
    for (const std::uint64_t word : {power, power - 1, ~power, ~(power - 1)}) {
      constant_engine rng{word};
      for (const double a : {0.2, 0.37, 1.0, 8.0}) {
        const double x = get_gamma_family()(rng, a);
        CHECK((x >= 0 && x < 100));
        CHECK(std::abs(arcsine(rng, a)) <= a);
      }
    }
  }
}

TEST_CASE("A parameter that is NaN or out of range is an error") {
  const family& f = get_gamma_family();
  engine rng;
  for (const double a :
       {not_a_number, inf, -1.0, 0.0, std::nextafter(0.2, 0), std::nextafter(8, 9)}) {
    CHECK_THROWS_WITH(f(rng, a), contains_text("outside the trained range [0.2, 8]"));
    CHECK_THROWS_AS(f.cdf(1, a), invalid_argument);
    CHECK_THROWS_AS(f.pdf(1, a), invalid_argument);
    CHECK_THROWS_AS(f.integral(a), invalid_argument);
    CHECK_THROWS_AS(f.at(a), invalid_argument);
    CHECK(std::isnan(edraw_family_quantile(&detail::access::get_state(f).view, 1, 0, 0.5, &a)));
    doubles values(1000, 1.0);
    values[700] = a;
    CHECK_THROWS_WITH(f.generate_random(doubles(1000), rng, values), contains_text("draw 700"));
  }
  CHECK_THROWS_WITH(f(rng, 1, 2), contains_text("has 1 parameters, got 2"));
  CHECK_THROWS_WITH(f.quantile(1.5, 1), contains_text("[0, 1]"));
  CHECK_THROWS_WITH(f.cdf(not_a_number, 1), contains_text("not a number"));
}

TEST_CASE("Families that cannot be trained throw with the reason") {
  const parameter p{"p", 0, 1};
  CHECK_THROWS_WITH(
      family("x", {0, 1},
             {p, {"q", 0, 1}, {"r", 0, 1}, {"s", 0, 1}, {"t", 0, 1}, {"u", 0, 1}, {"v", 0, 1}}),
      contains_text("at most 6 are real"));
  CHECK_THROWS_WITH(family("x", {0, 1}, {p, p}), contains_text("'p' is already in use"));
  CHECK_THROWS_WITH(family("x", {0, 1}, {{"p", 0, inf}}), contains_text("finite"));
  CHECK_THROWS_WITH(family("x^(p-1)", {0, 1}, {p}),
                    contains_text("at p = 0: the integral of f diverges"));
  CHECK_THROWS_WITH(family("1-3*p*x", {0, 1}, {p}), contains_text("negative"));
  CHECK_THROWS_WITH(family("x", {0, "p-0.3"}, {p}, family_test::get_table_options()),
                    contains_text("start the range at the threshold"));
  CHECK_THROWS_WITH(family("x", {0, "1+y"}, {p}), contains_text("in a limit of x"));
  CHECK_THROWS_WITH(family([](double, double, double) { return 1; }, {0, 1}, {p}),
                    contains_text("takes 2"));
  options settings;
  settings.tolerance = 1e-11;
  CHECK_THROWS_WITH(family("x", {0, 1}, {p}, settings), contains_text("1e-10"));
  settings.tolerance = 0;
  settings.max_evaluations = 100;
  CHECK_THROWS_WITH(family("x", {0, 1}, {p}, settings), contains_text("max_evaluations"));
  settings.on_progress = [](const progress&) { return false; };
  CHECK_THROWS_WITH(family("x", {0, 1}, {p}, settings), contains_text("cancelled"));
}

TEST_CASE("A family that is far too large throws before it reaches the size limit") {
  const auto ripple = [](double x, double k) { return 2 + x * std::sin(k); };
  std::size_t callback_count = 0;
  options settings;
  settings.on_progress = [&](const progress&) { return ++callback_count < 5; };
  check_throws<limit_exceeded>([&] { family(ripple, {0, 1}, {{"k", 0, 1e5}}, settings); },
                               "unresolved");
  CHECK(family("2+x*sin(k)", {0, 1}, {{"k", 0, 100}}, family_test::get_table_options())
            .report()
            .boxes > 64);
}

TEST_CASE("Training gives one model at any thread count, and keeps a callable on its thread") {
  options settings;
  for (const unsigned threads : {1U, 5U}) {
    settings.threads = threads;
    CHECK(family("x^(a-1)*exp(-x)", {0, inf}, {{"a", 0.2, 8}}, settings) == get_gamma_family());
  }
  const auto f = [caller_id = std::this_thread::get_id()](double x, const double* p) {
    return std::this_thread::get_id() == caller_id ? 1 + p[0] * x : not_a_number;
  };
  CHECK_THAT(family(f, {0, 1}, {{"p", 0, 2}}, settings).integral(1).value, WithinRel(1.5, 1e-7));
}

TEST_CASE("A member is a standard distribution") {
  const family_member fixed = get_gamma_family().at(2.5);
  std::mt19937 a(1);
  std::mt19937 b = a;
  doubles draws(300);
  fixed.generate_random(draws, a);
  for (const double x : draws) REQUIRE(x == get_gamma_family()(b, 2.5));
  CHECK(fixed.min() == 0);
  CHECK(fixed != get_gamma_family().at(2.6));

  family_member other;
  CHECK(other.quantile(0.25) == 0.25);
  CHECK(other(a, fixed.param()) == fixed(b));
  std::stringstream text;
  text << fixed << " nonsense";
  CHECK(!(text >> other).fail());
  CHECK((text >> other).fail());
  CHECK(other == fixed);
}

TEST_CASE("Tables that are linear in the density") {
  const family f({{1, make_table({0, 1}, {1, 1})},
                  {3, make_table({0, 2}, {0, 4})},
                  {4, make_table({0, 2}, {0, 0})}},
                 family_law::linear, "E");
  // Half-way, f is 1/2 + x below 1 and x above.
  CHECK_THAT(f.integral(2).value, WithinRel(2.5, 1e-14));
  CHECK_THAT(f.quantile(0.15, 2), WithinAbs(0.5, 1e-14));
  CHECK_THAT(f.upper_cdf(1.5, 2), WithinAbs(0.35, 1e-14));
  CHECK_THAT(f.pdf(1.5, 2), WithinRel(0.6, 1e-14));
  CHECK_THAT(f.quantile(0.999, 1), WithinAbs(0.999, 1e-14));
  CHECK_THAT(f.quantile(1e-12, 3.5), WithinRel(2e-6, 1e-6));
  CHECK(f.integral(4).value == 0);
  CHECK_THROWS_WITH(f.at(4), contains_text("E = 4 is at a threshold"));
  CHECK(from_bytes<family>(to_bytes(f)) == f);
}

TEST_CASE("Tables on a unit base") {
  const family f({{0, make_table({0, 0}, {0, 0})},
                  {1, make_table({0, 1}, {1, 1})},
                  {3, make_table({2, 5}, {0, 2.0 / 3})}},
                 family_law::unit_base);
  // Half-way, x = 1 + 2 y and y has the density 1/2 + y.
  CHECK(f.support(2).lower == 1);
  CHECK(f.support(2).upper == 3);
  CHECK_THAT(f.quantile(0.375, 2), WithinAbs(2, 1e-14));
  CHECK_THAT(f.pdf(2.5, 2), WithinRel(0.625, 1e-14));
  CHECK_THAT(f.quantile(0.8, 0.25), WithinAbs(0.2, 1e-14));
  CHECK_THAT(f.integral(0.25).value, WithinRel(0.25, 1e-14));
}

TEST_CASE("Tables keep their own interpolation, and may jump") {
  const table power = make_table({1, 1e4}, {1, 1e-8}, interpolation::log_log);
  const table steps = make_table({0, 1, 3}, {2, 1, 0}, interpolation::histogram);
  const family f({{0, power}, {1, power}, {1, steps}, {2, steps}}, family_law::linear);
  for (double x = 1.01; x < 1e4; x *= 1.07) {
    CHECK_THAT(f.cdf(x, 0.9), WithinAbs((1 - 1 / x) / (1 - 1e-4), 1e-7));
  }
  CHECK_THAT(f.quantile(0.75, 1), WithinAbs(2, 1e-14));
  CHECK_THROWS_WITH(family({{1, steps}, {0, steps}}, family_law::linear), contains_text("ascend"));
  CHECK_THROWS_WITH(family({{0, steps}, {1, make_table({0, 1}, {1, -1})}}, family_law::linear),
                    contains_text("the table at p = 1"));
}

TEST_CASE("A saved family gives the same draws") {
  const auto loaded = from_bytes<family>(to_bytes(get_plane_family()));
  CHECK(loaded == get_plane_family());
  CHECK(loaded != get_gamma_family());
  CHECK(loaded.quantile(0.3, 0.2, -0.1) == get_plane_family().quantile(0.3, 0.2, -0.1));
  CHECK(loaded.pdf(0.3, 0.2, -0.1) == get_plane_family().pdf(0.3, 0.2, -0.1));

  // x^2 (Q - x)^2 on [0, Q], for Q from 0 to 2, to 1e-4.
  const auto saved = load<family>(ENTRODRAW_TEST_DATA "/samples/spectrum.edraw");
  CHECK_THAT(saved.cdf(0.375, 1.5), WithinAbs(53.0 / 512, 1e-4));
  CHECK(saved.quantile(0.3, 1.5) == 0.5846982070619147);
  CHECK(saved.quantile(1e-9, 1e-5) == 4.642698196934202e-09);
}

TEST_CASE("A file with an invalid link is rejected as corrupt") {
  using families::trained_model;
  CHECK_NOTHROW(load_edited([](trained_model&) {}));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.nodes[0].children[0] = 1; }),
                    contains_text("trees"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.nodes[0].variable = 2; }),
                    contains_text("a split node is invalid"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.root = 1U << 30; }),
                    contains_text("no box"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.root = f.limits[0]; }),
                    contains_text("no box"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.data.resize(100); }),
                    contains_text("past"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.data[9] = inf; }),
                    contains_text("finite"));
  const auto corrupt_operand = [](trained_model& f) { f.data[f.limits[0] / 64 * 8 + 3] = 50; };
  CHECK_THROWS_WITH(load_edited(corrupt_operand), contains_text("bytecode"));
  CHECK_THROWS_WITH(load_edited([](trained_model& f) { f.boxes[0].degree = 99; }),
                    contains_text("degree"));
}

TEST_CASE("Each kind of failure has its error type, which a prefix preserves") {
  const parameter p{"p", 0, 1};
  const table flat = make_table({0, 1}, {1, 1});
  engine rng;
  check_throws<invalid_argument>([&] { get_gamma_family()(rng, 9); }, "a = 9 is outside");
  check_throws<invalid_argument>(
      [&] { get_gamma_family().generate_random(doubles(1), rng, doubles{9}); }, "draw 0: a = 9");
  check_throws<invalid_argument>([&] { family("x", {0, 1}, {p, p}); }, "already in use");
  check_throws<invalid_argument>([&] { family("1-3*p*x", {0, 1}, {p}); }, "at p = 1: ");
  check_throws<invalid_argument>(
      [&] { family("x", {0, "p-0.3"}, {p}, family_test::get_table_options()); },
      "at p = 0: the domain");
  check_throws<invalid_argument>([&] { family({{0, flat}}, family_law::linear); }, "tables, got 1");
  check_throws<error>(
      [&] {
        family("abs(x-m)^(-0.8)", {0, 1}, {{"m", 0.2, 0.8}}, family_test::get_table_options());
      },
      "too sharp");
  check_throws<io_error>([] { load_edited([](auto& f) { f.root = 1U << 30; }); }, "corrupt");
  check_throws<io_error>([] { load_edited([](auto& f) { f.formula = "x+"; }); }, "corrupt");

  options settings;
  settings.max_evaluations = 100;
  check_throws<limit_exceeded>([&] { family("x", {0, 1}, {p}, settings); },
                               "max_evaluations (100)");
  settings.on_progress = [](const progress&) { return false; };
  check_throws<cancelled>([&] { family("x", {0, 1}, {p}, settings); }, "progress callback");
}

TEST_CASE("Training does not retry a callable that throws cancelled") {
  const auto f = [is_first = true](double, double) mutable {
    if (std::exchange(is_first, false)) throw cancelled("by the callable");
    return 1.0;
  };
  check_throws<cancelled>([&] { family(f, {0, 1}, {{"p", 0, 1}}); }, "by the callable");
}
