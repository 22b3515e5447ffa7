#include "harness/project/bumps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/split_diff.hpp"

namespace cubisect {
namespace {

/// The dependency among whose files a path of `{source}` lies; null for none.
const flags::Dependency* owner_of(const Project& project, const std::string& path) {
  const std::vector<flags::Dependency>& all = project.dependencies().all();
  const auto owner = std::ranges::find_if(all, [&](const auto& one) { return path.starts_with(one.folder() + '/'); });
  return owner == all.end() ? nullptr : &*owner;
}

/// Whether a build gets that file from us. A dependency that it does not take as `{NAME}`, it fetches itself.
bool is_laid_out(const Project& project, const std::string& path, const flags::Plan& plan) {
  const flags::Dependency* owner = owner_of(project, path);
  return owner == nullptr || flags::uses(plan, *owner);
}

std::string advice_to_use(const flags::Dependency& dependency) {
  return fmt::format("the build does not take its files from cubisect; give it {{{}}} in the recipe", dependency.name);
}

void trace_versions(Bump& bump, const std::string& before, const std::string& after,
                    std::shared_ptr<const git::Repository> clone) {
  bump.versions = {before, after};
  if (!clone) {
    bump.obstacle = fmt::format("no one local copy has both; run `git fetch origin {} {}` in it", before, after);
    return;
  }
  const git::CommitGraph& graph = clone->graph({before, after});
  const auto fork = graph.merge_base(before, after);
  if (!fork) {
    bump.obstacle = clone->is_shallow() ? fmt::format("its clone is shallow; run `git -C {} fetch --unshallow`",
                                                      shell_word(clone->root().native()))
                                        : "the two have no common ancestor";
    return;
  }
  bump.versions = graph.first_parent_line(fork, before);
  std::ranges::reverse(bump.versions);
  bump.versions.push_back(*fork);
  std::ranges::move(graph.first_parent_line(fork, after), std::back_inserter(bump.versions));
  bump.clone = std::move(clone);
}

Bump bump_of(const Project& project, const git::SubmoduleBump& moved, const std::string& folder,
             const flags::Plan& plan) {
  Bump bump{
      .name = moved.path, .folder = folder + moved.path, .old_revision = moved.before, .new_revision = moved.after};
  if (!is_laid_out(project, bump.folder, plan)) {
    bump.obstacle = advice_to_use(*owner_of(project, bump.folder));
    return bump;
  }
  auto copy = project.repository().submodule_with(moved.before, moved.after);
  trace_versions(bump, moved.before, moved.after,
                 copy ? std::make_shared<const git::Repository>(std::move(*copy)) : nullptr);
  return bump;
}

std::optional<Bump> bump_of(const Project& project, const flags::Dependency& pin, const Side& base, const Side& head,
                            const flags::Plan& plan) {
  const PinnedVersion& before = project.dependencies().version(pin, base.commit);
  const PinnedVersion& after = project.dependencies().version(pin, head.commit);
  if (before.revision.empty() || after.revision.empty() || before.revision == after.revision ||
      (!before.fault && before.commit == after.commit)) {
    return std::nullopt;
  }
  Bump bump{pin.name, pin.folder(), &pin, before.revision, after.revision};
  if (const std::optional<Error>& fault = after.fault ? after.fault : before.fault) {
    bump.obstacle = fault->problem + "; " + fault->remedy;
  } else if (!flags::uses(plan, pin) && !is_laid_out(project, pin.pin_file(), plan)) {
    bump.obstacle = advice_to_use(pin);
  } else {
    trace_versions(bump, before.commit, after.commit, project.dependencies().clone_of(pin));
  }
  return bump;
}

}  // namespace

std::vector<Bump> find_bumps(const Project& project, const NestedCommits& commits, const Side& base, const Side& head,
                             const flags::Plan& plan) {
  std::vector<Bump> bumps;
  const auto modules = commits.repository.submodule_bumps(commits.before, commits.after);
  for (const git::SubmoduleBump& moved : modules) {
    if (plan.submodules) {
      bumps.push_back(bump_of(project, moved, commits.folder, plan));
    }
  }
  for (const flags::Dependency& pin : project.dependencies().all()) {
    const std::string file = pin.pin_file();
    const auto holds_pin = [&](const auto& moved) { return file.starts_with(commits.folder + moved.path + '/'); };
    if (!file.starts_with(commits.folder) || (commits.folder.empty() && !pin.pinned_by.empty()) ||
        (plan.submodules && std::ranges::any_of(modules, holds_pin))) {
      continue;
    }
    if (auto bump = bump_of(project, pin, base, head, plan)) {
      bumps.push_back(std::move(*bump));
    }
  }
  return bumps;
}

FileEdits edits_towards(const Project& project, const Side& side, const std::string& path) {
  FileEdits edits = side.patch.onto.empty() ? FileEdits{side.commit} : side.patch;
  if (const flags::Dependency* owner = owner_of(project, path)) {
    edits.files.try_emplace(
        owner->folder(),
        FileEdits::Edit{GIT_FILEMODE_COMMIT, project.dependencies().version(*owner, side.commit).commit});
  }
  return edits;
}

Side with_version(const Project& project, const Side& side, const Bump& bump, const std::string& version) {
  const Dependencies& dependencies = project.dependencies();
  Side moved = side;
  moved.patch = edits_towards(project, side, bump.pin != nullptr ? bump.pin->pin_file() : bump.folder);
  bool needs_entry = true;
  if (bump.pin != nullptr) {
    // The text moves too, for a build that reads it; at the ends to the very words that the commits have.
    const std::string text = dependencies.repinned(*bump.pin, side.commit,
                                                   version == bump.versions.front()  ? bump.old_revision
                                                   : version == bump.versions.back() ? bump.new_revision
                                                                                     : version);
    const auto file = project.repository().objects().find(side.commit, bump.pin->pin_file());
    moved.patch.files[bump.pin->pin_file()] = {file ? file->mode : GIT_FILEMODE_BLOB, "", text};
    needs_entry = moved.patch.files.contains(bump.folder) ||
                  dependencies.version_in(*bump.pin, text, side.commit).commit != version;
  }
  if (needs_entry) {
    moved.patch.files[bump.folder] = {GIT_FILEMODE_COMMIT, version};
  }
  moved.commit = git::commit_edits(project.repository(), moved.patch);
  return moved;
}

std::string folder_of(const Project& project, const Side& side, const InnerPath& path) {
  std::string folder;
  for (const InnerCommit& inner : path) {
    const flags::Dependency* pin = project.dependencies().find(inner.name);
    const bool is_pinned = pin != nullptr && pin->pin_file().starts_with(folder) &&
                           !project.repository().submodule_at(side.commit, folder + inner.name);
    folder = fmt::format("{}/", is_pinned ? pin->folder() : folder.append(inner.name));
  }
  return folder;
}

}  // namespace cubisect
