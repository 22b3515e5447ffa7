#pragma once

#include "harness/git/split_diff.hpp"
#include "harness/investigate/closeups.hpp"

namespace cubisect::investigate {

/// Narrows the slowdown to its hunks, and fills in those, the patch, what that recovers, and the verdict.
void add_guilty_hunks(Experiment& experiment, const Slowdown& slowdown, const git::SplitDiff& diff,
                      const db::Search& search, int max_builds, Explanation& explanation);

}  // namespace cubisect::investigate
