#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/search/placed.hpp"
#include "harness/search/result.hpp"

// A night pairs its tip with the last one that was cleared, and is green only if the findings between the two account
// for what that pair shows.

namespace cubisect::search {

/// Those of the listed findings that lie between two commits.
[[nodiscard]] std::vector<Finding> findings_within(const Timeline& timeline, const std::vector<Finding>& listed,
                                                   const CommitSpan& span);

/// The pair without the steps that the stored findings `between` its ends excuse.
[[nodiscard]] Comparison less_excused(Comparison ends, const std::vector<Finding>& between);

/// What the pair is worse by, beyond the settled findings `between` its ends.
[[nodiscard]] std::vector<MovedMetric> unaccounted(const Comparison& ends, const std::vector<Finding>& between);

/// Whether a watched metric has no verdict, and may be worse by its threshold.
[[nodiscard]] bool leaves_doubt(const Comparison& ends);

/// Whether one build's luck could have moved it so far, where builds scatter by this standard deviation.
[[nodiscard]] bool is_within_scatter(const MovedMetric& moved, double scatter);

/// From nearly twice the threshold on, a slowdown that scatter may explain is not raised, but is not green either.
[[nodiscard]] bool is_too_large_to_clear(const MovedMetric& moved, double threshold);

/// The checks that the head fails and the base does not, and that no finding `between` them is about.
[[nodiscard]] std::vector<WrongResult> unaccounted_faults(const Comparison& ends, const std::vector<Finding>& between);

/// What is still to be raised once a bisect between the `ends` has been filed among the findings `between` them. The
/// bisect keeps its own accounts, which hold unless nothing came of it. Across a new workload its sum stands for the
/// ends.
[[nodiscard]] std::vector<MovedMetric> left_over_by(const SearchResult& result, const Comparison& ends,
                                                    const std::vector<Finding>& between);

/// What the tip is worse by than a cleared one that a rewrite has taken off the branch. Nothing where the `news` on the
/// branch hold a regression to raise, as that fails the night already.
[[nodiscard]] std::vector<MovedMetric> lost_in_rewrite(const Comparison& ends, const std::vector<Finding>& news);

/// A commit has one finding, so what is left over may have to wait for the next tip.
enum class Room { free, on_record, taken };

[[nodiscard]] Room room_for(const Finding& rest, const Timeline& timeline, const std::vector<Finding>& stored);

/// Each gain among them together with the slowdown that undoes its edit, both marked as fixed.
[[nodiscard]] std::vector<Finding> undone_gains(
    const std::vector<Finding>& between, double threshold,
    const std::function<bool(const Hash& later, const Hash& earlier)>& undoes);

/// Whether the `earlier` findings, whose commits a rewrite has brought back inside this one, are all that there is to
/// it.
/// `is_same_edit` where it is a single commit, so that nothing else can lie in it.
[[nodiscard]] bool is_old_news(const Finding& finding, const std::vector<Finding>& earlier, double threshold,
                               bool is_same_edit);

/// Whether the tip of a first-parent `line`, oldest first, has a change that no later one of the `stored` took back.
[[nodiscard]] bool still_holds(const std::vector<Hash>& line, const Finding& change, const std::vector<Finding>& stored,
                               double threshold);

/// The scatter between builds that a series shows, as a standard deviation; 0 if there is none to speak of. Its medians
/// also hold the drift of the machine, so the `paired` ratios of its comparisons must bear that out.
[[nodiscard]] double stored_scatter(const History& history, const std::vector<double>& paired, double threshold);

}  // namespace cubisect::search
