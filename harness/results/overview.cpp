#include "harness/results/overview.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "db/stages.hpp"
#include "harness/base/text.hpp"
#include "harness/results/stored.hpp"
#include "harness/search/condition.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::results {
namespace {

using Paths = std::set<std::string>;

/// The metrics to read: those that are shown whatever their values, and those that may turn out to be watched.
struct MetricChoice {
  Paths shown;
  Paths candidates;
  std::vector<std::string> changed;  ///< Of the shown, the most urgent first.
};

MetricChoice choose_metrics(const std::vector<MetricInfo>& metrics, const Selection& selection,
                            const Selection& watch) {
  const std::string kernel_times = std::string("kernel/*/") + kernel_time_leaf(metrics);
  MetricChoice reading;
  for (const auto& [path, unit, better] : metrics) {
    if ((watch.names_metrics() && watch.wants(path)) ||
        (!selection.names_metrics() && glob_matches(kernel_times, path))) {
      reading.shown.insert(path);
    } else if (!watch.names_metrics() && !path.starts_with("kernel/") && !path.starts_with("rank/") &&
               better != probes::Better::neither) {
      reading.candidates.insert(path);
    }
  }
  return reading;
}

/// The registers and occupancy of the shown kernels. Reading them takes twice as long as reading the times, so in a
/// long history it is only those of the first kernels, starting with the `changed` metrics.
Paths kernel_figures(std::vector<std::string> changed, const Paths& shown, std::size_t points) {
  constexpr std::size_t most_kernel_points = 120'000;
  changed.insert(changed.end(), shown.begin(), shown.end());
  Paths kernels;
  Paths figures;
  for (const std::string& path : changed) {
    const auto kernel = probes::kernel_of(path);
    if (kernel && kernels.size() * points < most_kernel_points && kernels.insert(*kernel).second) {
      for (const char* leaf : {"registers", "occupancy", "achieved_occupancy"}) {
        figures.insert(probes::kernel_metric(*kernel, leaf));
      }
    }
  }
  return figures;
}

/// The candidates that would decide a comparison of their first value with their last; failing that, all of them.
Paths watched_among(const History& history, const MetricChoice& reading) {
  Comparison comparison;
  for (const auto& [metric, values] : history.metrics) {
    if (reading.candidates.contains(metric.path)) {
      const auto measured = [](const RunSummary& value) { return value.runs > 0; };
      comparison.metrics.push_back({metric.path, metric.unit, metric.better,
                                    std::ranges::find_if(values, measured)->median,
                                    std::find_if(values.rbegin(), values.rend(), measured)->median});
    }
  }
  stats::mark_watched(comparison);
  Paths watched;
  for (const MetricResult& result : comparison.metrics) {
    // Most kernels have no stack and no spills, and a chart of that says nothing.
    if (result.watched && !(history.series.is_exact() && result.base == 0.0 && result.head == 0.0)) {
      watched.insert(result.metric);
    }
  }
  return watched.empty() && reading.shown.empty() && !history.series.is_exact() ? reading.candidates : watched;
}

/// Each commit of the branch as it was first measured, since a check that measures an old commit again would make the
/// line jump between two environments; but the newest result is always among them.
std::vector<std::size_t> points_to_draw(const std::vector<Point>& points, std::optional<int> last, UnixTime since) {
  const auto off_branch = std::ranges::find_if(points, [](const Point& point) { return !point.position; });
  const std::size_t end = off_branch == points.begin() ? points.size() : off_branch - points.begin();
  std::vector<std::size_t> kept;
  for (std::size_t index = 0; index < end; ++index) {
    if (index == 0 || points[index].commit.hash != points[index - 1].commit.hash) {
      kept.push_back(index);
    }
  }
  // The commit before the first recent one stays, to show what that one changed.
  const auto recent = std::ranges::find_if(kept, [&](std::size_t index) {
    return (points[index].commit.date == 0 ? points[index].measured : points[index].commit.date) >= since;
  });
  kept.erase(kept.begin(), recent == kept.begin() ? recent : std::prev(recent));
  if (last && *last < std::ssize(kept)) {
    kept.erase(kept.begin(), kept.end() - *last);
  }
  if (end > 0 && kept.back() != end - 1) {
    kept.push_back(end - 1);
  }
  return kept;
}

/// The baseline, or else the last tag that is older than each open regression, beside which "no change" would mislead.
/// It lies no further back than the newest point's workload and environment reach.
std::size_t reference_of(const std::vector<Point>& points, const std::string& baseline,
                         const std::set<std::string>& regressions) {
  const auto first_regression =
      std::ranges::find_if(points, [&](const Point& point) { return regressions.contains(point.commit.hash); });
  const Point& newest = points.back();
  for (std::size_t index = points.size() - 1; index-- > 0;) {
    const Point& point = points[index];
    if (point.workload_key != newest.workload_key || point.environment != newest.environment) {
      return index + 1;
    }
    if (baseline.empty() ? !point.commit.tags.empty() && std::cmp_less(index, first_regression - points.begin())
                         : point.commit.hash == baseline) {
      return index;
    }
  }
  return 0;
}

/// The newest failure of each commit, from the position `start` on.
std::vector<FailedCommit> failures_of(const Series& series, const std::vector<FailedCommit>& all, std::int64_t start) {
  std::map<std::int64_t, const FailedCommit*> by_position;
  for (const FailedCommit& failed : all) {
    if (failed.series == series && failed.position >= start) {
      by_position[*failed.position] = &failed;
    }
  }
  std::vector<FailedCommit> failures;
  failures.reserve(by_position.size());
  for (const auto& [position, failed] : by_position) {
    failures.push_back(*failed);
  }
  return failures;
}

SeriesOverview read_series(const db::Store& store, const Series& series, const MetricChoice& reading,
                           std::optional<int> last, UnixTime since) {
  const std::size_t points = db::read_history(store, series, [](const MetricInfo&) { return false; }).points.size();
  const Paths figures = kernel_figures(reading.changed, reading.shown, points);
  SeriesOverview shown{db::read_history(store, series, [&](const MetricInfo& metric) {
    return reading.shown.contains(metric.path) || reading.candidates.contains(metric.path) ||
           figures.contains(metric.path);
  })};
  keep_points(shown.history, points_to_draw(shown.history.points, last, since));
  shown.shown = watched_among(shown.history, reading);
  shown.shown.insert(reading.shown.begin(), reading.shown.end());
  std::erase_if(shown.shown, [&](const std::string& path) { return shown.find(path) == nullptr; });
  for (const Point& point : shown.history.points) {
    if (!shown.environments.contains(point.environment)) {
      shown.environments[point.environment] = db::read_environment(store, point.environment);
    }
  }
  return shown;
}

/// Reads each commit once, however many series end at it.
void add_newest_results(const db::Store& store, std::vector<SeriesOverview>& all) {
  std::map<std::string, std::vector<StoredResult>> by_commit;
  for (SeriesOverview& series : all) {
    if (series.history.points.empty()) {
      continue;
    }
    const Point& newest = series.history.points.back();
    if (!by_commit.contains(newest.commit.hash)) {
      by_commit[newest.commit.hash] = db::commit_results(store, newest.commit.hash);
    }
    for (const StoredResult& result : by_commit[newest.commit.hash]) {
      if (result.series == series.history.series && result.point.environment == newest.environment) {
        series.newest = result;
      }
    }
  }
}

void add_stage_pictures(const db::Store& store, Overview& overview) {
  constexpr std::size_t most_pictures = 12;
  for (const Finding& change : overview.changes) {
    if (!change.series.is_marked() || overview.stage_pictures.size() == most_pictures) {
      continue;
    }
    const auto before = db::read_stage_pictures(store, change.series, change.base);
    const auto after = db::read_stage_pictures(store, change.series, change.commit.hash);
    for (const MovedMetric& moved : change.metrics) {
      if (const auto kernel = probes::kernel_of(moved.metric);
          kernel && before.contains(*kernel) && after.contains(*kernel)) {
        overview.stage_pictures.try_emplace(change.id, StagePictures{*kernel, before.at(*kernel), after.at(*kernel)});
      }
    }
  }
}

}  // namespace

Overview read_overview(const Project& project, const db::Store& store, const Selection& selection,
                       const ChangeOptions& options, std::optional<int> last) {
  Overview overview{.name = db::find_fact(store, db::fact::name).value_or(store.path().stem().string()),
                    .web_url = db::find_fact(store, db::fact::web_url).value_or(""),
                    .arguments = project.arguments(),
                    .config = selection.config,
                    .branch = selection.branch};
  const std::vector<Series> selected = select_series(project, store, selection);
  if (!selected.empty()) {
    overview.changes = list_changes(project, store, selection, options);
    search::put_urgent_first(overview.changes);
  }
  const std::string baseline =
      options.baseline.empty() || selected.empty() ? "" : resolve_stored(project, store, options.baseline).hash;
  const std::vector<FailedCommit> failures = db::read_failures(store);
  for (const Series& series : selected) {
    MetricChoice reading = choose_metrics(db::series_metrics(store, series), selection,
                                          {.metrics = watched_globs(project, store, series, globs_of(selection))});
    for (const Finding& change : overview.changes) {
      for (std::size_t index = 0; change.series == series && index < change.metrics.size(); ++index) {
        reading.changed.push_back(change.metrics[index].metric);
      }
    }
    reading.shown.insert(reading.changed.begin(), reading.changed.end());
    SeriesOverview shown = read_series(store, series, reading, last, options.since);
    const auto& points = shown.history.points;
    shown.failures = failures_of(
        series, failures, (last || options.since > 0) && !points.empty() ? points.front().position.value_or(0) : 0);
    std::set<std::string> regressions;
    for (const Finding& listed : overview.changes) {
      if (listed.series == series && listed.is_regression()) {
        regressions.insert(listed.commit.hash);
      }
    }
    shown.reference = points.empty() ? 0 : reference_of(points, baseline, regressions);
    if (!shown.shown.empty() || shown.failed_tip() != nullptr) {
      overview.series.push_back(std::move(shown));
    }
  }
  add_newest_results(store, overview.series);
  add_stage_pictures(store, overview);
  for (const Finding& change : overview.changes) {
    for (const MetricInfo& metric :
         change.over ? db::series_metrics(store, change.series) : std::vector<MetricInfo>()) {
      overview.value_metrics.emplace(metric.path, metric);
    }
  }
  if (overview.series.empty() && overview.value_metrics.empty()) {
    overview.absence = explain_absence(project, store, selection);
  }
  overview.condition = search::condition_of(overview);
  return overview;
}

}  // namespace cubisect::results
