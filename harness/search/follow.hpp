#pragma once

#include <optional>

#include "harness/search/replay.hpp"
#include "harness/search/result.hpp"

namespace cubisect::search {

struct Followed {
  SearchResult findings;
  std::optional<Position> other_workload;  ///< As in `Steps`; the findings are then void.
};

/// A stretch over which a metric like this one rises by so much.
[[nodiscard]] Range range_with(const Replay& replay, const Stretch& stretch, Why why, const MetricResult& like,
                               const Estimate& rise);

/// Searches a stretch for each watched metric that moved the sought way between its ends.
[[nodiscard]] Followed follow_metrics(Replay& replay, Lines& lines, const Stretch& stretch, const Comparison& ends);

/// What else the ends show: kernels that came or went, metrics that moved, and where a needed one vanished.
[[nodiscard]] SearchResult other_changes(Replay& replay, const Stretch& stretch, const Comparison& ends);

}  // namespace cubisect::search
