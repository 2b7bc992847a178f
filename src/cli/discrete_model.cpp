// Distributions and families over integers.

#include <algorithm>
#include <utility>

#include "console.hpp"
#include "model.hpp"
#include "parameter_values.hpp"

namespace entrodraw::cli {
namespace {

using detail::floor_to_integer;

class integer_model : public model {
 public:
  bool has_integer_values() const override { return true; }
  void draw(std::span<double> values, engine& rng) override {
    std::vector<std::int64_t> integers(values.size());
    draw_integers(integers, rng);
    std::ranges::transform(integers, values.begin(), [](auto n) { return static_cast<double>(n); });
  }
};

class discrete_model final : public integer_model {
 public:
  explicit discrete_model(const discrete& sampler) : sampler_(sampler) {}

  model_type type() const override { return model_type::discrete; }
  std::string serialize() const override { return sampler_.serialize(); }

  report_fields make_report() const override {
    const discrete_report report = sampler_.report();
    report_fields fields{{"kind", get_model_type_name(type())},
                         {"support", fmt::format("{}:{}", sampler_.min(), sampler_.max())},
                         {"tolerance", report.tolerance},
                         {"u_error", report.u_error},
                         {"evaluations", std::uint64_t{report.evaluations}},
                         {"states", std::uint64_t{report.state_count}},
                         {"bytes", std::uint64_t{report.bytes}}};
    append(fields, make_integral_fields(sampler_.integral()));
    return fields;
  }

  void draw_integers(std::span<std::int64_t> values, engine& rng) override {
    sampler_.generate_random(values, rng);
  }
  double quantile(double u, tail side) const override {
    return static_cast<double>(side == tail::lower ? sampler_.quantile(u)
                                                   : sampler_.upper_quantile(u));
  }
  double cdf(double x, tail side) const override {
    const std::int64_t n = floor_to_integer(x);
    return side == tail::lower ? sampler_.cdf(n) : sampler_.upper_cdf(n);
  }
  std::string plot(std::size_t draw_count, engine& rng) override {
    return chart::plot(sampler_, rng, {"", draw_count, show_progress});
  }

 private:
  discrete sampler_;
};

class discrete_family_model final : public integer_model {
 public:
  discrete_family_model(const discrete_family& sampler, const std::vector<constant>& values)
      : sampler_(sampler), given_(sampler.parameters(), values) {
    (void)sampler_.can_draw(given_.get_point().data());  // Throws if a value is out of range.
  }

  model_type type() const override { return model_type::discrete_family; }
  std::string serialize() const override { return sampler_.serialize(); }

  report_fields make_report() const override {
    const discrete_family_report report = sampler_.report();
    return {{"kind", get_model_type_name(type())},
            {"parameters", format_parameters(sampler_.parameters())},
            {"method", report.method == sampling_method::rejection ? "rejection" : "inversion"},
            {"tolerance", report.tolerance},
            {"u_error", report.u_error},
            {"evaluations", std::uint64_t{report.evaluations}},
            {"cells", std::uint64_t{report.cells}},
            {"bytes", std::uint64_t{report.bytes}}};
  }

  void draw_integers(std::span<std::int64_t> values, engine& rng) override {
    const std::vector<double> p = given_.get_given_point();
    std::ranges::generate(values, [&] { return sampler_(rng, p.data()); });
  }
  double quantile(double u, tail side) const override {
    return static_cast<double>(
        sampler_.quantile(side == tail::lower ? u : 1 - u, given_.get_given_point().data()));
  }
  double cdf(double x, tail side) const override {
    const std::vector<double> p = given_.get_given_point();
    const std::int64_t n = floor_to_integer(x);
    return side == tail::lower ? sampler_.cdf(n, p.data()) : sampler_.upper_cdf(n, p.data());
  }
  std::string plot(std::size_t draw_count, engine& rng) override {
    return chart::plot(sampler_, given_.values, rng, {"", draw_count, show_progress});
  }

 private:
  discrete_family sampler_;
  parameter_values given_;
};

}  // namespace

model_pointer make_model(const discrete& sampler) {
  return std::make_unique<discrete_model>(sampler);
}

model_pointer make_model(const discrete_family& sampler, const std::vector<constant>& values) {
  return std::make_unique<discrete_family_model>(sampler, values);
}

}  // namespace entrodraw::cli
