#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/search/history.hpp"
#include "harness/stats/comparison.hpp"

namespace cubisect::search {

enum class Outcome { found, range, no_change, undecided };
enum class Cause { code, flags, both, unknown };

/// Why a range has no single culprit.
enum class Why {
  hidden,      ///< All its commits but the last cannot be measured.
  slope,       ///< The metric climbs over it, in steps that are each too small to name.
  unfinished,  ///< The runs or the time ran out, or a commit that the search stood on failed.
};

[[nodiscard]] std::string_view name_of(Outcome outcome);
[[nodiscard]] std::string_view name_of(Cause cause);
[[nodiscard]] std::string_view name_of(Why why);

struct Culprit {
  Commit commit;
  Commit parent;
  std::optional<Commit> merge;   ///< The outermost merge that brought the commit in.
  bool merge_is_guilty = false;  ///< `commit` is itself a merge, and its branch holds no step.
  stats::MetricResult change;    ///< Metric, ratio and interval, from parent to commit: a kernel's before a total's.
  std::vector<stats::MetricResult> also;  ///< Other followed metrics with a step at this commit.
  Cause cause = Cause::code;
  /// The comparison that gave `change`. Its base may be an older commit than `parent`, with the same content and Plan.
  stats::Request confirmation;
};

struct Range {
  std::string metric;           ///< Empty where the search ended before it knew which metrics to follow.
  std::vector<Commit> commits;  ///< Those that may be guilty, oldest first.
  Why why = Why::unfinished;
  std::optional<Commit> merge;              ///< As for a culprit.
  std::optional<double> ratio;              ///< Across the range, where known.
  std::optional<stats::Interval> interval;  ///< Where the range's own ends were compared.
};

/// A boundary between workloads. What changes across it is listed, and blamed on nobody.
struct WorkloadStep {
  Commit commit;                           ///< The first that could be measured with the new workload.
  Commit parent;                           ///< The last with the old one.
  std::vector<Commit> unmeasured;          ///< Between the two.
  bool declared = true;                    ///< By `changes_workload`; otherwise the `workload` text gave it away.
  std::vector<stats::MetricResult> moved;  ///< The watched metrics that are slower or faster across it.
};

/// A step that a later commit took back.
struct Reverted {
  Culprit culprit;
  Commit by;
};

/// Watched kernels that only one end has: a rename if one went and one came, a split if one went and several came.
struct KernelChanges {
  std::vector<std::string> removed;  ///< Names, decoded.
  std::vector<std::string> added;

  [[nodiscard]] bool renamed() const { return removed.size() == 1 && added.size() == 1; }
  [[nodiscard]] bool split() const { return removed.size() == 1 && added.size() > 1; }
};

/// A metric that was asked for, and that only one end has.
struct Vanished {
  std::string metric;
  std::vector<Commit> commits;  ///< Where it went: one commit, unless its neighbours cannot be measured.
  bool appeared = false;        ///< It is the older end that lacks it, and `commits` is where it came.
};

struct Verdict {
  Outcome outcome = Outcome::undecided;  ///< The weakest of the parts.
  Commit start;                          ///< GOOD, or its merge base with BAD where it is no ancestor.
  int commits = 0;                       ///< On the way from `start` to BAD, without the former.
  std::vector<Culprit> culprits;         ///< One for each commit, oldest first.
  std::vector<Range> ranges;
  std::vector<WorkloadStep> workload_steps;
  std::vector<Reverted> reverted;
  KernelChanges kernels;
  std::vector<Vanished> vanished;
  std::vector<std::string> unmatched;      ///< Globs that fit no metric at either end; they make it undecided.
  std::vector<stats::MetricResult> moved;  ///< Metrics that differ between the ends and were not followed.
  std::vector<Commit> failed;              ///< Commits that were tried, and could not be measured.
  std::optional<Commit> failed_end;        ///< The start or BAD, if it is skipped or failed; that makes it undecided.
};

}  // namespace cubisect::search
