#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/model/finding.hpp"
#include "harness/search/ancestry.hpp"

namespace cubisect::search {

/// The weakest first.
enum class BisectVerdict { undecided, range, found, no_change };
enum class Cause { code, flags, both, unknown };

/// Why a range has no single culprit.
enum class Why {
  hidden,       ///< All its commits but the last cannot be measured.
  slope,        ///< The metric climbs over it, in steps that are each too small to name.
  scatter,      ///< Builds scatter too much to tell which of these neighbours has the step.
  unexplained,  ///< What the ends differ by, beyond all that was found between them.
  unfinished,   ///< The runs or the time ran out, or a commit that the search stood on failed.
};

[[nodiscard]] std::string name_of(BisectVerdict verdict);
[[nodiscard]] std::string name_of(Cause cause);
[[nodiscard]] std::string name_of(Why why);

struct Culprit {
  Hash commit;
  Hash parent;
  std::optional<Hash> merge;     ///< The outermost merge that brought the commit in.
  bool merge_is_guilty = false;  ///< `commit` is itself a merge, and `change` is what its branch does not account for.
  MetricResult change;           ///< Metric, ratio and interval, from parent to commit: a kernel's before a total's.
  std::vector<MetricResult> also;  ///< Other followed metrics with a step at this commit.
  Cause cause = Cause::code;
  /// The comparison that gave `change`. Its base may be an older commit than `parent`, with the same content and Plan.
  Request confirmation;
  std::string comparison;          ///< The id of its runs.
  std::vector<Reason> reasons;     ///< Left, like the files, to whoever holds the runs and the repository.
  std::vector<std::string> files;  ///< That the commit touched.
  std::string failure;             ///< How it fails, where its parent does not. It then has no `change`.
  /// Its step at the merge over its step in the branch, as logarithms. A fixed cost weighs more on a faster line.
  double weight = 1;
  InnerPath inner;                   ///< A commit is listed once for each culprit in its dependencies.
  std::vector<std::string> remarks;  ///< Sentences.
  bool is_mixed = false;             ///< `change` is of builds without and with one part of a commit.
  bool has_excuse = false;           ///< It counts only because its kernel was asked for.
};

struct Range {
  std::string metric;         ///< Empty where the search ended before it knew which metrics to follow.
  std::vector<Hash> commits;  ///< Those that may be guilty, oldest first.
  Why why = Why::unfinished;
  std::optional<Hash> merge;         ///< As for a culprit.
  std::optional<double> ratio;       ///< Across the range, where known.
  std::optional<Interval> interval;  ///< Where the range's own ends were compared.
  std::string failure;               ///< In place of a metric: how its last commit fails.
};

/// A boundary between workloads. What changes across it is listed, and blamed on nobody.
struct WorkloadStep {
  Hash commit;                      ///< The first that could be measured with the new workload.
  Hash parent;                      ///< The last with the old one.
  std::vector<Hash> unmeasured;     ///< Between the two.
  bool declared = true;             ///< By `changes_workload`; otherwise the `workload` text gave it away.
  std::vector<MetricResult> moved;  ///< The watched metrics that are slower or faster across it.
  std::optional<Hash> merge;        ///< As for a culprit.
};

/// Two steps that undo each other, so that neither is blamed.
struct Cancelled {
  Culprit first;
  Culprit second;
  bool is_revert = false;  ///< The second undoes the first one's edit, and not just its effect.
};

/// How the ends of a part with one workload differ in a metric, and how much of that was found.
struct Account {
  Hash from;
  Hash to;
  MetricResult change;
  std::optional<double> explained;  ///< The ratio that the steps and ranges come to. None if it was not searched.
  bool adds_up = true;
  double scatter = 0;  ///< Between builds, as a fraction; 0 unless the search had to allow for it.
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
  Hash last_built;  ///< What stands for BAD: the oldest of the commits up to it that build and run the same.
  std::optional<Comparison> ends;    ///< Of `start` and BAD, where they did the same work.
  std::optional<Comparison> across;  ///< Where the workload changes: all that pairs can measure between them, summed.
  int commits = 0;                   ///< On the way from `start` to BAD, without the former.
  std::vector<Culprit> culprits;     ///< Oldest first.
  std::vector<Range> ranges;
  std::vector<WorkloadStep> workload_steps;
  std::vector<Account> accounts;
  std::vector<Culprit>
      taken_back;                ///< Steps the other way. Where commits cannot be measured, `parent` lies further back.
  std::vector<Culprit> excused;  ///< Steps of a kernel that say nothing of its speed. The one remark tells why.
  std::vector<Cancelled> cancelled;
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
  std::vector<Finding> stored;         ///< Steps of the sought kind that were known to lie between ends that agree.
};

/// What a search for one step should take, where runs are quiet.
struct Forecast {
  int commits = 0;
  int candidates = 0;     ///< Those that differ from the one before in anything that is built or run.
  int builds = 0;         ///< The ends included.
  int runs = 0;           ///< Warm-ups included.
  int guided_builds = 0;  ///< If only the culprit changes the kernel's machine code.
  int guided_runs = 0;
};

/// What `bisect --dry-run` says of one series.
struct SeriesForecast {
  Series series;
  Forecast work;
  double build_seconds = 0;  ///< Of one; 0 where none is known.
  double run_seconds = 0;    ///< Likewise.
};

/// The list of `bisect --over`. Its values stand where a result otherwise has hashes.
struct ValueList {
  std::string name;
  std::vector<std::string> values;
  Hash commit;  ///< Empty where there is no repository.
};

enum class GoodSource { stored, tag, doubling, halving };
/// What BAD shows against a commit that might serve as GOOD.
enum class GoodOutcome { differs, alike, bad_fails, bad_is_wrong, other_work, failed, undecided };

[[nodiscard]] std::string name_of(GoodSource source);
[[nodiscard]] std::string name_of(GoodOutcome outcome);

struct GoodCandidate {
  Hash commit;
  int back = 0;  ///< First parents from BAD.
  GoodSource source = GoodSource::doubling;
  std::string tag;
  GoodOutcome outcome = GoodOutcome::undecided;
  MetricResult change;  ///< If it differs.
};

/// How `bisect BAD` looked for its GOOD.
struct GoodSearch {
  int limit = 0;
  std::vector<GoodCandidate> tried;
  bool out_of_time = false;
};

/// What `bisect` found, in every series.
struct BisectionReport {
  Hash good;  ///< Empty where none was given and none found; there are then no series.
  Hash bad;
  bool improvements = false;
  std::vector<SeriesBisection> series;
  std::map<Hash, std::string> subjects;  ///< Of the commits that the results name.
  std::vector<Hash> culprits;            ///< Of all series, oldest first.
  Effort effort;
  std::optional<ValueList> over;
  std::optional<GoodSearch> good_search;

  /// The weakest of the series'.
  [[nodiscard]] BisectVerdict verdict() const;
};

}  // namespace cubisect::search
