#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <entrodraw/detail/api.h>

namespace entrodraw::maxent {

/// A named feature that is present in a context. A binary one has the value 1.
struct feature_value {
  feature_value(std::string key, double number = 1) : name(std::move(key)), value(number) {}
  feature_value(const char* key, double number = 1) : name(key), value(number) {}

  std::string name;
  double value;
};

/// The condition in p(label | context). A feature that is listed twice has the sum of its values.
using context = std::vector<feature_value>;

/// Maps names to consecutive indices, in order of insertion.
class ENTRODRAW_API vocabulary {
 public:
  std::uint32_t add(std::string_view name);
  std::optional<std::uint32_t> find(std::string_view name) const;

  std::size_t size() const noexcept { return names_.size(); }
  const std::vector<std::string>& names() const noexcept { return names_; }

 private:
  /// The slot that holds this name, or the empty one where it belongs.
  std::size_t find_slot(std::string_view name) const;

  std::vector<std::string> names_;
  std::vector<std::uint32_t> slots_;  ///< Open addressing. Holds index + 1, or 0 if empty.
};

/// Labelled contexts, stored as the rows of a sparse matrix.
class ENTRODRAW_API events {
 public:
  /// Throws `invalid_argument`, and adds nothing, if a value is NaN or above 1e100 in magnitude.
  void add(std::string_view label, const context& features);

  std::size_t size() const noexcept { return label_ids_.size(); }
  const vocabulary& labels() const noexcept { return labels_; }
  const vocabulary& features() const noexcept { return features_; }

  const std::vector<std::uint32_t>& label_ids() const noexcept { return label_ids_; }
  /// Event i has the entries from starts()[i] up to starts()[i + 1], each feature at most once.
  const std::vector<std::size_t>& starts() const noexcept { return starts_; }
  const std::vector<std::uint32_t>& feature_ids() const noexcept { return feature_ids_; }
  /// Empty while every value is 1.
  const std::vector<double>& values() const noexcept { return values_; }

 private:
  void add_entry(std::uint32_t feature, double value);

  vocabulary labels_;
  vocabulary features_;
  std::vector<std::uint32_t> label_ids_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint32_t> feature_ids_;
  std::vector<double> values_;
  std::vector<std::size_t>
      last_entry_;  ///< For each feature, the index of its last entry plus one.
};

enum class event_format { labelled, unlabelled };

/// Reads one event per line: a label, then `feature` or `feature:value`, separated by whitespace.
/// The file may be gzipped, and "-" is standard input. A parse error names its line.
ENTRODRAW_API events read_events(const std::string& path,
                                 event_format format = event_format::labelled);

}  // namespace entrodraw::maxent
