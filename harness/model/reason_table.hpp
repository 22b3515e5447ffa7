#pragma once

#include <string>
#include <vector>

#include "harness/model/reason.hpp"

namespace cubisect {

/// A reason that is a table. Every format shows it, and a finding keeps it, without knowing what it is about.
struct ReasonTable {
  struct Heading {
    std::string key;   ///< In JSON. Its heading has spaces for the underscores; `file` and `line` are shown as one.
    std::string unit;  ///< Of its numbers.
  };

  std::string summary;  ///< Whole sentences, which stand above the rows, or in their place.
  std::vector<Heading> columns;
  std::vector<std::vector<ReasonValue>> rows;  ///< The one that says most comes first. Empty text stands for nothing.
};

}  // namespace cubisect
