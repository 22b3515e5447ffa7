#include "harness/report/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"
#include "harness/report/json.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

constexpr std::array status_names{"measured", "stored", "failed", "skipped", "pending"};

const char* name_of(SweepStatus status) { return status_names.at(static_cast<std::size_t>(status)); }

std::string csv(const SweepReport& report) {
  Table table{
      {"benchmark", "variant", "machine", "commit", "subject", "status", "metric", "unit", "median", "message"}};
  for (const auto& [series, metric, unit, commits] : report.series) {
    for (const SweptCommit& swept : commits) {
      table.rows.push_back({series.benchmark, series.variant, series.machine, swept.commit, swept.subject,
                            name_of(swept.status), metric, unit, optional_cell(swept.median, unit), swept.message});
    }
  }
  return render(table, Format::csv);
}

Table table_of(const SweptSeries& series) {
  Table table{{"commit", series.metric, "change", "status", "subject"}};
  std::optional<double> previous;
  for (const SweptCommit& swept : series.commits) {
    const double ratio = swept.median && previous.value_or(0) > 0 ? *swept.median / *previous : 0;
    table.rows.push_back({short_hash(swept.commit), optional_cell(swept.median, series.unit),
                          ratio > 0 ? Cell(change(ratio), ratio) : Cell(), name_of(swept.status),
                          swept.message.empty() ? swept.subject : swept.subject + " (" + swept.message + ")"});
    previous = swept.median ? swept.median : previous;
  }
  return table;
}

std::string summary(const SweepReport& report) {
  std::array<int, status_names.size()> counts{};
  for (const SweptSeries& series : report.series) {
    for (const SweptCommit& swept : series.commits) {
      ++counts.at(static_cast<std::size_t>(swept.status));
    }
  }
  std::vector<std::string> parts;
  for (std::size_t status = 0; status < counts.size(); ++status) {
    if (counts.at(status) > 0) {
      parts.push_back(fmt::format("{} {}", counts.at(status), status_names.at(status)));
    }
  }
  return fmt::format("{}; {}, {}.", fmt::join(parts, ", "), counted(report.effort.builds, "build"),
                     counted(report.effort.runs, "run"));
}

}  // namespace

Json sweep_json(const SweepReport& report) {
  Json commits = Json::array();
  for (const SweptSeries& series : report.series) {
    for (const SweptCommit& swept : series.commits) {
      commits.push_back(in_series(series.series, {{"commit", swept.commit},
                                                  {"subject", swept.subject},
                                                  {"status", name_of(swept.status)},
                                                  {"message", swept.message.empty() ? Json() : Json(swept.message)},
                                                  {"metric", swept.median ? Json(series.metric) : Json()},
                                                  {"median", or_null(swept.median)}}));
    }
  }
  return {{"schema", 1}, {"commits", commits}, {"builds", report.effort.builds}, {"runs", report.effort.runs}};
}

std::string render(const SweepReport& report, Format format) {
  if (format == Format::json) {
    return json_text(sweep_json(report));
  }
  if (format == Format::csv) {
    return csv(report);
  }
  std::string text;
  for (const SweptSeries& series : report.series) {
    text += paragraph(series.series.label() + " on " + series.series.machine, format);
    text += render(table_of(series), format) + "\n";
  }
  return text + paragraph(summary(report), format);
}

}  // namespace cubisect::report
