#pragma once

#include <string>
#include <vector>

#include "harness/search/result.hpp"

namespace cubisect::investigate {

/// A stretch of a search's nodes that holds a change, and what was measured across it.
struct GuiltyStretch {
  std::vector<std::string> nodes;  ///< One, unless they cannot be told apart.
  search::Culprit measured;
};

[[nodiscard]] double log_ratio(const search::Culprit& culprit);

/// What a search inside `whole` has found. Empty unless all of the change is accounted for.
[[nodiscard]] std::vector<GuiltyStretch> stretches_in(const search::SearchResult& result, const search::Culprit& whole);

[[nodiscard]] std::string why_a_range(const search::SearchResult& result, const std::vector<std::string>& nodes);

}  // namespace cubisect::investigate
