#pragma once

#include "harness/search/result.hpp"
#include "harness/search/steps.hpp"

namespace cubisect::search {

/// What each confirmed step of one metric amounts to, by its place. One the sought way has culprits: its commit, those
/// inside the branch that it merges, or a range that hides them. One the other way is taken back. Two that undo each
/// other are listed as cancelled, and blame nobody; nor does one that overlap or fusion excuses.
[[nodiscard]] std::map<Position, SearchResult> blame(Replay& replay, Lines& lines, const Line& line,
                                                     const std::vector<ConfirmedStep>& steps,
                                                     const FollowedMetric& target);

}  // namespace cubisect::search
