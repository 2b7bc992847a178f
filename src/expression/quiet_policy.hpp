#pragma once

#include <limits>

#include <boost/math/policies/policy.hpp>

namespace entrodraw::expression {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Makes Boost.Math return NaN or infinity, and throw only where a series does not converge.
using quiet_policy = boost::math::policies::policy<
    boost::math::policies::domain_error<boost::math::policies::ignore_error>,
    boost::math::policies::pole_error<boost::math::policies::ignore_error>,
    boost::math::policies::overflow_error<boost::math::policies::ignore_error>,
    boost::math::policies::evaluation_error<boost::math::policies::throw_on_error>,
    boost::math::policies::promote_double<false>>;

}  // namespace entrodraw::expression
