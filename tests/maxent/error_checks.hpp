#pragma once

#include <entrodraw/error.hpp>

#include "support/catch.hpp"

/// Checks that `expression` throws `entrodraw::type`, with a message that contains `text`.
/// It evaluates `expression` twice.
#define CHECK_ERROR(expression, type, text)             \
  do {                                                  \
    CHECK_THROWS_AS(expression, entrodraw::type);       \
    CHECK_THROWS_WITH(expression, contains_text(text)); \
  } while (false)
