// The commands that work on every kind of model.

#include <algorithm>
#include <filesystem>
#include <memory>

#include <fmt/ranges.h>

#include "command.hpp"
#include "console.hpp"
#include "model.hpp"
#include "parse.hpp"

namespace entrodraw::cli {
namespace {

using purpose = model_options::purpose;

/// Each command adds options for the members that it uses.
struct command_arguments {
  model_options source;
  engine_options seed;
  output_options output;
  std::optional<std::uint64_t> count;
  std::vector<std::string> number_lists;
  std::string path;
  std::string function_name;
  std::string language_name;
  bool is_binary = false;
  bool is_json = false;
  bool is_upper_tail = false;
};

void print_draws(model& sampler, engine rng, std::uint64_t count, bool is_binary) {
  constexpr std::uint64_t batch_size = 8192;
  std::vector<double> values;
  for (std::uint64_t done = 0; done < count; done += batch_size) {
    values.resize(std::min(batch_size, count - done) * sampler.dimension());
    if (is_binary) {
      sampler.draw(values, rng);
      print({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
    } else if (sampler.has_integer_values()) {
      std::vector<std::int64_t> integers(values.size());
      sampler.draw_integers(integers, rng);
      print(fmt::format("{}\n", fmt::join(integers, "\n")));
    } else {
      sampler.draw(values, rng);
      print_rows(values, sampler.dimension());
    }
    report_progress({"drawing", done});
  }
  sampler.print_warnings();
}

/// Makes `target` print `function` of each number in `option`, or else on standard input.
void define_function_command(command target, const std::string& option, const std::string& help,
                             double (model::*function)(double, tail) const) {
  const auto args = std::make_shared<command_arguments>();
  target.add_option(option, "LIST", args->number_lists, help + " (default: from standard input)");
  target.add_flag("--upper", args->is_upper_tail, "Use upper-tail probabilities");
  args->source.add_to(target, purpose::drawing);
  target.set_action([=] {
    const model_pointer trained = args->source.load_or_train();
    const tail side = args->is_upper_tail ? tail::upper : tail::lower;
    const auto print_results = [&](std::vector<double> values) {
      for (double& value : values) value = (*trained.*function)(value, side);
      if (trained->has_integer_values() && option == "-u") {
        print(fmt::format("{:.0f}\n", fmt::join(values, "\n")));
      } else {
        print_rows(values);
      }
    };
    for (const std::string& list : args->number_lists) print_results(parse_numbers(list, option));
    if (!args->number_lists.empty()) return;
    for_each_input_word(
        [&](std::string_view word) { print_results({parse_number(word, "standard input")}); });
  });
}

report_fields integrate_model(const command_arguments& args) {
  constexpr std::uint64_t default_count = 1'000'000;
  const model_pointer trained = args.source.load_or_train();
  report_fields fields = trained->make_report();
  std::erase_if(fields, [](auto& field) { return field.name.find("integral") == field.name.npos; });
  if (fields.empty()) throw usage_error("this model has no integral; see `entrodraw info`");
  // --seed alone also requests a new estimate, since it would otherwise have no effect.
  const bool is_seeded = args.seed.is_given() && trained->type() == model_type::multivariate;
  if (!args.count && !is_seeded) return fields;
  const std::uint64_t count = args.count.value_or(default_count);
  return make_integral_fields(trained->integrate(count, args.seed.make_engine()));
}

language select_language(const command_arguments& args) {
  if (args.language_name == "c") return language::c;
  const std::string extension = to_lowercase(std::filesystem::path(args.path).extension());
  if (extension == ".f" || extension == ".for")
    throw_usage_error("the Fortran module is in free form; use .f90 instead of {}", extension);
  const bool is_fortran = args.language_name == "fortran" || extension.starts_with(".f");
  return is_fortran ? language::fortran : language::c;
}

}  // namespace

void add_sample_command(command program) {
  command target =
      program.add_subcommand("sample", "Print random draws, one a line",
                             {"sample 'x^3/(exp(x)-1)' --domain 0:inf -n 5 --seed 1",
                              "sample 'sqrt(x)*exp(-x/T)' --const T=1.3 --domain 0:inf -n 5",
                              "sample 'n^-2' --domain n=1:inf:int -n 5",
                              "sample --model planck.edraw -n 1e8 --binary > draws.f64"});
  const auto args = std::make_shared<command_arguments>();
  target.add_count("-n,--count", args->count, "The number of draws (default: 10)");
  target.add_flag("--binary", args->is_binary, "Write raw little-endian doubles");
  args->seed.add_to(target);
  args->source.add_to(target, purpose::drawing);
  target.set_action([=] {
    constexpr std::uint64_t default_count = 10;
    print_draws(*args->source.load_or_train(), args->seed.make_engine(),
                args->count.value_or(default_count), args->is_binary);
  });
}

void add_train_command(command program) {
  command target = program.add_subcommand(
      "train", "Train and save a model", {"train 'x^3/(exp(x)-1)' --domain 0:inf -o planck.edraw"});
  const auto args = std::make_shared<command_arguments>();
  args->output.add_to(target);
  args->source.add_to(target, purpose::storing);
  target.set_action([=] {
    const model_pointer trained = args->source.load_or_train();
    args->output.write_model(trained->serialize(), trained->make_report());
  });
}

void add_info_command(command program) {
  command target = program.add_subcommand(
      "info", "Describe a model: its domain, integral, error and size",
      {"info --model planck.edraw", "info 'exp(-x^2/2)' --domain -inf:inf --json"});
  const auto args = std::make_shared<command_arguments>();
  target.add_flag("--json", args->is_json, "Print JSON");
  args->source.add_to(target, purpose::storing);
  target.set_action(
      [=] { print_report(args->source.load_or_train()->make_report(), args->is_json); });
}

void add_quantile_and_cdf_commands(command program) {
  const command quantile =
      program.add_subcommand("quantile", "Print the quantile of each probability",
                             {"quantile --model planck.edraw -u 0.05,0.5,0.95",
                              "quantile 'exp(-x^2/2)' --domain -inf:inf --upper -u 1e-15"});
  define_function_command(quantile, "-u", "Comma-separated probabilities", &model::quantile);
  const command cdf = program.add_subcommand(
      "cdf", "Print the probability at or below each x",
      {"cdf --model planck.edraw -x 1,2,3", "cdf --model planck.edraw --upper < energies.txt"});
  define_function_command(cdf, "-x", "Comma-separated values of x", &model::cdf);
}

void add_integrate_command(command program) {
  command target = program.add_subcommand(
      "integrate", "Print the integral of f and its error",
      {"integrate 'exp(-x^2-y^2)' --var x=-inf:inf --var y=0:1", "integrate 'sin(x)' --domain 0:pi",
       "integrate --model ring.edraw -n 1e8 --seed 1 --json"});
  const auto args = std::make_shared<command_arguments>();
  target.add_count("-n,--count", args->count,
                   "Evaluations for a new multivariate estimate (default: use training's)");
  target.add_flag("--json", args->is_json, "Print JSON");
  args->seed.add_to(target);
  args->source.add_to(target, purpose::storing);
  target.set_action([=] { print_report(integrate_model(*args), args->is_json); });
}

void add_plot_command(command program) {
  command target = program.add_subcommand("plot", "Plot a model and a histogram of draws as SVG",
                                          {"plot --model planck.edraw -o planck.svg"});
  const auto args = std::make_shared<command_arguments>();
  target.add_option("-o,--output", "FILE", args->path, "SVG file, or - to print",
                    presence::required);
  target.add_count("-n,--count", args->count, "Draws in the histogram (default: 200000)");
  args->seed.add_to(target);
  args->source.add_to(target, purpose::drawing);
  target.set_action([=] {
    constexpr std::uint64_t default_count = 200'000;
    constexpr std::uint64_t max_count = 100'000'000;
    const std::uint64_t count = args->count.value_or(default_count);
    check_plot_count(count, max_count);
    engine rng = args->seed.make_engine();
    write_output(args->path, args->source.load_or_train()->plot(count, rng));
  });
}

void add_export_command(command program) {
  command target = program.add_subcommand(
      "export", "Write a model as a C header or a Fortran module that needs no library",
      {"export --model planck.edraw --name planck -o planck.h",
       "export 'x^3/(exp(x)-1)' --domain 0:inf --name planck -o planck.f90"});
  const auto args = std::make_shared<command_arguments>();
  target.add_option("--name", "TEXT", args->function_name, "The function's name",
                    presence::required);
  target.add_option("-o,--output", "FILE", args->path, "The file (default: standard output)");
  target.add_choice("--language", {"c", "fortran"}, args->language_name,
                    "Default: fortran for .f90, else c");
  args->source.add_to(target, purpose::storing);
  target.set_action([=] {
    const language selected = select_language(*args);
    const model_pointer trained = args->source.load_or_train();
    write_output(args->path, trained->export_source(selected, args->function_name));
  });
}

}  // namespace entrodraw::cli
