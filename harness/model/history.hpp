#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/run.hpp"

// Stored results, as they are read back.
namespace cubisect {

/// One metric over the runs of one measurement.
struct RunSummary {
  double median = 0;
  double min = 0;
  double max = 0;
  int runs = 0;            ///< 0 where the measurement lacks the metric.
  bool disturbed = false;  ///< All of its runs were.

  bool operator==(const RunSummary&) const = default;
};

struct MetricInfo {
  std::string path;
  std::string unit;
  probes::Better better = probes::Better::neither;
};

/// A commit's newest measurement in one environment.
struct Point {
  Commit commit;
  std::optional<std::int64_t> position;  ///< None off the line that is read.
  std::string environment;               ///< Its hash.
  std::string plan_key;
  std::string workload_key;
  UnixTime measured = 0;
  std::int64_t measurement = 0;  ///< Equal where commits share their runs. Means nothing in another database.
};

struct MetricHistory {
  MetricInfo metric;
  std::vector<RunSummary> values;  ///< One for each point.
};

struct History {
  Series series;
  /// The line by position, then other commits by date. A commit that was measured in several environments has
  /// a point for each, the newest last.
  std::vector<Point> points;
  std::vector<MetricHistory> metrics;  ///< By path.
};

struct StoredMetric {
  MetricInfo metric;
  RunSummary summary;
};

/// All that is known of a commit in one series and environment.
struct StoredResult {
  Series series;
  Point point;
  Environment environment;
  std::vector<StoredMetric> metrics;  ///< By path.
  Run last_run;                       ///< For the kernels' shapes, the workload and the checks.
};

struct FailedCommit {
  Series series;
  Commit commit;
  std::optional<std::int64_t> position;
  Failure failure;
};

/// What is stored about one commit.
struct CommitResults {
  Commit commit;
  std::vector<StoredResult> results;
  std::vector<FailedCommit> failures;
  bool narrowed = false;  ///< The user chose the metrics, so each is listed under its path.
};

/// Every point has a value for at least one of the metrics.
struct SeriesHistory {
  History history;
  std::vector<FailedCommit> failures;  ///< On the branch, by position.
};

/// `time` or, in a series without times, the reciprocal throughput that traccc records.
[[nodiscard]] const char* kernel_time_leaf(const std::vector<MetricInfo>& metrics);

}  // namespace cubisect
