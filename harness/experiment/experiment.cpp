#include "harness/experiment/experiment.hpp"

#include <fmt/format.h>

#include <utility>

#include "db/measurements.hpp"
#include "db/results.hpp"
#include "flags/placeholders.hpp"
#include "harness/base/digest.hpp"
#include "harness/base/secrets.hpp"
#include "harness/experiment/recorder.hpp"
#include "harness/workspace/builder.hpp"

namespace cubisect {
namespace {

std::string job_name(const char* kind, const Subject& subject) {
  return joined_key({kind, subject.measurement.series.key(), subject.side.commit, subject.measurement.key,
                     subject.measurement.content_key});
}

}  // namespace

Experiment::Experiment(const Project& project, const ExperimentOptions& options, measure::Progress& progress,
                       std::unique_ptr<measure::Executor> executor)
    : project_(project),
      options_(options),
      progress_(progress),
      deadline_(options.max_seconds),
      jobs_(workspace::jobs_for(options.executor.jobs)),
      store_(project.database_path(), db::Store::Access::write),
      outside_files_(project.recipe_dir()),
      shared_builds_(project, store_),
      executor_(executor ? std::move(executor) : make_executor(project, options.executor, progress)) {
  project.repository().require_all_files();
}

db::Store& Experiment::store() {
  if (!std::exchange(store_announced_, true)) {
    progress_.note("results go to " + store_.path().string());
    db::set_fact(store_, db::fact::name, project_.name());
    if (const auto url = project_.repository().web_url()) {
      db::set_fact(store_, db::fact::web_url, *url);
    }
  }
  return store_;
}

Series Experiment::plain_series(const flags::Target& target, flags::Settings settings) {
  settings.merge(project_.settings());
  const flags::Recipe& recipe = project_.recipe();
  const auto& [benchmark, variant] = target;
  const flags::Benchmark& run = flags::find_benchmark(recipe, benchmark).benchmark;
  flags::Variables choice;
  if (const auto cards = run.step.env.find(gpu::visible_variable); cards != run.step.env.end()) {
    flags::Variables variables = settings;
    variables.insert(variant.values.begin(), variant.values.end());
    variables.insert(recipe.variables.begin(), recipe.variables.end());
    choice[cards->first] = flags::expand(cards->second, variables, flags::UnknownNames::keep);
  }
  // Each value of --over is a variant, under a config that is no branch's own.
  flags::Variant shown = variant;
  if (const std::string& over = project_.options().over; !over.empty()) {
    shown.values[over] = without_secrets(std::exchange(settings[over], any_value));
    std::erase_if(shown.values, [&](const auto& cell) { return cell.first == over && cell.second == any_value; });
  }
  return {.benchmark = benchmark,
          .variant = shown.label(),
          .profiler = flags::to_string(run.profiler),
          .machine = project_.machine_name().value_or(
              run.only_reads() ? gpu::any_machine : gpu::as_chosen_by(choice, executor_->machine()).name()),
          .config = flags::config_hash(recipe, benchmark, variant, settings)};
}

const Experiment::Planned& Experiment::planned(const flags::Target& target, const Side& side) {
  const RepositoryFacts facts(project_.repository(), project_.rule_commits(), side.plan_commit);
  std::tuple key{target.benchmark, target.variant.values, side.settings,
                 flags::holding_cases(project_.recipe().rules, facts)};
  if (const auto known = planned_.find(key); known != planned_.end()) {
    return known->second;
  }
  flags::Settings settings = side.settings;
  settings.merge(project_.settings());
  flags::Plan plan = project_.plan(side.plan_commit, target, settings);
  // Without `paths`, even equal trees may differ in what they build, through `git describe`.
  const bool shares = !project_.recipe().paths.empty() && !flags::uses(plan, "commit");
  std::string build_key = shares ? flags::build_key(plan, "") : "";
  const std::string plan_key = flags::measurement_key(plan);
  Measurement measurement{.series = plain_series(target, side.settings),
                          .key = plan.skip ? plan_key : plan_key + outside_files_.of_measurement(plan),
                          .plan_json = flags::canonical_json(plan),
                          .plan_key = plan_key,
                          .workload_key = plan.workload};
  return planned_[std::move(key)] = {{target, {}, {.plan = std::move(plan)}, std::move(measurement)},
                                     std::move(build_key)};
}

Subject Experiment::subject(const flags::Target& target, const Side& side) {
  const git::Repository& repository = project_.repository();
  const auto& [without_commit, build_key] = planned(target, side);
  const bool shares = !build_key.empty();
  Subject subject = without_commit;
  subject.measurement.commit = project_.commit_record(side.commit);
  subject.measurement.content_key = shares ? shared_builds_.content_key(side.commit, build_key) : "";
  if (const flags::Plan& plan = subject.build.plan; !plan.skip) {
    subject.measurement.key += outside_files_.of_placed(plan, {.cache = project_.work_dir() / "cache",
                                                               .commit = side.commit,
                                                               .jobs = jobs_,
                                                               .gpu_arch = executor_->machine().gpu_arch});
  }
  subject.measurement.series = series_by_marks(subject.measurement);
  subject.measurement.trial =
      side.plan_commit != side.commit || repository.is_worktree(side.commit) || !project_.options().over.empty();
  try {
    subject.build.mounts = project_.dependencies().mounts(side.commit, subject.build.plan);
  } catch (const Error& error) {
    // Commands have checked the commits that they were given. This is one in a merged branch, or with hunks undone.
    subject.build.plan.skip = error.problem;
  }
  // A tag of the clone may have moved.
  if (!shares && !subject.build.mounts.empty()) {
    subject.measurement.content_key =
        long_digest(joined_key({side.commit, project_.dependencies().versions_key(side.commit)}));
  }
  subject.side = side;
  subject.build.commit = side.commit;
  subject.build.patch = side.patch;
  subject.build.times = times_of(subject.measurement.series);
  subject.build.content_key = shares ? subject.measurement.content_key : side.commit;
  return subject;
}

void Experiment::follow(const std::string& revision, const std::string& commit) {
  tip_ = follow_revision(project_, store_, revision, commit);
}

void Experiment::extend_line(db::LineEnd end) { cubisect::extend_line(project_, store(), tip_.value(), end); }

Environment Experiment::environment(const Subject& subject) {
  return environment(subject, executor_->toolchain(subject.build.plan).text, executor_->machine().driver_version);
}

Environment Experiment::environment(const Subject& subject, const std::string& toolchain,
                                    const std::string& driver_version) {
  Environment environment{{"toolchain", toolchain},
                          {"driver", subject.build.plan.benchmark.only_reads() ? "" : driver_version}};
  if (subject.build.plan.benchmark.profiler == flags::Profiler::cupti) {
    environment["probe_cupti"] = executor_->machine().cupti_version;
  }
  std::erase_if(environment, [](const auto& entry) { return entry.second.empty(); });
  return environment;
}

process::KnownTimes& Experiment::times_of(const Series& series) {
  const auto [times, is_new] = times_.try_emplace(series);
  if (is_new) {
    const auto left = deadline_.seconds_left();
    times->second = {db::longest_build_steps(store_), db::longest_run(store_, series),
                     left ? static_cast<double>(std::time(nullptr)) + *left : 0};
  }
  return times->second;
}

void Experiment::note_once(const std::string& text, const std::string& detail) {
  if (noted_.insert(text).second) {
    progress_.note(text + detail);
  }
}

measure::SampleJob Experiment::sample_job(const Subject& subject, int runs, const measure::Deadline& deadline) {
  return {.build = subject.build, .runs = runs, .deadline = deadline, .name = job_name("sample", subject)};
}

Sampled Experiment::sample(const Subject& wanted, int runs, const measure::Deadline& deadline) try {
  const Subject subject = current(wanted);
  Recorder recorder(*this, subject, subject);
  auto failure = executor_->run(sample_job(subject, runs, deadline), recorder);
  learn(subject, subject);
  if (failure) {
    failed(subject, *failure);
  } else if (recorder.count > 0) {
    succeeded(subject, recorder.built_any);
  }
  return {std::move(failure), recorder.count, std::move(recorder.failed_checks)};
} catch (const Overtaken&) {
  return sample(wanted, runs, deadline);
}

std::optional<Failure> Experiment::build(const Subject& wanted) try {
  const Subject subject = current(wanted);
  Recorder recorder(*this, subject, subject);
  auto failure = executor_->run(sample_job(subject, 0, deadline_), recorder);
  learn(subject, subject);
  return failure;
} catch (const Overtaken&) {
  return build(wanted);
}

measure::SampleJob Experiment::counters_job(const Subject& subject) const {
  return {.build = subject.build, .pass = Pass::counters, .deadline = deadline_, .name = job_name("counters", subject)};
}

bool Experiment::wants_counters(const Subject& subject) const {
  const flags::Benchmark& benchmark = subject.build.plan.benchmark;
  return (options_.counters || benchmark.counters) && benchmark.profiler == flags::Profiler::cupti &&
         !counters_refused_;
}

Environment Experiment::seen_by_runs(const Subject& subject) const {
  Environment seen;
  for (const StoredResult& result : db::commit_results(store_, subject.side.commit)) {
    if (result.series == subject.measurement.series) {
      seen = result.environment;
    }
  }
  return seen;
}

probes::Metrics Experiment::read_counters(const Subject& wanted) try {
  const Subject subject = current(wanted);
  Recorder recorder(*this, subject, subject);
  if (!wants_counters(subject) || executor_->run(counters_job(subject), recorder) || recorder.observed.empty()) {
    return {};
  }
  const Run& run = recorder.observed.back();
  if (run.profile.metrics.empty()) {
    progress_.note("warning: " + run.profile.warnings.front());
    counters_refused_ = true;
    return {};
  }
  db::add_run(store(), recorder.filed_under(Turn::head, seen_by_runs(subject)), run);
  return run.profile.metrics;
} catch (const Overtaken&) {
  return read_counters(wanted);
}

std::vector<Run> Experiment::observe(const Subject& wanted, Pass pass, int runs, const KernelSought& kernel) try {
  const Subject subject = current(wanted);
  Recorder recorder(*this, subject, subject);
  const auto failure = executor_->run(
      {.build = subject.build, .runs = runs, .pass = pass, .deadline = deadline_, .kernel = kernel}, recorder);
  if (failure) {
    return {{.profile = {.warnings = {describe(subject.side.commit, *failure)}}, .pass = pass}};
  }
  (pass == Pass::code ? effort_.compiles : effort_.runs) += static_cast<int>(recorder.observed.size());
  return std::move(recorder.observed);
} catch (const Overtaken&) {
  return observe(wanted, pass, runs, kernel);
}

}  // namespace cubisect
