#pragma once

#include <vector>

#include "harness/model/finding.hpp"
#include "harness/search/timeline.hpp"

namespace cubisect::search {

/// A change in its place on a Timeline.
struct PlacedFinding {
  Finding finding;  ///< Its id is empty unless the database has it.
  CommitSpan stretch;
  bool examined = false;  ///< A comparison or the user has spoken.
};

/// By how much it moves a metric; 1 for one that it does not name.
[[nodiscard]] double ratio_in(const PlacedFinding& entry, const std::string& metric);

/// An entry at the head of the stretch.
[[nodiscard]] PlacedFinding new_entry(const Timeline& timeline, const CommitSpan& stretch, State state,
                                      std::vector<MovedMetric> metrics);

/// What the series shows, together with what has been stored of it; oldest first.
[[nodiscard]] std::vector<PlacedFinding> list_findings(const Timeline& timeline, const std::vector<Finding>& stored);

/// Stretches whose ends cannot be compared by their stored medians, and that no entry covers: across two environments,
/// across a workload boundary with unmeasured commits, and after the last undisturbed result.
[[nodiscard]] std::vector<CommitSpan> blind_spots(const Timeline& timeline, const std::vector<PlacedFinding>& entries);

/// Neighbours in `window` that differ by half the threshold, either way, and that no entry covers. A machine that was
/// slow the night before makes a step look smaller than it is, or like a spike; it cannot also hide its own recovery.
[[nodiscard]] std::vector<PlacedFinding> jumps(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                               const CommitSpan& window);

/// The entries that are worth telling, with each slowdown that later changes have taken back marked as fixed.
[[nodiscard]] std::vector<Finding> worth_telling(const Timeline& timeline, std::vector<PlacedFinding> entries);

}  // namespace cubisect::search
