#include <entrodraw/maxent/events.hpp>

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include <entrodraw/text_file.hpp>

#include "io/csv_text.hpp"
#include "maxent/conditional/feature_limits.hpp"

namespace entrodraw::maxent {
namespace {

constexpr std::size_t max_count = 4'000'000'000;
constexpr std::size_t min_slot_count = 16;

/// Removes and returns the first token of `rest`. Empty if there is none.
std::string_view take_token(std::string_view& rest) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* const first = std::ranges::find_if_not(rest, is_blank);
  const auto* const last = std::find_if(first, rest.end(), is_blank);
  rest = {last, rest.end()};
  return {first, last};
}

feature_value parse_feature(std::string_view token) {
  const std::size_t colon = token.rfind(':');
  if (colon == std::string_view::npos) return std::string(token);
  const auto number = io::parse_number(token.substr(colon + 1));
  if (colon == 0 || !number || token.find(',', colon) != std::string_view::npos) {
    throw invalid_argument(
        fmt::format("expected feature or feature:number, got '{:.60}'; use a finite number with a "
                    "decimal point, and append :1 to a name that contains a colon",
                    token));
  }
  return {std::string(token.substr(0, colon)), number->value};
}

}  // namespace

std::size_t vocabulary::find_slot(std::string_view name) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = std::hash<std::string_view>()(name) & mask;
  while (slots_[slot] != 0 && names_[slots_[slot] - 1] != name) slot = (slot + 1) & mask;
  return slot;
}

std::optional<std::uint32_t> vocabulary::find(std::string_view name) const {
  const std::uint32_t entry = slots_.empty() ? 0 : slots_[find_slot(name)];
  return entry == 0 ? std::nullopt : std::optional(entry - 1);
}

std::uint32_t vocabulary::add(std::string_view name) {
  if (const auto existing = find(name)) return *existing;
  if (size() == max_count) throw limit_exceeded("more than 4e9 names; omit the rare ones");
  names_.emplace_back(name);
  std::size_t index = size() - 1;
  if (2 * size() > slots_.size()) {
    slots_.assign(std::max(min_slot_count, 2 * slots_.size()), 0);
    index = 0;  // Rehashes every name.
  }
  for (; index < size(); ++index) {
    slots_[find_slot(names_[index])] = static_cast<std::uint32_t>(index + 1);
  }
  return static_cast<std::uint32_t>(size() - 1);
}

void events::add(std::string_view label, const context& features) {
  check_feature_values(features);
  if (size() == max_count) throw limit_exceeded("more than 4e9 events; train on a subset");
  for (const auto& [name, value] : features) add_entry(features_.add(name), value);
  label_ids_.push_back(labels_.add(label));
  starts_.push_back(feature_ids_.size());
}

void events::add_entry(std::uint32_t feature, double value) {
  if (value == 0) return;
  last_entry_.resize(features_.size());
  const bool is_repeated = last_entry_[feature] > starts_.back();
  if (!is_repeated) {
    feature_ids_.push_back(feature);
    last_entry_[feature] = feature_ids_.size();
  }
  if (values_.empty() && value == 1 && !is_repeated) return;
  values_.resize(feature_ids_.size(), 1);
  double& stored = values_[last_entry_[feature] - 1];
  stored = is_repeated ? stored + value : value;
}

events read_events(const std::string& path, event_format format) {
  events data;
  context features;
  for_each_line(path, [&](std::string_view line) {
    if (line.find_first_not_of(" \t") == std::string_view::npos) return;
    const std::string_view label = format == event_format::labelled ? take_token(line) : "";
    if (label.find("\xC2\xA0") != std::string_view::npos) {
      throw invalid_argument("the label contains a no-break space; use spaces or tabs");
    }
    features.clear();
    for (auto token = take_token(line); !token.empty(); token = take_token(line)) {
      features.push_back(parse_feature(token));
    }
    data.add(label, features);
  });
  if (data.size() > 0) return data;
  throw invalid_argument(fmt::format("no events in {}; each line must have a label and features",
                                     path == "-" ? "standard input" : path));
}

}  // namespace entrodraw::maxent
