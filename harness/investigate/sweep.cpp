#include "harness/investigate/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "db/commits.hpp"
#include "db/measurements.hpp"
#include "db/results.hpp"
#include "harness/base/text.hpp"
#include "harness/experiment/experiment.hpp"
#include "harness/project/commit_choice.hpp"

namespace cubisect::investigate {
namespace {

/// The metric that says most about a series.
std::string headline_metric(const std::vector<MetricInfo>& metrics) {
  for (const char* total : {"gpu/time", "code/instructions"}) {
    if (std::ranges::count(metrics, total, &MetricInfo::path) > 0) {
      return total;
    }
  }
  const auto output = std::ranges::find_if(metrics, [](const MetricInfo& metric) {
    return metric.path.starts_with("output/") && metric.better != probes::Better::neither;
  });
  return output == metrics.end() ? "process/wall" : output->path;
}

void add_medians(const db::Store& store, const Series& series, SweptSeries& swept) {
  swept.metric = headline_metric(db::series_metrics(store, series));
  std::vector<std::string> commits;
  std::ranges::transform(swept.commits, std::back_inserter(commits), &SweptCommit::commit);
  const History history = db::read_history_of(store, series, commits,
                                              [&](const MetricInfo& metric) { return metric.path == swept.metric; });
  std::map<std::string, double> medians;
  for (const auto& [metric, values] : history.metrics) {
    swept.unit = metric.unit;
    for (std::size_t n = 0; n < values.size(); ++n) {
      if (values[n].runs > 0) {
        medians[history.points[n].commit.hash] = values[n].median;
      }
    }
  }
  for (SweptCommit& commit : swept.commits) {
    if (const auto median = medians.find(commit.commit); commit.has_result() && median != medians.end()) {
      commit.median = median->second;
    }
  }
}

class Sweep {
 public:
  Sweep(Experiment& experiment, const SweepRequest& request)
      : experiment_(experiment),
        request_(request),
        deadline_(experiment.deadline().earlier(request.share_of_time)),
        targets_(experiment.project().targets()) {}

  SweepReport run() {
    std::vector<std::size_t> work = plan();
    if (report_.has(SweepStatus::failed)) {
      experiment_.progress().note("commits that have failed before are left out; --retry-failed tries them again");
    }
    if (!request_.dry_run) {
      experiment_.extend_line(request_.end);
      db::add_commits(experiment_.store(), records_);
      // What the builds read may part commits that were to share one.
      for (int lessons = -1; !work.empty() && std::exchange(lessons, experiment_.lessons()) != experiment_.lessons();) {
        measure_all(work);
        work = unshared();
      }
      experiment_.store_failures();
      share_stored();
    }
    for (std::size_t n = 0; n < targets_.size(); ++n) {
      report_.series[n].series = experiment_.series(targets_[n]);
      add_medians(experiment_.stored(), report_.series[n].series, report_.series[n]);
    }
    report_.effort = experiment_.effort();
    return std::move(report_);
  }

 private:
  /// Plans every commit before any work, so that a fault in the recipe shows at once. Gives those that need a build.
  std::vector<std::size_t> plan() {
    experiment_.project().require_pins(request_.commits);
    std::set<std::size_t> needed;
    for (const flags::Target& target : targets_) {
      auto& series = report_.series.emplace_back(SweptSeries{experiment_.series(target)});
      std::set<std::string> shared;
      for (const std::string& commit : request_.commits) {
        const Subject subject = experiment_.subject(target, {commit});
        if (&target == &targets_.front()) {
          records_.push_back(subject.measurement.commit);
        }
        auto& swept = series.commits.emplace_back(SweptCommit{commit, subject.measurement.commit.subject});
        look_up(subject, swept, request_.retry_failed);
        if (needs_work(subject, swept) && shared.insert(subject.build.content_key + subject.measurement.key).second) {
          needed.insert(series.commits.size() - 1);
        }
      }
    }
    const std::vector<std::size_t> in_history_order(needed.begin(), needed.end());
    std::vector<std::size_t> work = coarse_to_fine(needed.size());
    std::ranges::transform(work, work.begin(), [&](std::size_t n) { return in_history_order[n]; });
    return work;
  }

  /// One commit of each content that still has no result.
  std::vector<std::size_t> unshared() {
    std::set<std::size_t> needed;
    for (std::size_t n = 0; n < targets_.size() && experiment_.lessons() > 0 && !deadline_.passed(); ++n) {
      std::set<std::string> tried;
      std::map<std::string, std::size_t> waiting;
      for (std::size_t index = 0; index < request_.commits.size(); ++index) {
        SweptCommit& swept = report_.series[n].commits[index];
        const Subject subject = experiment_.subject(targets_[n], {swept.commit});
        const std::string content = subject.build.content_key + subject.measurement.key;
        if (swept.status == SweepStatus::pending || swept.status == SweepStatus::stored) {
          swept.status = SweepStatus::pending;
          look_up(subject, swept, request_.retry_failed);
        }
        if (swept.status == SweepStatus::pending) {
          waiting.emplace(content, index);
        } else {
          tried.insert(content);
        }
      }
      for (const auto& [content, index] : waiting) {
        if (!tried.contains(content)) {
          needed.insert(index);
        }
      }
    }
    return {needed.begin(), needed.end()};
  }

  [[nodiscard]] int runs_of(const Subject& subject) const {
    return subject.measurement.series.is_exact() ? 1 : request_.runs;
  }

  /// Sets the status from the rules and the database.
  void look_up(const Subject& subject, SweptCommit& swept, bool retry_failed) const {
    if (subject.build.plan.skip) {
      swept.status = SweepStatus::skipped;
      swept.message = *subject.build.plan.skip;
      return;
    }
    const db::Stored stored = db::find_stored(experiment_.stored(), subject.measurement);
    if (stored.runs >= runs_of(subject)) {
      swept.status = SweepStatus::stored;
    } else if (stored.failure && !retry_failed) {
      swept.status = SweepStatus::failed;
      swept.message = stored.failure->message;
    }
  }

  [[nodiscard]] bool lacks_counters(const Subject& subject) const {
    return experiment_.wants_counters(subject) &&
           !db::find_stored(experiment_.stored(), subject.measurement).has_counters;
  }

  [[nodiscard]] bool needs_work(const Subject& subject, const SweptCommit& swept) const {
    return swept.status == SweepStatus::pending || (swept.has_result() && lacks_counters(subject));
  }

  void announce(std::size_t index, std::size_t done, std::size_t total) {
    const auto left = static_cast<double>(total - done);
    experiment_.progress().expect(left, left * static_cast<double>(targets_.size()) * (request_.runs + 1));
    experiment_.progress().stage(
        fmt::format("[{}/{}] {} \"{}\"", done + 1, total, short_hash(records_[index].hash), records_[index].subject));
  }

  [[nodiscard]] int missing_runs(const Subject& subject, const SweptCommit& swept) const {
    return swept.status == SweepStatus::pending
               ? runs_of(subject) - db::find_stored(experiment_.stored(), subject.measurement).runs
               : 0;
  }

  std::vector<measure::SampleJob> jobs_of(std::size_t index) {
    std::vector<measure::SampleJob> jobs;
    for (std::size_t n = 0; n < targets_.size(); ++n) {
      const SweptCommit& swept = report_.series[n].commits[index];
      const Subject subject = experiment_.subject(targets_[n], {swept.commit});
      if (const int missing = missing_runs(subject, swept); missing > 0) {
        jobs.push_back(Experiment::sample_job(subject, missing, deadline_));
      }
      if (needs_work(subject, swept) && lacks_counters(subject)) {
        jobs.push_back(experiment_.counters_job(subject));
      }
    }
    return jobs;
  }

  /// When the time is up, what the executor has begun ahead is still collected.
  void measure_all(const std::vector<std::size_t>& work) {
    std::size_t told = 0;
    for (std::size_t done = 0; done < work.size() && (done < told || !deadline_.passed()); ++done) {
      const std::size_t horizon =
          experiment_.executor().foresight() == 0 || deadline_.passed() ? 0 : done + experiment_.executor().foresight();
      for (; told < std::min(horizon, work.size()); ++told) {
        std::ranges::move(jobs_of(work[told]), std::back_inserter(foreseen_));
      }
      announce(work[done], done, work.size());
      measure_commit(work[done]);
    }
    experiment_.executor().foresee({});
  }

  /// The job is about to be asked for, or has become needless.
  void strike_off(const measure::SampleJob& job) {
    std::erase_if(foreseen_, [&](const measure::SampleJob& other) { return other.name == job.name; });
    experiment_.executor().foresee(foreseen_);
  }

  void take_runs(const Subject& subject, SweptCommit& swept) {
    std::set<std::string> failed_checks;
    // A job that is found again also reports runs that were stored before, so the database has the last word.
    for (int missing = missing_runs(subject, swept); missing > 0;) {
      const Sampled sampled = experiment_.sample(subject, missing, deadline_);
      failed_checks.insert(sampled.failed_checks.begin(), sampled.failed_checks.end());
      if (sampled.failure) {
        swept.status = SweepStatus::failed;
        swept.message = sampled.failure->message;
      }
      if (sampled.failure || sampled.runs < missing) {
        break;
      }
      if (missing = missing_runs(experiment_.subject(subject.target, subject.side), swept); missing <= 0) {
        swept.status = SweepStatus::measured;
      }
    }
    for (const std::string& check : failed_checks) {
      swept.message += (swept.message.empty() ? "wrong: " : "; ") + check;
    }
  }

  /// All of a commit's series go together, while its build is at hand.
  void measure_commit(std::size_t index) {
    for (std::size_t n = 0;
         n < targets_.size() && (experiment_.executor().foresight() > 0 || !experiment_.deadline().passed()); ++n) {
      SweptCommit& swept = report_.series[n].commits[index];
      const Subject subject = experiment_.subject(targets_[n], {swept.commit});
      strike_off(Experiment::sample_job(subject, 0, deadline_));
      take_runs(subject, swept);
      strike_off(experiment_.counters_job(subject));
      if (swept.has_result() && lacks_counters(subject)) {
        experiment_.read_counters(subject);
      }
    }
  }

  /// Gives each commit the results of those that are equal to it.
  void share_stored() {
    for (std::size_t n = 0; n < targets_.size(); ++n) {
      for (SweptCommit& swept : report_.series[n].commits) {
        if (swept.status != SweepStatus::measured && swept.status != SweepStatus::skipped) {
          const Subject subject = experiment_.subject(targets_[n], {swept.commit});
          look_up(subject, swept, false);
          db::adopt_stored(experiment_.store(), subject.measurement);
        }
      }
    }
  }

  Experiment& experiment_;
  const SweepRequest& request_;
  measure::Deadline deadline_;
  std::vector<flags::Target> targets_;
  std::vector<measure::SampleJob> foreseen_;
  std::vector<Commit> records_;
  SweepReport report_;
};

}  // namespace

SweepReport sweep(Experiment& experiment, const SweepRequest& request) { return Sweep(experiment, request).run(); }

}  // namespace cubisect::investigate
