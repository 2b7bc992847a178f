#include <entrodraw/export.hpp>

#include <fmt/format.h>
#include <entrodraw/view.hpp>

#include "codegen/source_text.hpp"

namespace entrodraw {

std::string to_source(const distribution<>& sampler, language target, std::string_view name,
                      std::string_view description) {
  codegen::check_function_name(name);
  const codegen::source_heading heading{name, {std::string(description)}};
  const edraw_standalone model = detail::access::get_state(distribution_view(sampler));
  return target == language::c ? generate_c(model, heading) : generate_fortran(model, heading);
}

std::string to_source(const family& sampler, language target, std::string_view name,
                      std::string_view description) {
  codegen::check_function_name(name);
  codegen::source_heading heading{name, {std::string(description)}};
  std::uint32_t count = 0;
  for (const parameter& p : sampler.parameters()) {
    heading.comments.push_back(fmt::format("p{} is {}, {}from {} to {}.", ++count, p.name,
                                           p.is_integer ? "an integer " : "", p.lower, p.upper));
  }
  const family_report report = sampler.report();
  const codegen::family_source model{detail::get_standalone_tables(sampler), count,
                                     report.tolerance};
  if (!report.has_table && report.fallback_fraction > 0) {
    heading.comments.push_back(
        fmt::format("It may give NaN in {:.2g} of that range.", report.fallback_fraction));
  }
  if (target == language::fortran) return generate_fortran(model, heading);
  if (model.draws_by_rejection) heading.comments.emplace_back("It evaluates f, so link with -lm.");
  return generate_c(model, heading);
}

}  // namespace entrodraw
