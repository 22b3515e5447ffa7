#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/model/reason.hpp"
#include "probes/profile.hpp"

// Where the time of a whole run went.

namespace cubisect::explain {

/// 0 where the run lacks it.
[[nodiscard]] double figure(const probes::Profile& run, const std::string& path);

[[nodiscard]] std::set<std::string> kernel_names(const probes::Profile& profile);

/// What counts the turns of a fixed time, for a metric that tells the time or rate of one turn. Otherwise empty.
[[nodiscard]] std::string turns_behind(const std::string& metric, const probes::Profile& before,
                                       const probes::Profile& after);

/// Whether the time went into kernels, copies or gaps. A part that moved by little beside the others is left out.
[[nodiscard]] std::vector<Reason> time_figures(const std::string& metric, const probes::Profile& before,
                                               const probes::Profile& after);

}  // namespace cubisect::explain
