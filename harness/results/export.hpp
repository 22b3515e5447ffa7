#pragma once

#include <string>

#include "harness/results/stored.hpp"

namespace cubisect::results {

/// Throws unless exactly one of the selected series has traccc's figures.
[[nodiscard]] History traccc_history(const Project& project, const db::Store& store, const Selection& selection);

/// One commit's results for a dashboard: for each benchmark and variant the newest, and unless metrics are named, the
/// times and outputs that have a better direction. Throws if there are none, or if two series would share a name.
[[nodiscard]] std::vector<StoredResult> dashboard_results(const Project& project, const db::Store& store,
                                                          const Selection& selection, const std::string& revision);

}  // namespace cubisect::results
