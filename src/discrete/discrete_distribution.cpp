#include <entrodraw/maxent/discrete_distribution.hpp>

#include <utility>

#include "io/model_file.hpp"

namespace entrodraw::maxent {

discrete_distribution::discrete_distribution() {
  static const discrete_distribution single_state{1.0};
  *this = single_state;
}

discrete_distribution::discrete_distribution(std::vector<double> weights)
    : states_(std::move(weights)),
      aliases_(std::make_shared<detail::alias_table>(probabilities())) {}

std::string discrete_distribution::serialize() const {
  io::writer out(model_type::maxent_solution);
  out.put_vector(probabilities());
  return out.finish();
}

discrete_distribution discrete_distribution::deserialize(std::string_view bytes) {
  io::reader in(bytes, model_type::maxent_solution);
  std::vector<double> weights = in.get_vector<double>();
  in.finish();
  return discrete_distribution(std::move(weights));
}

discrete_report discrete_distribution::report() const noexcept {
  discrete_report result = states_.report();
  result.bytes += aliases_->bytes();
  return result;
}

}  // namespace entrodraw::maxent
