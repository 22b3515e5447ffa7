#include "harness/investigate/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "db/findings.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/investigate/series_search.hpp"
#include "harness/search/values.hpp"

namespace cubisect::investigate {
namespace {

/// The search, its findings and its report know each value with its secrets hidden.
class ValueSearch {
 public:
  ValueSearch(Experiment& experiment, const search::ValueList& list, const BisectRequest& request)
      : experiment_(experiment), commit_(request.bad), list_(list), request_(request) {
    for (std::string& value : list_.values) {
      learn_secrets({{list.name, value}});
      const std::string given = std::exchange(value, without_secrets(value));
      if (!given_.emplace(value, given).second) {
        throw Error(fmt::format("two values of {} differ only in what looks like a secret", list.name),
                    "keep credentials out of the values, and out of the variable's name");
      }
    }
    list_.commit = experiment.project().is_outside_git() ? "" : commit_;
    request_.good = list_.values.front();
    request_.bad = list_.values.back();
    // The compiler would be asked with the first value's command.
    request_.unguided = true;
    experiment.project().require_pins({commit_});
    require_effect();
  }

  search::BisectionReport run() {
    search::BisectionReport report{
        .good = request_.good, .bad = request_.bad, .improvements = request_.improvements, .over = list_};
    std::vector<db::Search> records;
    for (const flags::Target& target : experiment_.project().targets()) {
      records.push_back(
          experiment_.begin_search("bisect", subject(target, request_.good), subject(target, request_.bad)));
      const search::ValueAncestry history = history_of(target);
      search::SearchResult result = search_series(experiment_, target, request_, nodes(history), records.back(), false);
      record(target, result);
      report.series.push_back({experiment_.series(target), std::move(result), selection(experiment_, target)});
      if (request_.improvements) {
        report.series.back().selection.emplace_back("--improvements");
      }
    }
    for (const std::string& value : list_.values) {
      report.subjects[value] = list_.name + "=" + value;
    }
    report.culprits = list_.values;
    finish(experiment_, records, report);
    return report;
  }

  std::vector<search::SeriesForecast> forecast() {
    std::vector<search::SeriesForecast> forecasts;
    for (const flags::Target& target : experiment_.project().targets()) {
      forecasts.push_back(forecast_series(experiment_, target, request_, nodes(history_of(target))));
    }
    return forecasts;
  }

 private:
  [[nodiscard]] Side side(const std::string& value) const {
    return {.commit = commit_, .settings = {{list_.name, given_.at(value)}}};
  }
  [[nodiscard]] Subject subject(const flags::Target& target, const std::string& value) {
    return experiment_.subject(target, side(value));
  }
  [[nodiscard]] search::ValueAncestry history_of(const flags::Target& target) {
    return {list_.values, [this, target](const std::string& value) { return node_facts(subject(target, value)); }};
  }
  [[nodiscard]] Nodes nodes(const search::ValueAncestry& history) const {
    return {history, [this](const std::string& value) { return side(value); }};
  }

  /// It plans every value, so that a fault in any shows before the first build.
  void require_effect() {
    bool matters = false;
    for (const flags::Target& target : experiment_.project().targets()) {
      const search::CommitKeys first = node_facts(subject(target, request_.good));
      for (const std::string& value : list_.values) {
        matters = node_facts(subject(target, value)) != first || matters;
      }
    }
    if (!matters) {
      throw Error(fmt::format("all values of {} build and run the same", list_.name),
                  fmt::format("write {{{}}} in the commands of the build or the benchmark", list_.name));
    }
  }

  void record(const flags::Target& target, const search::SearchResult& result) {
    if (experiment_.project().repository().is_worktree(commit_)) {
      return;
    }
    std::vector<Finding> found = search::value_findings(
        list_, result,
        {.commit = experiment_.project().commit_record(commit_), .found = std::time(nullptr), .by_hand = true});
    const auto series_of = [&](const Finding& one) { return subject(target, one.over->value).measurement.series; };
    experiment_.store().atomically([&] {
      for (Finding earlier : db::read_findings(experiment_.stored())) {
        if (earlier.over && earlier.commit.hash == commit_ && given_.contains(earlier.over->value) &&
            earlier.series == series_of(earlier) && search::is_superseded(earlier, list_, result, found)) {
          earlier.state = State::dismissed;
          db::save_finding(experiment_.store(), earlier);
        }
      }
      for (Finding& finding : found) {
        finding.series = series_of(finding);
        db::save_finding(experiment_.store(), finding);
      }
    });
  }

  Experiment& experiment_;
  std::string commit_;
  search::ValueList list_;
  BisectRequest request_;
  std::map<std::string, std::string> given_;
};

}  // namespace

search::BisectionReport bisect_values(Experiment& experiment, const search::ValueList& list,
                                      const BisectRequest& request) {
  return ValueSearch(experiment, list, request).run();
}

std::vector<search::SeriesForecast> forecast_values(Experiment& experiment, const search::ValueList& list,
                                                    const BisectRequest& request) {
  return ValueSearch(experiment, list, request).forecast();
}

}  // namespace cubisect::investigate
