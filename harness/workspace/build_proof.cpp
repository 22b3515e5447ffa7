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
#include "harness/workspace/named_files.hpp"
#include "harness/workspace/slot_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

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
  history_.add(not_meant(find_stand_ins(uses, UsedBy::build, slot), inputs), uses, request.commit, slot);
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
  history_.add(not_meant(find_stand_ins(uses, UsedBy::run, slot), named), uses, request.commit, slot);
}

}  // namespace cubisect::workspace
