#pragma once

#include <optional>

#include "harness/model/overview.hpp"
#include "harness/results/findings.hpp"

namespace cubisect::results {

/// All that a report says. `last` keeps only so many commits of each series; changes are still looked for in all.
[[nodiscard]] Overview read_overview(const Project& project, const db::Store& store, const Selection& selection,
                                     const ChangeOptions& options, std::optional<int> last);

}  // namespace cubisect::results
