#include "harness/workspace/stand_in_history.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "harness/base/digest.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/git/repository.hpp"
#include "harness/process/files.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/file_state.hpp"
#include "harness/workspace/slot_files.hpp"
#include "harness/workspace/work_folder.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

/// A slot's file, as every commit calls it.
std::string in_project(const fs::path& own, const BuiltSlot& slot) {
  const bool is_committed = lies_in(own.native(), slot.places.source);
  return own.lexically_relative(is_committed ? fs::path(slot.places.source) : slot.folder());
}

Error refusal(const std::pair<std::string, std::string>& commits, const std::string& used, const std::string& own,
              const std::string& known_by) {
  return {fmt::format("both {} and {} used {}{}, though each has its own code for it, and that differs: {}",
                      short_hash(commits.first), short_hash(commits.second), used,
                      known_by.empty() ? "" : ", which has the functions of " + known_by, own),
          std::string("have each commit build and use its own, in {source} or {build}, or move that copy away") +
              unless_meant};
}

}  // namespace

void StandInHistory::add(const std::vector<StandIn>& stand_ins, const process::FileUses& uses,
                         const std::string& commit, const BuiltSlot& slot) {
  // Every file is noted, as it may be a later commit's sources that show it to be the project's.
  std::set<std::string> used;
  for (const FileUse& use : uses) {
    const bool is_written = use.how == FileUse::How::written;
    if ((!is_written && !use.takes_content()) || is_source_code(use.path) ||
        lies_in(use.path, slot.folder().native())) {
      continue;
    }
    OutsideFile& outside = outside_[use.path];
    if (const std::string state = file_state(use.path, 0); is_written || outside.state != state) {
      outside = {.commit = commit, .state = state};
    }
    used.insert(use.path);
  }
  for (const StandIn& stand_in : stand_ins) {
    require_same_as_before(stand_in, commit, slot);
    if (stand_in.looks_alike) {
      unstored_.insert(stand_in.stray.used);
    }
    const auto outside = outside_.find(stand_in.stray.used);
    if (outside != outside_.end() && is_source_code(stand_in.stray.own)) {
      outside->second.sources.insert(in_project(stand_in.stray.own, slot));
      outside->second.known_by = in_project(stand_in.known_by, slot);
      used.insert(outside->first);
    }
  }
  for (const std::string& path : used) {
    require_same_making(path, commit, slot);
  }
}

void StandInHistory::require_same_as_before(const StandIn& stand_in, const std::string& commit, const BuiltSlot& slot) {
  const Stray& stray = stand_in.stray;
  const std::string own = in_project(stray.own, slot);
  const PassedOver now{commit, written_state(stray.own), file_state(stray.used, 0), stand_in.looks_alike,
                       stand_in.is_rewritten};
  PassedOver& first = passed_over_.try_emplace({stray.used, own}, now).first->second;
  if (stand_in.is_rewritten || first.used_state != now.used_state) {
    first = now;
  }
  if (first.commit != commit && first.state != now.state && (first.looks_alike || now.looks_alike)) {
    throw refusal({first.commit, commit}, stray.used, own, in_project(stand_in.known_by, slot));
  }
}

void StandInHistory::require_same_making(const std::string& used, const std::string& commit,
                                         const BuiltSlot& slot) const {
  const OutsideFile& outside = outside_.at(used);
  if (outside.sources.empty() || outside.commit == commit) {
    return;
  }
  const fs::path source = slot.places.source;
  const fs::path bundle = bundle_of(source / outside.known_by, slot.folder());
  for (const std::string& changed : slot.repository->changed_files(commit, outside.commit)) {
    const fs::path own = source / changed;
    if (outside.sources.contains(changed) ||
        (is_build_file(own) && !is_carried(own, slot.folder()) && lies_in(own.native(), bundle.native()))) {
      throw refusal({outside.commit, commit}, used, changed, outside.known_by);
    }
  }
}

void StandInHistory::require_same_as_stored(const BuiltSlot& slot) {
  for (const std::string& used : std::exchange(unstored_, {})) {
    reconcile(used, slot);
  }
}

/// The record's first entry is a commit with the stand-in's state. The rest are that commit's own files with theirs.
void StandInHistory::reconcile(const std::string& used, const BuiltSlot& slot) const {
  const fs::path record = work_dir_of(slot.folder()) / "site/stand-ins" / digest(used);
  const process::FileUses stored = process::parse_uses(process::read_file(record));
  process::FileUses seen;
  bool is_rewritten = false;
  for (auto at = passed_over_.lower_bound({used, ""}); at != passed_over_.end() && at->first.first == used; ++at) {
    const PassedOver& first = at->second;
    if (seen.empty()) {
      seen.push_back({FileUse::How::read, first.commit, first.used_state});
    }
    if (first.looks_alike) {
      seen.push_back({FileUse::How::read, at->first.second, first.state});
    }
    is_rewritten = is_rewritten || first.is_rewritten;
  }
  if (!is_rewritten && !stored.empty() && stored[0].state == seen[0].state && stored[0].path != seen[0].path) {
    const auto outside = outside_.find(used);
    for (const FileUse& own : stored) {
      const auto now = passed_over_.find({used, own.path});
      if (now != passed_over_.end() && now->second.state != own.state) {
        throw refusal({stored[0].path, now->second.commit}, used, own.path,
                      outside == outside_.end() ? "" : outside->second.known_by);
      }
    }
    if (outside != outside_.end() && slot.repository->try_resolve(stored[0].path)) {
      require_same_making(used, stored[0].path, slot);
    }
  }
  // Workers share the folder.
  fs::create_directory(record.parent_path());
  process::write_file(slot.folder() / "stand-in", process::to_text(seen));
  fs::rename(slot.folder() / "stand-in", record);
}

}  // namespace cubisect::workspace
