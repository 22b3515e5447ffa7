#pragma once

#include <compare>
#include <string>

namespace cubisect {

struct SourceLine {
  std::string file;  ///< From the repository's root; empty where unknown.
  int line = 0;      ///< From 1.

  auto operator<=>(const SourceLine&) const = default;
};

}  // namespace cubisect
