#pragma once

#include <memory>
#include <string>
#include <vector>

#include "family/state.hpp"
#include "family/tabulated/member.hpp"
#include "io/model_file.hpp"

// The calls of a family whose state is `tabulated`.

namespace entrodraw::families {

/// The `root` of the empty table that holds the parameter and the summary of a tabulated family.
inline constexpr std::uint32_t tabulated_root = EDRAW_TABLE;

std::shared_ptr<const detail::family_state> build_tabulated_family(
    const std::vector<family_table>& tables, const family_laws& laws, const std::string& name,
    const options& settings);

/// Reads the fields that follow `model` in the file of a tabulated family.
std::shared_ptr<const detail::family_state> read_tabulated_state(io::reader& in,
                                                                 trained_model model);

/// Throws `invalid_argument` if p is out of range or at a threshold.
tabulated_member get_drawable_member(const detail::family_state& state, double p);

/// u must lie in [0, 1], and the cut must not be empty.
double find_tabulated_cut_quantile(const detail::family_state& state, double u, domain cut,
                                   double p);

/// Writes draws up to the first that would be NaN, and returns their number. `draws` may alias p.
std::size_t decode_tabulated(edraw_tabulated view, const std::uint64_t* words, const double* p,
                             std::size_t stride, double* draws, std::size_t count);

}  // namespace entrodraw::families
