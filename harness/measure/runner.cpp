#include "harness/measure/runner.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/model/workload_texts.hpp"
#include "harness/process/files.hpp"
#include "harness/process/step_spec.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "harness/workspace/work_folder.hpp"
#include "probes/trace/interpret.hpp"

namespace cubisect::measure {
namespace {

constexpr int retakes_when_disturbed = 2;

int untraced_ranks(const Run& run) {
  const auto& seen = run.profile.environment;
  return seen.contains(probes::untraced_ranks) ? std::stoi(seen.at(probes::untraced_ranks)) : 0;
}

void report_order(const Ready& ready, Listener& listener) {
  if (const auto effect = ready.order.effect()) {
    listener.order_matters(*effect);
  }
}

}  // namespace

workspace::BuildRequest for_machine(workspace::BuildRequest build, const gpu::Machine& machine) {
  if (machine.gpu_arch.empty() && flags::uses(build.plan, "gpu_arch")) {
    throw site_error("the recipe uses {gpu_arch}, but this machine has no GPU to take it from",
                     "run on a GPU node with the local executor, or give it with `--set gpu_arch=90`");
  }
  build.gpu_arch = gpu::as_chosen_by(build.plan.benchmark.step.env, machine).gpu_arch;
  return build;
}

inspect::InspectRequest for_machine(inspect::InspectRequest request, const gpu::Machine& machine) {
  for (workspace::BuildRequest& commit : request.commits) {
    commit = for_machine(std::move(commit), machine);
  }
  return request;
}

std::variant<RunSetting, Failure> Runner::prepare(const Ready& ready) {
  RunSetting setting{.places = ready.slot.places,
                     .environment = ready.slot.environment,
                     .trace_dir = folder_ / "trace",
                     .log = folder_ / "output.log",
                     .times = ready.build.times};
  setting.places.scratch = folder_ / "scratch";
  try {
    // Both folders stay from run to run where they can, since removing one waits for the disk.
    namespace fs = std::filesystem;
    if (!fs::is_directory(fs::symlink_status(setting.places.scratch)) ||
        ::access(setting.places.scratch.c_str(), R_OK | W_OK | X_OK) != 0 || !fs::is_empty(setting.places.scratch)) {
      process::remove_tree(setting.places.scratch);
      fs::create_directories(setting.places.scratch);
    }
    fs::create_directories(setting.trace_dir);
  } catch (const std::system_error& error) {
    throw site_error(fmt::format("cannot make a fresh {}: {}", setting.places.scratch, error.code().message()),
                     "free some space there, or choose another --work-dir");
  }
  const flags::Benchmark benchmark = flags::fill(ready.build.plan.benchmark, setting.places);
  setting.environment["PWD"] = benchmark.step.cwd;
  if (benchmark.prepare.empty()) {
    return setting;
  }

  flags::Step step = benchmark.step;
  step.command = benchmark.prepare;
  step.stdin_file.clear();
  process::remove_tree(setting.log);
  workspace::point_alias_at(ready.slot.folder());
  process::ProcessSpec spec = process::unmeasured_spec(step, setting.environment, setting.log);
  process::limit_time(spec, fmt::format("`prepare` of benchmark \"{}\"", step.name), process::StepKind::run, 0, 0);
  const process::Outcome outcome = process::run(spec);
  if (outcome.succeeded()) {
    return setting;
  }
  workspace::require_intact(ready.slot.folder(), true);
  return Failure{.stage = "prepare",
                 .message = fmt::format("`prepare` of benchmark \"{}\" {}", step.name, outcome.description),
                 .log_tail = process::log_tail(setting.log),
                 .side = ready.turn};
}

RunResult Runner::run_with_retries(const Ready& ready, Pass pass) {
  const flags::Benchmark& benchmark = ready.build.plan.benchmark;
  for (int retries = benchmark.step.retries;; --retries) {
    const auto start = std::chrono::steady_clock::now();
    auto setting = prepare(ready);
    if (const auto* failure = std::get_if<Failure>(&setting)) {
      if (retries <= 0) {
        return *failure;
      }
      continue;
    }
    if (pass == Pass::untraced) {
      std::get<RunSetting>(setting).traced = ready.last_timed.value();
    }
    RunResult result = proven_run(ready, std::get<RunSetting>(setting), pass);
    if (auto unlike =
            std::holds_alternative<Run>(result) ? units_.conform(benchmark, std::get<Run>(result)) : std::nullopt) {
      result = std::move(*unlike);
    }
    auto* failure = std::get_if<Failure>(&result);
    if (failure == nullptr) {
      progress_.ran(seconds_since(start));
      return result;
    }
    if (retries <= 0) {
      failure->message = fmt::format("benchmark \"{}\" {}", benchmark.step.name, failure->message);
      failure->side = ready.turn;
      return result;
    }
  }
}

RunResult Runner::quiet_run(Ready& ready, Pass pass) {
  // A comparison that was taken up again has to learn anew which launches count.
  if (pass == Pass::untraced && !ready.last_timed) {
    if (RunResult first = quiet_run(ready); std::holds_alternative<Failure>(first)) {
      return first;
    }
  }
  // Where the last retakes did not help, more would only triple the cost of every run.
  for (int retakes = card_stays_busy_ ? 0 : retakes_when_disturbed;; --retakes) {
    auto result = run_with_retries(ready, pass);
    const bool follows_other = std::exchange(last_build_, ready.slot.places.build) != ready.slot.places.build;
    const auto* run = std::get_if<Run>(&result);
    if (run == nullptr) {
      return result;
    }
    if (pass == Pass::timed) {
      ready.last_timed = run->profile.metrics;
    }
    if (!run->disturbed()) {
      card_stays_busy_ = false;
      if (pass == Pass::timed) {
        ready.order.record(run->profile.metrics, false, follows_other);
      }
      return result;
    }
    if (retakes == 0) {
      if (!std::exchange(card_stays_busy_, true)) {
        progress_.note(
            fmt::format("warning: {}; runs are marked as disturbed while that lasts, and count only in pairs",
                        run->card.disturbance));
      }
      return result;
    }
  }
}

std::optional<Failure> Runner::warm_up(Ready& ready) {
  std::set<std::string>& warm = warm_[ready.slot.places.build];
  const std::string key = flags::measurement_key(ready.build.plan);
  if (warm.contains(key)) {
    return std::nullopt;
  }
  const auto cards = hold_card(ready);
  for (int n = 0; n < ready.build.plan.benchmark.warmup; ++n) {
    progress_.activity("warming up " + short_hash(ready.build.commit));
    auto result = run_with_retries(ready);
    if (auto* failure = std::get_if<Failure>(&result)) {
      return std::move(*failure);
    }
    ready.order.record(std::get<Run>(result).profile.metrics, true, false);
    last_build_ = ready.slot.places.build;
  }
  warm.insert(key);
  return std::nullopt;
}

std::optional<Failure> Runner::sample(const SampleJob& job, Ready& ready, Listener& listener) {
  if (job.pass == Pass::code) {
    listener.ran(ready.turn, list_code(ready, job.kernel));
    return std::nullopt;
  }
  if (auto failure = job.runs > 0 && job.pass == Pass::timed ? warm_up(ready) : std::nullopt) {
    return failure;
  }
  const auto cards = hold_card(ready);
  require_own_outputs(ready);
  for (int n = 1; n <= job.runs; ++n) {
    progress_.activity(fmt::format("run {} of {}", n, job.runs));
    const auto result = job.pass == Pass::timed ? quiet_run(ready) : run_with_retries(ready, job.pass);
    if (const auto* failure = std::get_if<Failure>(&result)) {
      return *failure;
    }
    build_proof_.require_same_as_stored(ready.slot);
    listener.ran(ready.turn, std::get<Run>(result));
  }
  report_order(ready, listener);
  return std::nullopt;
}

std::optional<Failure> Runner::pair(PairJob& job, std::map<Turn, Ready>& sides, Listener& listener) {
  const auto cards = hold_card(sides.at(Turn::head));
  for (const auto& side : sides) {
    require_own_outputs(side.second);
  }
  WorkloadTexts workloads;
  std::map<int, Turn> sides_by_untraced_ranks;
  for (int n = 1; const auto turn = job.test.next(); ++n) {
    if (!job.test.mid_pair() && (job.deadline.passed() || (job.stop_if_workloads_differ && workloads.differ()))) {
      break;
    }
    progress_.activity(fmt::format("run {}", n));
    const auto result = quiet_run(sides.at(*turn), job.test.pass());
    if (const auto* failure = std::get_if<Failure>(&result)) {
      return *failure;
    }
    const auto& run = std::get<Run>(result);
    // A rank that goes missing would read as a speed-up.
    if (run.pass == Pass::timed && sides_by_untraced_ranks.emplace(untraced_ranks(run), *turn).second &&
        sides_by_untraced_ranks.size() > 1) {
      return Failure{.stage = "run",
                     .message = "fewer of its MPI ranks were traced than in other runs of the comparison",
                     .remedy = "check that every rank gets the probe's variables, and sees the work folder",
                     .side = sides_by_untraced_ranks.rbegin()->second};
    }
    workloads.add(*turn, run);
    job.test.record(run.profile.metrics, run.disturbed(), run.pass);
    listener.ran(*turn, run);
  }
  for (const auto& side : sides) {
    report_order(side.second, listener);
  }
  return std::nullopt;
}

}  // namespace cubisect::measure
