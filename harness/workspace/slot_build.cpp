#include "harness/workspace/slot_build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "harness/base/digest.hpp"
#include "harness/git/snapshot.hpp"
#include "harness/process/file_log/protocol.h"
#include "harness/process/files.hpp"
#include "harness/process/step_spec.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "harness/workspace/launcher/protocol.hpp"
#include "harness/workspace/python.hpp"
#include "harness/workspace/source_tree.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;

constexpr const char* commands_folder = "commands";

std::optional<Failure> check_out(const SlotBuild& job, const git::Repository& repository) {
  const flags::Plan& plan = job.request.plan;
  Failure failure{.stage = "checkout"};
  try {
    git::Snapshot snapshot(repository, job.request.commit, plan.checkout, plan.submodules, job.request.mounts);
    for (const flags::Patch& patch : plan.patches) {
      failure = {"patch", fmt::format("patch {} of rule \"{}\" does not apply: ", patch.path, patch.rule)};
      snapshot.apply_patch(patch.content);
    }
    failure = {.stage = "checkout"};
    for (const flags::Input& written : plan.inputs) {
      const flags::Input input = flags::fill(written, job.places);
      snapshot.link(input.path, input.origin);
    }
    if (job.first_step > 0) {
      return std::nullopt;
    }
    if (!job.incremental) {
      process::remove_tree(job.places.build);
      process::remove_tree(job.slot / launcher::folder);
      process::remove_tree(job.slot / commands_folder);
      fs::remove(job.slot / "trail");
    }
    process::remove_tree(jit_folder(job.slot));
    fs::create_directories(job.places.build);
    fs::create_directory(job.slot / commands_folder);
    for (const std::string& folder : {job.places.trace_dir, job.places.scratch}) {
      process::remove_tree(folder);
      fs::create_directory(folder);
    }
    lay_out(snapshot, job.places.source, job.slot / "manifest", job.incremental ? Strays::keep : Strays::remove);
    // Beside {source}, not in it: git finds it from {build} too, and {source} holds only the commit's files.
    process::remove_tree(job.slot / ".git");
    snapshot.write_git_directory(job.slot / ".git", job.places.source);
    return std::nullopt;
  } catch (const git::SnapshotError& error) {
    failure.message += error.what();
    failure.kind = FailureKind::build;
    return failure;
  }
}

/// Such a step may have left half a file, which make would take for a whole one. A shell reports a signal as 128 + n.
bool was_cut_short(const process::Outcome& outcome) {
  return outcome.ending == process::Ending::timed_out || outcome.ending == process::Ending::signalled ||
         (outcome.ending == process::Ending::exited && outcome.code > 128);
}

/// Tries again in place while that is safe, and counts those tries in `retried`.
process::Outcome run_step(const process::ProcessSpec& request, int retries, int& retried) {
  process::Outcome outcome = process::run(request);
  for (; retried < retries && !outcome.succeeded() && !was_cut_short(outcome); ++retried) {
    const auto spent = outcome.wall;
    outcome = process::run(request);
    outcome.wall += spent;
  }
  return outcome;
}

/// Adds what the steps did to the slot's trail.
void keep_trail(const SlotBuild& job, const process::FileLog& log, const CompilerCache& cache, bool all_logged) {
  require_intact(job.slot, false);
  const auto is_wrapped = [](const flags::Step& step) { return !step.wrapper.empty(); };
  const process::FileUses uses = resolved(log.uses(), job.slot);
  BuildTrail trail = BuildTrail::read(job.slot);
  trail.commit = job.request.commit;
  trail.partial = trail.partial || !all_logged ||
                  is_partial(uses, job.slot, std::ranges::any_of(job.request.plan.build, is_wrapped));
  trail.add(uses, job.slot, cache.folder());
  trail.write(job.slot);
  report_reads(job.slot, job.request, "build", trail);
}

/// None if the build must start over. `retried` has a count for each step.
std::optional<BuildResult> try_build(const SlotBuild& job, const git::Repository& repository, Site& site,
                                     const OnStep& on_step, std::vector<int>& retried) {
  const flags::Plan& plan = job.request.plan;
  if (on_step) {
    on_step("checkout");
  }
  site.forget(job.slot);
  if (auto failure = check_out(job, repository)) {
    return BuildResult{.failure = std::move(failure)};
  }
  const auto activated = site.environment(plan, job.places);
  if (const auto* failure = std::get_if<Failure>(&activated)) {
    return BuildResult{.failure = *failure};
  }

  CompilerCache cache(job.slot, job.through_alias, site.toolchain(plan, job.places).text + site.cards(),
                      job.request.fresh);
  const flags::Variables environment = with_jit_caches(std::get<flags::Variables>(activated), job.slot);
  const process::FileLog files(job.slot / "build-log");
  bool all_logged = true;
  const bool unwrapped = std::ranges::all_of(plan.build, [](const flags::Step& step) { return step.wrapper.empty(); });
  std::vector<StepRecord> records;
  for (std::size_t n = job.first_step; n < job.end_step; ++n) {
    const flags::Step step = flags::fill(plan.build[n], job.places);
    if (on_step) {
      on_step(step.name);
    }
    fs::create_directories(job.log_dir);
    const fs::path log = job.log_dir / fmt::format("{}-{:.100}.log", n + 1, flags::safe_name(step.name));
    process::ProcessSpec request = process::unmeasured_spec(step, environment, log);
    const process::KnownTimes& times = job.request.times;
    process::limit_time(request, fmt::format("step \"{}\" of {:.8}", step.name, job.request.commit),
                        process::StepKind::build, times.builds.contains(step.name) ? times.builds.at(step.name) : 0,
                        times.deadline);
    cache.configure(request.environment, unwrapped);
    if (site.can_see_into(step.wrapper, std::get<flags::Variables>(activated))) {
      files.enlist(request.environment);
      request.environment[CUBISECT_COMMAND_LOG] = command_log(job.slot, step);
    } else {
      all_logged = false;
    }
    int& step_retried = retried[n];
    const process::Outcome outcome = run_step(request, step.retries, step_retried);
    records.push_back({step.name, std::chrono::duration<double>(outcome.wall).count(), log, process::host_name()});
    if (outcome.succeeded()) {
      continue;
    }
    const std::string tail = process::log_tail(log);
    const bool has_tries = step_retried++ < step.retries;
    if (has_tries && job.first_step == 0) {
      return std::nullopt;
    }
    keep_trail(job, files, cache, all_logged);
    const std::string tries = step.retries > 0 ? fmt::format(", in the last of {} tries", step.retries + 1) : "";
    return BuildResult{records,
                       Failure{.stage = step.name,
                               .message = fmt::format("step \"{}\" {}{}", step.name, outcome.description, tries),
                               .log_tail = tail,
                               .remedy = "the whole log is " + log.string(),
                               .kind = FailureKind::build},
                       has_tries};
  }
  keep_trail(job, files, cache, all_logged);
  return BuildResult{records};
}

}  // namespace

fs::path command_log(const fs::path& slot, const flags::Step& step) {
  return slot / commands_folder / digest(step.name);
}

BuildResult build_in_slot(const SlotBuild& job, const git::Repository& repository, Site& site, const OnStep& on_step) {
  if (job.first_step == 0) {
    process::remove_tree(job.log_dir);
  }
  std::vector<int> retried(job.request.plan.build.size());
  for (SlotBuild next = job;; next.incremental = false) {
    if (auto result = try_build(next, repository, site, on_step, retried)) {
      return std::move(*result);
    }
  }
}

}  // namespace cubisect::workspace
