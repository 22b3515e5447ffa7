#include "harness/investigate/bisect.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/investigate/evidence.hpp"
#include "harness/investigate/git_ancestry.hpp"
#include "harness/investigate/record.hpp"
#include "harness/results/findings.hpp"
#include "harness/search/bisection.hpp"

namespace cubisect::investigate {
namespace {

std::string side_name(const Side& side) {
  return short_hash(side.commit) + (side.is_plain() ? "" : " under the flags of " + short_hash(side.plan_commit));
}

/// The arguments that a later command needs in order to measure the same series.
std::vector<std::string> selection(const Experiment& experiment, const flags::Target& target) {
  const Project& project = experiment.project();
  const ExecutorOptions& executor = experiment.options().executor;
  std::vector<std::string> arguments = project.arguments();
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) {
      arguments.insert(arguments.end(), {option, value});
    }
  };
  add("--benchmark", project.recipe().benchmarks.size() > 1 ? target.benchmark : "");
  add("--variant", target.variant.label());
  add("--executor", executor.slurm ? "slurm" : "");
  add("--gpus", fmt::format("{}", fmt::join(executor.gpus, ",")));
  if (std::ranges::any_of(db::all_series(experiment.stored()), &Series::is_imported)) {
    arguments.emplace_back("--measure");
  }
  return arguments;
}

/// Answers what one series' search asks for, by measuring.
class SeriesSearch {
 public:
  SeriesSearch(Experiment& experiment, const flags::Target& target, const BisectRequest& request,
               const db::Search& record)
      : experiment_(experiment),
        target_(target),
        request_(request),
        record_(record),
        series_(experiment.series(target)) {}

  /// A night has weighed its suspects against the stored scatter already.
  search::SeriesBisection run(bool with_stored_scatter) {
    const Hints hints{
        experiment_.project().repository(), experiment_.stored(), series_, record_.started, request_.hint_paths,
        request_.criteria.threshold,        request_.improvements};
    const GitAncestry history(experiment_, target_, hints);
    const Criteria criteria = request_.criteria.or_watching(subject({request_.bad}).build.plan.benchmark.watch);
    std::map<std::string, double> scatters;
    const auto scatter = [&](const std::string& metric) {
      const auto [known, is_new] = scatters.try_emplace(metric);
      if (is_new && with_stored_scatter) {
        known->second =
            results::stored_scatter(experiment_.stored(), series_, metric, criteria.threshold, record_.started);
      }
      return known->second;
    };
    std::ignore = experiment_.measures_alike(subject({request_.bad}), subject({request_.good}));
    std::vector<std::pair<search::Work, search::Learnt>> answers;
    std::optional<search::Bisection> bisection;
    for (int lessons = -1;;) {
      // What the builds read may part commits that seemed to share one, so the search is then set up anew.
      if (std::exchange(lessons, experiment_.lessons()) != experiment_.lessons()) {
        bisection.emplace(history, request_.good, request_.bad,
                          search::SearchOptions{.criteria = criteria,
                                                .improvements = request_.improvements,
                                                .asks_compiler = !request_.unguided,
                                                .scatter = scatter});
        for (const auto& [work, answer] : answers) {
          bisection->record(work, answer);
        }
      }
      const auto work = bisection->next();
      if (!work) {
        break;
      }
      const auto perform_one = [this](const auto& one) -> search::Learnt { return perform(one); };
      bisection->record(*work, answers.emplace_back(*work, std::visit(perform_one, *work)).second);
    }
    build_ahead({});
    search::SearchResult result = bisection->result();
    std::ranges::for_each(result.culprits, [this](search::Culprit& culprit) { add_reasons(culprit); });
    for (search::Cancelled& pair : result.cancelled) {
      pair.first.files = experiment_.project().repository().changed_files(pair.first.parent, pair.first.commit);
    }
    return {experiment_.series(target_), std::move(result), selection(experiment_, target_)};
  }

 private:
  [[nodiscard]] Subject subject(const Side& side) { return experiment_.subject(target_, side); }

  Inspection perform(const search::Inspect& work) {
    if (experiment_.deadline().passed()) {
      return {};
    }
    build_ahead({});
    experiment_.progress().stage(
        fmt::format("{}: looking for changes to the machine code of {}", series_.label(), work.kernel.front()));
    std::vector<Subject> commits;
    commits.reserve(work.commits.size());
    for (const std::string& commit : work.commits) {
      commits.push_back(subject({commit}));
    }
    return experiment_.inspect(commits, {.names = work.kernel, .architecture = work.architecture}, record_);
  }

  Comparison perform(const search::Compare& work) {
    const auto& [request, keep, likely_builds, builds_left] = work;
    if (experiment_.deadline().passed()) {
      return {.cut_short = true};
    }
    std::set<std::string> contents;
    for (const Side& side : keep) {
      contents.insert(subject(side).build.content_key);
    }
    experiment_.executor().keep(std::move(contents));
    build_ahead(likely_builds);
    experiment_.progress().expect(builds_left + 1, (builds_left + 2.0) * experiment_.effort().runs / ++step_);
    experiment_.progress().stage(fmt::format("{}, step {}: {} against {}", series_.label(), step_,
                                             side_name(request.head), side_name(request.base)));
    const Subject base = subject(request.base);
    const Subject head = subject(request.head);
    return experiment_.pair(base, head, request, record_, base.build.plan.workload == head.build.plan.workload);
  }

  void build_ahead(const std::vector<Side>& sides) {
    std::vector<measure::SampleJob> jobs;
    jobs.reserve(sides.size());
    for (const Side& side : sides) {
      jobs.push_back({.build = subject(side).build, .runs = 0, .deadline = experiment_.deadline()});
    }
    experiment_.executor().foresee(jobs);
  }

  void add_reasons(search::Culprit& culprit) {
    culprit.files = experiment_.project().repository().changed_files(culprit.parent, culprit.commit);
    if (!culprit.failure.empty()) {
      return;
    }
    const Subject before = subject(culprit.confirmation.base);
    const Subject after = subject(culprit.confirmation.head);
    culprit.reasons = gather_reasons(experiment_, before, after, culprit.comparison, culprit.change.metric,
                                     read_counters(experiment_, before, after));
  }

  Experiment& experiment_;
  const flags::Target& target_;
  const BisectRequest& request_;
  const db::Search& record_;
  Series series_;
  int step_ = 0;
};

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

void require_range(const git::Repository& repository, const BisectRequest& request) {
  const std::string good = short_hash(request.good);
  if (request.good == request.bad) {
    throw Error(fmt::format("GOOD and BAD are both {}, so the range is empty", good), "give an older commit as GOOD");
  }
  if (repository.merge_base(request.good, request.bad) == request.bad) {
    throw Error(fmt::format("the range is reversed: GOOD ({}) is newer than BAD ({})", good, short_hash(request.bad)),
                "give the older commit first; --improvements looks for a commit that made it faster");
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
    report.series.push_back(SeriesSearch(experiment, target, request, records.back()).run(by_hand));
    if (by_hand) {
      record(experiment, target, report.series.back().result, request.bad, request.criteria.threshold);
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
  experiment.store_failures();
  if (!experiment.deadline().passed() || report.verdict() != search::BisectVerdict::undecided) {
    for (const db::Search& record : records) {
      db::finish_search(experiment.store(), record.id, std::time(nullptr));
    }
  }
  report.effort = experiment.effort();
  return report;
}

}  // namespace

search::BisectionReport bisect(Experiment& experiment, const flags::Target& target, const BisectRequest& request) {
  return search_each(experiment, {target}, request, false);
}

std::vector<search::SeriesForecast> forecast_bisect(Experiment& experiment, const BisectRequest& request) {
  const git::Repository& repository = experiment.project().repository();
  require_range(repository, request);
  std::vector<search::SeriesForecast> forecasts;
  for (const flags::Target& target : experiment.project().targets()) {
    const Subject bad = experiment.subject(target, {request.bad});
    const Hints none{repository, experiment.stored(), bad.measurement.series};
    const GitAncestry history(experiment, target, none);
    const bool has_kernels = bad.build.plan.benchmark.profiler != flags::Profiler::none;
    const search::Bisection bisection(history, request.good, request.bad,
                                      {.asks_compiler = has_kernels && !request.unguided});
    search::Forecast work = bisection.forecast();
    if (bad.build.plan.benchmark.profiler == flags::Profiler::code) {
      // One pair of readings settles each step.
      work.runs = 2 * work.builds;
      work.guided_runs = 2 * work.guided_builds;
    }
    forecasts.push_back({bad.measurement.series, work, db::typical_build(experiment.stored()), bad.build.times.run});
  }
  return forecasts;
}

search::BisectionReport bisect(Experiment& experiment, const BisectRequest& request) {
  require_range(experiment.project().repository(), request);
  const std::vector<flags::Target> targets = experiment.project().targets();
  // A fault in the recipe shows here, before anything is written.
  std::ignore = experiment.subject(targets.front(), {request.bad});
  experiment.extend_line(db::LineEnd::offered);
  return search_each(experiment, targets, request, true);
}

}  // namespace cubisect::investigate
