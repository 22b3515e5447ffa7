#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/search/listing.hpp"

namespace cubisect::search {

/// A slowdown that has gathered in steps too small to list.
struct Creep {
  PlacedFinding entry;
  /// By metric: the ratio that the listed changes in its stretch make up, which a comparison of its ends shows too.
  std::map<std::string, double> listed;
};

/// From the commit `baseline`, or from the last workload boundary after it, to the last undisturbed result.
[[nodiscard]] std::optional<Creep> find_creep(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                              std::size_t baseline);

/// What a comparison of its ends makes of it; nothing if a side failed.
[[nodiscard]] std::optional<Finding> settle(const Creep& creep, const Comparison& ends);

}  // namespace cubisect::search
