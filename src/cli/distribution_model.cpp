#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include <entrodraw/data_file.hpp>

#include "console.hpp"
#include "model.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

/// A distribution of one variable, optionally restricted to `cut`.
class distribution_model final : public model {
 public:
  distribution_model(const distribution<>& sampler, std::string title)
      : sampler_(sampler), title_(std::move(title)) {}

  void set_cut(domain cut) override {
    cut_ = cut;
    cut_probability_ = sampler_.probability(cut);
    if (cut_probability_ > 0) return;
    throw invalid_argument(
        fmt::format("--cut {}:{} has no probability, or too little; widen it or use it as --domain",
                    cut.lower, cut.upper));
  }

  model_type type() const override { return model_type::distribution; }
  std::string serialize() const override { return sampler_.serialize(); }

  report_fields make_report() const override {
    const distribution_report report = sampler_.report();
    report_fields fields{{"kind", get_model_type_name(type())},
                         {"support", std::vector{support().lower, support().upper}}};
    append(fields, make_integral_fields(sampler_.integral()));
    append(fields, {{"mean", sampler_.mean()},
                    {"variance", sampler_.variance()},
                    {"tolerance", report.tolerance},
                    {"u_error", report.u_error},
                    {"tail_error", report.tail_error},
                    {"evaluations", std::uint64_t{report.evaluations}},
                    {"bytes", std::uint64_t{report.bytes}}});
    if (!std::isnan(report.entropy)) {
      append(fields, {{"entropy", report.entropy},
                      {"objective", report.objective},
                      {"steps", std::uint64_t{report.steps}}});
    }
    if (report.narrowest_peak > 0) fields.push_back({"narrowest_peak", report.narrowest_peak});
    return fields;
  }

  void draw(std::span<double> values, engine& rng) override {
    if (cut_) {
      std::ranges::generate(values, [&] { return sampler_(rng, *cut_); });
    } else {
      sampler_.generate_random(values, rng);
    }
  }

  double quantile(double u, tail side) const override {
    if (u < 0 || u > 1)
      throw invalid_argument(fmt::format("probability must be from 0 to 1, got {}", u));
    if (side == tail::lower) return cut_ ? sampler_.quantile(u, *cut_) : sampler_.quantile(u);
    // Unless the cut truncates the upper tail, avoid the cancellation in 1 - u.
    const bool is_open_tail = !cut_ || (cut_->upper >= sampler_.support().upper && u < 0.5);
    return is_open_tail ? sampler_.upper_quantile(u * cut_probability_)
                        : sampler_.quantile(1 - u, *cut_);
  }

  double cdf(double x, tail side) const override {
    const bool is_lower = side == tail::lower;
    if (!cut_) return is_lower ? sampler_.cdf(x) : sampler_.upper_cdf(x);
    const auto [lower, upper] = *cut_;
    if (x < lower) return is_lower ? 0 : 1;
    if (x >= upper) return is_lower ? 1 : 0;
    const domain interval = is_lower ? domain{lower, x} : domain{std::nextafter(x, inf), upper};
    return std::min(sampler_.probability(interval) / cut_probability_, 1.0);
  }

  double pdf(double x) const {
    return cut_ && (x < cut_->lower || x > cut_->upper) ? 0 : sampler_.pdf(x) / cut_probability_;
  }

  domain support() const {
    const auto [lower, upper] = cut_.value_or(domain{-inf, inf});
    return {std::max(sampler_.support().lower, lower), std::min(sampler_.support().upper, upper)};
  }

  std::string plot(std::size_t draw_count, engine& rng) override {
    return chart::plot(
        {[&](double u) { return quantile(u, tail::lower); },
         [&](double x) { return cdf(x, tail::lower); }, [&](double x) { return pdf(x); },
         [&](double* draws, std::size_t count) { draw({draws, count}, rng); }, support(),
         sampler_.report()},
        {title_, draw_count, show_progress});
  }

  std::string export_source(language target, const std::string& name) const override {
    return to_source(sampler_, target, name, title_);
  }

 private:
  distribution<> sampler_;
  std::string title_;
  std::optional<domain> cut_;
  double cut_probability_ = 1;
};

double parse_weight(const std::string& text, const char* option) {
  const double weight = parse_number(text, option);
  if (weight > 0 && weight < inf) return weight;
  throw_usage_error("the weight in {} must be positive and finite, got '{}'", option, text);
}

class distribution_factory final : public model_factory {
 public:
  model_type type() const override { return model_type::distribution; }

  void add_training_options(command target) override {
    target.begin_group("Tables, lines and mixtures");
    target.add_option("--table", "FILE", table_path_, "CSV of points: x, f");
    target.add_choice("--interpolation", {law_names.begin(), law_names.end()}, law_,
                      "The interpolation law of --table");
    target.add_option("--bins", "FILE", bins_path_, "CSV: lower, upper, value; or edge, value");
    target.add_choice("--values", {"counts", "densities"}, value_kind_, "What --bins contains");
    edges_.add_to(target);
    target.add_option("--columns", "A,B", columns_, "The columns to read, by name or number");
    csv_.add_to(target);
    target.add_option("--line", "X=WEIGHT", lines_, "A discrete value and its fraction of draws");
    target.add_option("--lines", "FILE", lines_path_, "CSV of discrete lines: x, weight");
    target.add_option("--mix", "FILE=WEIGHT", components_, "A saved distribution and its weight");
  }

  std::string_view find_training_option() const override {
    return find_given({{"--table", !table_path_.empty()},
                       {"--interpolation", !law_.empty()},
                       {"--bins", !bins_path_.empty()},
                       {"--values", !value_kind_.empty()},
                       {"--columns", !columns_.empty()},
                       {edges_.find_given_option(), !edges_.find_given_option().empty()},
                       {csv_.find_given_option(), !csv_.find_given_option().empty()},
                       {"--line", !lines_.empty()},
                       {"--lines", !lines_path_.empty()},
                       {"--mix", !components_.empty()}});
  }

  bool can_load(model_type file_type) const override {
    return file_type == model_type::distribution || file_type == model_type::discrete;
  }

  model_pointer load(const std::string& path) const override {
    if (model_kind(path) == model_type::discrete)
      return make_model(entrodraw::load<discrete>(path));
    return make_model(entrodraw::load<distribution<>>(path), path);
  }

  model_pointer train(const training_request& request) const override {
    check_options(request);
    if (request.is_integer) return train_discrete(request);
    const std::string title = request.make_title() + table_path_ + bins_path_;
    mixture sum;
    const double line_weight = add_lines(sum);
    const double total_weight = line_weight + add_components(sum);
    if (title.empty()) return make_model(distribution<>(sum), lines_path_);
    if (sum.empty()) return make_model(train_density(request), title);
    if (total_weight >= 1)
      throw_usage_error("weights mixed with f must sum to less than 1, got {:g}", total_weight);
    sum.add(1 - total_weight, train_density(request));
    return make_model(distribution<>(sum), title);
  }

 private:
  bool has_density_file() const { return !table_path_.empty() || !bins_path_.empty(); }

  void check_options(const training_request& request) const {
    const bool has_formula = !request.formula.empty();
    const bool has_domain = !request.domain_text.empty();
    const bool has_mixture = !lines_.empty() || !lines_path_.empty() || !components_.empty();
    if ((has_formula && has_density_file()) || (!table_path_.empty() && !bins_path_.empty()))
      throw usage_error("give only one of a formula, --table and --bins");
    if (!has_formula && !has_density_file() && !has_mixture)
      throw usage_error("give a formula with --domain, or --model, --table or --bins");
    if (has_formula && !has_domain)
      throw usage_error("a formula requires --domain LOW:HIGH; for a file, use --model or --table");
    if (!has_formula && (has_domain || request.is_logarithm || !request.settings.constants.empty()))
      throw usage_error("--domain, --log and --const require a formula; --cut restricts a table");
    const options& settings = request.settings;
    const std::string_view training_option =
        find_given({{"--tolerance", settings.tolerance > 0},
                    {"--encoder", settings.encoder == method::network},
                    {"--decoder", settings.decoder == method::network}});
    if (!has_formula && !has_density_file() && !training_option.empty())
      throw_usage_error(
          "{} requires a formula, --table or --bins; lines and saved models are not trained",
          training_option);
    if (table_path_.empty() != law_.empty())
      throw usage_error("--table and --interpolation (such as log-log) require each other");
    if (bins_path_.empty() != value_kind_.empty())
      throw usage_error("--bins and --values (counts or densities) require each other");
    if (bins_path_.empty() && !edges_.find_given_option().empty())
      throw_usage_error("{} requires --bins", edges_.find_given_option());
    const std::string_view file_option = columns_.empty() ? csv_.find_given_option() : "--columns";
    if (!file_option.empty() && !has_density_file() && lines_path_.empty())
      throw_usage_error("{} requires --table, --bins or --lines", file_option);
  }

  csv_options make_file_settings() const {
    csv_options settings = csv_.make_settings();
    if (!columns_.empty()) settings.columns = split(columns_, ',');
    edges_.apply_to(settings);
    return settings;
  }

  /// Beside --table or --bins, the options that select columns and lines apply to that file.
  lines read_line_file() const {
    csv_options settings = has_density_file() ? csv_.make_settings() : make_file_settings();
    if (has_density_file()) {
      settings.block = 0;
      settings.line_prefix = settings.terminator = "";
    }
    return read_with_option_hints([&] { return read_lines(lines_path_, settings); });
  }

  model_pointer train_discrete(const training_request& request) const {
    if (const std::string_view option = find_training_option(); !option.empty())
      throw_usage_error("{} cannot be combined with an integer --domain", option);
    univariate_density f = request.formula;
    f.is_logarithm = request.is_logarithm;
    return make_model(discrete(f, parse_range(request.domain_text, "--domain"), request.settings));
  }

  distribution<> train_density(const training_request& request) const {
    const options& settings = request.settings;
    if (!table_path_.empty()) {
      const auto index = std::ranges::find(law_names, law_) - law_names.begin();
      const auto law = static_cast<interpolation>(index + 1);
      const auto read = [&, format = make_file_settings()] {
        return read_table(table_path_, law, format);
      };
      return distribution<>(read_with_option_hints(read), settings);
    }
    if (!bins_path_.empty()) {
      const bin_values kind = value_kind_ == "counts" ? bin_values::counts : bin_values::densities;
      const auto read = [&, format = make_file_settings()] {
        return read_bins(bins_path_, kind, format);
      };
      return distribution<>(read_with_option_hints(read), settings);
    }
    const domain range = parse_range(request.domain_text, "--domain");
    if (request.is_logarithm) return {log_density(request.formula), range, settings};
    return {request.formula, range, settings};
  }

  /// Returns the total weight that it adds, as does `add_components`.
  double add_lines(mixture& sum) const {
    double total_weight = 0;
    const auto add = [&](const lines& spectrum) {
      const double weight = std::accumulate(spectrum.y.begin(), spectrum.y.end(), 0.0);
      sum.add(weight, distribution<>(spectrum));
      total_weight += weight;
    };
    if (!lines_path_.empty()) add(read_line_file());
    lines spectrum({}, {});
    for (const std::string& text : lines_) {
      const auto [position, weight] = parse_assignment(text, "--line");
      spectrum.x.push_back(parse_number(position, "--line"));
      spectrum.y.push_back(parse_weight(weight, "--line"));
    }
    if (!lines_.empty()) add(spectrum);
    return total_weight;
  }

  double add_components(mixture& sum) const {
    double total_weight = 0;
    for (const std::string& text : components_) {
      const auto [path, weight_text] = parse_assignment(text, "--mix");
      const double weight = parse_weight(weight_text, "--mix");
      sum.add(weight, entrodraw::load<distribution<>>(path));
      total_weight += weight;
    }
    return total_weight;
  }

  csv_format_options csv_;
  bin_edge_options edges_;
  std::string table_path_;
  std::string law_;
  std::string bins_path_;
  std::string value_kind_;
  std::string columns_;
  std::string lines_path_;
  std::vector<std::string> lines_;
  std::vector<std::string> components_;
};

}  // namespace

model_pointer make_model(const distribution<>& sampler, std::string title) {
  return std::make_unique<distribution_model>(sampler, std::move(title));
}

factory_pointer make_distribution_factory() { return std::make_unique<distribution_factory>(); }

}  // namespace entrodraw::cli
