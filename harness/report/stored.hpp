#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "db/query.hpp"
#include "harness/model/history.hpp"
#include "harness/report/table.hpp"

// What `show`, `history`, `query` and `export` print.
namespace cubisect::report {

/// With the `width` of a terminal, the table of kernels is fitted to it.
[[nodiscard]] std::string render(const CommitResults& shown, Format format, std::optional<std::size_t> width = {});
/// A table or Markdown charts all points, but lists only the last `most_rows`.
[[nodiscard]] std::string render(const std::vector<SeriesHistory>& histories, std::size_t most_rows, Format format,
                                 std::optional<std::size_t> width = std::nullopt);
[[nodiscard]] std::string render(const db::QueryResult& result, Format format);

[[nodiscard]] std::string to_json(const CommitResults& shown);
[[nodiscard]] std::string to_json(const std::vector<SeriesHistory>& histories);
[[nodiscard]] std::string to_json(const db::QueryResult& result);

/// "2026-03-01T12:00:00Z"; empty for 0, which stands for an unknown time.
[[nodiscard]] std::string utc_time(UnixTime time);
/// "2026-03-01".
[[nodiscard]] std::string utc_day(UnixTime time);
/// Half the runs' range over their median: "±0.1%". Empty for a single run.
[[nodiscard]] Cell noise_cell(const RunSummary& summary);

/// How a point differs from the one before it in ways other than its code.
enum class Boundary { none, flags, workload, environment };
[[nodiscard]] Boundary boundary_between(const Point& before, const Point& after);
/// "flags", "workload" or "environment"; empty for none.
[[nodiscard]] const char* name_of(Boundary boundary);

/// The CSV form of stored results: a row for each commit and metric, with the columns of the views.
[[nodiscard]] Table result_rows();
void add_result_row(Table& table, const Series& series, const Point& point, const MetricInfo& metric,
                    const RunSummary& summary);
/// Those of one point.
void add_result_rows(Table& table, const History& history, std::size_t index);

}  // namespace cubisect::report
