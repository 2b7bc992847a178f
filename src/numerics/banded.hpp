#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <vector>

namespace entrodraw::numerics {

/// A symmetric positive definite matrix A with three diagonals on each side of the main one, as in
/// cubic spline fits. Eigen has neither a banded solver nor the band of an inverse.
class banded_matrix {
 public:
  static constexpr std::size_t bandwidth = 4;
  using stencil = std::array<double, bandwidth>;

  explicit banded_matrix(std::size_t size = 0) : rows_(size) {}

  /// Adds weight * s s^T, for the vector that is `s` from index `first` and zero elsewhere.
  void add(std::size_t first, const stencil& s, double weight) {
    assert(first + bandwidth <= rows_.size());
    for (std::size_t i = 0; i < bandwidth; ++i) {
      for (std::size_t j = i; j < bandwidth; ++j) rows_[first + i][j - i] += weight * s[i] * s[j];
    }
  }

  /// s^T A s, with `s` positioned as in `add`.
  [[nodiscard]] double evaluate_quadratic_form(std::size_t first, const stencil& s) const {
    double sum = 0;
    for (std::size_t i = 0; i < bandwidth; ++i) {
      for (std::size_t j = 0; j < bandwidth; ++j) sum += s[i] * s[j] * at(first + i, first + j);
    }
    return sum;
  }

  /// A = L D L^T, in the storage of A: D on the diagonal and L^T above it.
  class factorization {
   public:
    explicit factorization(const banded_matrix& matrix) : rows_(matrix.rows_) {
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        const stencil row = rows_[i];
        for (std::size_t j = 1; j < row_size(i); ++j) {
          rows_[i][j] /= row[0];
          for (std::size_t k = j; k < row_size(i); ++k) rows_[i + j][k - j] -= rows_[i][j] * row[k];
        }
      }
    }

    template <class Vector>
    [[nodiscard]] Vector solve(Vector x) const {
      double* v = x.data();
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        for (std::size_t j = 1; j < row_size(i); ++j) v[i + j] -= rows_[i][j] * v[i];
        v[i] /= rows_[i][0];
      }
      for (std::size_t i = rows_.size(); i-- > 0;) {
        for (std::size_t j = 1; j < row_size(i); ++j) v[i] -= rows_[i][j] * v[i + j];
      }
      return x;
    }

    /// The entries of the inverse that lie in the band, by Takahashi's recursion.
    [[nodiscard]] banded_matrix compute_inverse_band() const {
      banded_matrix inverse(rows_.size());
      for (std::size_t i = rows_.size(); i-- > 0;) {
        for (std::size_t j = row_size(i); j-- > 0;) {
          double entry = j == 0 ? 1 / rows_[i][0] : 0;
          for (std::size_t k = 1; k < row_size(i); ++k)
            entry -= rows_[i][k] * inverse.at(i + k, i + j);
          inverse.rows_[i][j] = entry;
        }
      }
      return inverse;
    }

   private:
    [[nodiscard]] std::size_t row_size(std::size_t i) const {
      return std::min(bandwidth, rows_.size() - i);
    }

    std::vector<stencil> rows_;
  };

  [[nodiscard]] factorization ldlt() const { return factorization(*this); }

 private:
  [[nodiscard]] double at(std::size_t i, std::size_t j) const {
    return rows_[std::min(i, j)][std::min(std::max(i, j) - std::min(i, j), bandwidth - 1)];
  }

  std::vector<stencil> rows_;  ///< rows_[i][j] is A(i, i + j).
};

}  // namespace entrodraw::numerics
