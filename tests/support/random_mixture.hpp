#pragma once

#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <Eigen/Core>

#include "support/random_numbers.hpp"

/// Two to four normals in x1 to xd, of unequal weights and widths and with rotated axes.
class random_mixture : random_numbers {
 public:
  /// The points with direction . x > offset.
  struct half_space {
    Eigen::VectorXd direction;
    double offset;
    double probability;

    [[nodiscard]] bool contains(const double* x) const {
      return direction.dot(Eigen::VectorXd::Map(x, direction.size())) > offset;
    }
  };

  /// The widths of each normal are divided by a random factor between 1 and `contrast`.
  random_mixture(std::uint64_t seed, std::size_t dimension, double contrast = 1)
      : random_numbers(seed) {
    const auto d = static_cast<Eigen::Index>(dimension);
    const double scale = log_uniform(1e-3, 1e3);
    for (std::uint64_t count = 2 + uniform_index(3); count > 0; --count) {
      normal component{log_uniform(0.02, 1), 3 * scale * draw_vector(d),
                       Eigen::MatrixXd::Identity(d, d), Eigen::VectorXd(d)};
      const double size = contrast > 1 ? scale / log_uniform(1, contrast) : scale;
      for (Eigen::Index i = 0; i < d; ++i) {
        const Eigen::VectorXd householder = draw_vector(d).normalized();
        component.axes -= 2 * (component.axes * householder) * householder.transpose();
        component.widths[i] = size * log_uniform(0.1, 1);
      }
      if (!formula.empty()) formula += '+';
      formula += to_formula(component);
      components_.push_back(component);
    }
  }

  [[nodiscard]] double integral() const {
    double sum = 0;
    for (const normal& component : components_) sum += component.weight;
    return sum;
  }

  /// Planes at 0 and 2 standard deviations along the first and last axes of each normal.
  [[nodiscard]] std::vector<half_space> get_test_half_spaces() const {
    std::vector<half_space> result;
    for (const normal& component : components_) {
      for (const Eigen::Index axis : {Eigen::Index{0}, component.widths.size() - 1}) {
        for (const double sigmas : {0.0, 2.0}) {
          const Eigen::VectorXd direction = component.axes.col(axis);
          result.push_back(make_half_space(
              direction, direction.dot(component.centre) + sigmas * component.widths[axis]));
        }
      }
    }
    return result;
  }

  std::string formula;

 private:
  struct normal {
    double weight;
    Eigen::VectorXd centre;
    Eigen::MatrixXd axes;
    Eigen::VectorXd widths;
  };

  Eigen::VectorXd draw_vector(Eigen::Index d) {
    Eigen::VectorXd v(d);
    for (double& element : v) element = uniform(-1, 1);
    return v;
  }

  static std::string to_formula(const normal& component) {
    double height = component.weight;
    std::string exponent;
    for (Eigen::Index axis = 0; axis < component.widths.size(); ++axis) {
      height /= std::sqrt(2 * std::numbers::pi) * component.widths[axis];
      const Eigen::VectorXd row = component.axes.col(axis) / component.widths[axis];
      exponent += fmt::format("-0.5*({}", -row.dot(component.centre));
      for (Eigen::Index i = 0; i < row.size(); ++i)
        exponent += fmt::format("{:+}*x{}", row[i], i + 1);
      exponent += ")^2";
    }
    return fmt::format("{}*exp({})", height, exponent);
  }

  [[nodiscard]] half_space make_half_space(const Eigen::VectorXd& direction, double offset) const {
    double mass = 0;
    for (const normal& component : components_) {
      const double width =
          (component.axes.transpose() * direction).cwiseProduct(component.widths).norm();
      mass += component.weight *
              std::erfc((offset - direction.dot(component.centre)) / (width * std::sqrt(2))) / 2;
    }
    return {direction, offset, mass / integral()};
  }

  std::vector<normal> components_;
};
