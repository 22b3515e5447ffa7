#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/changes/ledger.hpp"

namespace cubisect::changes {

/// A slowdown that has gathered in steps too small to list.
struct Creep {
  Entry entry;
  /// By metric: the ratio that the listed changes in its stretch make up, which a comparison of its ends shows too.
  std::map<std::string, double> listed;
};

/// From the commit `baseline`, or from the last workload boundary after it, to the last undisturbed result.
[[nodiscard]] std::optional<Creep> find_creep(const Timeline& timeline, const std::vector<Entry>& entries,
                                              std::size_t baseline);

}  // namespace cubisect::changes
