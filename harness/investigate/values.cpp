#include "harness/investigate/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "db/findings.hpp"
#include "db/lines.hpp"
#include "db/values.hpp"
#include "harness/base/error.hpp"
#include "harness/base/secrets.hpp"
#include "harness/base/text.hpp"
#include "harness/investigate/series_search.hpp"
#include "harness/search/value_steps.hpp"
#include "harness/search/values.hpp"

namespace cubisect::investigate {
namespace {

/// What the series of all values of a variable share.
Series without_value(Series series, const std::string& name, const std::string& value) {
  series.variant = replaced("," + series.variant + ",", fmt::format(",{}={},", name, value), ",");
  series.profiler = replaced(series.profiler, marked_suffix, "");
  return series;
}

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
      record(target, result, records.back());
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

  /// An older commit says nothing of a later one, nor does a branch of the main line.
  [[nodiscard]] bool may_revise(const std::string& commit) const {
    try {
      return commit == commit_ || (experiment_.project().repository().is_ancestor(commit, commit_) &&
                                   (!db::is_shared_with_main(experiment_.stored(), commit) ||
                                    db::is_shared_with_main(experiment_.stored(), commit_)));
    } catch (const Error&) {
      // This clone lacks it.
      return false;
    }
  }

  [[nodiscard]] std::vector<search::KnownStep> known_steps(const flags::Target& target) {
    const Series own = without_value(subject(target, request_.bad).measurement.series, list_.name, request_.bad);
    std::vector<search::KnownStep> known;
    for (const Finding& step : db::read_findings(experiment_.stored())) {
      if (step.over && step.over->name == list_.name && step.state != State::dismissed &&
          without_value(step.series, list_.name, step.over->value) == own) {
        known.push_back({step, may_revise(step.commit.hash)});
      }
    }
    return known;
  }

  /// Ends that agree say nothing of the values between them, so the step's own two are set side by side.
  [[nodiscard]] bool is_gone(const flags::Target& target, const Finding& step, const db::Search& search) {
    const auto& [name, value, previous] = *step.over;
    if (!given_.contains(previous) || !given_.contains(value) || experiment_.deadline().passed()) {
      return false;
    }
    const Subject base = subject(target, previous);
    const Subject head = subject(target, value);
    if (base.build.plan.skip || head.build.plan.skip) {
      return false;
    }
    Criteria criteria = request_.criteria;
    criteria.watch.clear();
    std::ranges::transform(step.metrics, std::back_inserter(criteria.watch), &MovedMetric::metric);
    experiment_.progress().stage(
        fmt::format("checking the stored change {}: {}={} against {}", step.id, name, value, previous));
    return search::disproves(
        experiment_.pair(base, head, {.base = base.side, .head = head.side, .criteria = criteria}, search, true), step);
  }

  void record(const flags::Target& target, const search::SearchResult& result, const db::Search& search) {
    if (experiment_.project().repository().is_worktree(commit_)) {
      return;
    }
    std::vector<Finding> found = search::value_findings(
        list_, result,
        {.commit = experiment_.project().commit_record(commit_), .found = std::time(nullptr), .by_hand = true});
    for (Finding& finding : found) {
      finding.series = subject(target, finding.over->value).measurement.series;
    }
    const search::ValueOrder order(list_.values, db::read_value_lists(experiment_.stored(), list_.name));
    for (const auto& [step, is_revisable] : known_steps(target)) {
      if (is_revisable && step.state == State::confirmed && !search::is_found_again(order, step, found) &&
          is_gone(target, step, search)) {
        db::dismiss_value_step(experiment_.store(), step.id);
      }
    }
    experiment_.store().atomically([&] {
      db::save_value_list(experiment_.store(), list_.name, list_.values);
      const auto [dismissed, saved] = search::fit_steps(order, known_steps(target), found, request_.criteria.threshold,
                                                        result.verdict == search::BisectVerdict::found);
      for (const std::string& id : dismissed) {
        db::dismiss_value_step(experiment_.store(), id);
      }
      for (const Finding& finding : saved) {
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
