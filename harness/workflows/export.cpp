#include "harness/workflows/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "harness/error.hpp"
#include "harness/report/export.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::workflows {
namespace {

[[noreturn]] void refuse_several(const db::Series& one, const db::Series& other) {
  throw UsageError(
      fmt::format("this format cannot keep apart {} and {}", report::series_label(one), report::series_label(other)),
      "choose one with --benchmark, --variant, --machine, --profiler or --config");
}

/// A set that does not change with the figures, as the watched set does, so that a dashboard's lines have no gaps.
bool is_headline(const db::MetricInfo& metric) {
  const auto matches = [&](const char* glob) { return probes::glob_matches(glob, metric.path); };
  const auto globs = {"gpu/time", "kernel/*/time", "copy/*/time", "timer/**/time", "output/*", "process/wall"};
  return metric.better != probes::Better::neither && std::ranges::any_of(globs, matches);
}

}  // namespace

std::size_t export_csv(const Project& project, const db::Store& store, const Selection& selection, const Sink& sink) {
  const auto histories = read_histories(project, store, selection, {.off_branch = true});
  sink(render(report::result_rows(), report::Format::csv));
  std::size_t points = 0;
  for (const auto& [history, failures] : histories) {
    for (std::size_t index = 0; index < history.points.size(); ++index, ++points) {
      sink(report::csv_of_point(history, index));
    }
  }
  return points;
}

std::string export_traccc_csv(const Project& project, const db::Store& store, const Selection& selection) {
  std::vector<db::Series> series = select_series(project, store, selection);
  if (series.empty()) {
    throw std::runtime_error(explain_absence(project, store, selection));
  }
  std::erase_if(series, [&](const db::Series& one) {
    return std::ranges::none_of(db::series_metrics(store, one), report::traccc_csv_needs);
  });
  if (series.empty()) {
    throw UsageError("no result has the kernels' reciprocal throughput, which is what traccc's file holds",
                     "give the benchmark an \"event_marker\" and measure again, or use `export csv`");
  }
  if (series.size() > 1) {
    refuse_several(series[0], series[1]);
  }
  return report::traccc_csv(db::read_history(store, series.front(), report::traccc_csv_needs));
}

std::vector<db::Result> dashboard_results(const Project& project, const db::Store& store, const Selection& selection,
                                          const std::string& revision) {
  report::CommitResults stored = read_commit(project, store, selection, revision);
  if (stored.results.empty()) {
    throw std::runtime_error(explain_absence(project, store, selection, stored.commit.hash));
  }
  std::vector<db::Result> results;
  for (db::Result& result : stored.results) {
    if (!selection.names_metrics()) {
      std::erase_if(result.metrics, [](const db::MetricResult& one) { return !is_headline(one.metric); });
    }
    // A series' newest environment comes last.
    std::erase_if(results, [&](const db::Result& older) { return older.series == result.series; });
    for (const db::Result& other : results) {
      if (report::benchmark_label(other.series) == report::benchmark_label(result.series)) {
        refuse_several(other.series, result.series);
      }
    }
    if (!result.metrics.empty()) {
      results.push_back(std::move(result));
    }
  }
  if (results.empty()) {
    throw UsageError("this commit's results hold no time, and no output with a better direction",
                     "name the metrics to export with --metric GLOB");
  }
  return results;
}

}  // namespace cubisect::workflows
