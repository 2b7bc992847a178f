#include "expression/identity.hpp"

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

namespace entrodraw::expression {
namespace {

__extension__ using wide_residue = unsigned __int128;
constexpr std::uint64_t prime_modulus = 0xFFFFFFFFFFFFFFC5U;

std::uint64_t add_residues(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>((wide_residue{a} + b) % prime_modulus);
}

std::uint64_t multiply_residues(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(wide_residue{a} * b % prime_modulus);
}

// A negative exponent uses Fermat's little theorem.
std::uint64_t raise_residue(std::uint64_t base, std::int64_t exponent) {
  std::uint64_t result = 1;
  auto bits = static_cast<std::uint64_t>(exponent) + (exponent < 0 ? prime_modulus - 1 : 0);
  for (; bits != 0; bits /= 2, base = multiply_residues(base, base)) {
    if (bits % 2 == 1) result = multiply_residues(result, base);
  }
  return result;
}

std::uint64_t to_residue(double finite) {
  int exponent = 0;
  const auto mantissa =
      static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(finite), &exponent), 53));
  const std::uint64_t magnitude = multiply_residues(mantissa, raise_residue(2, exponent - 53));
  return finite < 0 ? prime_modulus - magnitude : magnitude;
}

}  // namespace

bool is_identically_zero(std::span<const instruction> steps) {
  constexpr double max_exponent = 1e6;
  std::mt19937_64 unknowns;  // NOLINT(*-random-generator-seed,cert-*)
  std::vector<std::uint64_t> values;
  for (const instruction& step : steps) {
    using enum operation;
    const std::uint64_t a = step.a < 0 ? 0 : values[step.a];
    const std::uint64_t b = step.b < 0 ? 0 : values[step.b];
    std::uint64_t& value = values.emplace_back(unknowns() % prime_modulus);
    switch (step.op) {
      case constant: value = std::isfinite(step.value) ? to_residue(step.value) : value; break;
      case add: value = add_residues(a, b); break;
      case subtract: value = add_residues(a, prime_modulus - b); break;
      case negate: value = add_residues(0, prime_modulus - a); break;
      case multiply: value = multiply_residues(a, b); break;
      case divide: value = b == 0 ? value : multiply_residues(a, raise_residue(b, -1)); break;
      case square:
        value = steps[step.a].op == sqrt ? values[steps[step.a].a] : multiply_residues(a, a);
        break;
      case power:
        if (const double p = steps[step.b].value;
            steps[step.b].op == constant && p == std::floor(p) && p > 0 && p < max_exponent) {
          value = raise_residue(a, static_cast<std::int64_t>(p));
        }
        break;
      default: break;
    }
  }
  return values.back() == 0;
}

}  // namespace entrodraw::expression
