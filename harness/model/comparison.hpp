#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "flags/step.hpp"
#include "harness/model/reason.hpp"
#include "harness/model/request.hpp"
#include "harness/model/run.hpp"

namespace cubisect {

/// What became of one metric. `slower` means worse, whichever way that is; with no better direction, higher is worse.
enum class Change { slower, faster, same, undecided, added, removed };

/// What a comparison as a whole says, the gravest first.
enum class Verdict { wrong, slower, failed, undecided, workload, faster, same };

[[nodiscard]] std::string name_of(Change change);
[[nodiscard]] std::string name_of(Verdict verdict);

/// How many runs of each side were far worse than the rest, as their partners show.
struct SlowRuns {
  int base = 0;
  int head = 0;
  bool decide = false;  ///< The verdict rests on their shares, and the ratio is that of the means.
};

struct MetricResult {
  std::string metric;
  std::string unit;
  probes::Better better = probes::Better::neither;
  std::optional<double> base;        ///< The median; none where the side lacks the metric.
  std::optional<double> head;        ///< Likewise.
  std::optional<double> ratio;       ///< Head over base, from the pairs. None if a side lacks it, or it rose from 0.
  std::optional<Interval> interval;  ///< Of the ratio, at 95% or more. None too where the pairs are too few.
  Change verdict = Change::undecided;
  bool watched = false;
  double threshold = 0;  ///< The fraction that it was judged by.
  /// For each pair, the logarithm of the ratio, signed so that worse is positive.
  /// A metric that is ever 0 or negative has the difference over the base's size instead.
  std::vector<double> changes;
  Summary summary;  ///< Of the changes.
  SlowRuns slow;
  bool varies = false;         ///< Between the runs of a side.
  bool is_sporadic = false;    ///< Some runs of a side have it, and others do not.
  bool only_if_clear = false;  ///< Its noise does not make the comparison undecided.
  bool is_too_noisy = false;   ///< Such a one, about which nothing can be said.

  [[nodiscard]] bool moved() const { return verdict == Change::slower || verdict == Change::faster; }
  /// Whether its interval leaves room for a change this way, of the threshold or more.
  [[nodiscard]] bool may_be(Change way) const;
};

/// What one side's runs say of the work that they did, and of its results.
struct Observed {
  std::string declared_workload;  ///< The Plan's.
  std::set<std::string> printed_workloads;
  std::vector<std::string> failed_checks;              ///< On text, each once.
  std::vector<flags::MetricCheck> checks;              ///< The Plan's checks on metrics.
  std::map<std::string, std::vector<double>> checked;  ///< The values of those metrics.
  int runs = 0;
  std::map<std::string, std::set<std::string>> kernels;  ///< By name, the hashes of their machine code.
};

/// Stands for a check on text, where a result needs a metric.
inline constexpr const char* text_check = "check/output";

/// A correctness check that failed.
struct WrongResult {
  std::string metric;
  std::string what;
};

/// How the work of two sides differs.
struct WorkloadChange {
  std::vector<std::string> rules;  ///< That declare it. Without any, the programs printed these two texts.
  std::string before;
  std::string after;
};

/// Two sides, set against each other. `stats/` fills in the figures, and `search::judge` what they mean.
struct Comparison {
  Request request;
  /// Over the watched metrics, the first that applies of slower, undecided, faster and same. It is undecided too where
  /// no watched metric is on both sides, or one that was asked for by name is not.
  Change outcome = Change::undecided;
  std::vector<MetricResult> metrics;   ///< All that any run gave, sorted by path.
  std::vector<std::string> unmatched;  ///< The request's globs that fit no metric.
  std::map<std::string, std::string>
      renamed;                           ///< For a kernel that was followed: its name in the base, to that in the head.
  std::set<std::string> regridded;       ///< The kernels whose grids changed so that like launches cannot be paired.
  std::set<std::string> fused;           ///< Those that seem to have taken over the work of others, or handed it on.
  std::set<std::string> in_former_gaps;  ///< The metrics that rose only by new work, where the card used to wait.
  int runs = 0;
  int disturbed_runs = 0;
  bool fixed_time = false;       ///< The benchmark launches for as long as a clock lets it.
  bool pace_is_unclear = false;  ///< Its launches do not tell whether it got more done in that time, or less.
  bool is_distorted = false;  ///< The probe may have distorted its elapsed times, and they could not be taken without.

  Series series;
  std::string id;          ///< That its runs are stored under.
  bool cut_short = false;  ///< By the time limit.
  std::optional<Failure> failure;
  Observed base;
  Observed head;
  std::string origin;  ///< Only for imported runs, which are unpaired: their format, machine and environment.

  Verdict verdict = Verdict::undecided;
  std::optional<WorkloadChange> workload_change;
  std::vector<WrongResult> wrong;  ///< Of the head.
  std::vector<Reason> reasons;
  std::vector<std::vector<Reason>> further_reasons;  ///< For the next few metrics that got slower.
  std::vector<std::string> remarks;                  ///< What else a reader must know.

  /// Null where neither side has it.
  [[nodiscard]] const MetricResult* find(std::string_view metric) const;
  /// Whether the request spells this metric out, with no wildcard.
  [[nodiscard]] bool names(std::string_view metric) const;
  /// Which side failed, and how; empty if none did.
  [[nodiscard]] std::string why_failed() const;
  [[nodiscard]] const Side& side(Turn turn) const { return turn == Turn::base ? request.base : request.head; }
};

/// What `compare` found, in every series.
struct ComparisonReport {
  std::string base;
  std::string head;
  std::string base_label;  ///< For people: a short hash or WORKTREE, and the side's own settings.
  std::string head_label;
  std::vector<Comparison> series;
  Verdict verdict = Verdict::same;
  Effort effort;

  [[nodiscard]] bool is_paired() const { return series.empty() || series.front().origin.empty(); }
};

}  // namespace cubisect
