// Trains the models in tests/data/known_answers and records their quantiles. Run it only when the
// file format or a decoder has changed on purpose: codegen_test '[record]'

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/model_file.hpp>

#include "support/catch.hpp"

namespace {

using namespace entrodraw;

const std::string answers_directory = ENTRODRAW_TEST_DATA "/known_answers/";

double get_weyl_point(std::size_t i, double irrational) {
  return std::fmod(static_cast<double>(i) * irrational, 1);
}

// Multiples of 2^-53, so that each is also a random word: both tails, the middle and quasi-random
// values.
std::vector<double> list_probabilities() {
  std::vector<double> u{0.5, 0.5 - 0x1p-53};
  for (int k = 53; k > 3; k -= 7) u.insert(u.end(), {std::ldexp(1, -k), 1 - std::ldexp(1, -k)});
  while (u.size() < 96) u.push_back(get_weyl_point(u.size(), 1.618033988749895));
  return u;
}

options make_options(double tolerance) {
  options settings;
  settings.tolerance = tolerance;
  return settings;
}

std::string record_model(const std::string& name, const distribution<>& model) {
  save(model, answers_directory + name + ".edraw");
  std::string text;
  for (const double u : list_probabilities())
    text += fmt::format("{} 0 0 0 {} {}\n", name, u, model.quantile(u));
  return text;
}

std::string record_model(const std::string& name, const family& model) {
  save(model, answers_directory + name + ".edraw");
  std::string text;
  std::size_t line = 0;
  for (const double u : list_probabilities()) {
    std::array<double, 3> p{};
    ++line;
    for (std::size_t j = 0; j < model.parameters().size(); ++j) {
      const parameter& range = model.parameters()[j];
      const double fraction = get_weyl_point(line, std::sqrt(std::array{2, 3, 7}[j]));
      p[j] = range.lower + (range.upper - range.lower) * std::pow(fraction, 3);
    }
    text +=
        fmt::format("{} {} {} {} {} {}\n", name, p[0], p[1], p[2], u, model.quantile(u, p.data()));
  }
  return text;
}

// Lines, a gap and a series, with every flag of a law between them.
family make_evaluated_family() {
  const table peak({0, 1, 2}, {0, 1, 0}, interpolation::linear);
  const table steps({0.5, 2, 3, 5}, {2, 0, 1, 1}, interpolation::histogram);
  options settings = make_options(1e-3);
  settings.sampling = sampling_method::inversion;
  return {{{1, {peak, lines({1.5, 7}, {0.2, 0.1})}},
           {1.05, {steps, lines({-1}, {1})}},
           {1.3, legendre_series({0.3, 0.1})},
           {2, steps},
           {3, peak},
           {4, steps}},
          {{2, family_law::linear},
           {3, family_law::unit_base},
           {4, family_law::unit_base_log_log},
           {5, family_law::log_parameter},
           {6, family_law::histogram}},
          "E",
          settings};
}

}  // namespace

TEST_CASE("record the known answers", "[.record]") {
  // A pole, a gap, a line and two infinite tails.
  const distribution<> continuum("x<0 ? exp(x)/sqrt(-x) : (x>1)/(1+x^3)", {-inf, inf},
                                 make_options(1e-6));
  const distribution<> line(lines({0.5}, {1}));
  const options loose = make_options(1e-4);
  std::string text = "model p1 p2 p3 u quantile\n";
  text += record_model("spectrum", distribution<>(mixture{{9, continuum}, {1, line}}));
  // A limit that is fitted by polynomials, and warped boxes.
  text +=
      record_model("compton", family("(1/(1+k*(1-x))+k*(1-x)+x^2)/(1+k*(1-x))^2",
                                     {-1, "cos(0.01*k)"}, {{"k", 0.1, 10}}, make_options(1e-7)));
  // A limit that approaches the other, and a kink that moves.
  text += record_model("threshold",
                       family("a+abs(x-e/3)", {0, "e"}, {{"e", 0, 1}, {"a", 1, 1.2}}, loose));
  // A zero and a peak that move, and so implicit and curved patches.
  text += record_model("tails", family("(x-m)^2*exp(-x^2/2)+9*exp(-(100*(x+m))^2)", {-inf, inf},
                                       {{"m", 0.4, 0.5}}, loose));
  // Every opcode of the bytecode for limits.
  text += record_model("tilted", family("4+a*x+b*x^2+c*x^3", {"abs(b-1)/8", "sqrt(9+a*c)/3"},
                                        {{"a", 0, 1}, {"b", -1, 0}, {"c", 1, 2}}, loose));
  // Only a file of format 1 holds pairs of tables.
  text += record_model("tabulated", load<family>(answers_directory + "tabulated.edraw"));
  text += record_model("evaluated", make_evaluated_family());
  replace_file(answers_directory + "answers.txt", text);
}
