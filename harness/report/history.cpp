#include <fmt/format.h>

#include <algorithm>

#include "harness/report/chart.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

constexpr std::size_t sparkline_width = 32;

Cell change_cell(double before, double after) {
  const bool has_ratio = before > 0 && after >= 0;
  return has_ratio ? Cell(change(after / before), after / before) : Cell();
}

std::vector<ChartPoint> chart_points(const History& history, const MetricHistory& metric) {
  std::vector<ChartPoint> points;
  for (std::size_t index = 0; index < history.points.size(); ++index) {
    if (metric.values[index].runs > 0) {
      const Boundary boundary = boundary_between(history.points[index > 0 ? index - 1 : 0], history.points[index]);
      points.push_back({metric.values[index].median, *name_of(boundary)});
    }
  }
  return points;
}

std::string note_on(const Point& before, const Point& point, const RunSummary& value) {
  std::string note;
  const auto add = [&](const std::string& part) { note += (note.empty() ? "" : ", ") + part; };
  if (const Boundary boundary = boundary_between(before, point); boundary != Boundary::none) {
    add(fmt::format("new {}", name_of(boundary)));
  }
  if (value.disturbed) {
    add("disturbed");
  }
  if (before.position && !point.position) {
    add("off the branch from here");
  }
  return note;
}

/// One metric at the points from `first` on, with the failures between them in their places.
Table commit_table(const SeriesHistory& shown, std::size_t first) {
  const auto& [series, points, metrics] = shown.history;
  const auto& [metric, values] = metrics.front();
  Table table{.headings = {"commit", "date", "median", "noise", "runs", "change", "note", "subject"}};
  auto failed = shown.failures.begin();
  const auto add_failures_before = [&](std::optional<std::int64_t> position, bool listed) {
    for (; failed != shown.failures.end() && (!position || failed->position < position); ++failed) {
      if (listed) {
        table.rows.push_back({short_hash(failed->commit.hash),
                              utc_day(failed->commit.date),
                              {},
                              {},
                              {},
                              {},
                              "failed at " + failed->failure.stage,
                              failed->commit.subject});
      }
    }
  };
  for (std::size_t index = first; index < points.size(); ++index) {
    const Point& point = points[index];
    const RunSummary& value = values[index];
    add_failures_before(point.position, first == 0 || index > first);
    // A commit off the branch need not descend from the row above it.
    const bool follows = index > 0 && (point.position || point.commit.date == 0);
    table.rows.push_back({short_hash(point.commit.hash), utc_day(point.commit.date),
                          quantity_cell(value.median, metric.unit), noise_cell(value),
                          quantity_cell(value.runs, probes::unit::count),
                          follows ? change_cell(values[index - 1].median, value.median) : Cell(),
                          note_on(points[index > 0 ? index - 1 : 0], point, value), point.commit.subject});
  }
  add_failures_before(std::nullopt, true);
  return without_empty_columns(table);
}

std::string within(const std::string& text, std::optional<std::size_t> width) {
  return width ? wrapped(text, *width) : text;
}

std::string render_one_metric(const SeriesHistory& shown, std::size_t most_rows, Format format,
                              std::optional<std::size_t> width) {
  const auto& [series, points, metrics] = shown.history;
  const MetricInfo& metric = metrics.front().metric;
  std::string text =
      within(paragraph(fmt::format("{} of {}", metric.path, series.description()), format), width) + "\n";
  if (points.size() > 1) {
    const auto drawn = chart_points(shown.history, metrics.front());
    std::string picture =
        chart(drawn, metric.unit, short_hash(points.front().commit.hash), short_hash(points.back().commit.hash));
    if (std::ranges::any_of(drawn, [](const ChartPoint& point) { return point.mark != 0; })) {
      picture += "on the axis: new flags (f), workload (w) or environment (e)\n";
    }
    text += (format == Format::markdown ? markdown_block(picture) : terminal_text(picture)) + "\n";
  }
  const std::size_t first = points.size() - std::min(points.size(), most_rows);
  text += within(render(commit_table(shown, first), format), width);
  if (first > 0) {
    text += "\n" + paragraph(fmt::format("These are the last {} of {} results; --last {} lists them all.", most_rows,
                                         points.size(), points.size()),
                             format);
  }
  return text;
}

std::string render_several_metrics(const History& history, Format format, std::optional<std::size_t> width) {
  Table table{.headings = {"metric", "first", "last", "change", "results", "history"}};
  for (const MetricHistory& metric : history.metrics) {
    const auto points = chart_points(history, metric);
    const double first = points.front().value;
    const double last = points.back().value;
    table.rows.push_back(
        {metric.metric.path, quantity_cell(first, metric.metric.unit), quantity_cell(last, metric.metric.unit),
         change_cell(first, last), quantity_cell(static_cast<double>(points.size()), probes::unit::count),
         sparkline(points, width ? std::clamp<std::size_t>(*width / 4, 1, sparkline_width) : sparkline_width)});
  }
  return paragraph(
             fmt::format("{}, from {} to {}", history.series.description(),
                         short_hash(history.points.front().commit.hash), short_hash(history.points.back().commit.hash)),
             format) +
         "\n" + render(width ? fitted(table, *width, {"results", "first"}) : table, format);
}

std::string render_csv(const std::vector<SeriesHistory>& histories) {
  Table table = result_rows();
  for (const auto& [history, failures] : histories) {
    for (std::size_t index = 0; index < history.points.size(); ++index) {
      add_result_rows(table, history, index);
    }
  }
  return render(table, Format::csv);
}

}  // namespace

std::string render(const std::vector<SeriesHistory>& histories, std::size_t most_rows, Format format,
                   std::optional<std::size_t> width) {
  if (format == Format::json) {
    return to_json(histories);
  }
  if (format == Format::csv) {
    return render_csv(histories);
  }
  width = format == Format::table ? width : std::nullopt;
  std::string text;
  for (const SeriesHistory& shown : histories) {
    text += text.empty() ? "" : "\n";
    text += shown.history.metrics.size() == 1 ? render_one_metric(shown, most_rows, format, width)
                                              : within(render_several_metrics(shown.history, format, width), width);
  }
  return text;
}

}  // namespace cubisect::report
