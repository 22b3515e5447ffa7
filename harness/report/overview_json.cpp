#include "harness/report/json.hpp"
#include "harness/report/overview.hpp"
#include "harness/report/results.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

Json row_json(const SeriesOverview& series, const MetricRow& row) {
  Json object{{"metric", row.history->metric.path},
              {"unit", row.history->metric.unit},
              {"median", or_null(row.value)},
              {"ratio", or_null(row.ratio)},
              {"regression", row.regression == nullptr ? Json() : Json(row.regression->id)}};
  if (row.kernel) {
    object["share"] = or_null(row.share);
    for (const char* leaf : {"registers", "occupancy", "achieved_occupancy"}) {
      object[leaf] = or_null(newest_figure(series, row, leaf));
    }
  }
  return object;
}

Json series_json(const Overview& overview, const SeriesOverview& series) {
  const auto& [name, points, metrics] = series.history;
  Json object = in_series(name, Json::object());
  object.update({{"profiler", name.profiler},
                 {"config", name.config},
                 {"commit", points.empty() ? Json() : Json(points.back().commit.hash)},
                 {"reference", points.empty() ? Json() : Json(points[series.reference].commit.hash)},
                 {"failed_checks", series.newest.last_run.failed_checks},
                 {"metrics", Json::array()},
                 {"failures", Json::array()}});
  for (const MetricRow& row : metric_rows(overview, series)) {
    object["metrics"].push_back(row_json(series, row));
  }
  for (const FailedCommit& failed : series.failures) {
    object["failures"].push_back(
        {{"commit", failed.commit.hash}, {"stage", failed.failure.stage}, {"message", failed.failure.message}});
  }
  return object;
}

}  // namespace

std::string to_json(const Overview& overview) {
  const Conclusion conclusion = conclude(overview);
  Json document{{"schema", 1},
                {"verdict", name_of(overview.condition)},
                {"headline", conclusion.headline},
                {"details", conclusion.details},
                {"changes", changes_json(overview.changes)},
                {"series", Json::array()}};
  for (const SeriesOverview& series : overview.series) {
    document["series"].push_back(series_json(overview, series));
  }
  return json_text(document);
}

}  // namespace cubisect::report
