#include "harness/experiment/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "db/measurements.hpp"
#include "harness/base/digest.hpp"
#include "harness/base/text.hpp"

namespace cubisect {

void Experiment::Recorder::built(Turn side, const workspace::BuildResult& result) {
  const std::vector<workspace::StepRecord>& steps = result.steps;
  ++experiment_.effort_.builds;
  built_any = true;
  const Subject& built = subject(side);
  db::BuildRecord build{
      .commit = built.measurement.commit,
      .key = flags::build_key(built.build.plan, built.side.commit, experiment_.executor_->machine().gpu_arch),
      .host = steps.empty() ? process::host_name() : steps.back().host,
      .started = std::time(nullptr)};
  for (const workspace::StepRecord& step : steps) {
    build.steps.push_back({step.name, step.seconds, step.log, !result.failure || &step != &steps.back()});
    build.started -= static_cast<UnixTime>(step.seconds);
  }
  db::add_build(experiment_.store(), build);
  for (auto& [series, times] : experiment_.times_) {
    for (const db::BuildStep& step : build.steps) {
      times.builds[step.name] = std::max(times.builds[step.name], step.succeeded ? step.seconds : 0);
    }
  }
}

void Experiment::Recorder::began(const measure::Attempt& attempt) {
  attempt_ = attempt;
  runs_of_attempt_ = 0;
  runs.clear();
  if (comparison) {
    comparison->id.clear();
    comparison->host = attempt.host;
    comparison->gpu = attempt.gpu_uuid;
  }
}

Measurement Experiment::Recorder::filed_under(Turn side, const Environment& seen) {
  Measurement measurement = subject(side).measurement;
  measurement.environment =
      attempt_ ? experiment_.environment(subject(side), attempt_->toolchains.at(side), attempt_->driver_version)
               : experiment_.environment(subject(side));
  measurement.environment.insert(seen.begin(), seen.end());
  return measurement;
}

void Experiment::Recorder::ran(Turn side, const Run& run) {
  experiment_.learn(base_, head_);
  experiment_.check_marks(subject(side), run);
  Run record = run;
  record.host = attempt_ ? attempt_->host : process::host_name();
  if (run.pass != Pass::timed && run.pass != Pass::untraced) {
    observed.push_back(std::move(record));
    return;
  }
  workloads_.add(side, run);
  ++experiment_.effort_.runs;
  ++count;
  if (const auto wall = run.profile.metrics.find("process/wall"); wall != run.profile.metrics.end()) {
    double& longest = experiment_.times_of(subject(side).measurement.series).run;
    longest = std::max(longest, wall->second.value / 1e9);
  }
  // An attempt's ids are its own, so nothing doubles when a new cubisect hears of it again.
  record.id = attempt_ ? digest(attempt_->id) + fmt::format("{:016x}", runs_of_attempt_++) : "";
  if (comparison) {
    if (comparison->id.empty()) {
      comparison->id = attempt_ ? attempt_->id : "";
      comparison->started = run.started;
      comparison->id = db::begin_comparison(experiment_.store(), *comparison);
    }
    record.pairing = {comparison->id, side == Turn::base ? Turn::base : Turn::head,
                      first_order + static_cast<int>(runs.size())};
  }
  // An untraced run joins the timed ones, whose environment holds what only the probe can see.
  const auto timed = std::find_if(runs.rbegin(), runs.rend(),
                                  [&](const Run& one) { return one.pass == Pass::timed && one.pairing->side == side; });
  if (run.pass == Pass::untraced) {
    record.profile.environment =
        timed != runs.rend() ? timed->profile.environment : experiment_.seen_by_runs(subject(side));
  }
  db::add_run(experiment_.store(), filed_under(side, record.profile.environment), record);
  for (const std::string& warning : record.profile.warnings) {
    experiment_.note_once("warning: " + warning, " (first seen at " + short_hash(subject(side).side.commit) + ")");
  }
  for (const std::string& check : record.failed_checks) {
    if (std::ranges::count(failed_checks, check) == 0) {
      failed_checks.push_back(check);
    }
  }
  if (comparison) {
    runs.push_back(std::move(record));
  }
}

void Experiment::Recorder::checked_card(const measure::CardCheck& check) {
  experiment_.note_once(experiment_.store_check(check));
}

void Experiment::Recorder::order_matters(const stats::OrderEffect& effect) {
  const std::string& benchmark = head_.target.benchmark;
  if (experiment_.order_warned_.insert(benchmark).second) {
    experiment_.progress_.note(stats::order_warning(benchmark, effect));
  }
}

}  // namespace cubisect
