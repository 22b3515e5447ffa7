#include "harness/workflows/lab.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <utility>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "harness/measure/local_executor.hpp"
#include "harness/workflows/recorder.hpp"

namespace cubisect::workflows {
namespace {

/// Those that we may use, which in a batch job are fewer than the node has.
int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

workspace::Options workspace_options(const Project& project, const LabOptions& options) {
  return {.work_dir = project.work_dir(),
          .recipe_dir = project.recipe_dir(),
          .slots = static_cast<std::size_t>(options.slots),
          .jobs = options.jobs > 0 ? options.jobs : usable_cores(),
          .incremental = project.recipe().incremental,
          .toolchain = project.recipe().toolchain};
}

}  // namespace

Lab::Lab(const Project& project, const LabOptions& options, measure::Progress& progress,
         std::unique_ptr<measure::Executor> executor)
    : project_(project),
      options_(options),
      progress_(progress),
      deadline_(options.max_seconds),
      store_(project.database_path(), db::Store::Access::write),
      outside_files_(project.recipe_dir()),
      executor_(executor ? std::move(executor)
                         : std::make_unique<measure::LocalExecutor>(project.repository(),
                                                                    workspace_options(project, options), progress)) {
  project.repository().require_all_files();
}

db::Store& Lab::store() {
  if (!std::exchange(store_announced_, true)) {
    progress_.note("results go to " + store_.path().string());
    db::set_fact(store_, db::fact::name, project_.name());
    if (const auto url = project_.repository().web_url()) {
      db::set_fact(store_, db::fact::web_url, *url);
    }
  }
  return store_;
}

std::vector<Setup> Lab::setups() const {
  std::vector<Setup> setups;
  for (const flags::Target& target : project_.targets()) {
    setups.push_back({target, project_.settings()});
  }
  return setups;
}

db::Series Lab::series(const Setup& setup) {
  const flags::Recipe& recipe = project_.recipe();
  const auto& [benchmark, variant] = setup.target;
  const std::string& named = project_.options().machine;
  return {.benchmark = benchmark,
          .variant = variant.label(),
          .profiler = flags::to_string(flags::find_benchmark(recipe, benchmark).benchmark.profiler),
          .machine = named.empty() ? recipe.machine.value_or(executor_->machine().name()) : named,
          .config = flags::config_hash(recipe, benchmark, variant, setup.settings)};
}

const Lab::Planned& Lab::planned(const Setup& setup, const std::string& plan_commit) {
  const RepositoryFacts facts(project_.repository(), project_.rule_commits(), plan_commit);
  std::tuple key{setup.target.benchmark, setup.target.variant.values, setup.settings,
                 flags::holding_cases(project_.recipe().rules, facts)};
  if (const auto known = planned_.find(key); known != planned_.end()) {
    return known->second;
  }
  flags::Plan plan = project_.plan(plan_commit, setup.target, setup.settings);
  // Without `paths`, even equal trees may differ in what they build, through `git describe`.
  const bool shares = !project_.recipe().paths.empty() && !flags::uses(plan, "commit");
  const std::string plan_key = flags::measurement_key(plan);
  db::Measurement measurement{.series = series(setup),
                              .key = plan.skip ? plan_key : plan_key + outside_files_.of_measurement(plan),
                              .plan_json = flags::canonical_json(plan),
                              .plan_key = plan_key,
                              .workload_key = plan.workload};
  return planned_[std::move(key)] = {{setup, {.plan = std::move(plan)}, std::move(measurement)}, shares};
}

Subject Lab::subject(const Setup& setup, const stats::Side& side) {
  const git::Repository& repository = project_.repository();
  const auto& [without_commit, shares] = planned(setup, side.plan_commit);
  Subject subject = without_commit;
  subject.measurement.commit = project_.commit_record(side.commit);
  subject.measurement.content_key = shares ? repository.content_key(side.commit, project_.recipe().paths) : "";
  subject.measurement.trial = side.borrows_flags() || repository.is_worktree(side.commit);
  subject.side.commit = side.commit;
  subject.side.content_key = shares ? subject.measurement.content_key : side.commit;
  return subject;
}

db::Environment Lab::environment(const Subject& subject) {
  const profiling::Machine& machine = executor_->machine();
  db::Environment environment{{"toolchain", executor_->toolchain(subject.side.plan).text},
                              {"driver", machine.driver_version}};
  if (subject.side.plan.benchmark.profiler == flags::Profiler::cupti) {
    environment["probe_cupti"] = machine.cupti_version;
  }
  std::erase_if(environment, [](const auto& entry) { return entry.second.empty(); });
  return environment;
}

db::Measurement Lab::filed_under(const Subject& subject, const db::Environment& seen) {
  db::Measurement measurement = subject.measurement;
  measurement.environment = environment(subject);
  measurement.environment.insert(seen.begin(), seen.end());
  return measurement;
}

void Lab::note_once(const std::string& text) {
  if (noted_.insert(text).second) {
    progress_.note(text);
  }
}

Sampled Lab::sample(const Subject& subject, int runs) {
  Recorder recorder(*this, subject, subject);
  auto failure = executor_->run({.side = subject.side, .runs = runs}, recorder);
  if (failure) {
    failed(subject, *failure);
  } else {
    succeeded(subject, recorder.built_any);
  }
  return {std::move(failure), std::move(recorder.runs)};
}

bool Lab::wants_counters(const Subject& subject) const {
  const flags::Benchmark& benchmark = subject.side.plan.benchmark;
  return (options_.counters || benchmark.counters) && benchmark.profiler == flags::Profiler::cupti &&
         !counters_refused_;
}

probes::Metrics Lab::read_counters(const Subject& subject) {
  Recorder recorder(*this, subject, subject);
  if (!wants_counters(subject) || executor_->run({.side = subject.side, .runs = 0, .counters = true}, recorder)) {
    return {};
  }
  if (recorder.counters.metrics.empty()) {
    progress_.note("warning: going on without achieved occupancy: " + recorder.counters.why_not);
    counters_refused_ = true;
    return {};
  }
  // They join the timed runs, whose environment holds what only a run can see.
  db::Environment seen;
  for (const db::Result& result : db::commit_results(store_, subject.side.commit)) {
    if (result.series == subject.measurement.series) {
      seen = result.environment;
    }
  }
  db::add_counters(store(), filed_under(subject, seen), recorder.counters.metrics, std::time(nullptr));
  return recorder.counters.metrics;
}

}  // namespace cubisect::workflows
