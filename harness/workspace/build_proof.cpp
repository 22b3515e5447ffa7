#include "harness/workspace/build_proof.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "flags/placeholders.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/git/repository.hpp"
#include "harness/process/file_log.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/named_files.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

constexpr const char* unless_meant = "; if that very file is meant, list it in `inputs`";

bool is_source_code(const std::string& path) {
  static const RE2 source(R"((?i)\.(c|cc|cpp|cxx|cu|hip|h|hh|hpp|hxx|cuh|inl|inc|ipp|icc|tpp|f|f\d\d|cuf|ptx|cl|s)$)");
  return RE2::PartialMatch(path, source);
}

bool is_outside(const FileUse& use) { return use.path.starts_with('/') && use.how != FileUse::How::written; }

bool is_regular(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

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
    if (!is_outside(use) || !lies_in(use.path, checkout.native()) || !is_regular(use.path)) {
      continue;
    }
    const Stray stray{.used = use.path, .own = counterpart(use.path, slot.folder(), checkout)};
    const bool differs = is_regular(stray.own) && !have_same_content(stray.used, stray.own);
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

/// The slot's files that have the name of a header or library which the build read elsewhere.
std::vector<Stray> installed_namesakes(const BuiltSlot& slot, const BuildTrail& trail) {
  std::vector<fs::path> used;
  std::set<std::string> names;
  for (const FileUse& use : trail.uses) {
    const std::string library = library_name(use.path);
    // A linker also opens the system's shared libraries that others need.
    const bool is_code = library.empty() ? is_source_code(use.path) || use.path.find("/include/") != std::string::npos
                                         : use.path.ends_with(".a") || !process::is_system_file(use.path);
    if (is_outside(use) && use.how == FileUse::How::read && is_code && is_regular(use.path) &&
        !is_regular(counterpart(use.path, slot.folder(), slot.repository->root()))) {
      used.emplace_back(use.path);
      names.insert(lookup_name(use.path));
    }
  }
  FilesByName found = find_in_slot(slot.folder(), names);
  std::vector<Stray> strays;
  for (const fs::path& path : used) {
    for (const fs::path& own : found[lookup_name(path)]) {
      const auto is_passed_over = [&] {
        // Which of two shared libraries is loaded shows in the run.
        if (!library_name(path).empty()) {
          return path.extension() == ".a" || std::ranges::all_of(found[lookup_name(path)], [](const fs::path& library) {
                   return library.extension() == ".a";
                 });
        }
        // An installed copy of a commit's header misleads also where another step reads the slot's, if only to copy it.
        const FileUse own_read{FileUse::How::read, own.lexically_relative(slot.places.source)};
        return lies_in(own.native(), slot.places.source) &&
               (!std::ranges::binary_search(trail.uses, own_read) || is_from_repository(path, *slot.repository));
      };
      if (is_regular(own) && !is_carried(own, slot.folder()) && is_passed_over()) {
        strays.push_back({.used = path, .own = own});
      }
    }
  }
  return strays;
}

}  // namespace

void BuildProof::require_own_sources(const BuildRequest& request, const BuiltSlot& slot) {
  const BuildTrail trail = BuildTrail::read(slot.folder());
  require_no_checkout(request, slot, trail);
  // A build names a folder of installed files in order to search it, so only inputs count.
  const NamedFiles inputs({}, request.plan.inputs, slot.places, slot.repository->root());
  for (const Stray& stray : installed_namesakes(slot, trail)) {
    if (!inputs.is_meant(stray)) {
      require_same_as_before(stray, request.commit, slot.folder());
    }
  }
}

void BuildProof::require_same_as_before(const Stray& stray, const std::string& commit, const fs::path& slot) {
  const PassedOver now{commit, written_state(stray.own), look_alike(stray.used, stray.own)};
  const PassedOver& first =
      passed_over_.try_emplace({stray.used, stray.own.lexically_relative(slot)}, now).first->second;
  if (first.commit != commit && first.state != now.state && (first.looks_alike || now.looks_alike)) {
    throw Error(
        fmt::format("the builds of {} and {} used {}, though each has its own, and those differ: {}",
                    short_hash(first.commit), short_hash(commit), stray.used.string(), stray.own.string()),
        std::string("have the build look in {source} and {build} first, or move that copy away") + unless_meant);
  }
}

}  // namespace cubisect::workspace
