#pragma once

#include <memory>
#include <string>
#include <vector>

#include <entrodraw/detail/joint_input.hpp>

#include "multivariate/channels.hpp"

namespace entrodraw::joint {

/// The user's code, which a model file does not store.
struct user_functions {
  expression::joint_function f;       ///< It is zero where the cut is false.
  expression::joint_function target;  ///< What the map samples: f, or the channels' integrand.
  std::shared_ptr<const channel_set> channels;  ///< Null if there are none.
};

user_functions make_user_functions(detail::joint_input input, const options& settings,
                                   const trained_model& model);

/// Those of `get_user_support`.
std::vector<std::string> get_user_names(const trained_model& model);

/// Appends a variable on the unit interval to a function of one variable, since maps need two.
void add_unused_variable(detail::joint_input& f, std::vector<variable>& variables,
                         options& settings);

}  // namespace entrodraw::joint
