#pragma once

#include <cstddef>
#include <span>

#include <entrodraw/table.hpp>

#include "univariate/model/model.hpp"

namespace entrodraw::univariate {

// Exact encoders, which need no training. Each returns a model without a decoder, or throws
// `invalid_argument` with the position of the invalid row.
trained_model encode_table(const table& points);
trained_model encode_bins(const bins& histogram);
trained_model encode_lines(const lines& values);

/// The intervals of a table that have mass, which is in units of `scale`.
struct table_segments {
  component part;
  double scale;
};

// These check their input as the encoders do, but accept one that has no mass.
table_segments split_table(const table& points);
void check_lines(const lines& values);

/// Throws `invalid_argument` unless the ends of law regions ascend to `count`, that of the `items`.
void check_region_ends(std::span<const std::size_t> ends, std::size_t count, const char* items);

}  // namespace entrodraw::univariate
