#pragma once

#include <vector>

#include "db/changes.hpp"
#include "harness/changes/timeline.hpp"
#include "harness/workflows/lab.hpp"

namespace cubisect::workflows {

/// The stored changes of a series whose state is `wrong`, oldest first.
[[nodiscard]] std::vector<db::Change> wrong_commits(const db::Store& store, const db::Series& series);

/// Stores each of the swept commits that fails a check which the one before it passed, and marks those that a swept
/// commit mends. A wrong commit may be fast by doing less, so each mend is returned, to be compared with the last
/// commit that was right.
[[nodiscard]] std::vector<db::Change> record_wrong_commits(Lab& lab, const changes::Timeline& timeline,
                                                           const changes::Stretch& swept);

}  // namespace cubisect::workflows
