#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "console.hpp"
#include "model.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

std::string join_ranges(const std::vector<variable>& variables) {
  return fmt::format("{}", fmt::join(format_ranges(variables), " "));
}

template <class Sampler, model_type Type>
class conditional_model final : public model {
 public:
  conditional_model(const Sampler& sampler, std::vector<double> x)
      : sampler_(sampler), x_(std::move(x)) {}

  model_type type() const override { return Type; }
  std::string serialize() const override { return sampler_.serialize(); }
  std::size_t dimension() const override { return sampler_.variables().size(); }

  report_fields make_report() const override {
    report_fields fields{{"kind", get_model_type_name(Type)},
                         {"variables", join_ranges(sampler_.variables())},
                         {"given", join_ranges(sampler_.conditions())}};
    if constexpr (Type == model_type::network) {
      const network_report& report = sampler_.report();
      append(fields, {{"tolerance", report.tolerance},
                      {"u_error", report.encoder_error + report.decoder_error},
                      {"encoder_units", std::uint64_t{report.encoder_units}},
                      {"decoder_units", std::uint64_t{report.decoder_units}}});
    }
    return fields;
  }

  void draw(std::span<double> values, engine& rng) override {
    const std::vector<variable>& conditions = sampler_.conditions();
    if (x_.size() != conditions.size()) {
      throw_usage_error("--given must have {} numbers, one for each condition ({}), got {}",
                        conditions.size(), join_ranges(conditions), x_.size());
    }
    for (std::size_t i = 0; i < values.size(); i += dimension())
      sampler_(&values[i], rng, x_.data());
  }

  std::string plot(std::size_t draw_count, engine& rng) override {
    constexpr std::size_t max_count = 3'000'000;
    check_plot_count(draw_count, max_count);
    return plot_draws("", sampler_.variables(), draw_count, rng);
  }

 private:
  Sampler sampler_;
  std::vector<double> x_;
};

class conditional_factory final : public model_factory {
 public:
  model_type type() const override { return model_type::conditional; }

  bool can_load(model_type file_type) const override {
    return file_type == type() || file_type == model_type::network;
  }

  void add_drawing_options(command target) override {
    target.add_option("--given", "X,...", given_, "Condition values of a conditional or network");
  }

  std::string_view find_drawing_option() const override { return given_.empty() ? "" : "--given"; }

  model_pointer load(const std::string& path) const override {
    const auto x = given_.empty() ? std::vector<double>() : parse_numbers(given_, "--given");
    if (model_kind(path) != type()) return make_model(entrodraw::load<network>(path), x);
    const auto sampler = entrodraw::load<conditional>(path);
    if (x.empty() || sampler.variables().size() > 1) return make_model(sampler, x);
    return make_model(sampler.distribution_at(x), path);
  }

 private:
  std::string given_;
};

}  // namespace

model_pointer make_model(const conditional& sampler, std::vector<double> x) {
  return std::make_unique<conditional_model<conditional, model_type::conditional>>(sampler,
                                                                                   std::move(x));
}

model_pointer make_model(const network& sampler, std::vector<double> x) {
  return std::make_unique<conditional_model<network, model_type::network>>(sampler, std::move(x));
}

factory_pointer make_conditional_factory() { return std::make_unique<conditional_factory>(); }

}  // namespace entrodraw::cli
