#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "harness/report/markup.hpp"
#include "harness/report/overview.hpp"
#include "harness/report/results.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {
namespace {

std::optional<double> median_at(const MetricHistory& metric, std::size_t point) {
  return metric.values[point].runs > 0 ? std::optional(metric.values[point].median) : std::nullopt;
}

std::map<std::string_view, const Finding*> regressions_by_metric(const Overview& overview, const Series& series) {
  std::map<std::string_view, const Finding*> regressions;
  for (const Finding& listed : overview.changes) {
    if (listed.is_regression() && listed.series == series) {
      for (const MovedMetric& moved : listed.metrics) {
        if (is_worse(overview, listed, moved) && !moved.taken_back) {
          regressions.emplace(moved.metric, &listed);
        }
      }
    }
  }
  return regressions;
}

/// What caps the occupancy of the kernel's slowest instance.
std::string limiter(const SeriesOverview& series, const MetricRow& row) {
  const auto& instances = series.newest.last_run.profile.kernels;
  const auto slowest = std::ranges::max_element(instances, {}, [&](const probes::KernelInstance& instance) {
    return std::pair(instance.name == row.kernel, instance.time_ns);
  });
  return slowest != instances.end() && slowest->name == row.kernel ? slowest->limiter : "";
}

}  // namespace

std::vector<MetricRow> metric_rows(const Overview& overview, const SeriesOverview& series) {
  std::vector<MetricInfo> metrics;
  metrics.reserve(series.shown.size());
  for (const std::string& path : series.shown) {
    metrics.push_back(series.find(path)->metric);
  }
  const char* leaf = kernel_time_leaf(metrics);
  const auto regressions = regressions_by_metric(overview, series.history.series);
  const std::size_t newest = series.history.points.size() - 1;
  std::vector<MetricRow> rows;
  double total = 0;
  for (const std::string& path : series.shown) {
    MetricRow& row = rows.emplace_back(MetricRow{.history = series.find(path), .name = path});
    row.value = median_at(*row.history, newest);
    const auto before = median_at(*row.history, series.reference);
    if (row.value >= 0 && before > 0 && series.reference != newest) {
      row.ratio = *row.value / *before;
    }
    if (const auto kernel = probes::kernel_of(path); kernel && path == probes::kernel_metric(*kernel, leaf)) {
      row.kernel = row.name = *kernel;
      total += row.value.value_or(0);
    }
    row.regression = regressions.contains(path) ? regressions.at(path) : nullptr;
  }
  for (MetricRow& row : rows) {
    if (row.kernel && row.value && total > 0) {
      row.share = 100 * *row.value / total;
    }
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const MetricRow& row) {
    return std::tuple(!row.kernel, row.name == "gpu/time", row.kernel ? row.value : std::nullopt);
  });
  return rows;
}

std::optional<double> newest_figure(const SeriesOverview& series, const MetricRow& row, const char* leaf) {
  const std::string path = row.kernel ? probes::kernel_metric(*row.kernel, leaf) : "";
  const auto& metrics = series.newest.metrics;
  const auto found = std::ranges::lower_bound(
      metrics, path, {}, [](const StoredMetric& one) -> const std::string& { return one.metric.path; });
  return found != metrics.end() && found->metric.path == path ? std::optional(found->summary.median) : std::nullopt;
}

Table metric_rows_table(const SeriesOverview& series, const std::vector<MetricRow>& rows) {
  Table table{.headings = {"metric", "newest", "noise",
                           "since " + short_hash(series.history.points.at(series.reference).commit.hash), "share",
                           "registers", "occupancy", "achieved", "limited by", "regression"}};
  for (const MetricRow& row : rows) {
    const auto figure = [&](const char* leaf, const char* unit) {
      return optional_cell(newest_figure(series, row, leaf), unit);
    };
    table.rows.push_back(
        {clipped(row.name), row.value ? quantity_cell(*row.value, clipped(row.history->metric.unit)) : Cell("gone"),
         noise_cell(row.history->values.back()), row.ratio ? Cell(change(*row.ratio), *row.ratio) : Cell(),
         optional_cell(row.share, probes::unit::percent), figure("registers", probes::unit::count),
         figure("occupancy", probes::unit::percent), figure("achieved_occupancy", probes::unit::percent),
         limiter(series, row), row.regression == nullptr ? "" : name_of(row.regression->state)});
  }
  return table;
}

}  // namespace cubisect::report
