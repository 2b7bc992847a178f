#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <entrodraw/formula.hpp>

#include "console.hpp"
#include "model.hpp"
#include "parameter_values.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

/// In the order of `sampling_method`.
constexpr std::array sampling_names{"automatic", "inversion", "rejection"};

class family_model final : public model {
 public:
  family_model(const family& sampler, std::string title, const std::vector<constant>& values)
      : sampler_(sampler), title_(std::move(title)), given_(sampler.parameters(), values) {
    (void)sampler_.integral(given_.get_point().data());  // Throws if a value is out of range.
  }

  model_type type() const override { return model_type::family; }
  std::string serialize() const override { return sampler_.serialize(); }

  report_fields make_report() const override {
    const family_report report = sampler_.report();
    report_fields fields{{"kind", get_model_type_name(type())},
                         {"parameters", format_parameters(sampler_.parameters())},
                         {"method", sampling_names[static_cast<std::size_t>(report.method)]},
                         {"evaluations_per_draw", report.evaluations_per_draw},
                         {"quantiles", report.has_table ? "table" : "quadrature"},
                         {"tolerance", report.tolerance},
                         {"u_error", report.u_error},
                         {"tail_error", report.tail_error},
                         {"evaluations", std::uint64_t{report.evaluations}},
                         {"boxes", std::uint64_t{report.boxes}},
                         {"patches", std::uint64_t{report.patches}},
                         {"bytes", std::uint64_t{report.bytes}}};
    if (report.fallback_fraction > 0)
      fields.push_back({"fallback_fraction", report.fallback_fraction});
    if (report.narrowest_peak > 0) fields.push_back({"narrowest_peak", report.narrowest_peak});
    if (!given_.find_free_parameter())
      append(fields, make_integral_fields(sampler_.integral(given_.get_point().data())));
    return fields;
  }

  void set_cut(domain cut) override { cut_ = cut; }

  void draw(std::span<double> values, engine& rng) override {
    if (cut_) {
      const std::vector<double> p = given_.get_given_point();
      std::ranges::generate(values, [&] { return sampler_(rng, *cut_, p.data()); });
    } else {
      get_member().generate_random(values, rng);
    }
  }

  double quantile(double u, tail side) const override {
    if (cut_)
      return sampler_.quantile(side == tail::lower ? u : 1 - u, *cut_,
                               given_.get_given_point().data());
    return side == tail::lower ? get_member().quantile(u) : get_member().upper_quantile(u);
  }

  double cdf(double x, tail side) const override {
    require_no_cut();
    return side == tail::lower ? get_member().cdf(x) : get_member().upper_cdf(x);
  }

  std::string plot(std::size_t draw_count, engine& rng) override {
    require_no_cut();
    return chart::plot(sampler_, given_.values, rng, {title_, draw_count, show_progress});
  }

  std::string export_source(language target, const std::string& name) const override {
    if (std::ranges::any_of(given_.values, [](const auto& value) { return value.has_value(); }))
      throw usage_error("an exported function takes the parameters; give no values in --param");
    return to_source(sampler_, target, name, title_);
  }

 private:
  void require_no_cut() const {
    if (cut_) throw usage_error("for a family, --cut is supported only in sample and quantile");
  }

  family_member get_member() const { return sampler_.at(given_.get_given_point().data()); }

  family sampler_;
  std::string title_;
  parameter_values given_;
  std::optional<domain> cut_;
};

bool is_range(const std::string& text) { return split_formulas(text, ':').size() > 1; }

/// NAME=LOW:HIGH or NAME=LOW:HIGH:int
parameter parse_parameter(std::string_view text) {
  const bool is_integer = text.ends_with(integer_suffix);
  if (is_integer) text.remove_suffix(integer_suffix.size());
  parameter result = parse_variable(text, "--param");
  result.is_integer = is_integer;
  return result;
}

/// A number, or else a formula in the parameters.
limit parse_limit(const std::string& text, const std::vector<parameter>& parameters) {
  if (const std::optional<double> value = try_parse_literal(text)) return *value;
  // A parameter hides a built-in constant of the same name, such as Mathematica's E.
  const auto is_in_text = [&](const parameter& p) {
    return text.find(p.name) != std::string::npos;
  };
  if (std::ranges::any_of(parameters, is_in_text)) return text;
  try {
    return evaluate_formula(text, get_constants());
  } catch (const invalid_argument&) {
    return text;
  }
}

family_domain parse_limits(const std::string& text, const std::vector<parameter>& parameters) {
  const std::vector<std::string> limits = split_formulas(text, ':');
  if (limits.size() != 2)
    throw usage_error(
        "a family requires --domain LOW:HIGH, such as 0:inf, or 0:Q for a parameter Q");
  return {parse_limit(limits[0], parameters), parse_limit(limits[1], parameters)};
}

class family_factory final : public model_factory {
 public:
  model_type type() const override {
    return alternatives_path_.empty() ? model_type::family : model_type::discrete_family;
  }
  bool can_load(model_type file_type) const override {
    return file_type == model_type::family || file_type == model_type::discrete_family;
  }

  void add_training_options(command target) override {
    target.begin_group("Families");
    target.add_option("-p,--param", "NAME=LOW:HIGH[:int]|VALUE", parameters_,
                      "A parameter's range for training, or its value for drawing");
    target.add_option("--break", "NAME=LIST", break_points_,
                      "Values of a parameter at which f has a jump, a kink or a narrow peak");
    target.add_choice("--sampling", {sampling_names.begin(), sampling_names.end()}, sampling_,
                      "How the family draws (default: automatic)");
    target.add_option("--alternatives", "FILE", alternatives_path_,
                      "CSV of a parameter, and then the weight of each alternative");
    target.add_choice("--law", {law_names.begin(), law_names.end()}, law_,
                      "The interpolation of --alternatives");
  }

  std::string_view find_training_option() const override {
    return find_given({{"--param NAME=LOW:HIGH", std::ranges::any_of(parameters_, is_range)},
                       {"--break", !break_points_.empty()},
                       {"--sampling", !sampling_.empty()},
                       {"--alternatives", !alternatives_path_.empty()},
                       {"--law", !law_.empty()}});
  }

  std::string_view find_drawing_option() const override {
    return std::ranges::all_of(parameters_, is_range) ? "" : "--param NAME=VALUE";
  }

  model_pointer load(const std::string& path) const override {
    if (model_kind(path) == model_type::discrete_family)
      return make_model(entrodraw::load<discrete_family>(path), parse_values());
    return make_model(entrodraw::load<family>(path), path, parse_values());
  }

  model_pointer train(const training_request& request) const override {
    if (!alternatives_path_.empty() || !law_.empty()) return read_alternatives(request);
    auto [formula, is_logarithm, domain_text, settings, is_integer] = request;
    const std::vector<parameter> ranges = parse_ranges();
    if (ranges.empty())
      throw_usage_error("{} requires --param NAME=LOW:HIGH", find_training_option());
    if (formula.empty()) throw usage_error("--param NAME=LOW:HIGH requires a formula");
    for (std::size_t k = 0; k < sampling_names.size(); ++k) {
      if (sampling_ == sampling_names[k]) settings.sampling = static_cast<sampling_method>(k);
    }
    const std::vector<constant> values = parse_values();
    const family_domain limits = parse_limits(domain_text, ranges);
    family_density f = formula;
    f.is_logarithm = is_logarithm;
    if (is_integer) return make_model(discrete_family(f, limits, ranges, settings), values);
    return make_model(family(f, limits, ranges, settings), request.make_title(), values);
  }

 private:
  model_pointer read_alternatives(const training_request& request) const {
    if (alternatives_path_.empty() || law_.empty())
      throw usage_error("--alternatives and --law (such as linear) require each other");
    const std::string_view option =
        find_given({{"a formula", !request.formula.empty()},
                    {"--domain", !request.domain_text.empty()},
                    {"--tolerance", request.settings.tolerance > 0},
                    {find_training_option(), find_training_option() != "--alternatives"}});
    if (!option.empty()) throw_usage_error("{} cannot be combined with --alternatives", option);
    const csv_table file = read_csv(alternatives_path_);
    const auto law =
        static_cast<interpolation>(std::ranges::find(law_names, law_) - law_names.begin() + 1);
    std::vector<table> alternatives;
    for (std::size_t k = 1; k < file.columns.size(); ++k)
      alternatives.emplace_back(file.columns[0], file.columns[k], law);
    const std::string& name = file.names[0];
    const bool is_named = !name.empty() && name != "x" && !try_parse_literal(name);
    return make_model(discrete_family(alternatives, is_named ? name : "p"), parse_values());
  }
  std::vector<parameter> parse_ranges() const {
    std::vector<parameter> ranges;
    for (const std::string& text : parameters_) {
      if (is_range(text)) ranges.push_back(parse_parameter(text));
    }
    for (const std::string& text : break_points_) {
      const auto [name, list] = parse_assignment(text, "--break");
      const auto found = std::ranges::find(ranges, name, &parameter::name);
      if (found == ranges.end()) throw_usage_error("--break requires --param {}=LOW:HIGH", name);
      for (const double point : parse_numbers(list, "--break")) found->points.push_back(point);
    }
    return ranges;
  }

  std::vector<constant> parse_values() const {
    std::vector<constant> values;
    for (const std::string& text : parameters_) {
      if (!is_range(text)) values.push_back(parse_constant(text, "--param"));
    }
    return values;
  }

  std::vector<std::string> parameters_;
  std::vector<std::string> break_points_;
  std::string sampling_;
  std::string alternatives_path_;
  std::string law_;
};

}  // namespace

model_pointer make_model(const family& sampler, std::string title,
                         const std::vector<constant>& values) {
  return std::make_unique<family_model>(sampler, std::move(title), values);
}

factory_pointer make_family_factory() { return std::make_unique<family_factory>(); }

}  // namespace entrodraw::cli
