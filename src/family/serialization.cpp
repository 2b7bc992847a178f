#include "family/serialization.hpp"

#include <algorithm>
#include <cmath>

#include "family/envelope/parameter_measure.hpp"
#include "family/envelope/serialization.hpp"

namespace entrodraw::io {

using families::family_summary;

template <>
constexpr auto fields<family_summary> = std::tuple{
    &family_summary::tolerance,      &family_summary::u_error,     &family_summary::tail_error,
    &family_summary::narrowest_peak, &family_summary::evaluations, &family_summary::patches};
template <>
constexpr auto fields<edraw_box> = std::tuple{
    &edraw_box::centre,   &edraw_box::width,      &edraw_box::warp,       &edraw_box::origin,
    &edraw_box::log_mask, &edraw_box::patch_root, &edraw_box::polynomial, &edraw_box::degree};
template <>
constexpr auto fields<edraw_split_node> =
    std::tuple{&edraw_split_node::pivot, &edraw_split_node::variable, &edraw_split_node::curve,
               &edraw_split_node::children};

}  // namespace entrodraw::io

namespace entrodraw::families {
namespace {

constexpr auto require = io::reader::require;

constexpr std::size_t min_string_bytes = sizeof(std::uint64_t);
constexpr int max_tree_depth = 2500;
constexpr std::uint32_t max_degree = 12;
constexpr std::size_t max_box_count = 1'000'000;
constexpr double max_interval_count = 1e8;

void check_finite(std::span<const double> values) {
  require(std::ranges::all_of(values, [](double c) { return std::isfinite(c); }),
          "a coefficient is not finite");
}

bool is_index(double value, std::size_t size) {
  return value >= 0 && value < static_cast<double>(size);
}

class link_checker {
 public:
  explicit link_checker(const trained_model& model)
      : model_(model), n_(model.parameters.size()), is_visited_(model.nodes.size()) {}

  void check_model() {
    require(std::ranges::is_partitioned(model_.boxes, has_patches), "the boxes are unsorted");
    for (const edraw_box& box : model_.boxes) check_box(box);
    const auto check_box_tree = [&](std::uint32_t root, bool is_limit) {
      check_tree(root, false, 0, [&](std::uint32_t link) {
        require(link % link_unit == 0 && link / link_unit < model_.boxes.size() &&
                    has_patches(model_.boxes[link / link_unit]) != is_limit,
                "a link refers to no box");
      });
    };
    check_box_tree(model_.root, false);
    for (const std::uint32_t root : model_.limits) {
      (root & EDRAW_BYTECODE) != 0 ? check_bytecode(root) : check_box_tree(root, true);
    }
  }

 private:
  std::span<const double> get_data(std::uint32_t link, std::size_t count) const {
    const std::size_t start = link / link_unit * block_size;
    require(start + count <= model_.data.size(), "a link points past the end of the data");
    return std::span(model_.data).subspan(start, count);
  }

  template <class CheckLeaf>
  void check_tree(std::uint32_t link, bool is_patch_tree, int depth, const CheckLeaf& check_leaf) {
    if ((link & EDRAW_SPLIT) == 0) {
      check_leaf(link);
      return;
    }
    const std::size_t index = link / link_unit;
    require(index < model_.nodes.size() && !is_visited_[index] && depth < max_tree_depth,
            "the split nodes do not form trees");
    is_visited_[index] = true;
    const auto& [pivot, variable, curve, children] = model_.nodes[index];
    require(std::isfinite(pivot) && (is_patch_tree ? variable < 2 : variable < n_ && curve == 0),
            "a split node is invalid");
    if (curve != 0) check_finite(get_data(curve, get_curve_size(n_)));
    for (const auto child : children) check_tree(child, is_patch_tree, depth + 1, check_leaf);
  }

  // Each instruction is 4 doubles. An operand may index a parameter or an earlier result.
  void check_bytecode(std::uint32_t link) const {
    constexpr std::string_view fault = "the bytecode of a limit is invalid";
    const double count = get_data(link, 1)[0];
    require(count >= 1 && is_index(count, EDRAW_MAX_INSTRUCTIONS + 1), fault);
    const auto code = get_data(link, 1 + 4 * static_cast<std::size_t>(count)).subspan(1);
    for (std::size_t k = 0; k < code.size(); ++k) {
      const bool is_constant = k % 4 == 1 && code[k - 1] == double{EDRAW_CONST};
      const std::size_t size = k % 4 == 0 ? EDRAW_IF_POSITIVE + 1 : max_table_parameters + k / 4;
      require(is_constant ? !std::isnan(code[k]) : is_index(code[k], size), fault);
    }
  }

  void check_table(std::uint32_t link) const {
    const std::span<const double> header = get_data(link, EDRAW_HEADER_SIZE);
    require(n_ == 1 && header[0] >= 1 && header[0] <= max_interval_count &&
                header[EDRAW_PARAMETER] < header[EDRAW_PARAMETER + 1],
            "a table is invalid");
    const std::size_t interval_count = 2 * static_cast<std::size_t>(header[0]);
    check_finite(get_data(link, EDRAW_HEADER_SIZE + EDRAW_INTERVAL_SIZE * interval_count));
  }

  void check_patch(std::uint32_t link) const {
    require(is_implicit(link) || (link & EDRAW_TABLE) != EDRAW_TABLE, "a patch has invalid flags");
    std::size_t size = get_density_offset(n_, link) + 1;
    const double degree = get_data(link, size).back();
    require(is_index(degree, max_degree + 1), "a degree is too high");
    for (int d = static_cast<int>(degree); degree != 0 && d >= 0; d -= 2) {
      size += 2 * count_terms(n_, d);
    }
    check_finite(get_data(link, size));
  }

  void check_box(const edraw_box& box) {
    for (const auto* part : {&box.centre, &box.width, &box.warp, &box.origin}) check_finite(*part);
    require(box.degree <= max_degree, "a degree is too high");
    // A constant may be infinite, as a limit of x or as the logarithm of 0.
    const auto pairs = get_data(box.polynomial, 2 * count_terms(n_, box.degree));
    check_finite(box.degree == 0 && !std::isnan(pairs[0]) ? pairs.subspan(1) : pairs);
    if (box.patch_root % link_unit == EDRAW_TABLE) {
      check_table(box.patch_root);
    } else if (has_patches(box) && box.patch_root != EDRAW_EMPTY) {
      check_tree(box.patch_root, true, 0, [&](std::uint32_t link) { check_patch(link); });
    }
  }

  const trained_model& model_;
  std::size_t n_;
  std::vector<bool> is_visited_;
};

// ln integral at a few parameters, by which a file recognizes the callables that it was trained on.
std::array<double, 3> compute_fingerprint(const family_definition& definition) {
  constexpr double tolerance = 1e-7;
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const parameter_values p =
        get_sample_point(definition.parameters, get_root_cell(definition.parameters), i);
    if (const auto member = definition.train_member(p.data(), tolerance))
      values[i] = member->summary.log_integral;
  }
  return values;
}

void check_fingerprint(const std::array<double, 3>& expected, const family_definition& definition) {
  constexpr double max_difference = 1e-6;
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= max_difference; };
  if (std::ranges::equal(expected, compute_fingerprint(definition), is_close)) return;
  throw callable_error(
      "the callables passed to load<family> are not those that the family was trained on");
}

}  // namespace

void write_ranges(io::writer& out, std::span<const parameter> parameters) {
  out.put<std::uint64_t>(parameters.size());
  for (const parameter& p : parameters) {
    out.put_string(p.name);
    out.put(std::array{p.lower, p.upper});
  }
}

std::vector<parameter> read_ranges(io::reader& in) {
  const std::size_t n = in.get_count(min_string_bytes + 2 * sizeof(double));
  require(n >= 1 && n <= max_family_parameters, "the parameter count is not 1 to 8");
  std::vector<parameter> parameters(n);
  for (parameter& p : parameters) {
    p = {in.get_string(), in.get<double>(), in.get<double>()};
    require(has_valid_range(p), "the range of a parameter is invalid");
  }
  return parameters;
}

void write_integer_flags(io::writer& out, std::span<const parameter> parameters) {
  for (const parameter& p : parameters) out.put(p.is_integer);
}

void read_integer_flags(io::reader& in, std::span<parameter> parameters) {
  for (parameter& p : parameters) {
    p.is_integer = in.get<bool>();
    require(!p.is_integer || std::max(-p.lower, p.upper) <= INT32_MAX,
            "an integer range is too wide");
  }
}

void write_model(io::writer& out, const trained_model& model) {
  write_ranges(out, model.parameters);
  out.put_string(model.formula);
  out.put(model.is_logarithm);
  out.put<std::uint64_t>(model.constants.size());
  for (const constant& c : model.constants) {
    out.put_string(c.name);
    out.put(c.value);
  }
  out.put(model.summary);
  out.put(model.root);
  out.put(model.limits);
  out.put_vector(model.boxes);
  out.put_vector(model.nodes);
  out.put_vector(model.data);
}

trained_model read_model(io::reader& in) {
  trained_model model;
  model.parameters = read_ranges(in);
  model.formula = in.get_formula();
  model.is_logarithm = in.get<bool>();
  model.constants.resize(in.get_count(min_string_bytes + sizeof(double)));
  for (constant& c : model.constants) c = {in.get_string(), in.get<double>()};
  model.summary = in.get<family_summary>();
  require(model.summary.tolerance > 0 && model.summary.tolerance < 1, "the tolerance is invalid");
  model.root = in.get<std::uint32_t>();
  model.limits = in.get<decltype(model.limits)>();
  model.boxes = in.get_vector<edraw_box>();
  model.nodes = in.get_vector<edraw_split_node>();
  model.data = in.get_vector<double, table_allocator<double>>();
  require(model.bytes() <= trained_model::max_bytes && model.boxes.size() < max_box_count,
          "the family is too large");
  if (model.boxes.empty() && in.version() >= 2) return model;
  require(model.parameters.size() <= max_table_parameters, "a table has over 3 parameters");
  link_checker(model).check_model();
  model.build_guides();
  return model;
}

void write_rejection(io::writer& out, const rejection_model& model) {
  const family_definition& definition = model.definition;
  write_integer_flags(out, definition.parameters);
  out.put(model.is_default);
  out.put(definition.search == univariate::search_mode::dense);
  out.put_vector(definition.points);
  for (const limit& end : definition.limits) {
    out.put(end.is_number);
    out.put(end.value);
    out.put_string(end.formula);
  }
  write_envelope(out, model.bounds);
  if (definition.has_callable()) out.put(compute_fingerprint(definition));
}

rejection_model read_rejection(io::reader& in, trained_model& table, const family_density* f,
                               const family_domain* range) {
  read_integer_flags(in, table.parameters);
  const bool is_default = in.get<bool>();
  require(is_default || !table.boxes.empty(), "it has no table to draw from");
  const bool is_dense = in.get<bool>();
  options settings;
  settings.constants = table.constants;
  settings.points = in.get_vector<double>();
  // Whatever has no number and no formula is a callable.
  family_density density(table.formula);
  density.is_logarithm = table.is_logarithm;
  if (table.formula.empty() && f != nullptr) density = *f;
  bool is_complete = !table.formula.empty() || density.function;
  family_domain ends(0, 0);
  for (limit* end : {&ends.lower, &ends.upper}) {
    end->is_number = in.get<bool>();
    end->value = in.get<double>();
    end->formula = in.get_string();
    if (end->is_number || !end->formula.empty()) continue;
    if (range != nullptr) *end = end == &ends.lower ? range->lower : range->upper;
    is_complete = is_complete && end->function;
  }
  if (!is_complete)
    throw callable_error(
        "this family keeps callables, which a file cannot store; pass f and its domain to "
        "load<family>, as to the constructor");
  family_definition definition(density, ends, table.parameters, settings);
  if (is_dense) definition.search = univariate::search_mode::dense;
  envelope bounds = read_envelope(in, table.parameters, definition.has_callable());
  require(bounds.variable_count == 1, "it has several variables");
  if (definition.has_callable()) check_fingerprint(in.get<std::array<double, 3>>(), definition);
  return {std::move(definition), std::move(bounds), is_default};
}

}  // namespace entrodraw::families
