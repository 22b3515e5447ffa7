#include "harness/results/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::results {
namespace {

[[noreturn]] void refuse_several(const Series& one, const Series& other) {
  throw Error(fmt::format("this format cannot keep apart {} and {}", one.description(), other.description()),
              "choose one with --benchmark, --variant, --machine, --profiler or --config");
}

bool traccc_csv_needs(const MetricInfo& metric) { return glob_matches("kernel/*/*throughput*", metric.path); }

/// A set that does not change with the figures, as the watched set does, so that a dashboard's lines have no gaps.
bool is_headline(const MetricInfo& metric) {
  const auto matches = [&](const char* glob) { return glob_matches(glob, metric.path); };
  const auto globs = {"gpu/time", "kernel/*/time", "copy/*/time", "timer/**/time", "output/*", "process/wall"};
  return metric.better != probes::Better::neither && std::ranges::any_of(globs, matches);
}

}  // namespace

History traccc_history(const Project& project, const db::Store& store, const Selection& selection) {
  std::vector<Series> series = select_series(project, store, selection);
  if (series.empty()) {
    throw std::runtime_error(explain_absence(project, store, selection));
  }
  std::erase_if(series, [&](const Series& one) {
    return std::ranges::none_of(db::series_metrics(store, one), traccc_csv_needs);
  });
  if (series.empty()) {
    throw Error("no result has the kernels' reciprocal throughput, which is what traccc's file holds",
                "give the benchmark an \"event_marker\" and measure again, or use `export csv`");
  }
  if (series.size() > 1) {
    refuse_several(series[0], series[1]);
  }
  return db::read_history(store, series.front(), traccc_csv_needs);
}

std::vector<StoredResult> dashboard_results(const Project& project, const db::Store& store, const Selection& selection,
                                            const std::string& revision) {
  CommitResults stored = read_commit(project, store, selection, revision);
  if (stored.results.empty()) {
    throw std::runtime_error(explain_absence(project, store, selection, stored.commit.hash));
  }
  std::vector<StoredResult> results;
  for (StoredResult& result : stored.results) {
    if (!selection.names_metrics()) {
      std::erase_if(result.metrics, [](const StoredMetric& one) { return !is_headline(one.metric); });
    }
    // A series' newest environment comes last.
    std::erase_if(results, [&](const StoredResult& older) { return older.series == result.series; });
    for (const StoredResult& other : results) {
      if (other.series.label() == result.series.label()) {
        refuse_several(other.series, result.series);
      }
    }
    if (!result.metrics.empty()) {
      results.push_back(std::move(result));
    }
  }
  if (results.empty()) {
    throw Error("this commit's results hold no time, and no output with a better direction",
                "name the metrics to export with --metric GLOB");
  }
  return results;
}

}  // namespace cubisect::results
