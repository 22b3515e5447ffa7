// A bisect's verdict for programs.

#include <algorithm>

#include <cmath>
#include "harness/report/bisection.hpp"
#include "harness/report/changes.hpp"
#include "harness/report/good_search.hpp"
#include "harness/report/json.hpp"
#include "harness/report/origin.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/text.hpp"

namespace cubisect::report {
namespace {

Json json_commit(const std::optional<std::string>& commit) { return commit ? Json(*commit) : Json(); }

Json json_results(const std::vector<MetricResult>& results) {
  Json list = Json::array();
  for (const MetricResult& result : results) {
    list.push_back(json_result(result));
  }
  return list;
}

Json json_culprit(const search::BisectionReport& report, const search::Culprit& culprit) {
  Json entry{{"commit", culprit.commit},
             {"subject", report.subjects.at(culprit.commit)},
             {"parent", culprit.parent},
             {"merge", json_commit(culprit.merge)},
             {"merge_is_guilty", culprit.merge_is_guilty}};
  entry.update(json_result(culprit.change));
  if (!culprit.failure.empty()) {
    entry.update({{"metric", Json()}, {"verdict", "failed"}, {"failure", culprit.failure}});
  } else if (culprit.weight != 1) {
    entry["ratio_at_merge"] = std::pow(*culprit.change.ratio, culprit.weight);
  }
  entry.update({{"cause", search::name_of(culprit.cause)},
                {"reasons", reasons_json(culprit.reasons)},
                {"files", culprit.files}});
  entry["also"] = json_results(culprit.also);
  if (!culprit.inner.empty()) {
    entry["inner"] = inner_json(culprit.inner);
  }
  if (!culprit.remarks.empty()) {
    entry["remarks"] = culprit.remarks;
  }
  return entry;
}

void add_series(Json& document, const search::BisectionReport& report, const search::SeriesBisection& series) {
  const search::SearchResult& result = series.result;
  const auto add = [&](const char* list, const Json& entry) {
    document[list].push_back(in_series(series.series, entry));
  };
  for (const auto& [from, to, change, explained, adds_up, scatter] : result.accounts) {
    Json entry = json_result(change);
    entry.update({{"explained", explained.value_or(1)},
                  {"adds_up", adds_up && (explained || !change.moved())},
                  {"from", from},
                  {"to", to},
                  {"scatter", scatter}});
    add("ends", entry);
  }
  for (const search::Culprit& gain : result.taken_back) {
    add("taken_back", json_culprit(report, gain));
  }
  for (const search::Culprit& step : result.excused) {
    add("excused", json_culprit(report, step));
  }
  for (const Finding& step : series.stored) {
    add("stored_steps", changes_json({step}).front());
  }
  for (const search::Culprit& culprit : result.culprits) {
    add("culprits", json_culprit(report, culprit));
  }
  for (const search::Range& range : result.ranges) {
    add("ranges", {{"metric", range.metric.empty() ? Json() : Json(range.metric)},
                   {"commits", range.commits},
                   {"why", search::name_of(range.why)},
                   {"merge", json_commit(range.merge)},
                   {"ratio", or_null(range.ratio)},
                   {"interval", json_interval(range.interval)},
                   {"failure", or_null(range.failure)}});
  }
  for (const search::WorkloadStep& step : result.workload_steps) {
    add("workload_changes", {{"commit", step.commit},
                             {"parent", step.parent},
                             {"declared", step.declared},
                             {"unmeasured", step.unmeasured},
                             {"metrics", json_results(step.moved)}});
  }
  for (const auto& [first, second, is_revert] : result.cancelled) {
    Json entry = json_culprit(report, first);
    if ((first.change.verdict == Change::faster) == report.improvements) {
      Json reverted = entry;
      reverted["reverted_by"] = second.commit;
      add("reverted", reverted);
    }
    entry.update({{"by", second.commit}, {"by_ratio", or_null(second.change.ratio)}, {"is_revert", is_revert}});
    add("cancelled", entry);
  }
  if (!result.kernels.added.empty() || !result.kernels.removed.empty()) {
    add("kernel_changes", {{"removed", result.kernels.removed}, {"added", result.kernels.added}});
  }
  for (const search::Vanished& vanished : result.vanished) {
    add("vanished", {{"metric", vanished.metric}, {"commits", vanished.commits}, {"appeared", vanished.appeared}});
  }
  for (const MetricResult& moved : result.moved) {
    add("moved", json_result(moved));
  }
  for (const auto& [commit, checks] : series.result.wrong) {
    for (const WrongResult& check : checks) {
      add("wrong", {{"commit", commit}, {"message", check.what}});
    }
  }
  for (const auto& [commit, message] : series.result.failures) {
    add("failures", {{"commit", commit}, {"message", message}});
  }
  add("benchmarks", {{"verdict", search::name_of(result.verdict)},
                     {"start", result.start},
                     {"commits", result.commits},
                     {"unmatched", result.unmatched}});
}

/// A search over values has had them in the place of hashes.
void name_values(Json& document, const search::ValueList& over) {
  const Json commit = or_null(over.commit);
  for (Json& list : document) {
    for (Json& entry : list) {
      for (const auto& [key, renamed] :
           {std::pair{"commit", "value"}, {"parent", "previous_value"}, {"commits", "values"}}) {
        if (entry.is_object() && entry.contains(key) && !entry[key].is_number()) {
          const Json value = entry[key];
          entry[key] = value.is_array() ? Json::array() : commit;
          entry[renamed] = value;
        }
      }
      if (entry.is_object() && entry.contains("cause")) {
        entry["cause"] = "value";
      }
    }
  }
  document["over"] = {{"name", over.name}, {"values", over.values}, {"commit", commit}};
}

}  // namespace

std::string bisection_json(const search::BisectionReport& report) {
  Json document{{"schema", 1},
                {"verdict", search::name_of(report.verdict())},
                {"good", or_null(report.good)},
                {"bad", report.bad}};
  for (const char* list :
       {"ends", "culprits", "ranges", "taken_back", "excused", "cancelled", "stored_steps", "workload_changes",
        "reverted", "kernel_changes", "vanished", "moved", "wrong", "failures", "benchmarks"}) {
    document[list] = Json::array();
  }
  for (const search::SeriesBisection& series : report.series) {
    add_series(document, report, series);
  }
  std::ranges::stable_sort(document["culprits"].get_ref<Json::array_t&>(), {}, [&](const Json& entry) {
    return std::ranges::find(report.culprits, entry["commit"].get<std::string>());
  });
  if (report.over) {
    name_values(document, *report.over);
  }
  if (report.good_search) {
    document["good_search"] = good_search_json(report);
  }
  document.update(
      {{"builds", report.effort.builds}, {"compiles", report.effort.compiles}, {"runs", report.effort.runs}});
  return json_text(document);
}

std::string bisection_csv(const search::BisectionReport& report) {
  Table table{{"benchmark", "variant", "machine", "verdict", "finding", "commit", "subject", "metric", "ratio", "low",
               "high", "cause", "value", "inner"}};
  for (const search::SeriesBisection& series : report.series) {
    const auto add = [&](const char* finding, const std::string& commit, const MetricResult& change,
                         std::string_view cause, const InnerPath& inner = {}) {
      const auto& interval = change.interval;
      table.rows.push_back(
          {series.series.benchmark, series.series.variant, series.series.machine,
           search::name_of(series.result.verdict), finding, report.over ? report.over->commit : commit,
           commit.empty() ? "" : report.subjects.at(commit), change.metric, optional_cell(change.ratio, ""),
           interval ? Cell("", interval->low) : Cell(), interval ? Cell("", interval->high) : Cell(),
           report.over && !cause.empty() ? "value" : std::string(cause), report.over ? commit : "", describe(inner)});
    };
    for (const search::Culprit& culprit : series.result.culprits) {
      add(culprit.failure.empty() ? "culprit" : "failure", culprit.commit, culprit.change,
          search::name_of(culprit.cause), culprit.inner);
    }
    for (const search::Range& range : series.result.ranges) {
      for (const std::string& commit : range.commits) {
        add("range", commit, {.metric = range.metric, .ratio = range.ratio, .interval = range.interval}, "");
      }
    }
    if (series.result.culprits.empty() && series.result.ranges.empty()) {
      add("", "", {}, "");
    }
  }
  return render(table, Format::csv);
}

}  // namespace cubisect::report
