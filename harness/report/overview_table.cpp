#include <fmt/format.h>

#include "harness/report/fit.hpp"
#include "harness/report/overview.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

std::string csv_report(const Overview& overview) {
  Table table{.headings = {"benchmark", "variant", "profiler", "machine", "config", "commit_sha", "metric", "unit",
                           "median", "noise_percent", "reference_sha", "ratio", "share_percent", "registers",
                           "occupancy", "achieved_occupancy", "regression_id", "regression_state"}};
  for (const SeriesOverview& series : overview.series) {
    const auto& [name, points, metrics] = series.history;
    for (const MetricRow& row : metric_rows(overview, series)) {
      const auto number = [](const std::optional<double>& value) { return optional_cell(value, ""); };
      const auto figure = [&](const char* leaf) { return number(newest_figure(series, row, leaf)); };
      const Finding regression = row.regression == nullptr ? Finding{} : *row.regression;
      table.rows.push_back({name.benchmark, name.variant, name.profiler, name.machine, name.config,
                            points.back().commit.hash, row.history->metric.path, row.history->metric.unit,
                            number(row.value), noise_cell(row.history->values.back()),
                            points[series.reference].commit.hash, number(row.ratio), number(row.share),
                            figure("registers"), figure("occupancy"), figure("achieved_occupancy"), regression.id,
                            name_of(regression.state)});
    }
  }
  return render(table, Format::csv);
}

}  // namespace

std::string to_text(const Overview& overview, std::optional<std::size_t> width) {
  const Conclusion conclusion = conclude(overview);
  std::string text = conclusion.headline + "\n";
  for (const std::string& detail : conclusion.details) {
    text += overview.series.empty() ? terminal_text(detail) + "\n" : paragraph(detail, Format::table);
  }
  if (!overview.changes.empty()) {
    text += "\n" + render(changes_table(overview.changes), Format::table);
  }
  for (const SeriesOverview& series : overview.series) {
    text += "\n" + paragraph(series.history.series.description(), Format::table) +
            paragraph(describe_extent(series), Format::table);
    if (!series.shown.empty()) {
      const Table table = without_empty_columns(metric_rows_table(series, metric_rows(overview, series)));
      text += "\n" + render(width ? fitted(table, *width,
                                           {"limited by", "achieved", "occupancy", "registers", "share", "noise"})
                                  : table,
                            Format::table);
    }
    if (const FailedCommit* failed = series.failed_tip()) {
      text += "\n" + paragraph(fmt::format("{}; `cubisect show {}` has the log", failed->failure.message,
                                           short_hash(failed->commit.hash)),
                               Format::table);
    }
  }
  return width ? wrapped(text, *width) : text;
}

std::string render(const Overview& overview, Format format) {
  if (format == Format::json) {
    return to_json(overview);
  }
  if (format == Format::markdown) {
    return to_markdown(overview);
  }
  return format == Format::csv ? csv_report(overview) : to_text(overview, {});
}

}  // namespace cubisect::report
