#pragma once

#include <string>
#include <vector>

#include "harness/stats/launch_groups.hpp"

// A benchmark that runs for a fixed time shows a slowdown as fewer launches, and not as more time.

namespace cubisect::stats {

/// Whether its launches have far more or fewer threads than before.
[[nodiscard]] bool has_other_grid(const LaunchGroup& kernel);

/// Whether a clock, and not the commit, seems to set how often this is launched, so that its total says nothing.
[[nodiscard]] bool fills_its_time(const LaunchGroup& group);

/// Whether the counts have moved, and the elapsed time has not followed them or they make up for the time of a launch.
[[nodiscard]] bool runs_for_a_fixed_time(const Comparison& comparison, const std::vector<LaunchGroup>& kernels);

/// Whether its total is level and its count varies, as where each of several sizes gets a fixed time.
[[nodiscard]] bool may_hold_fixed_times(const Comparison& comparison, const LaunchGroup& kernel);

/// The prefixes of the kernels or shapes whose turns got slower and whose total fell, or the other way round. That
/// fits a benchmark that sizes its own loop as well as a solver that takes other steps.
[[nodiscard]] std::vector<std::string> contradictory_groups(const Comparison& comparison,
                                                            const std::vector<LaunchGroup>& kernels);

/// Whether one of its launches stands for other work than before: its grid changed, or it took in other launches.
[[nodiscard]] bool has_other_launches(const LaunchGroup& kernel, const std::vector<LaunchGroup>& kernels);

/// The metric that stands for elapsed time in such a benchmark: the time of each opening of its range, or else the
/// period of the kernel that lost most launches.
[[nodiscard]] std::string pace_metric(const Comparison& comparison, const std::vector<LaunchGroup>& kernels);

/// Whether the launches cannot tell if it got more or less done, as where some counts rose and others fell. Needs the
/// verdicts.
[[nodiscard]] bool has_unclear_pace(const Comparison& comparison, const std::vector<LaunchGroup>& kernels);

}  // namespace cubisect::stats
