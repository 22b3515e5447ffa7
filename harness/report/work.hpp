#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"

// How the work of two sides differs, in words.
namespace cubisect::report {

/// The launch counts that differ, of all kernels together and of each, the largest kernel first.
[[nodiscard]] std::vector<const MetricResult*> launch_changes(const Comparison& comparison);

/// What a reader must know before the verdict: that launch counts differ, and what was judged instead.
[[nodiscard]] std::vector<std::string> work_preamble(const Comparison& comparison);

/// What ends the headline of a side that is faster, and may only do less; or nothing.
[[nodiscard]] std::string doubt_about_gain(const Comparison& comparison);

/// Nothing unless there is a peak, and it has changed.
[[nodiscard]] std::optional<std::string> memory_remark(const MetricResult* peak);

/// Warm-up, overlap, other grids, peak memory, and what limits the figure for elapsed time.
[[nodiscard]] std::vector<std::string> work_remarks(const Comparison& comparison);

/// Those of the unwatched metrics that moved which say something of their own, times first.
[[nodiscard]] std::vector<const MetricResult*> worth_listing(std::vector<const MetricResult*> moved,
                                                             const std::set<std::string>& regridded);

}  // namespace cubisect::report
