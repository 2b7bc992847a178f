#include "family/envelope/serialization.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "family/envelope/cell_guide.hpp"
#include "family/envelope/parameter_measure.hpp"

namespace entrodraw::io {

using families::envelope_summary;

template <>
constexpr auto fields<envelope_summary> =
    std::tuple{&envelope_summary::evaluations_per_draw, &envelope_summary::fallback_fraction,
               &envelope_summary::cell_count};
template <>
constexpr auto fields<edraw_cell_split> =
    std::tuple{&edraw_cell_split::pivot, &edraw_cell_split::axis, &edraw_cell_split::children};
template <>
constexpr auto fields<edraw_bin> = std::tuple{
    &edraw_bin::start,     &edraw_bin::end,       &edraw_bin::mass,          &edraw_bin::skew,
    &edraw_bin::preceding, &edraw_bin::component, &edraw_bin::is_conditional};
template <>
constexpr auto fields<edraw_instruction> =
    std::tuple{&edraw_instruction::opcode, &edraw_instruction::result, &edraw_instruction::a,
               &edraw_instruction::b, &edraw_instruction::c};
template <>
constexpr auto fields<edraw_program> =
    std::tuple{&edraw_program::first, &edraw_program::end, &edraw_program::result};
template <>
constexpr auto fields<edraw_component> =
    std::tuple{&edraw_component::origin, &edraw_component::scale, &edraw_component::condition,
               &edraw_component::weight};

}  // namespace entrodraw::io

namespace entrodraw::families {
namespace {

class envelope_checker {
 public:
  envelope_checker(const envelope& model, std::span<const parameter> parameters, bool has_callable)
      : model_(model),
        parameters_(parameters),
        n_(parameters.size()),
        has_callable_(has_callable),
        boxes_(model.splits.size()) {}

  void check() {
    const std::size_t d = model_.variable_count;
    require(d >= 1 && d <= EDRAW_MAX_VARIABLES && model_.components.size() <= max_component_count &&
                model_.bytes() <= trained_model::max_bytes,
            "the envelope has an invalid size");
    for (const auto& [origin, scale, condition, weight] : model_.components) {
      check_program(origin, 0, false);
      check_program(scale, 0, false);
      check_program(condition, d, false);
      check_program(weight, d, true);
    }
    view_ = model_.view(nullptr);
    for (const edraw_bin& bin : model_.bins) {
      require(bin.start < bin.end && bin.end - bin.start < inf && is_valid_skew(bin.skew) &&
                  bin.component < model_.components.size(),
              "a bin is invalid");
    }
    const std::size_t bin_count = model_.aliases.size();
    const std::size_t slot_size = model_.slot_size;
    require(slot_size == get_slot_size(model_.parameter_count, false) ||
                slot_size == get_slot_size(model_.parameter_count, true),
            "the size of a slot is invalid");
    require(model_.bins.size() == bin_count * d &&
                model_.slots.size() == bin_count * slot_size + slot_padding &&
                model_.cells.size() == bin_count / min_cell_size * (2 * n_ + 1),
            "the sizes of the envelope differ");
    require(std::ranges::all_of(model_.cells, [](double c) { return std::isfinite(c); }),
            "a cell is not finite");
    is_cell_linked_.resize(bin_count);
    check_link(model_.root, 0, get_root_cell(parameters_));
    for (std::size_t i = 0; i < model_.splits.size(); ++i) {
      const auto& [pivot, j, children] = model_.splits[i];
      const std::optional<cell_box> box = boxes_[i];
      if (!box || j >= n_ || !(pivot > (*box)[j].lower && pivot <= (*box)[j].upper))
        io::reader::throw_corrupt("a split of the cells is invalid");
      for (const std::size_t side : {0, 1}) {
        cell_box part = *box;
        part[j] = get_range_part(parameters_[j], part[j], pivot, side == 1);
        check_link(children[side], i + 1, part);
      }
    }
  }

 private:
  static constexpr auto require = io::reader::require;

  // The density of a trial is 1 + skew at one end of a bin, and its reciprocal at the other.
  static bool is_valid_skew(double skew) {
    constexpr double max_density = EDRAW_MAX_DENSITY;
    return 1 + skew > 1 / max_density && 1 + skew < max_density;
  }

  // An operand must be a constant, or a register that has been set.
  void check_program(const edraw_program& program, std::size_t variable_count,
                     bool is_weight) const {
    constexpr std::string_view fault = "a program of the envelope is invalid";
    std::bitset<EDRAW_REGISTER_COUNT> is_set;
    for (std::size_t j = 0; j < n_; ++j) is_set[EDRAW_FIRST_PARAMETER + j] = true;
    for (std::size_t k = 0; k < variable_count; ++k) is_set[k] = true;
    is_set[EDRAW_LOG_SCALE] = is_weight;
    const auto is_readable = [&](std::size_t k) {
      return k < is_set.size() ? is_set[k] : k - is_set.size() < model_.constants.size();
    };
    require(program.first <= program.end && program.end <= model_.instructions.size(), fault);
    for (std::size_t i = program.first; i < program.end; ++i) {
      const auto [opcode, result, a, b, c] = model_.instructions[i];
      const bool is_valid_call = has_callable_ && c >= lower_callable &&
                                 c <= (is_weight ? density_callable : upper_callable);
      require(opcode >= EDRAW_OP_CALL && opcode <= static_cast<int>(expression::last_operation) &&
                  is_readable(a) && is_readable(b) &&
                  (opcode == EDRAW_OP_CALL ? is_valid_call : is_readable(c)) &&
                  result >= EDRAW_INPUT_COUNT && result < is_set.size(),
              fault);
      is_set[result] = true;
    }
    require(is_readable(program.result), fault);
  }

  void check_link(std::uint32_t link, std::size_t min_split_index, const cell_box& box) {
    constexpr std::string_view fault = "a link of the envelope is invalid";
    const std::size_t index = link / EDRAW_LINK_UNIT;
    if (link % EDRAW_LINK_UNIT == EDRAW_NODE) {
      require(index >= min_split_index && index < boxes_.size() && !boxes_[index], fault);
      boxes_[index] = box;
    } else if (has_bins(link)) {
      const std::uint32_t bits = 64 - link % EDRAW_LINK_UNIT;
      require(bits >= EDRAW_MIN_BIN_BITS && bits <= EDRAW_MAX_BIN_BITS, fault);
      const std::size_t end = index + edraw_count_bins(link);
      require(index % min_cell_size == 0 && end <= model_.aliases.size() && !is_cell_linked_[index],
              fault);
      for (std::size_t i = index; i < end; ++i) {
        const std::uint32_t* slot = edraw_get_slot(&view_, i);
        const bool has_map = is_valid_skew(edraw_get_half(slot, EDRAW_HALF_SKEW)) &&
                             std::isfinite(edraw_decode_slot(&view_, n_, slot, 0));
        require((model_.aliases[i] % EDRAW_SLOW) >> bits == 0 && has_map, "a slot is invalid");
      }
      is_cell_linked_[index] = true;
    } else {
      require(link == EDRAW_UNBOUNDED || link == EDRAW_VANISHING, fault);
    }
  }

  const envelope& model_;
  edraw_envelope view_{};  // Making it reads the programs, so they are checked first.
  std::span<const parameter> parameters_;
  std::size_t n_;
  bool has_callable_;
  std::vector<std::optional<cell_box>> boxes_;  // Of the splits that are linked.
  std::vector<bool> is_cell_linked_;
};

}  // namespace

void write_envelope(io::writer& out, const envelope& model) {
  out.require_version(2);
  out.put(model.variable_count);
  out.put(model.slot_size);
  out.put(model.root);
  out.put(model.summary);
  out.put_vector(model.components);
  out.put_vector(model.instructions);
  out.put_vector(model.constants);
  out.put_vector(model.splits);
  out.put_vector(model.bins);
  out.put_vector(model.aliases);
  out.put_vector(model.slots);
  out.put_vector(model.cells);
}

envelope read_envelope(io::reader& in, std::span<const parameter> parameters, bool has_callable) {
  envelope model;
  model.parameter_count = static_cast<std::uint32_t>(parameters.size());
  model.variable_count = in.get<std::uint32_t>();
  model.slot_size = in.get<std::uint32_t>();
  model.root = in.get<std::uint32_t>();
  model.summary = in.get<envelope_summary>();
  model.components = in.get_vector<edraw_component>();
  model.instructions = in.get_vector<edraw_instruction>();
  model.constants = in.get_vector<double>();
  model.splits = in.get_vector<edraw_cell_split>();
  model.bins = in.get_vector<edraw_bin>();
  model.aliases = in.get_vector<std::uint32_t>();
  model.slots = in.get_vector<std::uint32_t, table_allocator<std::uint32_t>>();
  model.cells = in.get_vector<double>();
  envelope_checker(model, parameters, has_callable).check();
  build_cell_guide(model, parameters);
  return model;
}

}  // namespace entrodraw::families
