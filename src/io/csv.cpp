#include <entrodraw/csv.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include <entrodraw/error.hpp>

#include "io/csv_field.hpp"
#include "io/csv_layout.hpp"
#include "io/csv_selection.hpp"
#include "io/csv_text.hpp"
#include "io/text_file.hpp"

namespace entrodraw {
namespace {

using io::decimal_mark, io::make_excerpt;

class table_reader {
 public:
  table_reader(const io::line_reader& lines, const csv_options& settings)
      : lines_(lines), settings_(settings), layout_(io::detect_layout(lines, settings)) {
    for (const std::size_t column : layout_.columns) table_.names.push_back(layout_.names[column]);
    table_.columns.resize(layout_.columns.size());
    table_.has_explicit_order = !settings.columns.empty();
    first_marks_.resize(layout_.columns.size());
  }

  csv_table read() {
    while (const auto line = io::read_csv_line(lines_, settings_.comment_prefix)) {
      if (line->number < layout_.first_data_line) continue;
      if (!line->is_comment() || is_labelled_row(*line)) read_row(*line);
    }
    if (table_.rows() == 0 && !table_.dropped_lines.empty())
      throw_at_line(table_.dropped_lines.front(),
                    "every row has a missing value; select other columns");
    check_decimal_marks();
    check_no_totals_row();
    return std::move(table_);
  }

 private:
  struct occurrence {
    std::size_t line = 0;  ///< 0 if there is none.
    std::string_view field;
  };
  using mark_occurrences = std::array<occurrence, 5>;  ///< Indexed by `decimal_mark`.

  template <class... Arguments>
  [[noreturn]] void throw_at_line(std::size_t line, fmt::format_string<Arguments...> cause,
                                  Arguments&&... arguments) const {
    throw invalid_argument(io::format_location(lines_.source(), line) + ": " +
                           fmt::format(cause, std::forward<Arguments>(arguments)...));
  }

  /// "#1 combo,5" is a row. "# tea,5" may be a row or a comment.
  bool is_labelled_row(const io::csv_line& comment) const {
    if (settings_.comment_prefix || !layout_.could_be_row(comment)) return false;
    if (!comment.has_detached_prefix()) return true;
    throw_at_line(comment.number,
                  "'{}' may be a row or a comment; set comment_prefix (--comment none, or "
                  "--comment '{}')",
                  make_excerpt(comment.text),
                  io::trim(comment.text.substr(0, comment.comment_start)));
  }

  /// Names the option that skips an invalid line, if there is one.
  std::string format_skip_hint(const io::csv_line& line) const {
    if (line.is_comment()) return ". If it is a comment, set comment_prefix (--comment)";
    const std::string_view first_field = get_field(0);
    if (!layout_.common_prefix.empty() && settings_.line_prefix.empty() &&
        (first_field != layout_.common_prefix || layout_.columns.front() == 0)) {
      return fmt::format(
          ". If only lines with this word are data, set line_prefix (--line-prefix '{}')",
          make_excerpt(layout_.common_prefix));
    }
    if (line.number >= layout_.first_numeric_line) {
      const bool is_label = std::ranges::binary_search(layout_.text_columns, 0U);
      const bool has_row_width = fields_.size() >= layout_.min_fields;
      if (has_row_width && (is_label || !io::is_name(first_field)) &&
          io::count_fields(fields_) <= layout_.max_fields)
        return "";
      return fmt::format(". If the table ends here, set terminator (--terminator '{}'){}",
                         get_first_word(line), settings_.block == 0 ? " or block (--block 1)" : "");
    }
    std::string hint =
        fmt::format(". If it is not data, set skip_rows (--skip-rows {})", line.number);
    if (line.number > 1 && std::ranges::all_of(fields_, io::is_name))
      hint += fmt::format("; if it is the header, skip {}", line.number - 1);
    if (settings_.block == 0 && line.number + 1 < layout_.first_numeric_line)
      hint += "; to skip all titles, set block (--block 1)";
    return hint;
  }

  static std::string get_first_word(const io::csv_line& line) {
    const std::string_view text = io::trim(line.text);
    return make_excerpt(text.substr(0, text.find_first_of(" \t,;|", 1)));
  }

  /// A row with too many fields is invalid even if one of them is missing.
  bool should_drop_row(std::size_t field_count) const {
    return settings_.drop_missing && !has_closing_edge_ && field_count <= layout_.max_fields &&
           (fields_.size() >= layout_.min_fields || !io::is_name(fields_.front())) &&
           std::ranges::any_of(layout_.columns, [&](std::size_t column) {
             const std::string_view field = get_field(column);
             return (field.empty() || !io::is_digit(field.front())) && io::is_droppable(field);
           });
  }

  void read_row(const io::csv_line& line) {
    if (!io::split_fields(line.text, layout_.separator, fields_, has_hash_)) {
      throw_at_line(line.number, "a quote is not closed; keep each row on one line{}",
                    format_skip_hint(line));
    }
    if (fields_.size() > layout_.max_fields) remove_shell_label();
    const std::size_t count = io::count_fields(fields_);
    // With one column, "" is how CSV writers distinguish an empty cell from a blank line.
    if (count == 0 && (layout_.max_fields > 1 || io::trim(line.text) != R"("")")) return;
    if (has_closing_edge_)
      throw_at_line(table_.lines.back(), "a value is missing; only the last row may be short");
    has_closing_edge_ = is_closing_edge();
    if (should_drop_row(count)) {
      table_.dropped_lines.push_back(line.number);
      return;
    }
    if (count > layout_.max_fields || (fields_.size() < layout_.min_fields && !has_closing_edge_)) {
      throw_at_line(line.number, "'{}' has {} fields, expected {}; correct or remove it{}",
                    make_excerpt(line.text), count, layout_.min_fields, format_skip_hint(line));
    }
    table_.lines.push_back(line.number);
    last_row_ = line;
    const std::size_t column_count = has_closing_edge_ ? 1 : layout_.columns.size();
    for (std::size_t index = 0; index < column_count; ++index)
      table_.columns[index].push_back(parse_field(index));
    if (layout_.label_column)
      table_.labels.push_back(io::unescape_quotes(get_field(*layout_.label_column)));
  }

  /// NIST's tables mark the row above an absorption edge with "K", or in a compound with "53 K".
  void remove_shell_label() {
    const auto end = fields_.end() - static_cast<std::ptrdiff_t>(layout_.max_fields);
    if (layout_.separator == ' ' && end - fields_.begin() <= 2 && io::is_shell_label(end[-1]))
      fields_.erase(fields_.begin(), end);
  }

  std::string_view get_field(std::size_t column) const {
    return column < fields_.size() ? fields_[column] : std::string_view();
  }

  bool is_closing_edge() const {
    return settings_.closing_edge && layout_.columns.size() > 1 &&
           std::all_of(layout_.columns.begin() + 1, layout_.columns.end(),
                       [&](std::size_t column) { return get_field(column).empty(); });
  }

  /// `index` counts the selected columns.
  double parse_field(std::size_t index) {
    const std::string_view field = get_field(layout_.columns[index]);
    if (has_decimal_point_) {  // No further standard number can affect `check_decimal_marks`.
      if (const std::optional<double> value = io::parse_standard_number(field)) return *value;
    }
    const std::optional<io::csv_number> number = io::parse_number(field, group_mark_);
    if (!number) throw_invalid_field(index);
    occurrence& first = first_marks_[index][static_cast<std::size_t>(number->mark)];
    if (first.line == 0) {
      first = {last_row_.number, field};
      has_decimal_point_ = has_decimal_point_ || is_decimal_point(number->mark);
    }
    return number->value;
  }

  bool is_decimal_point(decimal_mark mark) const {
    return mark == decimal_mark::point || (mark == decimal_mark::point_or_thousands &&
                                           (settings_.decimal_point || layout_.separator == ','));
  }

  [[noreturn]] void throw_invalid_field(std::size_t index) const {
    const std::size_t line = last_row_.number;
    const std::string name = make_excerpt(table_.names[index]);
    const std::string_view text = get_field(layout_.columns[index]);
    const std::string hint = format_skip_hint(last_row_);
    constexpr const char* drop_remedy = "fill it in, or set drop_missing (--drop-missing)";
    if (text.empty()) throw_at_line(line, "column {} is empty; {}{}", name, drop_remedy, hint);
    const char* remedy = "write it like 1234.5, or remove the row";
    if (io::is_droppable(text)) remedy = drop_remedy;
    if (io::is_name(text)) remedy = "remove the row, or select other columns";
    if (io::has_digit_groups(text, '.')) remedy = "set decimal_comma (--decimal-comma)";
    if (io::has_digit_groups(text, ',')) remedy = "set decimal_point (--decimal-point)";
    throw_at_line(line, "'{}' in column {} is not a finite number; {}{}", make_excerpt(text), name,
                  remedy, hint);
  }

  const occurrence& get_first(std::size_t index, decimal_mark mark) const {
    return first_marks_[index][static_cast<std::size_t>(mark)];
  }

  /// The first occurrence of `mark` in any column, or if there is none, of `fallback`.
  occurrence find_first(decimal_mark mark, std::optional<decimal_mark> fallback = {}) const {
    occurrence first;
    for (std::size_t index = 0; index < first_marks_.size(); ++index) {
      const occurrence& other = get_first(index, mark);
      if (other.line != 0 && (first.line == 0 || other.line < first.line)) first = other;
    }
    return first.line == 0 && fallback ? find_first(*fallback) : first;
  }

  /// Points that all precede three digits may group thousands in a file that is separated by
  /// semicolons, or in a column that also has integers, as in 500, 1.000, 2.000. Single digits
  /// beside 6.288 are decimals whose trailing zeros were omitted.
  bool may_points_group_thousands(std::size_t index) const {
    constexpr double min_grouped = 1000;
    const auto is_ungrouped = [](double value) { return std::abs(value) >= min_grouped; };
    const auto is_long_integer = [](double x) { return std::abs(x) >= 10 && std::floor(x) == x; };
    const std::vector<double>& values = table_.columns[index];
    const occurrence& point = get_first(index, decimal_mark::point_or_thousands);
    if (has_decimal_point_ || point.line == 0 || std::ranges::any_of(values, is_ungrouped))
      return false;
    if (layout_.separator == ';' && layout_.max_fields > 1) return true;
    return get_first(index, decimal_mark::none).line != 0 &&
           (point.field.ends_with('0') || std::ranges::any_of(values, is_long_integer));
  }

  [[noreturn]] void throw_ambiguous_mark(const char* mark_name, const occurrence& number) const {
    throw_at_line(number.line,
                  "the {} in '{}' may be a decimal mark or group thousands; set decimal_point "
                  "(--decimal-point) or decimal_comma (--decimal-comma)",
                  mark_name, make_excerpt(number.field));
  }

  void check_decimal_marks() const {
    const occurrence point = find_first(decimal_mark::point, decimal_mark::point_or_thousands);
    const occurrence comma = find_first(decimal_mark::comma, decimal_mark::comma_or_thousands);
    if ((point.line != 0 || settings_.decimal_point) &&
        (comma.line != 0 || settings_.decimal_comma)) {
      const bool is_comma_suspect =
          point.line == 0 || io::has_digit_groups(comma.field, ',') ||
          (comma.line > point.line && !io::has_digit_groups(point.field, '.'));
      const occurrence& suspect = is_comma_suspect ? comma : point;
      throw_at_line(
          suspect.line,
          "'{}' mixes points and commas; use one decimal mark, and if the other groups "
          "thousands, set decimal_point (--decimal-point) or decimal_comma (--decimal-comma)",
          make_excerpt(suspect.field));
    }
    if (comma.line != 0 && find_first(decimal_mark::comma).line == 0 && !settings_.decimal_comma)
      throw_ambiguous_mark("comma", comma);
    for (std::size_t index = 0; index < first_marks_.size(); ++index) {
      if (may_points_group_thousands(index))
        throw_ambiguous_mark("point", get_first(index, decimal_mark::point_or_thousands));
    }
  }

  /// A row of totals parses as data if its caption is a label or in a column that is not selected.
  void check_no_totals_row() const {
    const auto ends_with_sum = [](const std::vector<double>& column) {
      constexpr std::size_t min_terms = 2;
      constexpr double relative_tolerance = 0.01;  // The total may be rounded.
      if (column.size() <= min_terms) return false;
      const double sum = std::accumulate(column.begin(), column.end() - 1, 0.0);
      return std::abs(column.back() - sum) < relative_tolerance * std::abs(sum);
    };
    const std::string text = io::to_lowercase(last_row_.text.substr(last_row_.comment_start));
    const bool has_caption = text.find("total") != std::string::npos || text.starts_with("sum") ||
                             text.starts_with("\"sum");
    if ((!table_.labels.empty() && io::is_totals_caption(table_.labels.back())) ||
        (has_caption && std::ranges::any_of(table_.columns, ends_with_sum))) {
      throw_at_line(
          last_row_.number,
          "this is a row of totals; set terminator (--terminator '{}'), or rename it if it is data",
          get_first_word(last_row_));
    }
  }

  io::line_reader lines_;
  bool has_hash_ = lines_.text().find('#') != std::string_view::npos;  ///< Saves a scan per row.
  io::csv_line last_row_;
  const csv_options& settings_;
  io::csv_layout layout_;
  csv_table table_;
  io::field_list fields_;
  char group_mark_ = io::get_group_mark(settings_);
  std::vector<mark_occurrences> first_marks_;  ///< For each selected column.
  bool has_decimal_point_ = false;  ///< Whether a point has occurred that cannot group thousands.
  bool has_closing_edge_ = false;
};

csv_table read_selected_lines(const io::line_reader& lines, csv_options settings) {
  if (!io::has_line_selection(settings)) return table_reader(lines, settings).read();
  const io::line_selection selection = io::select_lines(lines, settings);
  settings.skip_rows = selection.skip_rows;
  try {
    return table_reader({selection.text, lines.source(), 0, /*splits_at_cr=*/false}, settings)
        .read();
  } catch (const invalid_argument& failure) {
    throw invalid_argument(failure.what() + selection.block_hint);
  }
}

}  // namespace

csv_table parse_csv(std::string_view text, const csv_options& settings, std::string source) {
  if (settings.decimal_point && settings.decimal_comma)
    throw invalid_argument("decimal_point and decimal_comma exclude each other; set only one");
  constexpr char dos_end_of_file = '\x1a';
  if (text.ends_with(dos_end_of_file)) text.remove_suffix(1);
  // Between LFs a CR is whitespace: `paste` leaves one inside each row of CRLF input.
  const bool has_lf = text.substr(0, text.size() - 1).find('\n') != std::string_view::npos;
  io::line_reader lines(text, source, 0, !has_lf);
  // A first line such as sep=; is addressed to Excel.
  if (io::line_reader(lines).read_line().value_or("").starts_with("sep=")) lines.read_line();
  csv_table table = read_selected_lines(lines, settings);
  table.source = std::move(source);
  return table;
}

csv_table read_csv(const std::string& path, const csv_options& settings) {
  io::input_file file = io::open_text_file(path);
  return parse_csv(io::read_text(file, max_csv_bytes), settings, file.name());
}

}  // namespace entrodraw
