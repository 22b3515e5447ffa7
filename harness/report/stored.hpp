#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "db/query.hpp"
#include "db/results.hpp"
#include "harness/report/table.hpp"

// What `show`, `history`, `query` and `export` print.
namespace cubisect::report {

/// What is stored about one commit.
struct CommitResults {
  db::Commit commit;
  std::vector<db::Result> results;
  std::vector<db::FailedCommit> failures;
  bool narrowed = false;  ///< The user chose the metrics, so each is listed under its path.
};

/// Every point has a value for at least one of the metrics.
struct SeriesHistory {
  db::History history;
  std::vector<db::FailedCommit> failures;  ///< On the branch, by position.
};

[[nodiscard]] std::string render(const CommitResults& shown, Format format);
/// A table or Markdown charts all points, but lists only the last `most_rows`.
[[nodiscard]] std::string render(const std::vector<SeriesHistory>& histories, std::size_t most_rows, Format format);
[[nodiscard]] std::string render(const db::QueryResult& result, Format format);

[[nodiscard]] std::string to_json(const CommitResults& shown);
[[nodiscard]] std::string to_json(const std::vector<SeriesHistory>& histories);
[[nodiscard]] std::string to_json(const db::QueryResult& result);

/// "throughput[grid=8]".
[[nodiscard]] std::string benchmark_label(const db::Series& series);
/// "throughput[grid=8] on NVIDIA H100 (cupti, config 1f3a…)".
[[nodiscard]] std::string series_label(const db::Series& series);
/// "2026-03-01T12:00:00Z"; empty for 0, which stands for an unknown time.
[[nodiscard]] std::string utc_time(db::UnixTime time);
/// "2026-03-01".
[[nodiscard]] std::string utc_day(db::UnixTime time);
/// Half the runs' range over their median: "±0.1%". Empty for a single run.
[[nodiscard]] Cell noise_cell(const db::Summary& summary);

/// For a table that offers more columns than most results fill.
[[nodiscard]] Table without_empty_columns(Table table);

/// How a point differs from the one before it in ways other than its code.
enum class Boundary { none, flags, workload, environment };
[[nodiscard]] Boundary boundary_between(const db::Point& before, const db::Point& after);
/// "flags", "workload" or "environment"; empty for none.
[[nodiscard]] const char* name_of(Boundary boundary);

/// The CSV form of stored results: a row for each commit and metric, with the columns of the views.
[[nodiscard]] Table result_rows();
void add_result_row(Table& table, const db::Series& series, const db::Point& point, const db::MetricInfo& metric,
                    const db::Summary& summary);
/// Those of one point.
void add_result_rows(Table& table, const db::History& history, std::size_t index);

}  // namespace cubisect::report
