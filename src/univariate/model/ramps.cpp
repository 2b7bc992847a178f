#include "univariate/model/ramps.hpp"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <numeric>

#include "univariate/model/huge_pages.hpp"

namespace entrodraw::univariate {

bool is_piecewise_linear(const encoder& v) {
  const auto is_linear = [](const cdf_segment& s) {
    return s.shape == segment_shape::point_mass ||
           (s.shape == segment_shape::ramp && s.rate == 0 && s.span.is_linear());
  };
  return v.components.size() == 1 && std::ranges::all_of(v.components[0].segments, is_linear);
}

void convert_to_ramps(trained_model& model) {
  const std::vector<cdf_segment>& segments = model.encoder.components[0].segments;
  model.decoder = {};
  ramp_table& ramps = model.decoder.ramps;
  reserve_huge_pages(ramps, 2 * segments.size());  // Any segment may follow a gap.
  double origin = 0;
  double end = segments.front().span.lower;
  double above = 1;
  for (const cdf_segment& s : segments) {
    // Rounding may take a sum of masses back by an ulp.
    const bool is_lower = origin >= 0 && s.below <= 0.5;
    origin = is_lower
                 ? std::max(origin, s.below * 0x1p64)
                 : std::max(origin < 0 ? origin : -0x1p63, std::min(above * -0x1p64, -0x1p-64));
    if (s.span.lower != end) ramps.push_back({origin, end, 0, 0.5});
    ramps.push_back({origin, s.span.lower, s.mass * 0x1p64, s.upper_weight});
    end = s.span.upper;
    above = s.above;
  }
  ramps.push_back({0, end, 0, 0});
  model.summary.lower = ramps.front().x;
  model.summary.upper = end;
  model.summary.decoder_error = 0;
  index_ramps(model);
}

void index_ramps(trained_model& model) {
  decoder& table = model.decoder;
  const ramp_table& ramps = table.ramps;
  assert(ramps.size() >= 2);
  table.guide_bits =
      std::min(static_cast<unsigned>(std::bit_width(ramps.size())), decoder::max_guide_bits);
  const std::size_t cell_count = std::size_t{1} << table.guide_bits;
  const double cells_per_word = static_cast<double>(cell_count) * 0x1p-64;
  reserve_huge_pages(table.guide, cell_count + 1);
  table.guide.assign(cell_count + 1, 0);
  // An entry counts the later ramps that start at or before its cell. The first cell of the upper
  // half keeps the ramp of the median, since it also ends the search of the cell before it.
  for (std::size_t k = 1; k + 1 < ramps.size(); ++k) {
    const double position = ramps[k].origin * cells_per_word;
    const auto truncated = static_cast<std::int64_t>(position);
    const std::size_t cell = truncated + (static_cast<double>(truncated) < position ? 1 : 0);
    ++table.guide[ramps[k].origin < 0 ? std::max(cell + cell_count, cell_count / 2 + 1) : cell];
  }
  std::partial_sum(table.guide.begin(), table.guide.end(), table.guide.begin());
  const edraw_decoder view = table.view();
  table.ramp_median = edraw_decode(&view, INT64_MAX);

  model.encoder.components.clear();
  model.encoder.components.emplace_back().segments.reserve(ramps.size());
}

void restore_encoder(const trained_model& model) {
  const ramp_table& ramps = model.decoder.ramps;
  component& c = model.encoder.components.front();
  if (!c.segments.empty()) return;
  for (std::size_t k = 0; k + 1 < ramps.size(); ++k) {
    const mapped_interval span{ramps[k].x, ramps[k + 1].x};
    if (ramps[k].mass == 0) continue;
    c.segments.push_back(
        {.span = span,
         .mass = ramps[k].mass,
         .upper_weight = ramps[k].upper_weight,
         .shape = span.width() > 0 ? segment_shape::ramp : segment_shape::point_mass});
  }
  c.normalize(1);
}

}  // namespace entrodraw::univariate
