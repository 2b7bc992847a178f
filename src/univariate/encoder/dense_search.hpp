#pragma once

#include <array>
#include <optional>
#include <vector>

#include <entrodraw/options.hpp>

#include "univariate/encoder/density_source.hpp"
#include "univariate/model/encoder.hpp"

namespace entrodraw::univariate {

/// Probes at equal steps in x, or in ln|x|.
struct probe_sequence {
  domain range{};
  double count = 0;
  bool is_logarithmic = false;
};

/// Searches a black box for narrow lines in the bulk, which is the central 99% of the mass, and for
/// modes far from it. Finite differences discard the probes at which f is smooth, which costs much
/// less than comparing them with the fit.
class dense_search {
 public:
  dense_search(density_source& f, domain range, const options& settings)
      : f_(f), range_(range), settings_(settings) {}

  /// Probes whatever earlier calls left out of the search around `fit`, with at most half of the
  /// remaining evaluations. Returns the probes that may belong to a feature.
  std::vector<sample> search_around(const encoder& fit);

  /// As `search_around`, for an f in which no mass has been found.
  std::vector<sample> search_domain();

  /// The maximum spacing of the probes in a finite domain, or within 1e4 widths of the bulk in an
  /// infinite one. Infinite if they do not cover that range.
  [[nodiscard]] double get_spacing() const;

 private:
  void add_line_sequences(double sign, domain magnitudes, std::vector<probe_sequence>& sequences);
  std::vector<sample> evaluate_sequences(std::vector<probe_sequence>& sequences);

  density_source& f_;
  domain range_;
  const options& settings_;
  std::array<std::optional<domain>, 2> line_magnitudes_;  // The |x| searched, for x < 0 and x > 0.
  std::optional<probe_sequence> far_sequence_;
};

}  // namespace entrodraw::univariate
