#pragma once

// The variables and functions that the manual's samples use without declaring them.

#include <array>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include <entrodraw/entrodraw.hpp>

inline entrodraw::engine rng(1);
inline const entrodraw::distribution<> planck("x^3/(exp(x)-1)", {0, entrodraw::inf});

inline std::vector<double> draw_sample(const char* formula, entrodraw::domain range) {
  std::vector<double> draws(100);
  entrodraw::distribution<>(formula, range).generate_random(draws, rng);
  return draws;
}

// Engines.
inline double G4UniformRand() { return std::generate_canonical<double, 53>(rng); }
inline const int thread_number = 0;
inline std::vector<std::uint64_t> words(100);

// Families.
inline const double k = 1.3;
inline const std::vector<double> energies = draw_sample("exp(-(x-5)^2)", {1, 10});
inline std::vector<double> cosines(100);
inline const std::vector<double> mu1{-1, 1};
inline const std::vector<double> f1{1, 1};
inline const std::vector<double> mu5{-1, 0, 1};
inline const std::vector<double> f5{1, 2, 9};

// Estimates and networks.
inline const std::vector<double> masses = draw_sample("1/((x-91)^2+2)", {60, 120});
inline const std::vector<double> w = draw_sample("1", {1, 2});
inline const std::vector<double> angles = draw_sample("sin(x)", {0, 3.14});
inline const std::vector<double> beams = draw_sample("1", {5, 20});
inline const entrodraw::column energy{"energy", energies};
inline const entrodraw::column angle{"angle", angles};
inline const entrodraw::column beam{"beam", beams};
inline const entrodraw::multivariate joint("exp(-x^2-(y-x/4)^2)",
                                           {{"x", -entrodraw::inf, entrodraw::inf},
                                            {"y", -entrodraw::inf, entrodraw::inf}});
inline const double x[]{10};
inline const double u[]{0.3, 0.6};
inline double y[]{5, 1};
inline double v[2];
