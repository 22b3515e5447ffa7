#include "harness/report/stored.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

namespace cubisect::report {
namespace {

Cell exact(double number) { return {"", number}; }

struct QueryCell {
  Cell operator()(std::monostate) const { return {}; }
  Cell operator()(double number) const { return {fmt::format("{:.15g}", number), number}; }
  Cell operator()(const std::string& text) const { return text; }
  Cell operator()(std::int64_t number) const {
    constexpr std::int64_t exact_in_a_double = std::int64_t{1} << 53;
    const bool fits = -exact_in_a_double <= number && number <= exact_in_a_double;
    return fits ? Cell(std::to_string(number), static_cast<double>(number)) : Cell(std::to_string(number));
  }
};

}  // namespace

std::string render(const db::QueryResult& result, Format format) {
  if (format == Format::json) {
    return to_json(result);
  }
  Table table{.headings = result.columns};
  for (const auto& row : result.rows) {
    auto& cells = table.rows.emplace_back();
    for (const db::Value& value : row) {
      cells.push_back(std::visit(QueryCell{}, value));
    }
  }
  return render(table, format);
}

std::string utc_time(UnixTime time) {
  const std::time_t seconds = time;
  std::tm parts{};
  if (time == 0 || gmtime_r(&seconds, &parts) == nullptr) {
    return "";
  }
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

std::string utc_day(UnixTime time) {
  const std::string text = utc_time(time);
  return text.substr(0, text.find('T'));
}

Cell noise_cell(const RunSummary& summary) {
  if (summary.runs < 2 || summary.median == 0) {
    return {};
  }
  const double percent = 50 * (summary.max - summary.min) / std::abs(summary.median);
  return {fmt::format("±{:.1f}%", percent), percent};
}

Boundary boundary_between(const Point& before, const Point& after) {
  if (before.workload_key != after.workload_key) {
    return Boundary::workload;
  }
  if (before.environment != after.environment) {
    return Boundary::environment;
  }
  return before.plan_key != after.plan_key ? Boundary::flags : Boundary::none;
}

const char* name_of(Boundary boundary) {
  return std::array{"", "flags", "workload", "environment"}.at(static_cast<std::size_t>(boundary));
}

Table result_rows() {
  return {.headings = {"commit_sha", "position", "date", "subject", "benchmark", "variant", "profiler", "machine",
                       "config", "environment", "metric", "unit", "runs", "median", "min", "max", "disturbed"}};
}

void add_result_row(Table& table, const Series& series, const Point& point, const MetricInfo& metric,
                    const RunSummary& summary) {
  table.rows.push_back({point.commit.hash, point.position ? exact(static_cast<double>(*point.position)) : Cell(),
                        utc_time(point.commit.date), point.commit.subject, series.benchmark, series.variant,
                        series.profiler, series.machine, series.config, point.environment, metric.path, metric.unit,
                        exact(summary.runs), exact(summary.median), exact(summary.min), exact(summary.max),
                        exact(summary.disturbed ? 1 : 0)});
}

void add_result_rows(Table& table, const History& history, std::size_t index) {
  for (const auto& [metric, values] : history.metrics) {
    if (values[index].runs > 0) {
      add_result_row(table, history.series, history.points[index], metric, values[index]);
    }
  }
}

}  // namespace cubisect::report
