#pragma once

#include <entrodraw/chart.hpp>
#include <entrodraw/csv.hpp>
#include <entrodraw/distribution.hpp>
#include <entrodraw/engine.hpp>
#include <entrodraw/error.hpp>
#include <entrodraw/export.hpp>
#include <entrodraw/family.hpp>
#include <entrodraw/integral.hpp>
#include <entrodraw/maxent.hpp>
#include <entrodraw/model_file.hpp>
#include <entrodraw/multivariate.hpp>
#include <entrodraw/options.hpp>
#include <entrodraw/text_file.hpp>
#include <entrodraw/uniform_source.hpp>
#include <entrodraw/view.hpp>
