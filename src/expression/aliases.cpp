#include "expression/aliases.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <set>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "expression/alias_table.hpp"

namespace entrodraw::expression {
namespace {

/// Each prefix that a formula may have, and its spelling in the table. The first match counts.
constexpr auto prefixes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"TMath::", "TMath::"},
    {"ROOT.TMath.", "TMath::"},
    {"TMath.", "TMath::"},
    {"ROOT::Math::", "ROOT::Math::"},
    {"ROOT.Math.", "ROOT::Math::"},
    {"std::numbers::", "std::numbers::"},
    {"std::", "std::"},
    {"boost::math::", "boost::math::"},
    {"np.", "np."},
    {"numpy.", "np."},
    {"jnp.", "np."},
    {"math.", "math."},
    {"special.", "special."},
    {"scipy.special.", "special."},
    {"sp.special.", "special."},
    {"stats.", "stats."},
    {"scipy.stats.", "stats."},
});

/// A name in the table, or of a primitive.
struct name_entry {
  std::string_view name;
  const alias* formula = nullptr;
  const function* primitive = nullptr;

  [[nodiscard]] bool is_rejected() const {
    return formula != nullptr && formula->parameters == rejected;
  }

  [[nodiscard]] bool accepts(std::size_t argument_count) const {
    const auto count = static_cast<std::ptrdiff_t>(argument_count);
    if (primitive != nullptr)
      return primitive->arity == function::variadic ? count > 0 : count == primitive->arity;
    const std::string_view text = formula->parameters;
    const auto max_count = text.empty() ? 0 : std::ranges::count(text, ' ') + 1;
    return !is_rejected() && count <= max_count &&
           count >= max_count - std::ranges::count(text, '=');
  }

  [[nodiscard]] std::string format_call(std::string_view spelling) const {
    if (primitive != nullptr) {
      constexpr auto lists =
          std::to_array<std::string_view>({"a, b, ...", "", "x", "a, b", "a, b, c"});
      return fmt::format("{}({})", spelling, lists[primitive->arity + 1]);
    }
    if (formula->parameters.empty()) return std::string(spelling);
    const auto parameters = split_words(formula->parameters);
    if (spelling.ends_with('[')) return fmt::format("{}{}]", spelling, fmt::join(parameters, ", "));
    return fmt::format("{}({})", spelling, fmt::join(parameters, ", "));
  }
};

/// The names that are spelled out, and those that are valid in any case and with any prefix.
struct name_index {
  std::vector<name_entry> exact;
  std::vector<name_entry> portable;

  name_index() {
    for (const function& f : get_functions()) portable.push_back({.name = f.name, .primitive = &f});
    for (const alias& row : alias_table) {
      for (const std::string_view name : split_words(row.names)) {
        const bool is_portable = name.starts_with('*');
        (is_portable ? portable : exact).push_back({name.substr(is_portable ? 1 : 0), &row});
      }
    }
    std::ranges::stable_sort(exact, {}, &name_entry::name);
    std::ranges::stable_sort(portable, {}, &name_entry::name);
  }
};

const name_index& get_name_index() {
  static const name_index index;
  return index;
}

/// The last part of a name in lower case, without a bracket.
std::string get_stem(std::string_view name) {
  if (name.ends_with('[')) name.remove_suffix(1);
  std::string stem(name.substr(name.find_last_of(".:") + 1));
  for (char& c : stem) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return stem;
}

/// The meanings of `name`, in order of precedence.
std::vector<name_entry> find_entries(std::string_view name) {
  const auto* const prefix =
      std::ranges::find_if(prefixes, [&](const auto& p) { return name.starts_with(p.first); });
  const std::string_view rest = name.substr(prefix == prefixes.end() ? 0 : prefix->first.size());
  const std::string key =
      prefix == prefixes.end() ? std::string(name) : std::string(prefix->second).append(rest);
  const auto exact = std::ranges::equal_range(get_name_index().exact, std::string_view(key), {},
                                              &name_entry::name);
  std::vector<name_entry> entries(exact.begin(), exact.end());
  if (rest.find_first_of(".:") != std::string_view::npos) return entries;
  const std::string stem = get_stem(rest);
  std::ranges::copy(std::ranges::equal_range(get_name_index().portable, std::string_view(stem), {},
                                             &name_entry::name),
                    std::back_inserter(entries));
  return entries;
}

std::string describe_unknown_function(std::string_view name) {
  const std::string stem = get_stem(name);
  std::vector<std::string> similar;
  std::set<std::string_view> primitives;
  for (const auto* entries : {&get_name_index().portable, &get_name_index().exact}) {
    for (const name_entry& entry : *entries) {
      if (entry.name.starts_with('_') || entry.is_rejected()) continue;
      if (get_stem(entry.name) == stem) similar.push_back(entry.format_call(entry.name));
      if (entry.primitive != nullptr) primitives.insert(entry.name);
    }
  }
  if (name.ends_with('[')) name.remove_suffix(1);
  if (!similar.empty())
    return fmt::format("unknown function {}; write {}", name, fmt::join(similar, " or "));
  return fmt::format("unknown function {}; choose from {}, or from the rest in docs/formulas.md",
                     name, fmt::join(primitives, " "));
}

}  // namespace

callee find_callee(std::string_view name, std::size_t argument_count) {
  const std::vector<name_entry> entries = find_entries(name);
  for (const name_entry& entry : entries) {
    if (entry.accepts(argument_count)) return {entry.primitive, entry.formula, {}};
    if (entry.is_rejected())
      return {.problem = fmt::format("{} is ambiguous; {}", name, entry.formula->definition)};
  }
  if (entries.empty()) return {.problem = describe_unknown_function(name)};
  std::vector<std::string> calls;
  calls.reserve(entries.size());
  for (const name_entry& entry : entries)
    calls.push_back(entry.format_call(entry.primitive != nullptr ? entry.name : name));
  return {.problem = fmt::format("wrong number of arguments ({}); write {}", argument_count,
                                 fmt::join(calls, " or "))};
}

bool is_builtin_constant(std::string_view name) {
  return std::ranges::any_of(find_entries(name),
                             [](const name_entry& entry) { return entry.accepts(0); });
}

bool is_builtin_name(std::string_view name) { return !find_entries(name).empty(); }

bool is_cpp_name(std::string_view name) {
  return name.starts_with("M_") || name.find("::") != std::string_view::npos;
}

std::optional<shape> find_shape(std::string_view name) {
  constexpr auto fixed_shapes = std::to_array<shape>({{"gaus", 3, true},
                                                      {"gausn", 3, true},
                                                      {"landau", 3, true},
                                                      {"landaun", 3, true},
                                                      {"breitwigner", 3, true},
                                                      {"crystalball", 5, true},
                                                      {"crystalballn", 5, true},
                                                      {"expo", 2, false}});
  if (const auto* found = std::ranges::find(fixed_shapes, name, &shape::function_name);
      found != fixed_shapes.end())
    return *found;
  const std::size_t first_digit = std::min(name.find_first_of("0123456789"), name.size());
  const std::string_view stem = name.substr(0, first_digit);
  std::size_t degree = 0;
  const char* const end = std::to_address(name.end());
  const auto [stop, status] = std::from_chars(std::to_address(stem.end()), end, degree);
  if (status != std::errc() || stop != end || degree > max_polynomial_degree) return {};
  if (stem == "pol") return shape{"_power_series", degree + 1};
  if (stem == "cheb" || stem == "chebyshev" || stem == "ROOT::Math::Chebyshev")
    return shape{"_chebyshev_series", degree + 1};
  return {};
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size(); start += words.back().size() + 1)
    words.push_back(text.substr(start, text.find(' ', start) - start));
  return words;
}

}  // namespace entrodraw::expression
