#include "model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "console.hpp"
#include "parameter_values.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

[[noreturn]] void throw_unsupported(std::string_view feature, model_type type) {
  throw_usage_error(
      "{} is not supported for a {}", feature,
      type == model_type::multivariate ? "multivariate model" : get_model_type_name(type));
}

}  // namespace

void model::set_cut(domain /*cut*/) { throw_unsupported("--cut", type()); }
void model::draw(std::span<double> /*x*/, engine& /*rng*/) { throw_unsupported("sample", type()); }
void model::draw_integers(std::span<std::int64_t> /*n*/, engine& /*rng*/) {
  throw_unsupported("sample", type());
}
double model::quantile(double /*u*/, tail /*side*/) const { throw_unsupported("quantile", type()); }
double model::cdf(double /*x*/, tail /*side*/) const { throw_unsupported("cdf", type()); }
std::string model::plot(std::size_t /*n*/, engine& /*rng*/) { throw_unsupported("plot", type()); }

integral_result model::integrate(std::uint64_t /*evaluations*/, engine /*rng*/) const {
  throw_unsupported("--count", type());
}

std::string model::export_source(language /*target*/, const std::string& /*name*/) const {
  throw_unsupported("export", type());
}

std::string model::plot_draws(const std::string& title, const std::vector<variable>& variables,
                              std::size_t draw_count, engine& rng) {
  std::vector<double> points(draw_count * dimension());
  draw(points, rng);
  return chart::plot_points(variables, points, title);
}

void check_plot_count(std::size_t count, std::size_t max_count) {
  if (count == 0 || count > max_count)
    throw_usage_error("--count must be from 1 to {} for this plot, got {}", max_count, count);
}

model_pointer model_factory::train(const training_request& /*request*/) const {
  throw_unsupported("train", type());
}

report_fields make_integral_fields(const integral_result& integral) {
  return {{"integral", integral.value},
          {"integral_error", integral.error},
          {"log_integral", integral.logarithm}};
}

std::vector<std::string> format_ranges(const std::vector<variable>& variables) {
  std::vector<std::string> ranges;
  ranges.reserve(variables.size());
  for (const auto& [name, lower, upper, is_integer] : variables)
    ranges.push_back(fmt::format("{}={}:{}", name, lower, upper));
  return ranges;
}

void model_options::add_to(command target, purpose use) {
  if (use == purpose::drawing)
    target.add_option("--cut", "LOW:HIGH", cut_, "Restrict x to this interval");
  for (const auto make_factory :
       {make_distribution_factory, make_family_factory, make_conditional_factory,
        make_solution_factory, make_classifier_factory, make_multivariate_factory}) {
    factories_.push_back(make_factory());
    if (use == purpose::drawing) factories_.back()->add_drawing_options(target);
  }
  target.begin_group("The model");
  target.add_option("-m,--model", "FILE", path_, "A saved model, instead of a formula");
  target.add_option("formula", "TEXT", formula_, "The density f, which need not be normalized");
  target.add_option("-d,--domain", "[NAME=]LOW:HIGH[:int]", domain_,
                    "The range of x, or of NAME; either limit may be inf; :int draws integers");
  target.add_option("-c,--const", "NAME=VALUE", constants_,
                    "A constant for the formula, and for any number");
  target.add_flag("--log", is_logarithm_, "The formula gives ln f");
  for (const factory_pointer& factory : factories_) factory->add_training_options(target);
  training_.add_to(target, "The maximum error, as a probability");
  target.add_count("--max-evaluations", max_evaluations_, "The limit on evaluations of f");
  target.add_number("--max-seconds", max_seconds_,
                    "The time limit, for a family or several variables");
  target.add_count("--threads", threads_, "Threads for training (default: one for each core)");
}

model_pointer model_options::load_or_train() const {
  const model_type type = select_type();
  const model_factory* selected = nullptr;
  for (const factory_pointer& factory : factories_) {
    if (factory->can_load(type)) {
      selected = factory.get();
    } else if (!factory->find_drawing_option().empty()) {
      throw_unsupported(factory->find_drawing_option(), type);
    }
  }
  if (selected == nullptr) {
    throw_usage_error("{} holds a {}, which the program does not support; load it in C++", path_,
                      get_model_type_name(type));
  }
  const bool is_family = type == model_type::family;
  if (max_seconds_ && !is_family && type != model_type::multivariate &&
      type != model_type::discrete_family)
    throw_unsupported("--max-seconds", type);
  if (!cut_.empty() && !is_family && type != model_type::distribution)
    throw_unsupported("--cut", type);
  const domain cut = cut_.empty() ? domain{} : parse_range(cut_, "--cut");
  model_pointer result = path_.empty() ? selected->train(make_request()) : selected->load(path_);
  if (!cut_.empty()) result->set_cut(cut);
  return result;
}

model_type model_options::select_type() const {
  model_type type = model_type::distribution;
  std::string_view option;
  for (const factory_pointer& factory : factories_) {
    const std::string_view other = factory->find_training_option();
    if (other.empty()) continue;
    if (!option.empty()) throw_usage_error("{} cannot be combined with {}", option, other);
    option = other;
    type = factory->type();
  }
  if (path_.empty() && domain_.ends_with(integer_suffix)) {
    if (type == model_type::distribution) return model_type::discrete;
    if (type == model_type::family) return model_type::discrete_family;
  }
  if (path_.empty()) return type;
  if (option.empty()) option = training_.find_given_option();
  option = find_given({{"a formula", !formula_.empty()},
                       {"--domain", !domain_.empty()},
                       {"--log", is_logarithm_},
                       {"--max-seconds", max_seconds_.has_value()},
                       {option, true}});
  if (option.empty()) return model_kind(path_);
  throw_usage_error("{} cannot be combined with --model, which is already trained", option);
}

training_request model_options::make_request() const {
  constexpr std::uint64_t max_threads = 1024;
  // `run_program` prefixes a negated formula with a space.
  training_request request{formula_.starts_with(" -") ? formula_.substr(1) : formula_,
                           is_logarithm_, domain_, training_.make_settings()};
  options& settings = request.settings;
  // The first = follows NAME, unless it is part of <=, >=, != or == in a limit's formula.
  const std::size_t sign = domain_.find_first_of("=<>!:");
  if (sign != std::string::npos && domain_[sign] == '=' && domain_[sign + 1] != '=') {
    const auto [name, range] = parse_assignment(domain_, "--domain");
    settings.variable_name = name;
    request.domain_text = range;
  }
  request.is_integer = domain_.ends_with(integer_suffix);
  if (request.is_integer) request.domain_text.resize(request.domain_text.rfind(':'));
  settings.constants = get_constants();
  settings.max_evaluations = max_evaluations_.value_or(0);
  settings.max_seconds = max_seconds_.value_or(0);
  settings.threads = static_cast<unsigned>(std::min(threads_.value_or(0), max_threads));
  return request;
}

}  // namespace entrodraw::cli
