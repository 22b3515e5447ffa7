#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/overview.hpp"
#include "harness/report/changes.hpp"
#include "harness/report/table.hpp"

// What `report` prints, and what all its formats say alike.
namespace cubisect::report {

struct Conclusion {
  std::string headline;
  std::vector<std::string> details;  ///< Sentences.
};

[[nodiscard]] Conclusion conclude(const Overview& overview);

/// One shown metric at a series' newest point.
struct MetricRow {
  const MetricHistory* history = nullptr;
  std::string name;                     ///< A kernel's own for its time, and otherwise the path.
  std::optional<std::string> kernel;    ///< Only for the metric that stands for a kernel's time.
  std::optional<double> value;          ///< None where the newest commit lacks the metric.
  std::optional<double> ratio;          ///< Over the reference.
  std::optional<double> share;          ///< Of all shown kernels, in percent.
  const Finding* regression = nullptr;  ///< The first open one that made this metric worse.
};

/// Totals and other metrics by path, and then the kernels, slowest first.
[[nodiscard]] std::vector<MetricRow> metric_rows(const Overview& overview, const SeriesOverview& series);

/// A row for each standing, with a kernel's registers and occupancy. It has every column, even an empty one.
[[nodiscard]] Table metric_rows_table(const SeriesOverview& series, const std::vector<MetricRow>& rows);

/// The kernel's `leaf`, such as `registers`, at the newest point.
[[nodiscard]] std::optional<double> newest_figure(const SeriesOverview& series, const MetricRow& row, const char* leaf);

/// Whether the change made this one of its metrics worse.
[[nodiscard]] bool is_worse(const Overview& overview, const Finding& change, const MovedMetric& moved);
/// "find_tracks 18.8% slower (18.6 to 19.0%)".
[[nodiscard]] std::string describe(const Overview& overview, const Finding& change, const MovedMetric& moved);
/// "4f2a91c0 "Cache the covariance"".
[[nodiscard]] std::string describe(const Commit& commit);
/// The commit or, where that is not known, "the commits 9be01d77..4f2a91c0".
[[nodiscard]] std::string describe_cause(const Finding& change);
/// "128 commits measured, 9be01d77 to 4f2a91c0 (2026-03-01); 2 failed."
[[nodiscard]] std::string describe_extent(const SeriesOverview& series);
/// The command that measures a change again. None for imported results, or for what another recipe may have measured.
[[nodiscard]] std::optional<std::string> check_command(const Overview& overview, const Finding& change);
[[nodiscard]] std::string accept_command(const Overview& overview, const Finding& change);

/// A table, Markdown of at most 65,536 bytes, CSV or JSON.
[[nodiscard]] std::string render(const Overview& overview, Format format);
/// The text of Format::table, which is fitted to the `width` of a terminal if there is one.
[[nodiscard]] std::string to_text(const Overview& overview, std::optional<std::size_t> width);
[[nodiscard]] std::string to_json(const Overview& overview);
[[nodiscard]] std::string to_markdown(const Overview& overview);
[[nodiscard]] std::string to_junit(const Overview& overview);

}  // namespace cubisect::report
