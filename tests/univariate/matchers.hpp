#pragma once

#include <exception>
#include <string>

#include "support/catch.hpp"

/// For CHECK_THROWS_MATCHES: matches an exception whose message contains `text`.
inline auto has_message(const std::string& text) {
  return Catch::Matchers::Predicate<std::exception>(
      [text](const std::exception& failure) { return contains_text(text).match(failure.what()); },
      "has a message that contains " + text);
}
