#include "harness/workspace/builder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include "harness/base/digest.hpp"
#include "harness/base/error.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/split_diff.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/compiler_cache.hpp"
#include "harness/workspace/plan_paths.hpp"
#include "harness/workspace/python.hpp"
#include "harness/workspace/slot_build.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;

}  // namespace

std::string jobs_for(int wanted) {
  // The cores that we may use, which in a batch job are fewer than the node has.
  cpu_set_t cores;
  return std::to_string(wanted > 0 ? wanted : sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1);
}

void make_commit(const git::Repository& repository, const BuildRequest& request) {
  for (const git::Mount& mount : request.mounts) {
    repository.objects().add_clone(mount.clone);
  }
  if (!request.patch.onto.empty() && git::commit_edits(repository, request.patch) != request.commit) {
    throw Error("WORKTREE was edited before its build could start", "run the same command again");
  }
}

Builder::Builder(const git::Repository& repository, Options options)
    : repository_(repository),
      options_(std::move(options)),
      outside_(options_.recipe_dir),
      site_(places_in(options_.work_dir / "site"), options_.toolchain, options_.work_dir) {}

flags::Places Builder::places_in(const fs::path& slot, const BuildRequest& request) const {
  flags::Places places{.source = slot / "source",
                       .build = slot / "build",
                       .cache = options_.work_dir / "cache",
                       .jobs = jobs_for(options_.jobs),
                       .recipe_dir = fs::absolute(options_.recipe_dir.empty() ? "." : options_.recipe_dir),
                       .probe = process::installed_probe(),
                       .trace_dir = slot / "trace",
                       .scratch = slot / "scratch",
                       .cubisect_prefix = process::installation_root()};
  if (!request.commit.empty()) {
    places.commit = request.commit;
  }
  if (!request.gpu_arch.empty()) {
    places.gpu_arch = request.gpu_arch;
  }
  return places;
}

Stamp Builder::stamp_for(const BuildRequest& request) {
  const flags::Places places = places_in(options_.work_dir, request);
  const std::string files = outside_.of_build(with_values(request.plan, places));
  // The work folder counts because a build that was moved would load libraries from where it used to be.
  const std::string setting =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", site_.toolchain(request.plan).fingerprint, site_.cards(), files,
                  options_.work_dir.string(), places.recipe_dir, options_.incremental);
  std::string content = request.content_key;
  for (const git::Mount& mount : request.mounts) {
    // A tag may have moved, or the recipe's words on the dependency have changed.
    content += fmt::format("{} {} {}", mount.path, mount.commit, mount.globs);
  }
  return {.key = digest(setting + flags::build_key(request.plan, request.commit, request.gpu_arch) + content),
          .lineage = digest(setting + flags::build_key(request.plan, "", request.gpu_arch)),
          .content_key = request.content_key};
}

bool Builder::confirm(Slot& slot, const BuildRequest& request) {
  // An `activate` or a wrapper may be the commit's own file, so this is asked inside the slot.
  slot.confirmed =
      slot.confirmed ||
      (slot.stamp.site == site_.state_in(request.plan, places_in(slot.folder, request)) &&
       (options_.one_at_a_time || !needs_alias(slot.folder)) && BuildTrail::read(slot.folder).inputs_stand());
  return slot.confirmed;
}

BuildResult Builder::build(Slot& slot, const BuildRequest& request, Stamp stamp, const StepRange& stretch,
                           const OnStep& on_step) {
  make_commit(repository_, request);
  SlotBuild job{.request = request,
                .slot = slot.folder,
                .places = places_in(slot.folder, request),
                .log_dir = options_.work_dir / "logs" / fmt::format("{:.12}-{:.8}", request.commit, stamp.key),
                .first_step = stretch.first,
                .end_step = std::min(stretch.end, request.plan.build.size()),
                .incremental = options_.incremental && !request.fresh && !stretch.clean &&
                               slot.stamp.lineage == stamp.lineage && confirm(slot, request),
                .through_alias = options_.one_at_a_time};
  stamp.cold_seconds = slot.stamp.cold_seconds;
  clear_stamp(slot);
  BuildResult result = build_in_slot(job, repository_, site_, on_step);
  if (result.failure && job.incremental && !result.steps.empty()) {
    job.incremental = false;
    result = build_in_slot(job, repository_, site_, on_step);
  }
  require_intact(slot.folder, result.failure.has_value());
  if (!result.failure && stretch.end > request.plan.build.size()) {
    (job.incremental ? stamp.incremental_seconds : stamp.cold_seconds) = result.seconds();
    stamp.site = site_.state_in(request.plan, job.places);
    write_stamp(slot, stamp);
  }
  return result;
}

std::variant<BuiltSlot, Failure> Builder::hand_out(Slot& slot, const BuildRequest& request) {
  make_commit(repository_, request);
  const flags::Places places = places_in(slot.folder, request);
  const auto activated = site_.environment(request.plan, places);
  if (const auto* failure = std::get_if<Failure>(&activated)) {
    return *failure;
  }
  std::filesystem::last_write_time(slot.folder / "stamp", fs::file_time_type::clock::now());
  return BuiltSlot{.places = places,
                   .environment = with_jit_caches(std::get<flags::Variables>(activated), slot.folder),
                   .pin = pin(slot),
                   .repository = &repository_};
}

}  // namespace cubisect::workspace
