#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/error.hpp>

namespace entrodraw::expression {

enum class token_kind : std::uint8_t { number, name, symbol, end };

struct token {
  token_kind kind = token_kind::end;
  std::string_view text;  ///< A view into `formula_text::ascii()`.
};

/// The tokens of a formula. Typographic characters are first replaced with ASCII: a Unicode minus
/// with -, a superscript with ^(...), a Greek letter with its name, and so on. A name includes its
/// prefix, as in np.exp or TMath::Exp.
class formula_text {
 public:
  /// `text` must outlive this object.
  explicit formula_text(std::string_view text);
  formula_text(const formula_text&) = delete;
  formula_text& operator=(const formula_text&) = delete;

  [[nodiscard]] const std::string& ascii() const { return ascii_; }
  /// The last is of the kind `end`.
  [[nodiscard]] const std::vector<token>& tokens() const { return tokens_; }

  /// A message with the position of `location` in the original text, and an excerpt around it.
  [[nodiscard]] std::string format_error(const token& location, std::string_view problem) const;
  [[noreturn]] void throw_at(const token& location, std::string_view problem) const {
    throw invalid_argument(format_error(location, problem));
  }

 private:
  [[nodiscard]] token read_token(std::size_t start) const;

  std::string_view text_;
  std::vector<std::size_t> offsets_;  // In `text_`, of each character of `ascii_` and of its end.
  std::string ascii_;
  std::vector<token> tokens_;
};

/// The ASCII spelling of the name of a variable or a constant. Throws if it is not an identifier.
std::string normalize_name(std::string_view name);

/// The formula with each of two names replaced by the other.
std::string swap_names(const std::string& text, std::string_view first, std::string_view second);

}  // namespace entrodraw::expression
