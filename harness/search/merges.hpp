#pragma once

#include "harness/search/lines.hpp"
#include "harness/search/replay.hpp"
#include "harness/search/result.hpp"

namespace cubisect::search {

/// Searches what a merge brings in, until that accounts for the merge's own `step`. What the branches do not hold is
/// the merge's own doing.
[[nodiscard]] SearchResult account_for_merge(Replay& replay, Lines& lines, const Candidate& merge, const Culprit& step);

/// Leaves out what the commit before the merge had already. A branch holds such commits where it has several merge
/// bases.
void drop_old_news(Lines& lines, const Candidate& merge, SearchResult& inside);

}  // namespace cubisect::search
