// The library specializes a draw by rejection for each model. Every version must equal the kernel.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <entrodraw/detail/envelope_standalone.h>
#include <entrodraw/engine.hpp>
#include <entrodraw/family.hpp>

#include "support/catch.hpp"

namespace {

using namespace entrodraw;
using numbers = std::vector<double>;

// One value in eight is an end of the range, or a zero of either sign inside it.
double draw_value(const parameter& range, engine& rng) {
  const std::array special{range.lower, range.upper, 0.0, -0.0};
  double value = std::uniform_real_distribution<>(range.lower, range.upper)(rng);
  if (rng() % 8 == 0) value = std::clamp(special[rng() % special.size()], range.lower, range.upper);
  return range.is_integer ? std::round(value) : value;
}

template <std::size_t... J>
void compare_paths(const family& f, std::index_sequence<J...> /*indices*/) {
  constexpr std::size_t count = 1501;
  constexpr std::size_t n = sizeof...(J);
  const edraw_envelope& e = detail::access::get_state(f).envelope;
  engine rng(6);
  std::array<numbers, n> columns;
  numbers rows;
  for (std::size_t i = 0; i < count * n; ++i)
    rows.push_back(columns[i % n].emplace_back(draw_value(f.parameters()[i % n], rng)));

  numbers expected(count);
  numbers from_values;
  numbers from_array;
  std::array<engine, 5> engines{rng, rng, rng, rng, rng};
  for (std::size_t i = 0; i < count; ++i) {
    REQUIRE(edraw_try_draw(&e, n, engines[0](), &rows[i * n], &expected[i]) == 1);
    from_values.push_back(f(engines[1], columns[J][i]...));
    from_array.push_back(f(engines[2], &rows[i * n]));
  }
  CHECK(from_values == expected);
  CHECK(from_array == expected);
  numbers draws(count);
  f.generate_random(draws, engines[3], rows);
  CHECK(draws == expected);
  f.generate_random(draws, engines[4], columns[J]...);
  CHECK(draws == expected);

  const parameter& last = f.parameters().back();
  const double fractional = last.is_integer ? last.lower + 0.5 : inf;
  for (const double invalid : {std::nextafter(last.lower, -inf), std::nextafter(last.upper, inf),
                               std::nan(""), fractional}) {
    CAPTURE(invalid);
    columns.back()[700] = invalid;
    CHECK_THROWS_AS(f(rng, columns[J][700]...), invalid_argument);
    CHECK_THROWS_WITH(f.generate_random(draws, rng, columns[J]...), contains_text("draw 700"));
  }
}

// Returns whether the map from t to x moves.
template <std::size_t N>
bool check_paths(const std::string& formula, const family_domain& range,
                 const std::vector<parameter>& parameters, std::size_t max_evaluations = 20'000) {
  CAPTURE(formula);
  options settings;
  settings.sampling = sampling_method::rejection;
  settings.max_evaluations = max_evaluations;
  const family f(formula, range, parameters, settings);
  compare_paths(f, std::make_index_sequence<N>());
  return detail::access::get_state(f).envelope.has_moving_map != 0;
}

}  // namespace

TEST_CASE("Each way to pass parameters gives the kernel's draws, for any number of them") {
  const parameter a{"a", 1, 2};
  const parameter b{"b", -1, 3};
  const parameter c{"c", 0, 1};
  const parameter d{"d", -2, -1};
  check_paths<1>("exp(a*x)", {0, 1}, {a});
  check_paths<2>("exp(a*x+b*x^2)", {0, 1}, {a, b});
  check_paths<2>("exp(a*x)/sqrt(0.7-x)+x^k", {0, 0.7}, {a, integer("k", 1, 9)});
  check_paths<3>("exp(b*x)*(1+c*x)", {0, "a"}, {a, b, c});
  check_paths<4>("exp(a*x+d*x^2)+c*x+k^2", {0, 1}, {a, c, d, integer("k", -3, 3)});
  check_paths<5>("exp(a*x+b*x^2+c*x^3+d*x^4+g*x^5)", {0, 1}, {a, b, c, d, {"g", 0, 1}});
  check_paths<8>("exp(a*x+b*x^2+c*x^3+d*x^4)+g*x+h+j*x+k", {0, 1},
                 {a, b, c, d, {"g", 0, 1}, {"h", 1, 2}, integer("j", 0, 1), integer("k", 1, 2)},
                 400'000);
}

TEST_CASE("Each kind of moving map gives the kernel's draws") {
  CHECK(check_paths<1>("x^-2.5+1/(1-x)", {"c", 0.5}, {{"c", 1e-30, 0.01}}, 0));
  CHECK(check_paths<1>("1/(1e-6+(x-m)^2)", {-inf, inf}, {{"m", -100, 100}}, 0));
  CHECK(check_paths<2>("exp(-((x-m)/s)^2)", {-inf, inf}, {{"m", -5, 5}, {"s", 1e-3, 1e3}}, 0));
  CHECK(check_paths<1>("exp(-x*a^200)", {0, inf}, {{"a", 1, 2}}, 0));
}
