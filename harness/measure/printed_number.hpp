#pragma once

#include <string>

#include "flags/step.hpp"

namespace cubisect::measure {

/// What a regex's group caught, and some of its line on either side.
struct Caught {
  std::string before;
  std::string text;
  std::string after;
  bool matches_before = false;  ///< The regex itself matches some of `before`.
  bool matches_after = false;
};

/// In the recipe's unit if the printed one converts to it, and else in the printed one, which may be any word. Throws
/// an Error unless the group caught a whole number with one meaning.
[[nodiscard]] probes::Metric printed_number(const flags::OutputMetric& wanted, Caught caught);

}  // namespace cubisect::measure
