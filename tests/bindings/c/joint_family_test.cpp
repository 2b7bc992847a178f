#include <array>
#include <memory>

#include <entrodraw/entrodraw.h>
#include <entrodraw/engine.hpp>
#include <entrodraw/joint_family.hpp>

#include "support/catch.hpp"

TEST_CASE("C gives the joint draws of C++, and reports a misuse") {
  const char* const formula = "exp(-k*u)*(n+v)";
  entrodraw::options settings;
  settings.max_evaluations = 5000;
  const entrodraw::joint_family expected_family(formula, {{"u", 0, 1}, {"v", 0, "u"}},
                                                {{"k", 0, 3}, entrodraw::integer("n", 1, 2)},
                                                settings);
  const std::array<entrodraw_family_variable, 2> variables{
      {{"u", {{0, nullptr}, {1, nullptr}}}, {"v", {{0, nullptr}, {0, "u"}}}}};
  const std::array<entrodraw_parameter, 2> parameters{{{"k", 0, 3, 0}, {"n", 1, 2, 1}}};
  entrodraw_family_definition definition{};
  definition.formula = formula;
  definition.parameters = parameters.data();
  definition.parameter_count = parameters.size();
  entrodraw_options c_settings{};
  c_settings.max_evaluations = settings.max_evaluations;
  entrodraw_error error;
  const auto train = [&](std::size_t count) {
    return std::shared_ptr<entrodraw_joint_family>(
        entrodraw_joint_family_from_definition(&definition, variables.data(), count, &c_settings,
                                               &error),
        entrodraw_joint_family_free);
  };
  const auto joint = train(2);
  REQUIRE(joint != nullptr);
  CHECK(entrodraw_joint_family_dimension(joint.get()) == 2);
  CHECK(entrodraw_joint_family_parameter_count(joint.get()) == 2);

  const std::shared_ptr<entrodraw_engine> c_rng(entrodraw_engine_new(7, 0, nullptr),
                                                entrodraw_engine_free);
  entrodraw::engine rng(7);
  std::array p{0.5, 1.0, 2.5, 2.0, 3.0, 1.0};
  std::array<double, 6> expected{};
  std::array<double, 6> points{};
  const auto fill = [&] {
    return entrodraw_joint_family_fill(joint.get(), c_rng.get(), p.data(), points.data(), 3,
                                       &error);
  };
  expected_family.generate_random(expected.data(), 3, rng, p.data());
  CHECK(fill() == ENTRODRAW_OK);
  CHECK(points == expected);
  p[3] = 1.5;
  CHECK(fill() == ENTRODRAW_REFUSED);
  CHECK_THAT(error.message, contains_text("n must be an integer"));

  CHECK(train(1) == nullptr);
  CHECK_THAT(error.message, contains_text("2 or 3 variables"));
  c_settings.is_logarithm = 1;
  CHECK(train(2) == nullptr);
  CHECK(error.status == ENTRODRAW_BAD_ARGUMENT);
}
