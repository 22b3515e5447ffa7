#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/search/ancestry.hpp"

namespace cubisect::search {

/// The weakest first.
enum class BisectVerdict { undecided, range, found, no_change };
enum class Cause { code, flags, both, unknown };

/// Why a range has no single culprit.
enum class Why {
  hidden,      ///< All its commits but the last cannot be measured.
  slope,       ///< The metric climbs over it, in steps that are each too small to name.
  unfinished,  ///< The runs or the time ran out, or a commit that the search stood on failed.
};

[[nodiscard]] std::string name_of(BisectVerdict verdict);
[[nodiscard]] std::string name_of(Cause cause);
[[nodiscard]] std::string name_of(Why why);

struct Culprit {
  Hash commit;
  Hash parent;
  std::optional<Hash> merge;       ///< The outermost merge that brought the commit in.
  bool merge_is_guilty = false;    ///< `commit` is itself a merge, and its branch holds no step.
  MetricResult change;             ///< Metric, ratio and interval, from parent to commit: a kernel's before a total's.
  std::vector<MetricResult> also;  ///< Other followed metrics with a step at this commit.
  Cause cause = Cause::code;
  /// The comparison that gave `change`. Its base may be an older commit than `parent`, with the same content and Plan.
  Request confirmation;
  std::string comparison;          ///< The id of its runs.
  std::vector<Reason> reasons;     ///< Left, like the files, to whoever holds the runs and the repository.
  std::vector<std::string> files;  ///< That the commit touched.
};

struct Range {
  std::string metric;         ///< Empty where the search ended before it knew which metrics to follow.
  std::vector<Hash> commits;  ///< Those that may be guilty, oldest first.
  Why why = Why::unfinished;
  std::optional<Hash> merge;         ///< As for a culprit.
  std::optional<double> ratio;       ///< Across the range, where known.
  std::optional<Interval> interval;  ///< Where the range's own ends were compared.
};

/// A boundary between workloads. What changes across it is listed, and blamed on nobody.
struct WorkloadStep {
  Hash commit;                      ///< The first that could be measured with the new workload.
  Hash parent;                      ///< The last with the old one.
  std::vector<Hash> unmeasured;     ///< Between the two.
  bool declared = true;             ///< By `changes_workload`; otherwise the `workload` text gave it away.
  std::vector<MetricResult> moved;  ///< The watched metrics that are slower or faster across it.
};

/// A step that a later commit took back.
struct Reverted {
  Culprit culprit;
  Hash by;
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
  std::vector<Hash> commits;  ///< Where it went: one commit, unless its neighbours cannot be measured.
  bool appeared = false;      ///< It is the older end that lacks it, and `commits` is where it came.
};

struct SearchResult {
  BisectVerdict verdict = BisectVerdict::undecided;  ///< The weakest of the parts.
  Hash start;                                        ///< GOOD, or its merge base with BAD where it is no ancestor.
  std::optional<Hash> entry_merge;  ///< The merge that brought `start` in, if it is not on the first-parent line.
  std::optional<Comparison> ends;   ///< Of `start` and BAD, where they did the same work.
  int commits = 0;                  ///< On the way from `start` to BAD, without the former.
  std::vector<Culprit> culprits;    ///< One for each commit, oldest first.
  std::vector<Range> ranges;
  std::vector<WorkloadStep> workload_steps;
  std::vector<Reverted> reverted;
  std::map<Hash, std::vector<MetricResult>> merge_steps;  ///< What each merge that was searched changes as a whole.
  KernelChanges kernels;
  std::vector<Vanished> vanished;
  std::vector<std::string> unmatched;    ///< Globs that fit no metric at either end; they make it undecided.
  std::vector<MetricResult> moved;       ///< Metrics that differ between the ends and were not followed.
  std::map<Hash, std::string> failures;  ///< Why each could not be measured.
  std::map<Hash, std::vector<WrongResult>> wrong;
  std::optional<Hash> failed_end;  ///< The start or BAD, if it is skipped or failed; that makes it undecided.
};

struct SeriesBisection {
  Series series;
  SearchResult result;
  std::vector<std::string> selection;  ///< Arguments that make `compare` measure this series.
};

/// What `bisect` found, in every series.
struct BisectionReport {
  Hash good;
  Hash bad;
  bool improvements = false;
  std::vector<SeriesBisection> series;
  std::map<Hash, std::string> subjects;  ///< Of the commits that the results name.
  std::vector<Hash> culprits;            ///< Of all series, oldest first.
  Effort effort;

  /// The weakest of the series'.
  [[nodiscard]] BisectVerdict verdict() const;
};

}  // namespace cubisect::search
