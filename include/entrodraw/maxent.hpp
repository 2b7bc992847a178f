#pragma once

#include <entrodraw/maxent/conditional.hpp>
#include <entrodraw/maxent/discrete_distribution.hpp>
#include <entrodraw/maxent/events.hpp>
#include <entrodraw/maxent/information.hpp>
#include <entrodraw/maxent/moments.hpp>
#include <entrodraw/maxent/problem.hpp>
