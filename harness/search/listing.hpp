#pragma once

#include <vector>

#include "harness/search/placed.hpp"

namespace cubisect::search {

/// What the series shows, together with what has been stored of it; oldest first.
[[nodiscard]] std::vector<PlacedFinding> list_findings(const Timeline& timeline, const std::vector<Finding>& stored);

/// The entries that are worth telling, with each slowdown that later changes have taken back marked as fixed.
[[nodiscard]] std::vector<Finding> worth_telling(const Timeline& timeline, std::vector<PlacedFinding> entries);

}  // namespace cubisect::search
