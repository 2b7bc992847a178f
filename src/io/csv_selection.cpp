#include "io/csv_selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/error.hpp>

#include "io/csv_field.hpp"
#include "io/csv_text.hpp"

namespace entrodraw::io {
namespace {

/// The rest of `line` after `prefix`, which must not end inside a word or a number: the prefix -1
/// does not match -1.5.
std::optional<std::string_view> strip_line_prefix(std::string_view line, std::string_view prefix) {
  const auto is_word_character = [](char c) {
    return is_digit(c) || is_ascii_letter(c) || c == '.' || c == '_';
  };
  line = trim(line);
  prefix = trim(prefix);
  if (prefix.empty() || !line.starts_with(prefix)) return std::nullopt;
  line.remove_prefix(prefix.size());
  if (!line.empty() && is_word_character(line.front()) && is_word_character(prefix.back()))
    return std::nullopt;
  line = trim(line);
  return line.find_first_of(",;|:=") == 0 ? line.substr(1) : line;
}

/// Distinguishes rows from titles without the separator, which may differ between blocks.
class row_classifier {
 public:
  explicit row_classifier(const csv_options& settings) : settings_(settings) {}

  /// A row has more values than words. If they tie, as in "Run 2", a line that interrupts the rows
  /// may be an invalid row, so it is a title only if an earlier title has the same first word.
  bool is_row(const csv_line& line, bool follows_row) {
    if (!settings_.line_prefix.empty())
      return strip_line_prefix(line.text, settings_.line_prefix).has_value();
    if (line.is_comment()) return false;
    const std::string_view text = trim(line.text);
    const std::size_t delimiter = text.find_first_of(";|\t");
    char separator = delimiter == std::string_view::npos ? ',' : text[delimiter];
    split_fields(text, separator, fields_);
    const bool has_number_field = std::ranges::any_of(fields_, is_number);
    if (!has_number_field) split_fields(text, separator = ' ', fields_);
    std::erase(fields_, std::string_view());
    if (fields_.empty() || is_totals_caption(fields_.front())) return false;
    const auto value_count = std::ranges::count_if(fields_, is_value_field);
    const auto word_count = std::ranges::count_if(fields_, [](std::string_view field) {
      return !is_value_field(field) &&
             (is_name(field) || std::ranges::any_of(field, is_ascii_letter));
    });
    if (value_count > word_count || (has_number_field && separator != ' ')) return true;
    if (follows_row && word_count == 0 && std::ranges::any_of(text, is_digit)) return true;
    if (value_count > 0 && value_count == word_count &&
        (is_number(fields_.front()) || (follows_row && !title_words_.contains(fields_.front()))))
      return true;
    // As in "3 not measured", unless titles here are like "10 MeV beam".
    if (follows_row && is_number(fields_.front()) && std::ranges::none_of(title_words_, is_number))
      return true;
    title_words_.insert(fields_.front());
    return false;
  }

 private:
  static bool is_number(std::string_view field) { return parse_number(field).has_value(); }
  static bool is_value_field(std::string_view field) {
    return is_number(field) || is_missing_value(field);
  }

  const csv_options& settings_;
  field_list fields_;
  std::set<std::string_view> title_words_;
};

/// What lies between two rows, in ascending precedence.
enum class row_gap : std::uint8_t { none, comment, blank_line, title_or_blank_lines };

/// Line numbers of consecutive rows.
struct row_run {
  row_gap gap_above = row_gap::none;
  std::size_t first_title = 0;  ///< Of the nearest titles or comments above; they may be a header.
  std::size_t last_title = 0;
  std::size_t first_row = 1;
  std::size_t last_row = std::numeric_limits<std::size_t>::max();
};

std::vector<row_run> find_row_runs(line_reader lines, const csv_options& settings) {
  std::vector<row_run> runs;
  row_classifier classifier(settings);
  row_run next;
  std::size_t previous_line = 0;
  while (const std::optional<csv_line> line = read_csv_line(lines, settings.comment_prefix)) {
    const std::size_t blank_count = line->number - std::exchange(previous_line, line->number) - 1;
    const auto raise_gap = [&](row_gap gap) { next.gap_above = std::max(next.gap_above, gap); };
    if (blank_count > 0)
      raise_gap(blank_count == 1 ? row_gap::blank_line : row_gap::title_or_blank_lines);
    const bool is_disabled_row = !settings.line_prefix.empty() && line->is_comment() &&
                                 line->text.find(settings.line_prefix) != std::string_view::npos;
    if (is_disabled_row) continue;
    const bool follows_row = !runs.empty() && next.gap_above == row_gap::none;
    if (line->number <= settings.skip_rows || !classifier.is_row(*line, follows_row)) {
      raise_gap(line->is_comment() ? row_gap::comment : row_gap::title_or_blank_lines);
      if (next.first_title == 0 || next.last_title < next.first_row)
        next.first_title = line->number;
      next.last_title = line->number;
      next.first_row = line->number;
      continue;
    }
    if (!follows_row) {
      next.first_row = line->number;
      runs.push_back(next);
    }
    runs.back().last_row = line->number;
    next.gap_above = row_gap::none;
  }
  return runs;
}

/// Only the kind of gap with the highest precedence in the file separates blocks, so that a comment
/// or a blank line inside a block does not truncate it.
std::vector<row_run> find_blocks(const line_reader& lines, const csv_options& settings) {
  std::vector<row_run> runs = find_row_runs(lines, settings);
  if (!runs.empty()) runs.front().gap_above = row_gap::none;
  row_gap separating_gap = row_gap::none;
  for (const row_run& run : runs) separating_gap = std::max(separating_gap, run.gap_above);
  std::vector<row_run> blocks;
  for (const row_run& run : runs) {
    if (blocks.empty() || run.gap_above == separating_gap) blocks.push_back(run);
    blocks.back().last_row = run.last_row;
  }
  return blocks;
}

std::string format_block_hint(const std::vector<row_run>& blocks) {
  constexpr std::size_t max_listed = 12;
  if (blocks.size() < 2) return "";
  std::string hint = ". The blocks start at lines ";
  for (std::size_t i = 0; i < std::min(blocks.size(), max_listed); ++i)
    hint += fmt::format("{}{}", i == 0 ? "" : ", ", blocks[i].first_row);
  return blocks.size() > max_listed ? hint + ", ..." : hint;
}

/// Removing the text between rows would hide that they are two tables, such as two histograms.
void require_one_block(const line_reader& lines, const csv_options& settings,
                       std::size_t last_line) {
  if (settings.line_prefix.empty() || settings.block != 0 || settings.merge_blocks) return;
  const std::vector<row_run> blocks = find_blocks(lines, settings);
  if (blocks.size() < 2 || blocks[1].first_row > last_line ||
      blocks[1].gap_above != row_gap::title_or_blank_lines)
    return;
  throw invalid_argument(fmt::format(
      "{}: other lines separate the rows that start with '{}' into {} blocks; set block (--block) "
      "to read one, or merge_blocks (--merge-blocks) to read all as one table{}",
      lines.source(), make_excerpt(settings.line_prefix), blocks.size(),
      format_block_hint(blocks)));
}

}  // namespace

line_selection select_lines(const line_reader& lines, const csv_options& settings) {
  const bool has_prefix = !settings.line_prefix.empty();
  const auto blocks = settings.block == 0 ? std::vector<row_run>() : find_blocks(lines, settings);
  if (settings.block > blocks.size()) {
    throw invalid_argument(fmt::format(
        "{}: block (--block) is {}, but the file has {} block{} of rows{}", lines.source(),
        settings.block, blocks.size(), blocks.size() == 1 ? "" : "s", format_block_hint(blocks)));
  }
  const row_run block = settings.block == 0 ? row_run{} : blocks[settings.block - 1];
  line_selection selection{std::string(lines.line_number(), '\n'),
                           std::max(settings.skip_rows, block.first_row - 1),
                           format_block_hint(blocks)};
  bool has_row = false;
  bool has_terminator = false;
  std::size_t last_line = 0;
  for (line_reader reader = lines; std::optional<std::string_view> line = reader.read_line();) {
    const std::size_t number = reader.line_number();
    const bool is_skipped = number <= selection.skip_rows;
    has_terminator = has_row && strip_line_prefix(*line, settings.terminator);
    if (has_terminator) break;
    last_line = number;
    if (number > block.last_row) continue;
    if (has_prefix) line = strip_line_prefix(*line, settings.line_prefix);
    const bool is_title = number >= block.first_title && number <= block.last_title;
    if (line && (number >= block.first_row || is_title)) selection.text += *line;
    selection.text += '\n';
    has_row = has_row || (line && !is_skipped && std::ranges::any_of(*line, is_digit));
  }
  require_one_block(lines, settings, last_line);
  if (has_prefix && !has_row) {
    throw invalid_argument(fmt::format(
        "{}: no line has numbers after '{}'; set line_prefix (--line-prefix) to the first word of "
        "the rows",
        lines.source(), make_excerpt(settings.line_prefix)));
  }
  if (has_row && !has_terminator && !settings.terminator.empty()) {
    throw invalid_argument(fmt::format(
        "{}: no line after the rows starts with '{}'; the file is truncated, or terminator "
        "(--terminator) is wrong",
        lines.source(), make_excerpt(settings.terminator)));
  }
  return selection;
}

}  // namespace entrodraw::io
