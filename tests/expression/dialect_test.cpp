#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <entrodraw/distribution.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/export.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/formula.hpp>
#include <entrodraw/model_file.hpp>

#include "expression/alias_table.hpp"
#include "expression/formula.hpp"
#include "support/catch.hpp"

namespace {

/// At x = 2, with the parameters [0] to [5] from 1 to 6.
double evaluate_pasted(const std::string& text) {
  std::vector<entrodraw::constant> constants{{"x", 2}, {"mu", 0.5}};
  for (int k = 0; k < 6; ++k) constants.push_back({fmt::format("p{}", k), k + 1.0});
  return entrodraw::evaluate_formula(text, constants);
}

}  // namespace

TEST_CASE("a pasted formula has the value that it has in its dialect") {
  constexpr double pi = std::numbers::pi;
  const double decay = std::exp(-2.0);
  const std::vector<std::pair<std::string, double>> cases{
      {"TMath::Exp(-x)+np.exp(-x)+math.exp(-x)+std::exp(-x)+Exp[-x]+EXP(-x)", 6 * decay},
      {"π+M_PI+TMath::Pi()+numpy.pi+Pi", 5 * pi},
      {"x²·exp(−x)÷10⁻³", 4000 * decay},
      {"√(𝑥)×μ\u00A0≥ 0.7", 1},
      {"[0]*exp(-x/[p1])+[mu]+x[0]", std::exp(-1.0) + 2.5},
      {"e*[0]", std::numbers::e},
      {"gaus(3)", 4 * std::exp(-0.125)},
      {"gausn(x-3,[0..2])", std::exp(-0.5) / (3 * std::sqrt(2 * pi))},
      {"gaus(x,0,1)+gaus(x,3,0,1)", 4 * decay},
      {"expo+pol2(1)", std::exp(5.0) + 2 + 6 + 16},
      {"cheb3", 1 + 2 * 2 + 3 * 7 + 4 * 26},
      {"breitwigner", 2 / (3 * pi)},
      {"crystalball(x,2,5,1,1,3)", 2 * std::exp(-0.5) * 27 / 125},
      {"crystalball(x,2,5,1,-1,3)", 2 * std::exp(-4.5)},
      {"TMath::Gaus(x)", decay},
      {"TMath::Gaus(x,0,1,kTRUE)", decay / std::sqrt(2 * pi)},
      {"ROOT::Math::normal_pdf(x,0.5,1)/scipy.stats.norm.pdf(x,1,0.5)", 1},
      {"TMath::Landau(x,1,3)/TMath::Landau(x,1,3,true)", 3},
      {"TMath::Voigt(x,0,4)+voigt(x,0,2)", 1 / (2 * pi)},
      {"TMath::Gamma(1,x)+Gamma[3,x]", 1 - decay + 10 * decay},
      {"TMath::BetaIncomplete(0.5,x,1)+special.betainc(x,1,0.5)", 0.5},
      {"Log[x,8]+10*math.log(16,x)", 43},
      {"ArcTan[0,x]+np.arctan2(0,x)", pi / 2},
      {"np.sinc(1/x)+Sinc[x]+Sinc[0]", 2 / pi + std::sin(2.0) / 2 + 1},
      {"np.round(2.5)+10*std::round(2.5)+100*np.rint(3.5)", 432},
      {"fmod(-7,x)+10*np.mod(-7,x)", 9},
      {"std::assoc_legendre(1,1,0.6)-special.lpmv(1,1,0.6)", 1.6},
      {"special.assoc_laguerre(x,1,5)+std::assoc_laguerre(1,5,x)", 8},
      {"HermiteH[3,x]+ChebyshevT[4,x]", 40 + 97},
      {"1/2 x^3 E^-x Sqrt[2 x] 1.5*^1", 120 * decay},
      {"np.where((x>1)&(x<2),1,5)+(7 if not x>3 and x>1 else 0)", 12},
      {"(x+1)!+binomial(5,x)+binomial(x,3)+binomial(1000,999)", 1016},
      {"M_PI*3/2+4/2+1./2", 1.5 * pi + 2.5},
      {"const double b = 3*x; return b*b;", 36},
  };
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    CHECK_THAT(evaluate_pasted(text), WithinRel(expected, 1e-11));
  }
}

TEST_CASE("an ambiguous formula is refused with a spelling that works") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"std::pow(x,1/3)", "character 13: C++ and ROOT truncate"},
      {"TMath::Sign(3,x)/2", "write 1.0/2"},
      {"auto n=3; x*(n/2)", "write double"},
      {"np.exp(x)*((x<1)+(x<2))", "1*(a)+1*(b)"},
      {"4/3*M_PI", "write 1.0/2"},
      {"(x>1)/2*gaus", "write 1.0/2"},
      {"1/gaus", "in parentheses"},
      {"pol1(x,3,4)", "2.0 for a coefficient"},
      {"sin(x)++cos(x)", "[0]*(a)+[1]*(b)"},
      {"gaus(4)", "unknown name p6; it is ROOT's [6]"},
      {"exp[-x²/2μ]", "character 10: an operator such as * is missing"},
      {"gaus+landau(6)", "unknown name p6"},
      {"E^x", "write exp(...) or _e"},
      {"sinc(x)", "np.sinc(x)"},
      {"gammainc(1,x)", "gamma_p(a,x)"},
      {"np.max(x,0)", "max(a,b)"},
      {"x%2", "fmod(a,b)"},
      {"Gaus(x,0,1)", "TMath::Gaus(x, mean=0, sigma=1, norm=0)"},
      {"mymodule.exp(x)", "write exp(x)"},
      {"voigt(x,1)", "voigt(x, sigma, width)"},
      {"norm.pdf(x,scale=2)", "by position"},
      {"2*HermiteH[0.5,x]", "character 3: the degree must be a constant integer"},
      {"mu(x+1)", "* is missing"},
      {"f(x) = x", "remove \"f(x) =\""},
      {"b=1; b=2; b", "b is already defined"},
      {"b=c; c=1; b", "unknown name c"},
      {"b=x;", "end with \"; b\""},
      {"b=x\nb", "a ; or an operator"},
  };
  for (const auto& [text, remedy] : cases) {
    CAPTURE(text);
    CHECK_THROWS_AS(evaluate_pasted(text), entrodraw::invalid_argument);
    CHECK_THROWS_WITH(evaluate_pasted(text), contains_text(remedy));
  }
}

TEST_CASE("every name in the table of aliases can be called") {
  using namespace entrodraw::expression;
  for (const alias& row : alias_table) {
    if (row.parameters == rejected) continue;
    const std::vector<std::string_view> arguments(split_words(row.parameters).size(), "2.0");
    for (std::string_view name : split_words(row.names)) {
      if (name.starts_with('_')) continue;
      if (name.starts_with('*')) name.remove_prefix(1);
      const std::string text =
          fmt::format("{}{}{}{}", name, name.ends_with('[') ? "" : "(", fmt::join(arguments, ","),
                      name.ends_with('[') ? "]" : ")");
      CAPTURE(text);
      CHECK_NOTHROW(entrodraw::evaluate_formula(text));
    }
  }
}

TEST_CASE("named subexpressions are shared, and never expanded") {
  constexpr std::size_t definition_count = 50;
  std::string text = "a0 = 1+k*x;";
  for (std::size_t k = 0; k < definition_count; ++k)
    text += fmt::format("a{0} = a{1}+a{1};", k + 1, k);
  text += fmt::format("a{}", definition_count);
  CHECK(entrodraw::expression::formula(text, {"x", "k"}, {}).steps().size() ==
        definition_count + 5);
  const entrodraw::family f(text, {0, 1}, {{"k", 1, 2}});
  CHECK_THAT(f.cdf(0.5, 2), WithinAbs(0.375, 1e-7));
}

TEST_CASE("a family with named subexpressions is saved and exported, whatever its variable") {
  entrodraw::options settings;
  settings.variable_name = "θ";
  settings.sampling = entrodraw::sampling_method::rejection;
  const entrodraw::family trained("x = cos(theta); sin(θ)*(1+a*legendre(2,x))",
                                  {0, "edge = pi/2; 2*edge"}, {{"a", 0, 1}}, settings);
  const auto loaded = entrodraw::from_bytes<entrodraw::family>(entrodraw::to_bytes(trained));
  CHECK_THAT(loaded.pdf(std::numbers::pi / 2, 1), WithinRel(0.25, 1e-6));
  CHECK_THAT(entrodraw::to_source(loaded, entrodraw::language::c, "angle"),
             contains_text("angle("));
}

TEST_CASE("Planck's law trains as Mathematica prints it") {
  const entrodraw::distribution<> planck("(15 Power[x,3])/((-1 + E^x) Pi^4)", {0, entrodraw::inf});
  CHECK_THAT(planck.integral().value, WithinRel(1, 1e-10));
}

TEST_CASE("a difference that cancels near a bound keeps the integral accurate") {
  // The integral of x exp(-(E - m) / T), where E^2 = x^2 + m^2, is T (m + T).
  for (const double temperature : {0.16, 1e-7, 1e-18}) {
    CAPTURE(temperature);
    const entrodraw::distribution<> d(fmt::format("x*exp(-(sqrt(x^2+0.25)-0.5)/{})", temperature),
                                      {0, entrodraw::inf});
    CHECK_THAT(d.integral().value, WithinRel(temperature * (0.5 + temperature), 1e-10));
  }
}
