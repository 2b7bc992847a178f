#include "io/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <utility>

#include <entrodraw/error.hpp>

#include "io/csv_field.hpp"
#include "io/csv_sample.hpp"

namespace entrodraw::io {
namespace {

/// Whether `predicate` holds for a field in any of `columns`.
bool has_field(const field_list& fields, const std::vector<std::size_t>& columns,
               const auto& predicate) {
  return std::ranges::any_of(columns, [&](std::size_t column) {
    return column < fields.size() && predicate(fields[column]);
  });
}

/// A number, valid or not, or a marker of a missing one.
bool is_value(std::string_view field) { return !field.empty() && !is_name(field); }

/// A row such as "----- -----", which underlines a header.
bool is_underline(const sample_row& row) {
  constexpr std::size_t min_length = 4;  // Fewer dashes may mark a missing value.
  return !row.has_open_quote && std::ranges::all_of(row.fields, [](std::string_view field) {
    return field.size() >= min_length && field.find_first_not_of("-=_+ ") == std::string_view::npos;
  });
}

class layout_detector {
 public:
  layout_detector(const line_reader& lines, const csv_options& settings)
      : sample_(read_sample(lines, settings)), settings_(settings), source_(lines.source()) {}

  csv_layout detect() {
    check_width();
    classify_columns();
    const std::size_t numeric_row = find_first_numeric_row();
    remove_bracketed_units(numeric_row);
    const std::optional<std::size_t> header = find_header(numeric_row);
    layout_.separator = sample_.separator;
    layout_.first_numeric_line = sample_.rows[numeric_row].line.number;
    layout_.first_data_line = find_first_data_line(header, numeric_row);
    name_columns(header ? sample_.rows[*header].fields : field_list{});
    check_separator(header, numeric_row);
    select_columns();
    find_common_prefix();
    return std::move(layout_);
  }

 private:
  template <class Error = invalid_argument, class... Arguments>
  [[noreturn]] void throw_error(fmt::format_string<Arguments...> cause,
                                Arguments&&... arguments) const {
    throw Error(
        fmt::format("{}: {}", source_, fmt::format(cause, std::forward<Arguments>(arguments)...)));
  }

  void check_width() const {
    if (sample_.rows.empty()) throw_error("the file has no rows; give numbers in columns");
    const csv_line& last = sample_.rows.back().line;
    if (last.number <= settings_.skip_rows)
      throw_error("no row follows the {} lines of skip_rows (--skip-rows); skip fewer",
                  settings_.skip_rows);
    if (sample_.width == 0) {
      throw_error(
          "no row up to line {} ('{}') contains a number; give plain numbers in columns, "
          "or after a long preamble set skip_rows (--skip-rows) or block (--block)",
          last.number, make_excerpt(last.text));
    }
    if (sample_.width > max_csv_columns)
      throw_error<limit_exceeded>("the file exceeds {} columns; keep fewer", max_csv_columns);
  }

  bool is_number(std::string_view field) const {
    return parse_number(field, get_group_mark(settings_)).has_value();
  }

  /// A column is numeric if half of the typical rows have a number in it, or no column has more.
  void classify_columns() {
    std::vector<std::size_t> number_counts(sample_.width);
    is_used_.resize(sample_.width);
    std::size_t row_count = 0;
    for (const sample_row& row : sample_.rows) {
      if (!sample_.is_typical(row)) continue;
      ++row_count;
      layout_.min_fields = std::max(layout_.min_fields, count_fields(row.fields));
      for (std::size_t column = 0; column < sample_.width; ++column) {
        if (is_number(row.fields[column])) ++number_counts[column];
        if (!row.fields[column].empty()) is_used_[column] = true;
      }
    }
    const std::size_t min_count = std::min((row_count + 1) / 2, std::ranges::max(number_counts));
    for (std::size_t column = 0; column < sample_.width; ++column) {
      if (number_counts[column] >= min_count) {
        layout_.numeric_columns.push_back(column);
      } else if (is_used_[column]) {
        layout_.text_columns.push_back(column);
      }
    }
  }

  /// The first row with a number in every numeric column, or else the first with any number.
  std::size_t find_first_numeric_row() const {
    auto found = std::ranges::find_if(sample_.rows, [&](const sample_row& row) {
      return row.number_count > 0 && row.fields.size() >= layout_.min_fields &&
             count_fields(row.fields) <= sample_.width &&
             !has_field(row.fields, layout_.numeric_columns,
                        [&](std::string_view field) { return !is_number(field); });
    });
    if (found == sample_.rows.end())
      found = std::ranges::find_if(sample_.rows, &sample_row::number_count);
    return static_cast<std::size_t>(found - sample_.rows.begin());
  }

  /// Spaces split the header "E (MeV) flux (1/s)" into more fields than the table has columns.
  void remove_bracketed_units(std::size_t numeric_row) {
    if (sample_.separator != ' ') return;
    for (sample_row& row : std::span(sample_.rows).first(numeric_row)) {
      if (row.number_count > 0 || row.fields.size() <= sample_.width) continue;
      std::erase_if(row.fields, [](std::string_view field) {
        return field.starts_with('(') || field.starts_with('[');
      });
    }
  }

  bool has_table_width(const sample_row& row) const {
    const std::size_t width = count_fields(row.fields);
    return width >= layout_.min_fields && width <= sample_.width;
  }

  /// Whether the numeric columns hold a name, and neither a number nor a missing value.
  bool could_be_header(const sample_row& row) const {
    // With one column, only its last word distinguishes the cell "about 4" from a header.
    const std::string_view text = trim(row.line.text);
    if (sample_.width == 1 && is_number(text.substr(text.rfind(' ') + 1))) return false;
    return has_table_width(row) && has_field(row.fields, layout_.numeric_columns, is_name) &&
           !has_field(row.fields, layout_.numeric_columns, [&](std::string_view field) {
             return is_number(field) || is_missing_value(field);
           });
  }

  /// Whether the numeric columns hold values and no name, so that no header can follow.
  bool has_only_values(const sample_row& row) const {
    return has_table_width(row) && has_field(row.fields, layout_.numeric_columns, is_value) &&
           !has_field(row.fields, layout_.numeric_columns, is_name) && !is_underline(row);
  }

  bool is_commented_row(const sample_row& row) const {
    return row.line.is_comment() && has_only_values(row);
  }

  /// Whether a row has a different name above each of several columns of numbers, so that it cannot
  /// be data.
  bool has_only_names(const sample_row& row) const {
    const auto names = std::span(row.fields).first(std::min(row.fields.size(), sample_.width));
    return layout_.numeric_columns.size() > 1 && layout_.text_columns.empty() &&
           std::ranges::all_of(names, is_name) &&
           std::ranges::adjacent_find(names) == names.end() && !is_units_row(row);
  }

  /// The first of several candidates is the header, since the others could be data. The lines above
  /// a blank row, or above a row that cannot be data, are titles.
  std::optional<std::size_t> find_first_header(std::size_t start, std::size_t end) const {
    std::optional<std::size_t> header;
    bool is_new_block = true;
    for (std::size_t index = start; index < end; ++index) {
      const sample_row& row = sample_.rows[index];
      is_new_block = is_new_block || row.follows_blank_row;
      if (row.line.is_comment()) continue;
      if (has_only_values(row) && !row.is_excluded) break;
      if (could_be_header(row) && (std::exchange(is_new_block, false) || has_only_names(row)))
        header = index;
    }
    return header;
  }

  /// Above `numeric_row`: the nearest row with a requested name, else a plain row that follows
  /// `skip_rows`, else one among them, else a comment directly above the first row of data.
  std::optional<std::size_t> find_header(std::size_t numeric_row) const {
    const std::vector<sample_row>& rows = sample_.rows;
    for (std::size_t index = numeric_row; index-- > 0;) {
      if (has_table_width(rows[index]) && rows[index].requested_name_count > 0 &&
          !is_commented_row(rows[index])) {
        return index;
      }
    }
    std::size_t start = 0;
    while (rows[start].line.number <= settings_.skip_rows) ++start;
    if (const auto header = find_first_header(start, numeric_row)) return header;
    if (const auto header = find_first_header(0, start)) return header;
    while (start < numeric_row && (rows[start].is_excluded || is_title(rows[start]))) ++start;
    while (start > 0 && (is_underline(rows[start - 1]) || is_commented_row(rows[start - 1])))
      --start;
    if (start > 0 && rows[start - 1].line.is_comment() && could_be_header(rows[start - 1]))
      return start - 1;
    return std::nullopt;
  }

  /// Without a header, a line is a title only if none of its fields fits its column.
  bool is_title(const sample_row& row) const {
    if (is_underline(row)) return true;
    if (row.has_open_quote) return false;
    if (count_fields(row.fields) <= sample_.width)
      return layout_.text_columns.empty() && std::ranges::none_of(row.fields, is_value);
    // Spaces also split "Run 7 of May", which has too few values for a row.
    const bool is_sentence = sample_.separator == ' ' && is_name(row.fields.front());
    const std::size_t min_values = is_sentence ? layout_.numeric_columns.size() : 1;
    return std::cmp_less(std::ranges::count_if(row.fields, is_value), min_values);
  }

  /// Whether the numeric columns hold a known unit and no value, and the others hold no label.
  bool is_units_row(const sample_row& row) const {
    const auto is_filled = [](std::string_view field) { return !field.empty() && field != "-"; };
    const auto is_label = [&](std::string_view field) {
      return is_filled(field) && to_lowercase(field) != "unit" && to_lowercase(field) != "units";
    };
    return !row.has_open_quote && !has_field(row.fields, layout_.text_columns, is_label) &&
           has_field(row.fields, layout_.numeric_columns, is_unit) &&
           !has_field(row.fields, layout_.numeric_columns, [&](std::string_view field) {
             return is_filled(field) && is_value(field) && !is_unit(field);
           });
  }

  /// The line after the header and its units, or without a header after the titles.
  std::size_t find_first_data_line(std::optional<std::size_t> header,
                                   std::size_t numeric_row) const {
    std::size_t last_line = header ? sample_.rows[*header].line.number : 0;
    for (std::size_t index = header ? *header + 1 : 0; index < numeric_row; ++index) {
      const sample_row& row = sample_.rows[index];
      if (row.is_excluded) continue;
      if (!(header ? is_units_row(row) || is_underline(row) : is_title(row))) break;
      last_line = row.line.number;
    }
    return std::max(last_line, settings_.skip_rows) + 1;
  }

  /// Whether the caller's selection is impossible in a file with one column.
  bool needs_several_columns() const {
    const std::vector<std::string>& keys = settings_.columns;
    const bool has_later_key = keys.size() == 1 && layout_.names.size() > 1 &&
                               find_column_if_present(keys.front()).value_or(0) > 0;
    return settings_.has_several_columns || settings_.closing_edge || keys.size() > 1 ||
           !settings_.label_column.empty() || has_later_key;
  }

  /// Whether the lines above the numbers show that the separator splits columns.
  bool has_column_evidence(std::optional<std::size_t> header, std::size_t numeric_row) const {
    // A header of the same width decides, unless its comma is punctuation, as in "Mass, GeV".
    if (header && sample_.rows[*header].line.text.find(", ") == std::string_view::npos) return true;
    const bool has_single_name = numeric_row > 0 && !sample_.rows[numeric_row - 1].is_excluded &&
                                 sample_.rows[numeric_row - 1].fields.size() == 1;
    return sample_.separator == ' ' && !has_single_name;
  }

  /// Rows like 1812,28 or 1,812.28 or 1 812 may each be one number that the separator splits.
  void check_separator(std::optional<std::size_t> header, std::size_t numeric_row) const {
    if (settings_.separator != 0 || settings_.decimal_comma || needs_several_columns()) return;
    const sample_row* split_row = nullptr;
    bool has_leading_zero = false;
    for (const sample_row& row : sample_.rows) {
      if (!sample_.is_typical(row)) continue;
      const std::string_view text = trim(row.line.text);
      const bool is_grouped = std::ranges::any_of(
          std::string_view(",. "), [&](char mark) { return has_digit_groups(text, mark); });
      if (sample_.width > 1 && !is_grouped && !parse_number(text)) return;
      const bool has_bare_comma = text.find(',') != std::string_view::npos && parse_number(text) &&
                                  !settings_.decimal_point;
      if (split_row == nullptr && (sample_.width > 1 || has_bare_comma)) split_row = &row;
      const std::string_view last = row.fields.back();
      if (last.size() > 1 && last[0] == '0' && is_digit(last[1])) has_leading_zero = true;
    }
    if (split_row == nullptr) return;
    if (sample_.width > 1 && !has_leading_zero && has_column_evidence(header, numeric_row)) return;
    throw invalid_argument(fmt::format(
        "{}: '{}' may be one number or two; for columns set separator (--separator {}); for one "
        "number set decimal_comma (--decimal-comma), or remove any digit grouping",
        format_location(source_, split_row->line.number), make_excerpt(split_row->line.text),
        sample_.separator == ' ' ? "space" : ","));
  }

  void name_columns(const field_list& header) {
    layout_.max_fields = std::max(layout_.min_fields, count_fields(header));
    for (std::size_t column = 0; column < layout_.max_fields; ++column) {
      const bool is_named = column < header.size() && !header[column].empty();
      layout_.names.push_back(is_named ? unescape_quotes(header[column])
                                       : std::to_string(column + 1));
      if (is_named) is_used_[column] = true;
      if (!is_named && !header.empty() && is_used_[column]) unnamed_column_ = column;
    }
  }

  std::string format_names() const {
    constexpr std::size_t max_length = 200;
    std::string list;
    for (const std::string& name : layout_.names) {
      if (list.size() > max_length) return list + ", ...";
      list += (list.empty() ? "" : ", ") + make_excerpt(name);
    }
    return list;
  }

  /// Matches `key` as an exact name, then as a name in any case, then as a column number.
  std::optional<std::size_t> find_column_if_present(const std::string& key) const {
    const auto& names = layout_.names;
    for (const bool is_exact : {true, false}) {
      const auto is_match = [&](const std::string& name) {
        return is_exact ? name == key : to_lowercase(name) == to_lowercase(key);
      };
      const auto count = std::ranges::count_if(names, is_match);
      if (count > 1) throw_error("{} columns are '{}'; select by number", count, make_excerpt(key));
      if (count == 1)
        return static_cast<std::size_t>(std::ranges::find_if(names, is_match) - names.begin());
    }
    const std::size_t number = parse_column_number(key).value_or(0);
    if (number >= 1 && number <= names.size()) return number - 1;
    return std::nullopt;
  }

  std::size_t find_column(const std::string& key) const {
    if (const std::optional<std::size_t> column = find_column_if_present(key)) return *column;
    throw_error(
        "there is no column '{}'; select from {}, or set skip_rows (--skip-rows) to the line "
        "number of the header",
        make_excerpt(key), format_names());
  }

  void select_columns() {
    if (!settings_.label_column.empty()) layout_.label_column = find_column(settings_.label_column);
    for (const std::string& key : settings_.columns) layout_.columns.push_back(find_column(key));
    if (!settings_.columns.empty()) return;
    if (unnamed_column_ && unnamed_column_ != layout_.label_column) {
      throw_error("column {} has no name and may be a row index; select columns from {}",
                  *unnamed_column_ + 1, format_names());
    }
    for (std::size_t column = 0; column < layout_.max_fields; ++column) {
      if (is_used_[column] && column != layout_.label_column) layout_.columns.push_back(column);
    }
  }

  /// In a macro no line starts with a number, and one command is repeated with several.
  void find_common_prefix() {
    if (sample_.separator != ' ') return;
    std::map<std::string_view, std::size_t> counts;
    for (const sample_row& row : sample_.rows) {
      if (row.number_count == 0) continue;
      if (!is_name(row.fields.front())) return;
      if (row.number_count > 1 || row.fields.size() == 2) ++counts[row.fields.front()];
    }
    const auto best = std::ranges::max_element(counts, {}, [](auto& item) { return item.second; });
    if (best != counts.end() && best->second > 1) layout_.common_prefix = best->first;
  }

  line_sample sample_;
  const csv_options& settings_;
  std::string_view source_;
  std::vector<bool> is_used_;  ///< Whether a column has a name or any nonempty field.
  std::optional<std::size_t> unnamed_column_;
  csv_layout layout_;
};

}  // namespace

bool csv_layout::could_be_row(const csv_line& comment) const {
  if (text_columns.empty() && !label_column) return false;
  field_list fields;
  split_fields(comment.text, separator, fields);
  const auto first = std::ranges::find_if_not(fields, &std::string_view::empty);
  const auto column = static_cast<std::size_t>(first - fields.begin());
  if (first == fields.end() ||
      (column != label_column && !std::ranges::binary_search(text_columns, column)))
    return false;
  *first = "label";
  if (comment.has_detached_prefix()) {
    return fields.size() >= min_fields && count_fields(fields) <= max_fields &&
           has_field(fields, numeric_columns, std::not_fn(is_name));
  }
  return (separator != ' ' && fields.size() >= min_fields) || std::ranges::any_of(fields, is_value);
}

csv_layout detect_layout(const line_reader& lines, const csv_options& settings) {
  return layout_detector(lines, settings).detect();
}

}  // namespace entrodraw::io
