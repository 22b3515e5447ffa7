#pragma once

#include <optional>
#include <set>
#include <vector>

#include "harness/model/sweep.hpp"
#include "harness/search/result.hpp"
#include "harness/search/timeline.hpp"

// Where a nightly job starts, what it raises, and whether it is green.
namespace cubisect::search {

/// How far one series has come along a branch, in commits from its root.
struct SeriesProgress {
  std::optional<std::size_t> done;
  std::optional<std::size_t> done_by_others;  ///< By the benchmark's other series.
};

/// The positions that `sweep --new` measures on a branch of this length: always its tip.
[[nodiscard]] std::set<std::size_t> new_positions(std::size_t length, const std::vector<SeriesProgress>& series,
                                                  bool only_tip);

/// In a noisy series a step shows only once several commits have followed it, so `--new` looks at so many more.
[[nodiscard]] constexpr std::size_t commits_to_look_back(bool only_new) { return only_new ? 20 : 0; }

enum class NightlyVerdict {
  regression,  ///< Or a wrong result.
  unproven,
  green,
};

/// How one series' tip stands against the last that was cleared.
struct Clearance {
  Series series;
  std::string against;  ///< Empty where there was nothing to set it against.
  bool accounted = false;
  bool skipped = false;                     ///< By a rule, so that there is nothing to account for.
  std::string remark;                       ///< Why not, with the remedy; or what else a reader must know.
  std::optional<MetricResult> memory_peak;  ///< Of the pair.
};

/// What `sweep --check` found.
struct NightlyReport {
  SweepReport sweep;
  std::vector<Finding> regressions;  ///< Confirmed, and to be raised now.
  std::vector<Finding> others;       ///< The other changes among the swept commits.
  std::vector<BisectionReport> bisections;
  std::vector<Finding> wrong;  ///< Each note says which check its commit fails.
  std::vector<Clearance> clearances;
  bool undecided = false;   ///< A slowdown is suspected, and was neither confirmed nor dismissed.
  bool unfinished = false;  ///< The time ran out.

  /// Takes in one series, once it is checked: its `listed` and its `stored` findings.
  void add(const Timeline& timeline, const std::vector<Finding>& listed, const std::vector<Finding>& stored,
           const CommitSpan& swept, bool only_new, Clearance clearance);
  /// Whether the newest commit has a result in every series that no rule skips, and in at least one.
  [[nodiscard]] bool tip_has_result() const;
  [[nodiscard]] NightlyVerdict verdict() const;

  /// Whether the next night starts from this one's tip, in that series.
  [[nodiscard]] bool clears(const Clearance& clearance) const {
    return clearance.accounted && !clearance.skipped && verdict() != NightlyVerdict::unproven;
  }
};

}  // namespace cubisect::search
