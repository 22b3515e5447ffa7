#pragma once

#include "harness/search/replay.hpp"
#include "harness/search/result.hpp"

namespace cubisect::search {

/// Whether a step between neighbours comes from the files or the Plan. Where both changed, it runs the later commit
/// with the earlier one's Plan, against each of them.
[[nodiscard]] Cause cause_of(Replay& replay, const Candidate& before, const Candidate& after,
                             const FollowedMetric& target);

}  // namespace cubisect::search
