#include "harness/workspace/build_proof.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "flags/placeholders.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/git/repository.hpp"
#include "harness/process/file_log.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/file_state.hpp"
#include "harness/workspace/named_files.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

constexpr const char* unless_meant = "; if that very file is meant, list it in `inputs`";

bool is_outside(const FileUse& use) { return use.path.starts_with('/') && use.how != FileUse::How::written; }

/// Joins each folder that a compiler searches to its option, so that it no longer reads as named.
std::vector<flags::Step> without_search_folders(std::vector<flags::Step> steps) {
  static const RE2 option(R"((^|[\s="'])(-I|-L|-isystem|-iquote)\s+)");
  for (flags::Step& step : steps) {
    bool follows_option = false;
    for (std::string& word : step.command) {
      const bool is_folder = std::exchange(follows_option, RE2::FullMatch(word + ' ', option));
      word.insert(0, is_folder ? "-I" : "");
    }
    flags::for_each_text(step, [](std::string& text) { RE2::GlobalReplace(&text, option, R"(\1\2)"); });
  }
  return steps;
}

void require_no_checkout(const BuildRequest& request, const BuiltSlot& slot, const BuildTrail& trail) {
  const git::Repository& repository = *slot.repository;
  const fs::path checkout = repository.root();
  // With none of the slot's code, the build is of the checkout. There make need only look at a source's date.
  const bool ignores_slot = !trail.partial && std::ranges::none_of(trail.uses, [](const FileUse& use) {
    return !use.path.starts_with('/') && use.takes_content() && is_source_code(use.path);
  });
  const NamedFiles named(without_search_folders(request.plan.build), request.plan.inputs, slot.places, checkout);
  const NamedFiles inputs({}, request.plan.inputs, slot.places, checkout);
  const auto head = repository.try_resolve("HEAD");
  for (const FileUse& use : trail.uses) {
    if (!is_outside(use) || !lies_in(use.path, checkout.native()) || !is_file(use.path)) {
      continue;
    }
    const Stray stray{.used = use.path, .own = counterpart(use.path, slot.folder(), checkout)};
    const bool differs = is_file(stray.own) && !have_same_content(stray.used, stray.own);
    const auto is_tracked = [&] {
      return head && repository.file_exists(*head, stray.used.lexically_relative(checkout));
    };
    if (ignores_slot && is_source_code(use.path)
            ? (differs && !inputs.is_meant(stray)) || (is_tracked() && !named.is_meant(stray))
            : differs && use.takes_content() && !named.is_meant(stray)) {
      throw Error(fmt::format("the build of {} used {}, which is your checkout's and not that commit's",
                              short_hash(request.commit), use.path),
                  std::string("have the build take its files from {source}, where it starts") + unless_meant);
    }
  }
}

std::vector<StandIn> not_meant(std::vector<StandIn> stand_ins, const NamedFiles& named) {
  std::erase_if(stand_ins, [&](const StandIn& stand_in) { return named.is_meant(stand_in.stray); });
  return stand_ins;
}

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

void BuildProof::require_own_sources(const BuildRequest& request, const BuiltSlot& slot) {
  const BuildTrail trail = BuildTrail::read(slot.folder());
  require_no_checkout(request, slot, trail);
  process::FileUses uses;
  for (const FileUse& use : trail.uses) {
    uses.push_back({use.how, fs::path(slot.places.source) / use.path});
  }
  std::ranges::sort(uses);
  // A build names a folder of installed files in order to search it, so only inputs count.
  const NamedFiles inputs({}, request.plan.inputs, slot.places, slot.repository->root());
  require_no_stand_ins(not_meant(find_stand_ins(uses, UsedBy::build, slot), inputs), uses, request.commit, slot);
}

void BuildProof::require_own_code(const BuildRequest& request, const BuiltSlot& slot, process::FileUses uses) {
  for (const FileUse& use : BuildTrail::read(slot.folder()).uses) {
    // The archives that were linked are part of what ran.
    const bool is_linked = use.how == FileUse::How::read && is_outside(use) && use.path.ends_with(".a");
    if (use.how == FileUse::How::written || is_linked) {
      uses.push_back({use.how, use.path});
    }
  }
  std::ranges::sort(uses);
  const NamedFiles named({request.plan.benchmark.step}, request.plan.inputs, slot.places, slot.repository->root());
  require_no_stand_ins(not_meant(find_stand_ins(uses, UsedBy::run, slot), named), uses, request.commit, slot);
}

void BuildProof::require_no_stand_ins(const std::vector<StandIn>& stand_ins, const process::FileUses& uses,
                                      const std::string& commit, const BuiltSlot& slot) {
  // Every file is noted, as it may be a later commit's sources that show it to be the project's.
  std::set<std::string> used;
  for (const FileUse& use : uses) {
    const bool is_written = use.how == FileUse::How::written;
    if ((!is_written && !use.takes_content()) || is_source_code(use.path) ||
        lies_in(use.path, slot.folder().native())) {
      continue;
    }
    Shared& shared = shared_[use.path];
    if (const std::string state = file_state(use.path, 0); is_written || shared.state != state) {
      shared = {.commit = commit, .state = state};
    }
    used.insert(use.path);
  }
  for (const StandIn& stand_in : stand_ins) {
    require_same_as_before(stand_in, commit, slot);
    const auto shared = shared_.find(stand_in.stray.used);
    if (shared != shared_.end() && is_source_code(stand_in.stray.own)) {
      shared->second.sources.insert(in_project(stand_in.stray.own, slot));
      shared->second.known_by = in_project(stand_in.known_by, slot);
      used.insert(shared->first);
    }
  }
  for (const std::string& path : used) {
    require_same_making(path, commit, slot);
  }
}

void BuildProof::require_same_as_before(const StandIn& stand_in, const std::string& commit, const BuiltSlot& slot) {
  const Stray& stray = stand_in.stray;
  const std::string own = in_project(stray.own, slot);
  const PassedOver now{commit, written_state(stray.own), file_state(stray.used, 0), stand_in.looks_alike};
  PassedOver& first = passed_over_.try_emplace({stray.used, own}, now).first->second;
  if (stand_in.is_rewritten || first.used_state != now.used_state) {
    first = now;
  }
  if (first.commit != commit && first.state != now.state && (first.looks_alike || now.looks_alike)) {
    throw refusal({first.commit, commit}, stray.used, own, in_project(stand_in.known_by, slot));
  }
}

void BuildProof::require_same_making(const std::string& used, const std::string& commit, const BuiltSlot& slot) const {
  const Shared& shared = shared_.at(used);
  if (shared.sources.empty() || shared.commit == commit) {
    return;
  }
  for (const std::string& changed : slot.repository->changed_files(shared.commit, commit)) {
    if (shared.sources.contains(changed) ||
        (is_build_file(changed) && !is_carried(fs::path(slot.places.source) / changed, slot.folder()))) {
      throw refusal({shared.commit, commit}, used, changed, shared.known_by);
    }
  }
}

}  // namespace cubisect::workspace
