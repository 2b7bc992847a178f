#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <entrodraw/detail/api.h>
#include <entrodraw/detail/kernel.h>
#include <entrodraw/integral.hpp>
#include <entrodraw/options.hpp>
#include <entrodraw/report.hpp>
#include <entrodraw/table.hpp>
#include <entrodraw/univariate_density.hpp>

namespace entrodraw {
class engine;
}

namespace entrodraw::univariate {
class cut_table;
class probability_tables;
}  // namespace entrodraw::univariate

namespace entrodraw::detail {

struct univariate_model;

/// Rounds x to the nearest finite float, or to the adjacent one if only that lies in `range`.
ENTRODRAW_API float round_within(double x, domain range) noexcept;

/// A shared, immutable model of one variable: the non-template part of `distribution`.
class ENTRODRAW_API sampler {
 public:
  struct term;                                      ///< Of a mixture.
  static constexpr double min_tabulated = 0x1p-53;  ///< The decoder's smallest probability.

  /// Uniform on [0, 1].
  explicit sampler(bool for_float);
  sampler(const univariate_density& f, domain range, const options& settings, bool for_float);
  sampler(const table& points, const options& settings, bool for_float);
  sampler(const bins& histogram, const options& settings, bool for_float);
  sampler(const lines& values, bool for_float);
  sampler(const std::vector<term>& terms, bool for_float);
  /// Takes a model whose decoder is already fitted.
  explicit sampler(std::shared_ptr<const univariate_model> model);

  // There is no move, because a moved-from sampler must remain usable.
  sampler(const sampler&) = default;
  sampler& operator=(const sampler&) = default;
  ~sampler() = default;

  [[nodiscard]] const edraw_decoder& decoder() const noexcept { return decoder_; }
  /// The whole model. If its decoder has ramps, the first call derives the encoder from them.
  [[nodiscard]] const univariate_model& trained() const noexcept {
    if (encoder_once_) restore_encoder();
    return *model_;
  }

  void decode(const std::uint64_t* words, double* draws, std::size_t count) const noexcept;
  void decode(const std::uint64_t* words, float* draws, std::size_t count) const noexcept;
  [[nodiscard]] double decode(std::uint64_t word, domain cut) const;
  /// A `thread_count` of 0 means one per core.
  void generate(engine& rng, double* draws, std::size_t count, unsigned thread_count) const;
  void generate(engine& rng, float* draws, std::size_t count, unsigned thread_count) const;

  // The array forms. With `is_upper`, u is the probability above the result.
  void find_quantiles(const double* u, double* x, std::size_t count, bool is_upper) const;
  void find_quantiles(const double* u, float* x, std::size_t count, bool is_upper) const;
  void cdf(const double* x, double* results, std::size_t count) const;
  void upper_cdf(const double* x, double* results, std::size_t count) const;
  void pdf(const double* x, double* results, std::size_t count) const;

  /// For u outside [min_tabulated, 1). With `is_upper`, u is the probability above the result.
  [[nodiscard]] double find_extreme_quantile(double u, bool is_upper) const;
  [[nodiscard]] double quantile(double u, domain cut) const;
  [[nodiscard]] double cdf(double x) const;
  [[nodiscard]] double upper_cdf(double x) const;
  [[nodiscard]] double pdf(double x) const;
  [[nodiscard]] double probability(domain cut) const;
  [[nodiscard]] domain support() const;
  [[nodiscard]] integral_result integral() const;
  [[nodiscard]] double mean() const;
  [[nodiscard]] double variance() const;
  [[nodiscard]] distribution_report report() const;

  [[nodiscard]] bool equals(const sampler& other) const noexcept;
  [[nodiscard]] std::string serialize() const;
  static sampler deserialize(std::string_view bytes, bool for_float);

 private:
  struct once_state;
  void restore_encoder() const noexcept;

  std::shared_ptr<const univariate_model> model_;
  edraw_decoder decoder_;
  std::shared_ptr<univariate::cut_table> cut_table_;
  std::shared_ptr<univariate::probability_tables> probability_tables_;
  std::shared_ptr<once_state> encoder_once_;  // Null unless the decoder has ramps.
};

struct sampler::term {
  double weight;
  sampler component;
};

}  // namespace entrodraw::detail
