// Parses a formula by recursive descent, directly into steps.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <entrodraw/error.hpp>

#include "expression/aliases.hpp"
#include "expression/formula.hpp"
#include "expression/formula_text.hpp"
#include "expression/step_builder.hpp"

namespace entrodraw::expression {
namespace {

/// The type that a value would have in C++. Every value is nevertheless a real number.
enum class value_type : std::uint8_t { real, integer, integer_literal, boolean };

struct parsed_value {
  int step = -1;
  value_type type = value_type::real;
};

using argument_list = std::vector<parsed_value>;

constexpr int max_parameter_index = 9999;

bool is_literal(parsed_value a) { return a.type == value_type::integer_literal; }

value_type get_common_type(parsed_value a, parsed_value b) {
  return a.type == value_type::real || b.type == value_type::real ? value_type::real
                                                                  : value_type::integer;
}

/// The names that one formula may use, other than the built-in ones, which they hide.
struct name_scope {
  std::map<std::string, int, std::less<>>
      steps;  ///< Of subexpressions and of an alias's parameters.
  std::vector<std::string> variables;
  std::map<std::string, double, std::less<>> constants;

  [[nodiscard]] bool contains(std::string_view name) const {
    return steps.contains(name) || constants.contains(name) ||
           std::ranges::count(variables, name) > 0;
  }
};

class parser {
 public:
  /// `is_alias` is set for a definition in the table of aliases.
  parser(std::string_view text, name_scope names, step_builder& builder, bool is_alias)
      : source_(text),
        next_(source_.tokens().data()),
        names_(std::move(names)),
        builder_(builder),
        is_alias_(is_alias) {
    for (const token* t = next_; t->kind != token_kind::end; ++t) {
      // A paper's exp[-x^2/2a] is not Mathematica's, in which that would mean -a*x^2/2.
      if (t[1].text == "[" && t->text[0] >= 'A' && t->text[0] <= 'Z') is_mathematica_ = true;
      if (t->text == ")" && t[1].text == "=")
        fail(t[1], "an assignment cannot define a function; remove \"f(x) =\", or compare with ==");
      if (t->text == "[" && (t == next_ || t[-1].kind != token_kind::name)) is_root_ = true;
      if (t->text.starts_with("TMath::") || t->text.starts_with("ROOT::")) is_root_ = true;
      if (t->text.starts_with("np.") || t->text.starts_with("numpy.")) is_numpy_ = !is_alias;
    }
  }

  /// {NAME = VALUE ;} VALUE [;]
  int parse_formula() {
    while (parse_definition()) {
    }
    accept_keyword("return");
    const int result = parse_conditional().step;
    const token& last = *next_;
    if (accept(";") && next_->kind != token_kind::end)
      fail(last, "only a definition NAME = VALUE may precede a ;");
    if (next_->kind != token_kind::end) fail_after_value();
    if (truncated_division_ != nullptr && (is_cpp_ || is_root_) && !is_alias_) {
      fail(*truncated_division_,
           "C++ and ROOT truncate this quotient of integers; write 1.0/2 for 0.5, or trunc(1.0/2) "
           "for 0");
    }
    return result;
  }

 private:
  using enum operation;
  using value_parser = parsed_value (parser::*)();

  [[noreturn]] void fail(const token& location, std::string_view problem) const {
    source_.throw_at(location, problem);
  }

  // The next token can neither continue a value nor end it.
  [[noreturn]] void fail_after_value(std::string_view closer = {}) const {
    const std::string_view text = next_->text;
    if (next_->kind == token_kind::end || text == ";")
      fail(*next_,
           closer == "]" ? "a closing bracket is missing" : "a closing parenthesis is missing");
    if (text == ")" || text == "]") fail(*next_, "unmatched closing parenthesis or bracket");
    if (text == ",")
      fail(*next_, "a comma only separates arguments; for a decimal comma, write a point");
    if (text == "=") fail(*next_, "= is an assignment; compare with ==");
    if (text == "%")
      fail(*next_, "% has several meanings; write fmod(a,b) as in C, or np.mod(a,b) as in Python");
    if (text == "//")
      fail(*next_, "// is not an operator; write floor(a/b), or remove the comment");
    if (text == ":") fail(*next_, "this : has no matching ?");
    fail(*next_, "an operator such as * is missing");
  }

  bool accept(std::string_view text) {
    if (next_->text != text) return false;
    ++next_;
    return true;
  }

  bool accept_keyword(std::string_view word) {
    return next_->text == word && !names_.contains(word) && accept(word);
  }

  void expect_closer(std::string_view closer) {
    if (!accept(closer)) fail_after_value(closer);
  }

  /// Calls `parse` one level deeper. The previous token opens that level.
  template <class Parse>
  auto parse_nested(Parse parse) {
    constexpr int max_depth = 500;
    if (++depth_ >= max_depth)
      throw limit_exceeded(
          source_.format_error(next_[-1], fmt::format("nesting depth exceeds {}", max_depth)));
    auto result = (this->*parse)();
    --depth_;
    return result;
  }

  bool parse_definition() {
    accept_keyword("const");
    if (next_->kind == token_kind::name && next_[1].kind == token_kind::name &&
        (accept_keyword("double") || accept_keyword("Double_t") || accept_keyword("auto"))) {
      is_cpp_ = true;
    }
    const token& name = *next_;
    if (name.kind != token_kind::name || next_[1].text != "=") return false;
    if (names_.contains(name.text)) {
      fail(next_[1],
           fmt::format(
               "= is an assignment, and {} is already defined; use a new name, or compare with ==",
               name.text));
    }
    const bool is_auto = next_ != source_.tokens().data() && next_[-1].text == "auto";
    next_ += 2;
    const auto [step, type] = parse_conditional();
    if (is_auto && type != value_type::real)
      fail(name, "C++ would make this an integer; write double in place of auto");
    const bool has_semicolon = accept(";");
    if (next_->kind == token_kind::end)
      fail(name, fmt::format(
                     R"(the formula ends with an assignment; remove "{0} =", or end with "; {0}")",
                     name.text));
    if (!has_semicolon && next_->kind == token_kind::symbol && next_->text != "(")
      fail_after_value();
    if (!has_semicolon) fail(*next_, "a ; or an operator such as * is missing");
    names_.steps.emplace(normalize_name(name.text), step);
    return true;
  }

  /// a ? b : c, or Python's b if a else c. A chain of them is not nested.
  parsed_value parse_conditional() {
    std::vector<std::pair<parsed_value, parsed_value>> branches;
    parsed_value result = parse_disjunction();
    while (true) {
      if (accept("?")) {
        branches.emplace_back(result, parse_nested(&parser::parse_conditional));
        if (!accept(":")) fail(*next_, "expected the : of a ? b : c");
      } else if (accept("if")) {
        branches.emplace_back(parse_disjunction(), result);
        if (!accept("else")) fail(*next_, "expected the else of b if a else c");
      } else {
        break;
      }
      result = parse_disjunction();
    }
    for (; !branches.empty(); branches.pop_back()) {
      const auto [condition, value] = branches.back();
      result = {builder_.make(select, condition.step, value.step, result.step),
                get_common_type(value, result)};
    }
    return result;
  }

  /// NumPy's & and | are logical only between conditions.
  parsed_value parse_logical(std::string_view symbol, std::string_view word, value_parser parse) {
    parsed_value a = (this->*parse)();
    while (accept(symbol) || accept(symbol.substr(1)) || accept(word)) {
      const token& op = next_[-1];
      const parsed_value b = (this->*parse)();
      if (op.text != symbol && (a.type != value_type::boolean || b.type != value_type::boolean))
        fail(op, fmt::format("{0} only joins two comparisons, as in ((a<x) {0} (x<b))*f", op.text));
      const bool is_or = word == "or";
      const int test = builder_.make(is_not_zero, b.step);
      const int shortcut = builder_.make_constant(is_or ? 1 : 0);
      a = {builder_.make(select, a.step, is_or ? shortcut : test, is_or ? test : shortcut),
           value_type::boolean};
    }
    return a;
  }

  parsed_value parse_disjunction() { return parse_logical("||", "or", &parser::parse_conjunction); }
  parsed_value parse_conjunction() { return parse_logical("&&", "and", &parser::parse_comparison); }

  bool accept_comparison() {
    return accept("<") || accept(">") || accept("<=") || accept(">=") || accept("==") ||
           accept("!=");
  }

  parsed_value parse_comparison() {
    if (accept_keyword("not")) return negate_condition(&parser::parse_comparison);
    const parsed_value left = parse_sum();
    if (!accept_comparison()) return left;
    const std::string_view op = next_[-1].text;
    const int right = parse_sum().step;
    if (accept_comparison()) fail(next_[-1], "chained comparison; write a<x && x<b");
    const int difference = op[0] == '<' ? builder_.make(subtract, right, left.step)
                                        : builder_.make(subtract, left.step, right);
    const bool is_equality = op == "==" || op == "!=";
    const operation inequality = op.size() == 1 ? is_positive : is_not_negative;
    const int test = builder_.make(is_equality ? is_not_zero : inequality, difference);
    return {op == "==" ? builder_.make(subtract, builder_.make_constant(1), test) : test,
            value_type::boolean};
  }

  parsed_value negate_condition(value_parser parse) {
    const token& op = next_[-1];
    const parsed_value condition = parse_nested(parse);
    if (condition.type != value_type::boolean)
      fail(op, "only a comparison can be negated; write !(a<b) or a==0");
    return {builder_.make(subtract, builder_.make_constant(1), condition.step),
            value_type::boolean};
  }

  parsed_value parse_sum() {
    parsed_value a = parse_product();
    while (accept("+") || accept("-") || accept("++")) {
      const token& op = next_[-1];
      // Outside ROOT, ++ is a sum with a unary plus.
      if (op.text == "++" && (is_root_ || names_.contains("p0")))
        fail(op, "in place of ROOT's a++b, write [0]*(a)+[1]*(b)");
      const parsed_value b = parse_product();
      if (is_numpy_ && a.type == value_type::boolean && b.type == value_type::boolean)
        fail(op, "NumPy does not add two conditions as numbers; write (a) | (b), or 1*(a)+1*(b)");
      a = {builder_.make(op.text == "-" ? subtract : add, a.step, b.step), get_common_type(a, b)};
    }
    return a;
  }

  parsed_value parse_product() {
    parsed_value a = parse_signed();
    while (true) {
      const token& op = *next_;
      // Mathematica multiplies adjacent values, with the precedence of *.
      const bool is_implicit = is_mathematica_ && (op.kind == token_kind::number ||
                                                   op.kind == token_kind::name || op.text == "(");
      if (!is_implicit && !accept("*") && !accept("/")) return a;
      const parsed_value b = parse_signed();
      a = {builder_.make(op.text == "/" ? divide : multiply, a.step, b.step),
           get_common_type(a, b)};
      if (op.text == "/" && a.type == value_type::integer && truncated_division_ == nullptr &&
          !builder_.get_integer(a.step))
        truncated_division_ = &op;
    }
  }

  parsed_value parse_signed() {
    if (accept("!")) return negate_condition(&parser::parse_signed);
    if (!accept("-") && !accept("+")) return parse_power();
    const bool is_negative = next_[-1].text == "-";
    const parsed_value a = parse_nested(&parser::parse_signed);
    return {is_negative ? builder_.make(negate, a.step) : a.step, get_common_type(a, a)};
  }

  parsed_value parse_power() {
    parsed_value base = parse_primary();
    if (accept("!")) {
      if (next_->text == "!")
        fail(*next_, "for the double factorial of an odd n, write n!/(2^((n-1)/2)*((n-1)/2)!)");
      base = call_function(next_[-1], "factorial", {base});
    }
    if (!accept("^") && !accept("**")) return base;
    return {builder_.make(power, base.step, parse_nested(&parser::parse_signed).step)};
  }

  parsed_value parse_primary() {
    const token& first = *next_;
    if (first.kind == token_kind::end) fail(first, "the formula ends too early");
    ++next_;
    if (first.kind == token_kind::number) return read_number(first);
    if (first.kind == token_kind::name) return parse_name(first);
    if (first.text == "[") return parse_parameter();
    if (first.text == "|") fail(first, "in place of |x|, write abs(x)");
    if (first.text != "(") fail(first, "expected a value, got an operator or a bracket");
    const parsed_value inner = parse_nested(&parser::parse_conditional);
    expect_closer(")");
    return inner;
  }

  parsed_value read_number(const token& number) {
    std::string text(number.text);
    std::erase(text, '^');
    std::ranges::replace_if(text, [](char c) { return c == 'd' || c == 'D' || c == '*'; }, 'e');
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
      fail(number,
           "the number is outside the range of a double; write it as a power of 10, such as "
           "10^-400");
    const bool is_integer = text.find_first_of(".eE") == std::string::npos;
    return {builder_.make_constant(value),
            is_integer ? value_type::integer_literal : value_type::real};
  }

  std::optional<parsed_value> find_user_name(std::string_view name) {
    if (const auto step = names_.steps.find(name); step != names_.steps.end())
      return {{step->second}};
    if (const auto c = names_.constants.find(name); c != names_.constants.end())
      return {{builder_.make_constant(c->second)}};
    const auto index = std::ranges::find(names_.variables, name) - names_.variables.begin();
    if (index == std::ssize(names_.variables)) return {};
    return {{builder_.make_variable(static_cast<int>(index))}};
  }

  parsed_value get_user_name(const token& location, std::string_view name,
                             std::string_view remedy = "define it as a constant") {
    if (const auto value = find_user_name(name)) return *value;
    const std::string others = names_.variables.empty()
                                   ? ""
                                   : fmt::format(", or use {}", fmt::join(names_.variables, ", "));
    fail(location, fmt::format("unknown name {}; {}{}", name, remedy, others));
  }

  parsed_value get_numbered_parameter(const token& location, std::size_t index) {
    is_cpp_ = true;
    return get_user_name(location, fmt::format("p{}", index),
                         fmt::format("it is ROOT's [{}], so define it as a constant", index));
  }

  std::size_t parse_index() {
    const char* const end = std::to_address(next_->text.end());
    std::size_t index = 0;
    const auto [stop, status] = std::from_chars(std::to_address(next_->text.begin()), end, index);
    if (status != std::errc() || stop != end || index > max_parameter_index)
      fail(*next_, "expected a parameter such as [0] or [name]; to group terms, write ( )");
    ++next_;
    return index;
  }

  /// After the [ of [0] or [name].
  parsed_value parse_parameter() {
    const token& name = *next_;
    const bool is_named = name.kind == token_kind::name && next_[1].text == "]";
    const parsed_value value =
        is_named ? get_user_name(name, next_++->text) : get_numbered_parameter(name, parse_index());
    if (!accept("]")) fail(*next_, "expected the ] of a parameter; to group terms, write ( )");
    return value;
  }

  /// After the opening bracket. ROOT's [0..2] stands for [0], [1], [2].
  argument_list parse_arguments() {
    const std::string_view closer = next_[-1].text == "[" ? "]" : ")";
    argument_list arguments;
    if (accept(closer)) return arguments;
    do {
      if (next_->kind == token_kind::name && next_[1].text == "=")
        fail(next_[1], "= is an assignment; give arguments by position, and compare with ==");
      if (next_->text != "[" || next_[1].kind != token_kind::number || next_[2].text != "..") {
        arguments.push_back(parse_conditional());
        continue;
      }
      const token& range = *next_++;
      const std::size_t first = parse_index();
      ++next_;
      for (std::size_t k = first, last = parse_index(); k <= last; ++k)
        arguments.push_back(get_numbered_parameter(range, k));
      expect_closer("]");
    } while (accept(","));
    expect_closer(closer);
    return arguments;
  }

  /// After the [ of ROOT's x[0], x[1] or x[2], which are x, y and z.
  parsed_value parse_coordinate(const token& name) {
    const std::size_t index = parse_index();
    if (index > 2)
      fail(name, "only x[0], x[1] and x[2] stand for x, y and z; write the variable's name");
    expect_closer("]");
    is_cpp_ = true;
    return get_user_name(name, std::string_view("xyz").substr(index, 1));
  }

  parsed_value parse_name(const token& name) {
    if (name.text == "x" && accept("[")) return parse_coordinate(name);
    if (const auto value = find_user_name(name.text)) {
      if (next_->text == "[" || (next_->text == "(" && !is_mathematica_)) {
        fail(*next_, fmt::format("an operator such as * is missing, since {} is defined as a "
                                 "value; to call a function of that name, rename the value",
                                 name.text));
      }
      return *value;
    }
    return parse_builtin_name(name);
  }

  parsed_value parse_builtin_name(const token& name) {
    is_cpp_ = is_cpp_ || is_cpp_name(name.text);
    if (name.text.starts_with('_') && !is_alias_ && !is_builtin_constant(name.text))
      return get_user_name(name, name.text);
    if (accept("["))
      return call_function(name, std::string(name.text) + '[',
                           parse_nested(&parser::parse_arguments));
    if (name.text == "e" || name.text == "E") {
      if (name.text == "e" ? is_root_ : is_mathematica_)
        return {builder_.make_constant(std::numbers::e)};
      return get_user_name(
          name, name.text,
          "for Euler's number write exp(...) or _e; otherwise define it as a constant");
    }
    if (const auto form = find_shape(name.text); form && !is_alias_)
      return parse_shape(name, *form);
    if (next_->text == "(" && (next_[1].text == ")" || !is_builtin_constant(name.text)) &&
        accept("("))
      return call_function(name, name.text, parse_nested(&parser::parse_arguments));
    if (is_builtin_constant(name.text)) return call_function(name, name.text, {});
    if (name.text == "lambda" && next_->kind == token_kind::name)
      fail(name, "remove \"lambda ...:\", and keep what follows it");
    if (!is_builtin_name(name.text)) return get_user_name(name, name.text);
    return get_user_name(
        name, name.text,
        fmt::format("define it as a constant, or call it as in {0}(x) or {0}(x)^2", name.text));
  }

  /// Completes the arguments of gaus, gaus(3) or gaus(x-1), which are x and the parameters.
  void add_shape_parameters(const token& name, const shape& form, argument_list& arguments) {
    const bool is_offset = !arguments.empty() && is_literal(arguments[0]);
    if (name.text == "landau" && !arguments.empty() && !is_offset && !names_.contains("p0")) return;
    const auto offset = static_cast<std::size_t>(
        is_offset ? builder_.get_integer(arguments[0].step).value_or(max_parameter_index) : 0);
    if (arguments.empty() || is_offset) {
      const bool has_x = names_.variables.empty() || std::ranges::count(names_.variables, "x") > 0;
      arguments = {get_user_name(name, has_x ? "x" : names_.variables[0])};
    }
    for (std::size_t k = 0; k < form.parameter_count; ++k)
      arguments.push_back(get_numbered_parameter(name, offset + k));
  }

  parsed_value parse_shape(const token& name, const shape& form) {
    argument_list arguments =
        accept("(") ? parse_nested(&parser::parse_arguments) : argument_list();
    if (arguments.size() <= 1) add_shape_parameters(name, form, arguments);
    if (name.text.starts_with("pol") && std::ranges::any_of(arguments, is_literal))
      fail(name,
           "ROOT reads an integer here as the index of a parameter; write [2] for that, or 2.0 for "
           "a coefficient");
    if (arguments.size() == form.parameter_count + 1) {
      is_cpp_ = true;
      // ROOT substitutes the text of a shape without parentheses.
      const std::string_view before = &name == source_.tokens().data() ? "" : (&name)[-1].text;
      const auto is_power = [](std::string_view op) { return op == "^" || op == "**"; };
      if (form.has_amplitude && (before == "/" || is_power(before) || is_power(next_->text)))
        fail(
            name,
            fmt::format(
                "ROOT applies / or ^ to only one factor of {0}; put the whole of it in parentheses",
                name.text));
    } else if (!form.has_amplitude) {
      fail(name, fmt::format("{} takes x and {} parameters, or the index of its first parameter",
                             name.text, form.parameter_count));
    }
    return call_function(name, form.function_name, arguments);
  }

  parsed_value call_function(const token& location, std::string_view name,
                             const argument_list& arguments) {
    const auto [primitive, formula, problem] = find_callee(name, arguments.size());
    if (!problem.empty()) fail(location, problem);
    std::vector<int> steps(arguments.size());
    std::ranges::transform(arguments, steps.begin(), &parsed_value::step);
    const int result = primitive != nullptr ? primitive->make_call(builder_, steps)
                                            : expand_alias(*formula, steps);
    if (result < 0 && is_alias_) throw invalid_degree();
    if (result < 0)
      fail(location, fmt::format("the degree must be a constant integer from 0 to {}",
                                 max_polynomial_degree));
    const bool keeps_type =
        name == "TMath::Range" ||
        (primitive != nullptr &&
         (primitive->name == "abs" || primitive->name == "min" || primitive->name == "max"));
    const bool is_integer =
        keeps_type && std::ranges::count(arguments, value_type::real, &parsed_value::type) == 0;
    const bool is_cast = name == "int" || name == "TMath::Nint" ||
                         (name == "TMath::Sign" && arguments[0].type != value_type::real);
    return {result, is_integer || is_cast ? value_type::integer : value_type::real};
  }

  /// Unwinds the parser of an alias, so that the error has a position in the user's text.
  struct invalid_degree : std::exception {};

  /// As `function::expand`.
  int expand_alias(const alias& formula, std::span<const int> arguments) try {
    name_scope parameters;
    for (std::size_t k = 0; const std::string_view parameter : split_words(formula.parameters)) {
      const std::size_t sign = parameter.find('=');
      parameters.steps.emplace(parameter.substr(0, sign),
                               k < arguments.size()
                                   ? arguments[k]
                                   : expand_alias({{}, {}, parameter.substr(sign + 1)}, {}));
      ++k;
    }
    return parser(formula.definition, std::move(parameters), builder_, /*is_alias=*/true)
        .parse_formula();
  } catch (const invalid_degree&) {
    return -1;
  }

  formula_text source_;
  const token* next_;
  name_scope names_;
  step_builder& builder_;
  bool is_alias_;
  // The dialects of which the text has shown a sign.
  bool is_numpy_ = false;
  bool is_mathematica_ = false;
  bool is_root_ = false;
  bool is_cpp_ = false;
  const token* truncated_division_ = nullptr;
  int depth_ = 0;
};

name_scope make_scope(std::span<const std::string> variables, std::span<const constant> constants) {
  name_scope names;
  const auto make_new_name = [&](const std::string& name) {
    std::string ascii = normalize_name(name);
    if (names.contains(ascii)) throw invalid_argument("the name " + name + " is defined twice");
    return ascii;
  };
  for (const std::string& name : variables) names.variables.push_back(make_new_name(name));
  for (const auto& [name, value] : constants) {
    names.constants.emplace(make_new_name(name), value);
    if (!std::isfinite(value))
      throw invalid_argument(fmt::format("constant {} must be finite, got {}", name, value));
  }
  return names;
}

}  // namespace

formula::formula(const std::string& text, std::vector<std::string> variables,
                 std::span<const constant> constants)
    : variables_(std::move(variables)) {
  step_builder builder;
  const int result =
      parser(text, make_scope(variables_, constants), builder, /*is_alias=*/false).parse_formula();
  steps_ = builder.extract_steps(result);
}

}  // namespace entrodraw::expression
