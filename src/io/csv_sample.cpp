#include "io/csv_sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <entrodraw/error.hpp>

namespace entrodraw::io {
namespace {

/// In order of preference, which breaks ties.
constexpr std::string_view separators = ";\t,| ";

/// Returns rows without fields. Of consecutive excluded lines, only the last few are kept.
std::vector<sample_row> read_first_lines(line_reader reader, const csv_options& settings,
                                         bool are_comments_labels) {
  constexpr std::size_t max_lines = 2000;
  constexpr std::size_t max_bytes = std::size_t{1} << 21;
  constexpr std::ptrdiff_t max_excluded_run = 32;
  std::vector<sample_row> rows;
  std::ptrdiff_t excluded_run = 0;
  std::size_t previous_line = 0;
  for (std::size_t bytes = 0; rows.size() < max_lines && bytes < max_bytes;) {
    std::optional<csv_line> line = read_csv_line(reader, settings.comment_prefix);
    if (!line) break;
    if (are_comments_labels && !line->has_detached_prefix() &&
        std::ranges::any_of(line->text, is_digit))
      line->comment_start = 0;
    sample_row& row = rows.emplace_back();
    row.line = *line;
    row.is_excluded = line->is_comment() || line->number <= settings.skip_rows;
    row.follows_blank_row = line->number > std::exchange(previous_line, line->number) + 1;
    bytes += line->text.size();
    excluded_run = row.is_excluded ? excluded_run + 1 : 0;
    if (excluded_run <= max_excluded_run) continue;
    const auto oldest = rows.end() - excluded_run--;
    bytes -= oldest->line.text.size();
    rows.erase(oldest);
  }
  return rows;
}

/// In lowercase, without column numbers.
std::set<std::string> get_requested_names(const csv_options& settings) {
  std::set<std::string> names{to_lowercase(settings.label_column)};
  for (const std::string& key : settings.columns) names.insert(to_lowercase(key));
  std::erase_if(names,
                [](const std::string& key) { return key.empty() || parse_column_number(key); });
  return names;
}

/// Sets the counts of numbers and of requested names in `row`, and returns the count of words.
std::ptrdiff_t classify_fields(sample_row& row, const std::set<std::string>& names,
                               const csv_options& settings) {
  std::ptrdiff_t word_count = 0;
  for (const std::string_view field : row.fields) {
    if (field.empty()) continue;
    const bool is_number = parse_number(field, get_group_mark(settings)).has_value();
    if (!is_number && !names.empty() && names.contains(to_lowercase(unescape_quotes(field))))
      ++row.requested_name_count;
    if (row.is_excluded) continue;
    row.number_count += is_number ? 1 : 0;
    word_count += is_number ? 0 : 1;
  }
  row.requested_name_count = std::min(row.requested_name_count, names.size());
  return word_count;
}

line_sample split_lines(const std::vector<sample_row>& rows, char separator,
                        const csv_options& settings) {
  const std::set<std::string> names = get_requested_names(settings);
  line_sample sample{separator, {}, 0, {}, 0};
  std::map<std::size_t, decltype(line_sample::score)> score_by_width;
  bool was_blank = false;
  for (sample_row row : rows) {
    row.has_open_quote =
        !split_fields(row.line.text.substr(row.line.comment_start), separator, row.fields);
    const bool is_blank = !row.has_open_quote && count_fields(row.fields) == 0;
    if (std::exchange(was_blank, is_blank)) row.follows_blank_row = true;
    if (is_blank) continue;
    const std::ptrdiff_t word_count = classify_fields(row, names, settings);
    sample.requested_name_count = std::max(sample.requested_name_count, row.requested_name_count);
    if (row.number_count > 0) {
      auto& score = score_by_width[row.fields.size()];
      score = {score.first + row.number_count, score.second - word_count};
      if (score > sample.score) {
        sample.score = score;
        sample.width = row.fields.size();
      }
    }
    sample.rows.push_back(std::move(row));
  }
  return sample;
}

/// Splitting a field raises the count of numbers, so a higher score alone does not decide.
bool is_better(const line_sample& candidate, const line_sample& best, const csv_options& settings) {
  if (candidate.separator == ',' && settings.decimal_comma && best.width != 0) return false;
  if (candidate.requested_name_count != best.requested_name_count)
    return candidate.requested_name_count > best.requested_name_count;
  const auto count_full_rows = [](const line_sample& sample) {
    return std::ranges::count_if(sample.rows, [&](auto& row) {
      return !row.is_excluded && row.fields.size() == sample.width;
    });
  };
  // Spaces split the label in "Run 7;5". A comma may be a decimal mark instead, as in "a 1,5".
  const bool splits_labels = candidate.separator == ' ' && candidate.score.second < 0 &&
                             best.separator != ',' && best.width > 1 &&
                             count_full_rows(best) >= count_full_rows(candidate);
  return candidate.score > best.score && !splits_labels;
}

line_sample select_separator(const std::vector<sample_row>& rows, const csv_options& settings) {
  if (settings.separator != 0) return split_lines(rows, settings.separator, settings);
  line_sample best = split_lines(rows, separators.front(), settings);
  for (const char separator : separators.substr(1)) {
    line_sample candidate = split_lines(rows, separator, settings);
    if (is_better(candidate, best, settings)) best = std::move(candidate);
  }
  return best;
}

}  // namespace

line_sample read_sample(const line_reader& lines, const csv_options& settings) {
  if (settings.separator != 0 && separators.find(settings.separator) == std::string_view::npos) {
    throw invalid_argument(
        fmt::format("separator must be one of , ; | tab or space, got '{}'", settings.separator));
  }
  line_sample sample = select_separator(read_first_lines(lines, settings, false), settings);
  if (sample.width != 0 || settings.comment_prefix) return sample;
  // Every label may start with a comment prefix, as in #1, #2, #3.
  return select_separator(read_first_lines(lines, settings, true), settings);
}

}  // namespace entrodraw::io
