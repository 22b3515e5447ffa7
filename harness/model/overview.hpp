#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/finding.hpp"
#include "harness/model/history.hpp"

// All that `report` says.
namespace cubisect {

/// The verdict of a report: the first that applies.
enum class Condition { empty, regression, wrong, failed, ok };

[[nodiscard]] std::string name_of(Condition condition);

struct SeriesOverview {
  /// The swept branch, with each commit once; the last may stand twice, in its first and its newest environment.
  History history;
  /// The paths that get a row and a chart. The other metrics explain them, as a kernel's registers do.
  std::set<std::string> shown;
  std::size_t reference = 0;                        ///< The point that the newest is set against.
  std::vector<FailedCommit> failures;               ///< On the branch, by position; one for a commit.
  std::map<std::string, Environment> environments;  ///< By hash.
  StoredResult newest;                              ///< All metrics of the last point.

  /// Null where the series lacks it.
  [[nodiscard]] const MetricHistory* find(std::string_view path) const;
  /// Null unless the newest commit that was tried has failed.
  [[nodiscard]] const FailedCommit* failed_tip() const;
};

/// The stored pictures of a kernel's stages on both sides of a change.
struct StagePictures {
  std::string kernel, before, after;
};

struct Overview {
  std::string name;                    ///< The project's.
  std::string web_url;                 ///< As stored, so not to be trusted: see `commit_url`.
  std::vector<std::string> arguments;  ///< What the commands that it suggests need in order to mean its series.
  std::string config;                  ///< From --config.
  std::string branch;                  ///< From --branch.
  std::vector<SeriesOverview> series;
  /// Open regressions, the worst first, and then the rest, the newest first.
  std::vector<Finding> changes;
  std::map<std::string, StagePictures> stage_pictures;  ///< By the id of a change, for the first few.
  std::map<std::string, MetricInfo> value_metrics;      ///< By path, for changes between values, which have no history.
  Condition condition = Condition::empty;
  std::string absence;  ///< Why there are neither series nor changes; otherwise empty.

  /// Null where the change's series has nothing to show.
  [[nodiscard]] const SeriesOverview* series_of(const Finding& change) const;
  [[nodiscard]] std::size_t regressions() const;
};

}  // namespace cubisect
