#pragma once

#include <functional>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/search/result.hpp"

// What comparisons and bisects make of findings.
namespace cubisect::search {

/// What a pair of its ends makes of a suspect. Where that settles nothing, the note says why.
[[nodiscard]] Finding settle(Finding suspect, const Comparison& ends);

[[nodiscard]] MovedMetric as_moved(const MetricResult& result);

/// The watched metrics that are slower or faster.
[[nodiscard]] std::vector<MovedMetric> moved_in(const std::vector<MetricResult>& results);

using DescribeCommit = std::function<Commit(const Hash&)>;

/// The findings in a bisect's result. They take their series, their criteria and their time from `slower`.
[[nodiscard]] std::vector<Finding> findings_in(const SearchResult& result, const Finding& slower,
                                               const DescribeCommit& describe);

/// What a bisect between its ends makes of a slowdown: one finding or more, one of them with its id.
[[nodiscard]] std::vector<Finding> locate(const Finding& slower, const SearchResult& result,
                                          const DescribeCommit& describe);

}  // namespace cubisect::search
