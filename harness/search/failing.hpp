#pragma once

#include "harness/search/lines.hpp"
#include "harness/search/replay.hpp"
#include "harness/search/result.hpp"

namespace cubisect::search {

struct FirstFailure {
  SearchResult findings;   ///< A culprit or a range; nothing where the failure did not repeat, or is not a commit's.
  Position last_good = 0;  ///< The line can be searched for slowdowns up to here.
};

/// For a line whose end has failed or is wrong: finds the first commit that fails in that way. It is named only if its
/// failure repeats while its parent passes.
[[nodiscard]] FirstFailure find_first_failure(Replay& replay, Lines& lines, const Line& line);

}  // namespace cubisect::search
