#include "io/csv_field.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "io/csv_text.hpp"

namespace entrodraw::io {
namespace {

// Each list has a space on both sides of every word.
constexpr std::string_view missing_values =
    " na n/a n.a. n.a nan nan(ind) null nil none missing unknown undefined inf infinity ";
constexpr std::string_view unit_prefixes = "fpnumckMGT";
constexpr std::string_view prefixable_units =
    " m g s A K mol Hz N Pa J W C V T L l eV ev b Bq Gy Sv Ci rad sr bar pc Jy ohm Ohm ";
constexpr std::string_view other_units =
    " a u c h d arb unit units min sec hr day days yr year years deg degree degrees erg barn barns"
    " count counts cts cps event events bin ch channel cal kcal dB ppm ppb mag amu percent in ft lb"
    " seconds volts Angstrom KeV mev gev USD EUR GBP CHF JPY ";
constexpr std::string_view unit_signs = " % $ € £ ¥ ° Å Ω ";
constexpr std::string_view position_names =
    " x e energy energies energie position mass wavelength lambda time angle theta"
    " momentum channel bin edge edges centre center lower upper low high lo hi min max left right"
    " xmin xmax emin emax xlow xhigh elow ehigh ";
constexpr std::string_view value_names =
    " weight weights count counts cts entries events content intensity intensities probability"
    " probabilities prob pdf density flux fluence rate yield fraction branching dn ";

bool contains_word(std::string_view list, std::string_view word) {
  return word.find(' ') == std::string_view::npos &&
         list.find(std::string(1, ' ').append(word) + ' ') != std::string_view::npos;
}

/// The UTF-8 lead bytes C2 and E2 start punctuation, currency signs and operators.
bool is_letter_start(char c) {
  constexpr unsigned char first_letter_lead = 0xc3;
  return is_ascii_letter(c) || (static_cast<unsigned char>(c) >= first_letter_lead && c != '\xe2');
}

/// Removes everything before the first letter or digit.
std::string_view skip_symbols(std::string_view text) {
  while (!text.empty() && !is_letter_start(text.front()) && !is_digit(text.front()))
    text.remove_prefix(1);
  return text;
}

/// The runs of ASCII letters in `text`.
std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  // NOLINTBEGIN(readability-qualified-auto): the iterator need not be a pointer.
  for (auto end = text.begin();;) {
    const auto start = std::find_if(end, text.end(), is_ascii_letter);
    // NOLINTEND(readability-qualified-auto)
    if (start == text.end()) return words;
    end = std::find_if_not(start, text.end(), is_ascii_letter);
    words.emplace_back(start, end);
  }
}

bool is_unit_symbol(std::string_view word) {
  return contains_word(prefixable_units, word) || contains_word(other_units, word) ||
         (unit_prefixes.find(word.front()) != std::string_view::npos &&
          contains_word(prefixable_units, word.substr(1)));
}

}  // namespace

bool is_missing_value(std::string_view field) {
  return is_spreadsheet_error(field) ||
         contains_word(missing_values, to_lowercase(skip_symbols(field)));
}

bool is_droppable(std::string_view field) {
  if (field.find_first_not_of("-?.") == std::string_view::npos) return true;
  return is_missing_value(field) && !to_lowercase(skip_symbols(field)).starts_with("inf");
}

bool is_shell_label(std::string_view field) {
  return field == "K" ||
         (field.size() == 2 && field[0] >= 'L' && field[0] <= 'P' && is_digit(field[1]));
}

bool is_totals_caption(std::string_view field) {
  const std::string text = to_lowercase(field);
  return text == "total" || text == "totals" || text == "grand total" || text == "sum";
}

bool is_name(std::string_view field) {
  const std::string_view text = skip_symbols(field);
  const bool is_fullwidth_digit = text >= "\xef\xbc\x90" && text < "\xef\xbc\x9a";
  if (text.empty() || is_digit(text.front()) || is_fullwidth_digit) return false;
  // "Detector 2" is a name, and "about 3.6" is not.
  const std::optional<csv_number> last_word = parse_number(text.substr(text.rfind(' ') + 1));
  return !is_missing_value(field) && (!last_word || last_word->mark == decimal_mark::none);
}

bool is_unit(std::string_view field) {
  if (field.size() > 2 && (field.front() == '(' || field.front() == '['))
    field = field.substr(1, field.size() - 2);
  if (contains_word(unit_signs, field)) return true;
  if (field.starts_with("1/")) field.remove_prefix(2);
  if (!is_name(field) || parse_number(field.substr(field.rfind(' ') + 1))) return false;
  const std::vector<std::string_view> words = split_words(field);
  return !words.empty() && std::ranges::all_of(words, is_unit_symbol);
}

column_role get_column_role(std::string_view name) {
  // A unit in brackets says little: f may be per MeV.
  const std::string text = to_lowercase(name.substr(0, name.find_first_of("([/", 1)));
  const auto has_word_in = [words = split_words(text)](std::string_view list) {
    return std::ranges::any_of(words, [&](auto word) { return contains_word(list, word); });
  };
  if (has_word_in(value_names)) return column_role::value;
  return has_word_in(position_names) ? column_role::position : column_role::unknown;
}

}  // namespace entrodraw::io
