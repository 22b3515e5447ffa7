#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/search/timeline.hpp"

namespace cubisect::search {

/// A finding in its place on a Timeline.
struct PlacedFinding {
  Finding finding;  ///< Its id is empty unless the database has it.
  CommitSpan stretch;
  bool examined = false;  ///< A comparison or the user has spoken, so no check need look there.
  bool unsaved = false;   ///< A suspicion that the database lacks, or has as it once was.
};

/// Nothing for a finding whose commit is not on the timeline.
[[nodiscard]] std::optional<PlacedFinding> place(const Timeline& timeline, const Finding& finding);

/// An entry at the head of the stretch.
[[nodiscard]] PlacedFinding new_entry(const Timeline& timeline, const CommitSpan& stretch, State state,
                                      std::vector<MovedMetric> metrics);

/// By how much it moves a metric; 1 for one that it does not name.
[[nodiscard]] double ratio_in(const PlacedFinding& entry, const std::string& metric);

/// What is left of the metrics' moves once those of some entries are taken out.
[[nodiscard]] std::vector<MovedMetric> unexplained(std::vector<MovedMetric> metrics,
                                                   const std::vector<const PlacedFinding*>& entries, double threshold);

/// Whether a pair under these criteria would have found this move. Someone who asks for the same `threshold` or a wider
/// one also takes its word on a move that only the medians make smaller.
[[nodiscard]] bool would_find(const Criteria& criteria, const MovedMetric& moved, double threshold = 0);

}  // namespace cubisect::search
