#pragma once

#include <functional>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/search/result.hpp"

// What comparisons and bisects make of findings.
namespace cubisect::search {

/// What a pair of its ends makes of a suspect. Where that settles nothing, the note says why.
[[nodiscard]] Finding settle(Finding suspect, const Comparison& ends);

/// Whether a slowdown may lie beside the new workload that the pair showed. Only a bisect can tell.
[[nodiscard]] bool may_hide_slowdown(const Finding& suspect, const Comparison& ends);

using DescribeCommit = std::function<Commit(const Hash&)>;

/// What a bisect between its ends makes of a slowdown: one finding or more, the first with its id.
[[nodiscard]] std::vector<Finding> locate(const Finding& slower, const SearchResult& result,
                                          const DescribeCommit& describe);

}  // namespace cubisect::search
