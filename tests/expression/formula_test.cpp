#include "expression/formula.hpp"

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include <entrodraw/error.hpp>

#include "expression/block_evaluator.hpp"
#include "support/catch.hpp"

namespace {

using entrodraw::invalid_argument;
using entrodraw::limit_exceeded;
using entrodraw::expression::formula;

double evaluate_at(const formula& f, double x) {
  double value = 0;
  const entrodraw::expression::block_evaluator evaluate(f);
  evaluate(&x, {&value, 1});
  return value;
}

double evaluate_at(const std::string& text, double x) { return evaluate_at({text, {"x"}, {}}, x); }

template <class Error, class Job>
void check_throws(Job job, const std::string& expected_text) {
  CHECK_THROWS_AS(job(), Error);
  CHECK_THROWS_WITH(job(), contains_text(expected_text));
}

}  // namespace

TEST_CASE("formulas accept Python, C and Fortran syntax") {
  const auto [text, expected] = GENERATE(table<std::string, double>({
      {"x**2*3", 12},
      {"-x^2", -4},
      {"2^3^x", 512},
      {"+x - -1", 3},
      {"pow(x,3)", 8},
      {"sin (pi/x)", 1},
      {"_pi", std::numbers::pi},
      {"1.5d1 \xE2\x88\x92 x", 13},
      {"x<1 ? 5 : x<=2 ? 6 : 7", 6},
      {"x>3 && sqrt(x-3)<1 || x==2", 1},
      {"(x>0)!=(x>5)", 1},
      {"min(3,x,5)+max(x,7)+avg(x,4)+sum(1,x)", 15},
      {"sign(-x)+ceil(x/3)+rint(2.6)+floor(-0.5)+floor(log10(1000))", 5},
      {"hypot(x,1.5)", 2.5},
      {"cbrt(-4*x)", -2},
      {"gamma(x+3)+exp(lgamma(x+2))", 30},
      {"erf(x)+erfc(x)", 1},
      {"besseli(0.5,x)", std::sinh(2) / std::sqrt(std::numbers::pi)},
      {"besselj(0.5,x)", std::sin(2) / std::sqrt(std::numbers::pi)},
      {"besselk(0.5,x)", std::exp(-2) * std::sqrt(std::numbers::pi) / 2},
      {"exp(x*1e-20)-1", 2e-20},
      {"1-cos(x*1e-20)", 2e-40},
      {"ln(1+x*1e-20)", 2e-20},
      {"asinh(-x*1e8)", -std::log(4e8)},
  }));
  CAPTURE(text);
  CHECK_THAT(evaluate_at(text, 2), WithinRel(expected, 1e-14));
}

TEST_CASE("constants and parameters are substituted") {
  const std::vector<entrodraw::constant> constants{{"gamma", 3}};
  const formula f("gamma*x+k", {"x", "k"}, constants);
  const std::vector<double> k{0.5};
  CHECK(evaluate_at(f.bind_parameters(k), 2) == 6.5);
  CHECK_THAT(evaluate_at(f.bind_parameters(k).exponentiate(), 2), WithinRel(std::exp(6.5), 1e-14));
}

TEST_CASE("a formula error names its cause and its character position") {
  const auto [text, character, cause] = GENERATE(table<std::string, int, std::string>({
      {"0,5*exp(-x)", 2, "decimal comma"},
      {"(0,5)*x", 3, "decimal comma"},
      {"0<x<5 ? 1 : 0", 4, "chained comparison"},
      {"x=0 ? 1 : 2", 2, "assignment"},
      {"exp(-x/T)", 8, "unknown name T"},
      {"rnd()", 1, "unknown function rnd"},
      {"2*Expp (x)", 3, "unknown function Expp; choose from abs acos"},
      {"2x", 2, "* is missing"},
      {"x x", 3, "* is missing"},
      {"(x+1)(x-1)", 6, "* is missing"},
      {"x+*2", 3, "operator"},
      {"exp(-x", 7, "parenthesis"},
      {"x)", 2, "parenthesis"},
      {"x+", 3, "ends too early"},
      {"x\xC2\xA7", 2, "invalid character"},
  }));
  CAPTURE(text);
  CHECK_THROWS_WITH(
      evaluate_at(text, 1),
      contains_text("character " + std::to_string(character) + ":") && contains_text(cause));
  CHECK_THROWS_AS(evaluate_at(text, 1), invalid_argument);
}

TEST_CASE("an empty formula, an invalid name or a wrong arity throws invalid_argument") {
  const std::vector<entrodraw::constant> infinite{{"T", entrodraw::inf}};
  check_throws<invalid_argument>([] { evaluate_at(" ", 1); }, "empty");
  check_throws<invalid_argument>([] { formula("x", {"x", "x"}, {}); }, "x is defined twice");
  check_throws<invalid_argument>([] { formula("x", {"x", "a b"}, {}); }, "invalid name \"a b\"");
  check_throws<invalid_argument>([&] { formula("x", {"x"}, infinite); }, "T must be finite");
  CHECK_THROWS_AS(evaluate_at("pow(x)", 1), invalid_argument);
}

TEST_CASE("a formula that is too long, too deep or too wide throws limit_exceeded") {
  const std::string deep = std::string(600, '(') + "x" + std::string(600, ')');
  // Each x+k is read by both the sum and the product, so all are live at once.
  std::string sum = "x";
  std::string product = "x";
  for (int k = 1; k <= 1100; ++k) {
    sum += "+(x+" + std::to_string(k) + ")";
    product += "*(x+" + std::to_string(k) + ")";
  }
  check_throws<limit_exceeded>([] { evaluate_at(std::string(20'000, '1'), 1); }, "limit is 19000");
  check_throws<limit_exceeded>([&] { evaluate_at(deep, 1); }, "character 500: nesting depth");
  check_throws<limit_exceeded>([&] { evaluate_at(sum + "+" + product, 1); }, "1024 intermediate");
}

TEST_CASE("lgamma is accurate beyond the range of an int") {
  CHECK_THAT(evaluate_at("lgamma(x)", -1e10 - 0.5), WithinRel(std::lgamma(-1e10 - 0.5), 1e-14));
}
