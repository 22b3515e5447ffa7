#include "harness/investigate/series_search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "harness/base/text.hpp"
#include "harness/investigate/evidence.hpp"
#include "harness/results/findings.hpp"
#include "harness/search/bisection.hpp"

namespace cubisect::investigate {
namespace {

/// Answers what one series' search asks for, by measuring.
class SeriesSearch {
 public:
  SeriesSearch(Experiment& experiment, const flags::Target& target, const BisectRequest& request, const Nodes& nodes,
               const db::Search& record)
      : experiment_(experiment),
        target_(target),
        request_(request),
        nodes_(nodes),
        record_(record),
        series_(experiment.series(target)) {}

  search::SearchResult run(bool with_stored_scatter) {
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
        bisection.emplace(nodes_.history, request_.good, request_.bad,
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
    if (result.ends) {
      result.ends->request = real(result.ends->request);
    }
    return result;
  }

 private:
  [[nodiscard]] Subject subject(const Side& side) { return experiment_.subject(target_, nodes_.real(side)); }

  [[nodiscard]] Request real(Request request) const {
    request.base = nodes_.real(request.base);
    request.head = nodes_.real(request.head);
    return request;
  }

  [[nodiscard]] std::string name_of(const Side& side) const {
    if (const std::string& over = experiment_.project().options().over; !over.empty()) {
      return over + "=" + side.commit;
    }
    return short_hash(side.commit) + (side.is_plain() ? "" : " under the flags of " + short_hash(side.plan_commit));
  }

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
                                             name_of(request.head), name_of(request.base)));
    const Subject base = subject(request.base);
    const Subject head = subject(request.head);
    Comparison answer =
        experiment_.pair(base, head, real(request), record_, base.build.plan.workload == head.build.plan.workload);
    answer.request.base = request.base;
    answer.request.head = request.head;
    return answer;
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
    if (!culprit.failure.empty()) {
      return;
    }
    const Subject before = subject(culprit.confirmation.base);
    const Subject after = subject(culprit.confirmation.head);
    culprit.reasons = gather_reasons(experiment_, before, after, culprit.comparison, {culprit.change.metric},
                                     read_counters(experiment_, before, after))
                          .front();
    culprit.confirmation = real(culprit.confirmation);
  }

  Experiment& experiment_;
  const flags::Target& target_;
  const BisectRequest& request_;
  const Nodes& nodes_;
  const db::Search& record_;
  Series series_;
  int step_ = 0;
};

}  // namespace

search::SearchResult search_series(Experiment& experiment, const flags::Target& target, const BisectRequest& request,
                                   const Nodes& nodes, const db::Search& record, bool with_stored_scatter) {
  return SeriesSearch(experiment, target, request, nodes, record).run(with_stored_scatter);
}

search::SeriesForecast forecast_series(Experiment& experiment, const flags::Target& target,
                                       const BisectRequest& request, const Nodes& nodes) {
  const Subject bad = experiment.subject(target, nodes.real({request.bad}));
  const bool has_kernels = bad.build.plan.benchmark.profiler != flags::Profiler::none;
  const search::Bisection bisection(nodes.history, request.good, request.bad,
                                    {.asks_compiler = has_kernels && !request.unguided});
  search::Forecast work = bisection.forecast();
  if (bad.build.plan.benchmark.profiler == flags::Profiler::code) {
    // One pair of readings settles each step.
    work.runs = 2 * work.builds;
    work.guided_runs = 2 * work.guided_builds;
  }
  return {nodes.side_of ? experiment.series(target) : bad.measurement.series, work,
          db::typical_build(experiment.stored()), bad.build.times.run};
}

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
  flags::Variant variant = target.variant;
  variant.values.erase(project.options().over);
  add("--variant", variant.label());
  add("--executor", executor.slurm ? "slurm" : "");
  add("--gpus", fmt::format("{}", fmt::join(executor.gpus, ",")));
  if (project.options().over.empty() &&
      std::ranges::any_of(db::all_series(experiment.stored()), &Series::is_imported)) {
    arguments.emplace_back("--measure");
  }
  return arguments;
}

void finish(Experiment& experiment, const std::vector<db::Search>& records, search::BisectionReport& report) {
  experiment.store_failures();
  if (!experiment.deadline().passed() || report.verdict() != search::BisectVerdict::undecided) {
    for (const db::Search& record : records) {
      db::finish_search(experiment.store(), record.id, std::time(nullptr));
    }
  }
  report.effort = experiment.effort();
}

}  // namespace cubisect::investigate
