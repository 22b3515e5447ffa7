#include "harness/investigate/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/investigate/git_ancestry.hpp"
#include "harness/investigate/inner_commits.hpp"
#include "harness/investigate/record.hpp"
#include "harness/investigate/series_search.hpp"
#include "harness/results/findings.hpp"
#include "harness/search/cut_short.hpp"

namespace cubisect::investigate {
namespace {

search::SearchResult search_commits(Experiment& experiment, const flags::Target& target, const BisectRequest& request,
                                    const git::Repository& graph, const SideOf& side_of, const db::Search& record,
                                    bool with_stored_scatter) {
  const Hints hints{graph,
                    experiment.stored(),
                    experiment.series(target),
                    record.started,
                    request.hint_paths,
                    request.criteria.threshold,
                    request.improvements};
  const GitAncestry history(experiment, target, hints, side_of);
  search::SearchResult result =
      search_series(experiment, target, request, {history, side_of}, record, with_stored_scatter);
  for (search::Culprit& culprit : result.culprits) {
    culprit.files = graph.changed_files(culprit.parent, culprit.commit);
  }
  for (search::Cancelled& pair : result.cancelled) {
    pair.first.files = graph.changed_files(pair.first.parent, pair.first.commit);
  }
  return result;
}

std::vector<std::string> named_commits(const search::SearchResult& result) {
  std::vector<std::string> commits{result.start};
  const auto add = [&](const std::vector<std::string>& more, const std::optional<std::string>& merge = {}) {
    commits.insert(commits.end(), more.begin(), more.end());
    commits.push_back(merge.value_or(result.start));
  };
  std::ranges::for_each(result.culprits, [&](const auto& culprit) { add({culprit.commit}, culprit.merge); });
  std::ranges::for_each(result.ranges, [&](const auto& range) { add(range.commits, range.merge); });
  std::ranges::for_each(result.workload_steps, [&](const auto& step) { add({step.commit}); });
  std::ranges::for_each(result.taken_back, [&](const auto& gain) { add({gain.commit}); });
  std::ranges::for_each(result.excused, [&](const auto& step) { add({step.commit}); });
  std::ranges::for_each(result.cancelled, [&](const auto& pair) { add({pair.first.commit, pair.second.commit}); });
  std::ranges::for_each(result.vanished, [&](const auto& vanished) { add(vanished.commits); });
  std::ranges::for_each(result.wrong, [&](const auto& entry) { add({entry.first}); });
  std::ranges::for_each(result.failures, [&](const auto& entry) { add({entry.first}); });
  return commits;
}

/// Ends that agree say nothing of what lies between them, but a sweep may have.
std::vector<Finding> steps_between(Experiment& experiment, const search::SeriesBisection& searched,
                                   const BisectRequest& request) {
  if (searched.result.verdict != search::BisectVerdict::no_change) {
    return {};
  }
  const Project& project = experiment.project();
  const auto line = project.repository().graph({request.bad}).first_parent_line(searched.result.start, request.bad);
  std::vector<Finding> steps = results::read_near(project, experiment.stored(), searched.series,
                                                  {searched.result.start, request.bad}, request.criteria)
                                   .listed();
  std::erase_if(steps, [&](const Finding& step) {
    return step.worse == request.improvements || step.state == State::flags || step.state == State::environment ||
           step.state == State::wrong || std::ranges::count(line, step.commit.hash) == 0;
  });
  return steps;
}

void require_range(const Project& project, const BisectRequest& request) {
  const git::Repository& repository = project.repository();
  const std::string good = short_hash(request.good);
  if (request.good == request.bad) {
    throw Error(fmt::format("GOOD and BAD are both {}, so the range is empty", good), "give an older commit as GOOD");
  }
  if (repository.merge_base(request.good, request.bad) == request.bad) {
    throw Error(fmt::format("the range is reversed: GOOD ({}) is newer than BAD ({})", good, short_hash(request.bad)),
                "give the older commit first; --improvements looks for a commit that made it faster");
  }
  std::vector<std::string> line = repository.graph({}).first_parent_line(request.good, request.bad);
  line.insert(line.begin(), request.good);
  project.require_pins(line);
}

void add_parts(const search::Culprit& whole, const std::vector<search::Culprit>& parts, search::SearchResult& result) {
  for (const search::Culprit& part : parts) {
    result.culprits.push_back(part);
    if (std::ranges::count(part.remarks, search::cut_short_remark) > 0) {
      result.verdict = search::BisectVerdict::undecided;
    }
  }
  // Like a merge, a bump keeps the size that it shows as a whole.
  if (!whole.merge && (parts.size() > 1 || parts.front().comparison != whole.comparison)) {
    result.merge_steps.try_emplace(whole.commit, whole.also).first->second.push_back(whole.change);
  }
}

/// The search watched one kernel there. A sweep's suspicion of that commit takes a pair that watches all.
void record_excused(Experiment& experiment, const flags::Target& target, const search::SearchResult& result,
                    const Criteria& criteria) {
  for (const search::Culprit& step : result.excused) {
    if (!step.merge && !experiment.deadline().passed()) {
      record(experiment, target,
             compare(experiment, experiment.subject(target, {step.parent}), experiment.subject(target, {step.commit}),
                     {.criteria = criteria}));
    }
  }
}

search::BisectionReport search_each(Experiment& experiment, const std::vector<flags::Target>& targets,
                                    const BisectRequest& request, bool by_hand) {
  const git::Repository& repository = experiment.project().repository();
  search::BisectionReport report{.good = request.good, .bad = request.bad, .improvements = request.improvements};
  report.subjects[request.bad] = repository.info(request.bad).subject;
  // All stay open to the end, so that an interruption in a later series keeps the runs of the earlier ones too.
  std::vector<db::Search> records;
  for (const flags::Target& target : targets) {
    records.push_back(experiment.begin_search("bisect", experiment.subject(target, {request.good}),
                                              experiment.subject(target, {request.bad})));
    // A night has weighed its suspects against the stored scatter already.
    search::SearchResult result = search_commits(experiment, target, request, repository, {}, records.back(), by_hand);
    for (const search::Culprit& culprit : std::exchange(result.culprits, {})) {
      add_parts(culprit, guilty_parts(experiment, target, request, culprit, records.back()), result);
    }
    report.series.push_back({experiment.series(target), std::move(result), selection(experiment, target)});
    if (by_hand) {
      record(experiment, target, report.series.back().result, request.bad, request.criteria.threshold);
      record_excused(experiment, target, report.series.back().result, request.criteria);
      report.series.back().stored = steps_between(experiment, report.series.back(), request);
    }
    for (const std::string& commit : named_commits(report.series.back().result)) {
      report.subjects[commit] = repository.info(commit).subject;
    }
  }
  std::ranges::copy_if(repository.graph({}).all_commits(request.good, request.bad), std::back_inserter(report.culprits),
                       [&](const std::string& commit) {
                         return std::ranges::any_of(report.series, [&](const auto& one) {
                           return std::ranges::count(one.result.culprits, commit, &search::Culprit::commit) > 0;
                         });
                       });
  finish(experiment, records, report);
  return report;
}

}  // namespace

search::SearchResult search_sides(Experiment& experiment, const flags::Target& target, const BisectRequest& request,
                                  const git::Repository& graph, const SideOf& side_of, const db::Search& record) {
  return search_commits(experiment, target, request, graph, side_of, record, true);
}

search::BisectionReport bisect(Experiment& experiment, const flags::Target& target, const BisectRequest& request) {
  return search_each(experiment, {target}, request, false);
}

std::vector<search::SeriesForecast> forecast_bisect(Experiment& experiment, const BisectRequest& request) {
  const git::Repository& repository = experiment.project().repository();
  require_range(experiment.project(), request);
  std::vector<search::SeriesForecast> forecasts;
  for (const flags::Target& target : experiment.project().targets()) {
    const Hints none{repository, experiment.stored(), experiment.series(target)};
    const GitAncestry history(experiment, target, none);
    forecasts.push_back(forecast_series(experiment, target, request, {history}));
  }
  return forecasts;
}

search::BisectionReport bisect(Experiment& experiment, const BisectRequest& request) {
  require_range(experiment.project(), request);
  const std::vector<flags::Target> targets = experiment.project().targets();
  // A fault in the recipe shows here, before anything is written.
  std::ignore = experiment.subject(targets.front(), {request.bad});
  experiment.extend_line(db::LineEnd::offered);
  return search_each(experiment, targets, request, true);
}

}  // namespace cubisect::investigate
