#include "option_groups.hpp"

#include <random>

namespace entrodraw::cli {

std::string_view find_given(std::initializer_list<std::pair<std::string_view, bool>> candidates) {
  for (const auto& [option, is_given] : candidates) {
    if (is_given) return option;
  }
  return {};
}

void csv_format_options::add_to(command target) {
  target.add_choice("--separator", {",", ";", "|", "tab", "space"}, separator_,
                    "The CSV column separator (default: detected)");
  target.add_flag("--decimal-comma", has_decimal_comma_, "Read 1,234 as 1.234, and 1.234 as 1234");
  target.add_flag("--decimal-point", has_decimal_point_, "Read 1.234 as 1.234, and 1,234 as 1234");
  target.add_count("--skip-rows", skip_rows_,
                   "Leading lines that are not data; one may be the header");
  target.add_option(
      "--comment", "PREFIX|none", comment_prefix_,
      "What starts a comment line (default: #, %, ! or //, unless it could be a row)");
  target.add_count("--block", block_, "Read only this block of rows, counted from 1");
  target.add_option("--line-prefix", "TEXT", line_prefix_,
                    "Read only the lines that start with this");
  target.add_flag("--merge-blocks", merges_blocks_,
                  "With --line-prefix, read rows that other lines separate as one table");
  target.add_option("--terminator", "TEXT", terminator_,
                    "The rows end at a line that starts with this");
  target.add_flag("--drop-missing", drops_missing_, "Omit rows with an empty cell, NA or nan");
}

std::string_view csv_format_options::find_given_option() const {
  return find_given({{"--block", block_.has_value()},
                     {"--line-prefix", !line_prefix_.empty()},
                     {"--merge-blocks", merges_blocks_},
                     {"--terminator", !terminator_.empty()},
                     {"--drop-missing", drops_missing_}});
}

csv_options csv_format_options::make_settings() const {
  csv_options settings;
  if (separator_.size() == 1) settings.separator = separator_.front();
  if (separator_ == "tab") settings.separator = '\t';
  if (separator_ == "space") settings.separator = ' ';
  if (has_decimal_comma_ && has_decimal_point_)
    throw usage_error("--decimal-comma cannot be combined with --decimal-point");
  settings.decimal_comma = has_decimal_comma_;
  settings.decimal_point = has_decimal_point_;
  settings.skip_rows = skip_rows_.value_or(0);
  if (!comment_prefix_.empty())
    settings.comment_prefix = comment_prefix_ == "none" ? "" : comment_prefix_;
  if (block_ == 0U) throw usage_error("--block counts from 1, got 0");
  settings.block = block_.value_or(0);
  settings.line_prefix = line_prefix_;
  settings.merge_blocks = merges_blocks_;
  settings.terminator = terminator_;
  settings.drop_missing = drops_missing_;
  return settings;
}

void bin_edge_options::add_to(command target) {
  target.add_choice("--edges", {"lower", "upper", "centre", "center", "log-centre"}, edges_,
                    "Which point of its bin the first of two columns is");
  target.add_number("--first-edge", first_edge_, "The minimum edge, if --bins lacks it");
  target.add_number("--last-edge", last_edge_, "The maximum edge, if --bins lacks it");
}

std::string_view bin_edge_options::find_given_option() const {
  return find_given({{"--edges", !edges_.empty()},
                     {"--first-edge", first_edge_.has_value()},
                     {"--last-edge", last_edge_.has_value()}});
}

void bin_edge_options::apply_to(csv_options& settings) const {
  if (edges_ == "lower") settings.edges = bin_edges::lower;
  if (edges_ == "upper") settings.edges = bin_edges::upper;
  if (edges_ == "centre" || edges_ == "center") settings.edges = bin_edges::centre;
  if (edges_ == "log-centre") settings.edges = bin_edges::log_centre;
  settings.first_edge = first_edge_;
  settings.last_edge = last_edge_;
}

std::string keep_command_line_spelling(std::string message) {
  for (std::size_t open = 0; (open = message.find(" (--", open + 1)) != std::string::npos;) {
    const std::size_t name_start = message.rfind(' ', open - 1) + 1;
    std::size_t close = message.find_first_of("')", open);
    while (close != std::string::npos && message[close] == '\'') {
      close = message.find('\'', close + 1);
      if (close != std::string::npos) close = message.find_first_of("')", close + 1);
    }
    if (close == std::string::npos) break;
    message.erase(close, 1).erase(name_start, open + 2 - name_start);
    open = name_start;
  }
  return message;
}

void training_options::add_to(command target, const std::string& tolerance_help) {
  const std::vector<std::string> methods{"standard", "network"};
  target.begin_group("Training");
  target.add_number("--tolerance", tolerance_, tolerance_help);
  target.add_choice("--encoder", methods, encoder_, "The standard encoder, or a sigmoid network");
  target.add_choice("--decoder", methods, decoder_,
                    "Likewise. With either network the default tolerance is 1e-3");
  target.add_count("--hidden-units", hidden_units_, "Network encoder width (default: automatic)");
}

std::string_view training_options::find_given_option() const {
  return find_given({{"--tolerance", tolerance_.has_value()},
                     {"--encoder", !encoder_.empty()},
                     {"--decoder", !decoder_.empty()},
                     {"--hidden-units", hidden_units_ > 0U}});
}

options training_options::make_settings() const {
  if (tolerance_ && *tolerance_ <= 0)
    throw_usage_error("--tolerance must be positive, got {}", *tolerance_);
  if (hidden_units_ > 0U && encoder_ != "network")
    throw usage_error("--hidden-units requires --encoder network");
  options settings;
  settings.tolerance = tolerance_.value_or(0);
  if (encoder_ == "network") settings.encoder = method::network;
  if (decoder_ == "network") settings.decoder = method::network;
  settings.hidden_units = hidden_units_.value_or(0);
  settings.on_progress = show_progress;
  return settings;
}

void engine_options::add_to(command target) {
  target.add_count("--seed", seed_, "Makes the draws repeatable (default: from the system)");
  target.add_count("--stream", stream_, "One of the seed's independent streams (default: 0)");
}

engine engine_options::make_engine() const {
  if (seed_) return engine(*seed_, stream_.value_or(0));
  std::random_device device;
  return engine(std::uniform_int_distribution<std::uint64_t>()(device), stream_.value_or(0));
}

void output_options::add_to(command target) {
  target.add_option("-o,--output", "FILE", path_, "The model file to write", presence::required);
  target.add_flag("--json", is_json_, "Print the report as JSON");
}

void output_options::write_model(std::string_view bytes, const report_fields& fields) const {
  write_output(path_, bytes);
  if (path_ != "-") print_report(fields, is_json_);
}

}  // namespace entrodraw::cli
