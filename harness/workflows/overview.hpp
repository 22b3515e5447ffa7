#pragma once

#include <optional>

#include "harness/report/overview.hpp"
#include "harness/workflows/changes.hpp"

namespace cubisect::workflows {

/// All that a report says. `last` keeps only so many commits of each series; changes are still looked for in all.
[[nodiscard]] report::Overview read_overview(const Project& project, const db::Store& store, const Selection& selection,
                                             const ChangeOptions& options, std::optional<int> last);

}  // namespace cubisect::workflows
