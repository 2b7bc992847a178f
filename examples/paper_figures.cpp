// Figures 2 and 3 of Miller and Horn: a sigmoid network against a histogram of the same sample.
// It writes paper_figures.svg, and fails unless the networks have the smaller mean squared error.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include <entrodraw/entrodraw.hpp>

namespace {

using entrodraw::distribution;
using entrodraw::chart::style;

struct figure {
  std::string title;
  distribution<> truth;
  double half_width;  ///< The plot covers [-half_width, half_width].
  std::size_t sample_size;
  std::size_t hidden_units;
};

/// A normalized histogram over the sample's range, with Sturges's number of bins.
entrodraw::bins make_histogram(const std::vector<double>& sample) {
  const auto count = static_cast<std::size_t>(std::ceil(std::log2(sample.size()))) + 1;
  const auto [min, max] = std::minmax_element(sample.begin(), sample.end());
  const double width = (*max - *min) / static_cast<double>(count);
  std::vector<double> edges;
  for (std::size_t i = 0; i <= count; ++i) edges.push_back(*min + width * static_cast<double>(i));
  std::vector<double> heights(count);
  for (const double x : sample) {
    heights[std::min(static_cast<std::size_t>((x - *min) / width), count - 1)] +=
        1 / (width * static_cast<double>(sample.size()));
  }
  return {edges, heights, entrodraw::bin_values::densities};
}

/// Over twice the plotted range, which includes the tails.
double integrate_squared_error(const distribution<>& fit, const figure& f) {
  const double step = f.half_width / 500;
  double sum = 0;
  for (int i = -1000; i < 1000; ++i)
    sum += std::pow(fit.pdf(i * step) - f.truth.pdf(i * step), 2) * step;
  return sum;
}

void add_curve(entrodraw::chart::panel& panel, style line_style, const std::string& name,
               const distribution<>& density, double half_width) {
  std::vector<double> x;
  std::vector<double> y;
  for (int i = -200; i <= 200; ++i) y.push_back(density.pdf(x.emplace_back(half_width * i / 200)));
  panel.add(line_style, name, x, y);
}

/// Plots one of several samples, and returns whether the network has the smaller mean error.
bool compare_estimates(const figure& f, entrodraw::chart::panel& panel) {
  // With this many samples, the network leads by over five standard deviations of the mean error.
  constexpr int sample_count = 30;
  const std::string title = f.title + ": " + std::to_string(f.sample_size) + " samples, " +
                            std::to_string(f.hidden_units) + " hidden units";
  entrodraw::options settings;
  settings.encoder = entrodraw::method::network;
  settings.hidden_units = f.hidden_units;
  entrodraw::engine rng(1);
  double network_error = 0;
  double histogram_error = 0;
  for (int i = 0; i < sample_count; ++i) {
    std::vector<double> sample(f.sample_size);
    f.truth.generate_random(sample, rng);
    const distribution<> fit =
        entrodraw::estimate(sample, {-entrodraw::inf, entrodraw::inf}, settings);
    const entrodraw::bins histogram = make_histogram(sample);
    network_error += integrate_squared_error(fit, f) / sample_count;
    histogram_error += integrate_squared_error(distribution<>(histogram), f) / sample_count;
    if (i > 0) continue;
    panel.title = title;
    panel.x.label = "y";
    panel.y.label = "p(y)";
    panel.add(style::histogram, "histogram", histogram.x, histogram.y);
    add_curve(panel, style::dashed, "truth", f.truth, f.half_width);
    add_curve(panel, style::line, "network", fit, f.half_width);
  }
  std::printf("%s: integrated squared error %.4f for the network, %.4f for the histogram\n",
              title.c_str(), network_error, histogram_error);
  return network_error < histogram_error;
}

}  // namespace

int main() try {
  const distribution<> bimodal("exp(-2*(x-1.5)^2)+exp(-2*(x+1.5)^2)",
                               {-entrodraw::inf, entrodraw::inf});
  const distribution<> triangle("1-abs(x)", {-1, 1});
  std::vector<entrodraw::chart::panel> panels(2);
  const bool passes_bimodal = compare_estimates(
      {"Figure 2", bimodal, /*half_width=*/3.5, /*sample_size=*/50, /*hidden_units=*/2}, panels[0]);
  const bool passes_triangle = compare_estimates(
      {"Figure 3", triangle, /*half_width=*/1.4, /*sample_size=*/200, /*hidden_units=*/4},
      panels[1]);
  entrodraw::replace_file("paper_figures.svg",
                          entrodraw::chart::to_svg("Entropy maximization", panels, 2));
  return passes_bimodal && passes_triangle ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
