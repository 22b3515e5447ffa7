#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/records.hpp"
#include "db/store.hpp"

namespace cubisect::db {

/// The series that have a result or a failure, in the order in which they first appeared.
[[nodiscard]] std::vector<Series> all_series(const Store& store);

/// One metric over the runs of one measurement.
struct Summary {
  double median = 0;
  double min = 0;
  double max = 0;
  int runs = 0;            ///< 0 where the measurement lacks the metric.
  bool disturbed = false;  ///< All of its runs were.

  bool operator==(const Summary&) const = default;
};

struct MetricInfo {
  std::string path;
  std::string unit;
  probes::Better better = probes::Better::neither;
};

/// Every metric that the series has ever had, by path.
[[nodiscard]] std::vector<MetricInfo> series_metrics(const Store& store, const Series& series);

/// A commit's newest measurement in one environment.
struct Point {
  Commit commit;
  std::optional<std::int64_t> position;  ///< None off the swept branch.
  std::string environment;               ///< Its hash.
  std::string plan_key;
  std::string workload_key;
  UnixTime measured = 0;
  std::int64_t measurement = 0;  ///< Equal where commits share their runs. Means nothing in another database.
};

struct MetricHistory {
  MetricInfo metric;
  std::vector<Summary> values;  ///< One for each point.
};

struct History {
  Series series;
  /// The swept branch by position, then other commits by date. A commit that was measured in several environments has
  /// a point for each, the newest last.
  std::vector<Point> points;
  std::vector<MetricHistory> metrics;  ///< By path.
};

using MetricFilter = std::function<bool(const MetricInfo&)>;

/// The medians of the wanted metrics over all commits of a series. Its cost grows with the number wanted.
[[nodiscard]] History read_history(const Store& store, const Series& series, const MetricFilter& wanted);

struct MetricResult {
  MetricInfo metric;
  Summary summary;
};

/// All that is known of a commit in one series and environment.
struct Result {
  Series series;
  Point point;
  Environment environment;
  std::vector<MetricResult> metrics;  ///< By path.
  Run last_run;                       ///< For the kernels' shapes, the workload and the checks.
};

/// In the order of `all_series`, and within a series the newest last.
[[nodiscard]] std::vector<Result> commit_results(const Store& store, const std::string& commit);

/// The runs behind a point, oldest first, without those under counters.
[[nodiscard]] std::vector<Run> point_runs(const Store& store, const Point& point);

struct FailedCommit {
  Series series;
  Commit commit;
  std::optional<std::int64_t> position;
  Failure failure;
};

/// The rows of the `failures` view, oldest first: all, or those of one commit.
[[nodiscard]] std::vector<FailedCommit> read_failures(const Store& store,
                                                      const std::optional<std::string>& commit = std::nullopt);

/// The environment behind a hash; empty if unknown.
[[nodiscard]] Environment read_environment(const Store& store, const std::string& hash);

}  // namespace cubisect::db
