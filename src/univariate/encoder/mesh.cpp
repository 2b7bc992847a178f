#include "univariate/encoder/mesh.hpp"

#include <algorithm>

namespace entrodraw::univariate {

extended_float get_total_mass(const mesh& panels) {
  extended_float total;
  for (const auto& p : panels) total += p->mass;
  return total;
}

extended_float get_total_error(const mesh& panels) {
  extended_float total;
  for (const auto& p : panels) total += p->total_error();
  return total;
}

std::vector<extended_float> get_tail_budgets(const mesh& panels) {
  std::vector<extended_float> budgets(panels.size());
  extended_float below;
  for (std::size_t i = 0; i < panels.size(); ++i) {
    budgets[i] = below;
    below += panels[i]->mass;
  }
  const extended_float floor = below * min_mass_fraction;
  extended_float above;
  for (std::size_t i = panels.size(); i-- > 0;) {
    budgets[i] = (std::min(budgets[i], above) + panels[i]->tail_scale) * tail_tolerance + floor;
    above += panels[i]->mass;
  }
  return budgets;
}

}  // namespace entrodraw::univariate
