// Files with a valid checksum and invalid contents, of the kinds that fuzzing found.

#include <cmath>
#include <random>

#include <entrodraw/distribution.hpp>

#include "support/catch.hpp"
#include "univariate/matchers.hpp"
#include "univariate/serialization.hpp"

namespace {

using entrodraw::distribution;
using entrodraw::univariate::trained_model;

trained_model train_model() {
  return entrodraw::detail::access::get_state(distribution<>("exp(-x)", {0, 2})).trained();
}

template <class Real = double>
distribution<Real> round_trip(const trained_model& model) {
  entrodraw::io::writer out(entrodraw::model_type::distribution);
  entrodraw::univariate::write_model(out, model);
  return entrodraw::from_bytes<distribution<Real>>(out.finish());
}

TEST_CASE("a logarithmic coordinate that does not span its segment is rejected") {
  trained_model model = train_model();
  auto& span = model.encoder.components.front().segments.front().span;
  span.anchor = -1;
  span.log_width = 1e-320;
  CHECK_THROWS_MATCHES(round_trip<float>(model), entrodraw::io_error, has_message("corrupt"));
}

TEST_CASE("a decoder that is inconsistent with its encoder gives finite quantiles") {
  trained_model model = train_model();
  for (auto& segment : model.decoder.segments) segment.c[0] -= 1;
  CHECK(std::isfinite(round_trip(model).quantile(1e-300)));
}

TEST_CASE("a cut throws if the CDF of a corrupt encoder is out of range") {
  trained_model model = train_model();
  for (auto& series : model.encoder.components.front().series) {
    series.mean_below.fill(1e300);
    series.mean_above.fill(-1e300);
  }
  std::mt19937_64 rng(1);
  CHECK_THROWS_AS(round_trip(model)(rng, {0.5, 1.5}), entrodraw::error);
}

}  // namespace
