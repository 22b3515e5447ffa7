#pragma once

#include "harness/search/result.hpp"
#include "harness/search/steps.hpp"

namespace cubisect::search {

/// Who is guilty of a step: its commit, one inside the branch that it merges, or one of those that hide it.
[[nodiscard]] SearchResult blame(Replay& replay, Lines& lines, const Line& line, const ConfirmedStep& step,
                                 const FollowedMetric& target);

}  // namespace cubisect::search
