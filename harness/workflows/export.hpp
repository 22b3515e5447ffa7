#pragma once

#include <functional>
#include <string>

#include "harness/workflows/stored.hpp"

namespace cubisect::workflows {

/// Takes a text piece by piece.
using Sink = std::function<void(const std::string&)>;

/// Every selected result, on the branch or off it. Returns the number of points.
std::size_t export_csv(const Project& project, const db::Store& store, const Selection& selection, const Sink& sink);

/// Throws unless exactly one of the selected series has traccc's figures.
[[nodiscard]] std::string export_traccc_csv(const Project& project, const db::Store& store, const Selection& selection);

/// One commit's results for a dashboard: for each benchmark and variant the newest, and unless metrics are named, the
/// times and outputs that have a better direction. Throws if there are none, or if two series would share a name.
[[nodiscard]] std::vector<db::Result> dashboard_results(const Project& project, const db::Store& store,
                                                        const Selection& selection, const std::string& revision);

}  // namespace cubisect::workflows
