#include <fmt/format.h>

#include <set>

#include "harness/report/export.hpp"
#include "harness/report/json.hpp"
#include "harness/report/stored.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"

// All JSON of stored results is in this one file, as the library is slow to compile.
namespace cubisect::report {
namespace {

Json time_json(UnixTime time) { return time == 0 ? Json() : Json(utc_time(time)); }

Json series_json(const Series& series) {
  return {{"benchmark", series.benchmark},
          {"variant", series.variant},
          {"machine", series.machine},
          {"profiler", series.profiler},
          {"config", series.config}};
}

void add_commit(Json& object, const Commit& commit) {
  object["commit"] = commit.hash;
  object["date"] = time_json(commit.date);
  object["subject"] = commit.subject;
}

void add_summary(Json& object, const RunSummary& summary) {
  object["runs"] = summary.runs;
  object["median"] = summary.median;
  object["min"] = summary.min;
  object["max"] = summary.max;
  object["disturbed"] = summary.disturbed;
}

Json instance_json(const probes::KernelInstance& kernel) {
  return {{"kernel", kernel.name},
          {"full_name", kernel.full_name},
          {"launches", kernel.launches},
          {"time_ns", kernel.time_ns},
          {"grid", kernel.grid},
          {"block", kernel.block},
          {"registers", kernel.registers},
          {"shared_bytes", kernel.shared_bytes},
          {"local_bytes", kernel.local_bytes},
          {"occupancy", or_null(kernel.occupancy)},
          {"limiter", kernel.limiter},
          {"code_hash", kernel.code_hash}};
}

Json result_json(const StoredResult& result) {
  Json object = series_json(result.series);
  object["environment"] = result.point.environment;
  object["environment_values"] = result.environment;
  object["measured"] = time_json(result.point.measured);
  object["workload"] = result.last_run.workload;
  object["failed_checks"] = result.last_run.failed_checks;
  object["metrics"] = Json::array();
  for (const auto& [metric, summary] : result.metrics) {
    add_summary(object["metrics"].emplace_back(Json{{"metric", metric.path}, {"unit", metric.unit}}), summary);
  }
  object["kernel_instances"] = Json::array();
  for (const probes::KernelInstance& kernel : result.last_run.profile.kernels) {
    object["kernel_instances"].push_back(instance_json(kernel));
  }
  return object;
}

void add_failures(Json& list, const std::vector<FailedCommit>& failures) {
  for (const FailedCommit& failed : failures) {
    Json& object = list.emplace_back(series_json(failed.series));
    object["commit"] = failed.commit.hash;
    object["stage"] = failed.failure.stage;
    object["message"] = failed.failure.message;
    object["log_tail"] = failed.failure.log_tail;
  }
}

Json points_json(const std::vector<Point>& points, const std::vector<RunSummary>& values) {
  Json list = Json::array();
  const Point* before = nullptr;
  for (std::size_t index = 0; index < points.size(); ++index) {
    const Point& point = points[index];
    if (values[index].runs == 0) {
      continue;
    }
    const Boundary boundary = before == nullptr ? Boundary::none : boundary_between(*before, point);
    Json& object = list.emplace_back(Json::object());
    // Growing an ordered object copies all that it holds.
    object.get_ref<Json::object_t&>().reserve(11);
    add_commit(object, point.commit);
    object["position"] = or_null(point.position);
    object["environment"] = point.environment;
    object["boundary"] = boundary == Boundary::none ? Json() : Json(name_of(boundary));
    add_summary(object, values[index]);
    before = &point;
  }
  return list;
}

struct ValueJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

/// A second column of one name would hide the first, so it becomes `name:1`, as in SQLite's own subqueries.
std::vector<std::string> distinct(const std::vector<std::string>& columns) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const std::string& column : columns) {
    std::string name = column;
    for (int count = 1; !taken.insert(name).second; ++count) {
      name = fmt::format("{}:{}", column, count);
    }
    names.push_back(name);
  }
  return names;
}

std::string exported_name(const Series& series, const MetricInfo& metric) { return series.label() + " " + metric.path; }

/// Bencher's own `latency` is in nanoseconds, and its `throughput` is better when higher. Others it creates.
std::string bencher_measure(const MetricInfo& metric) {
  constexpr std::size_t longest_name = 64;
  if (metric.unit == probes::unit::nanoseconds) {
    return "latency";
  }
  return metric.unit == probes::unit::per_second
             ? "throughput"
             : std::string(probes::segments(metric.path).back().substr(0, longest_name));
}

}  // namespace

std::string to_json(const CommitResults& shown) {
  Json document{{"schema", 1}};
  add_commit(document, shown.commit);
  document["results"] = Json::array();
  for (const StoredResult& result : shown.results) {
    document["results"].push_back(result_json(result));
  }
  add_failures(document["failures"] = Json::array(), shown.failures);
  return json_text(document);
}

std::string to_json(const std::vector<SeriesHistory>& histories) {
  Json document{{"schema", 1}, {"histories", Json::array()}, {"failures", Json::array()}};
  for (const auto& [history, failures] : histories) {
    for (const auto& [metric, values] : history.metrics) {
      Json& object = document["histories"].emplace_back(series_json(history.series));
      object["metric"] = metric.path;
      object["unit"] = metric.unit;
      object["points"] = points_json(history.points, values);
    }
    add_failures(document["failures"], failures);
  }
  return json_text(document);
}

std::string to_json(const db::QueryResult& result) {
  const std::vector<std::string> names = distinct(result.columns);
  Json rows = Json::array();
  for (const auto& row : result.rows) {
    Json& object = rows.emplace_back(Json::object());
    for (std::size_t column = 0; column < names.size(); ++column) {
      object[names[column]] = std::visit(ValueJson{}, row[column]);
    }
  }
  return json_text(rows);
}

std::string bencher_json(const std::vector<StoredResult>& results) {
  Json document = Json::object();
  for (const StoredResult& result : results) {
    for (const auto& [metric, summary] : result.metrics) {
      document[exported_name(result.series, metric)][bencher_measure(metric)] = {
          {"value", summary.median}, {"lower_value", summary.min}, {"upper_value", summary.max}};
    }
  }
  return json_text(document);
}

std::string github_action_benchmark_json(const std::vector<StoredResult>& results) {
  Json document = Json::array();
  for (const StoredResult& result : results) {
    for (const auto& [metric, summary] : result.metrics) {
      document.push_back({{"name", exported_name(result.series, metric)},
                          {"unit", metric.unit},
                          {"value", summary.median},
                          {"range", fmt::format("± {:.3g}", (summary.max - summary.min) / 2)},
                          {"extra", fmt::format("runs: {}\nmachine: {}", summary.runs, result.series.machine)}});
    }
  }
  return json_text(document);
}

}  // namespace cubisect::report
