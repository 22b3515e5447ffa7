#include "harness/workspace/binary_copies.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"
#include "harness/workspace/staged_binaries.hpp"
#include "harness/workspace/unused_sources.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

/// What one's name adds to the other's, such as `d` for `libfit_d.so` and `libfit.a`, if it does. Equal functions alone
/// are also those of a rival, or of any two plugins.
std::optional<std::string> postfix_between(const fs::path& own, const fs::path& used) {
  const auto stem_of = [](const fs::path& library) {
    static const RE2 rest(R"(^lib|\..*|[-_\d])");
    std::string stem = library.filename();
    RE2::GlobalReplace(&stem, rest, "");
    return stem;
  };
  const auto [shorter, longer] = std::minmax({stem_of(own), stem_of(used)});
  if (!longer.starts_with(shorter) || (shorter.size() < 3 && shorter != longer)) {
    return std::nullopt;
  }
  const std::string postfix = longer.substr(shorter.size());
  return names_a_mock(postfix) ? std::nullopt : std::optional(postfix);
}

class CopySearch {
 public:
  CopySearch(const process::FileUses& uses, const BuildTrail& trail, fs::path slot)
      : uses_(uses), trail_(trail), slot_(std::move(slot)), own_(binaries_in_slot(slot_)) {
    const StagedBinaries staged(trail);
    const std::string ours = process::library_dir();
    for (const FileUse& use : uses) {
      const bool is_linked = use.how == FileUse::How::read && use.path.ends_with(".a");
      if ((use.how != FileUse::How::loaded && !is_linked) || lies_in(use.path, ours)) {
        continue;
      }
      const fs::path origin = lies_in(use.path, slot_.native()) ? staged.origin_of(use.path) : fs::path();
      const fs::path path = origin.empty() ? fs::path(use.path) : origin;
      if (!origin.empty()) {
        std::erase(own_.libraries, use.path);
        std::erase(own_.programs, use.path);
      }
      if (lies_in(path.native(), slot_.native())) {
        loaded_own_.insert(path);
      } else if (is_library(path)) {
        outside_.libraries.push_back(path);
      } else if (is_program(path)) {
        outside_.programs.push_back(path);
      }
    }
  }

  std::vector<StandIn> run() && {
    if (std::ranges::none_of(loaded_own_, is_program)) {
      look_at_programs();
      look_in_sources();
    }
    for (const fs::path& used : outside_.libraries) {
      look_at_library(used);
    }
    look_for_library_sources();
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_found(const fs::path& used) const {
    return std::ranges::any_of(found_, [&](const StandIn& found) { return found.stray.used == used; });
  }

  void look_at_programs() {
    std::map<fs::path, std::set<std::string>> own_texts;
    for (const fs::path& own : own_.programs) {
      if (std::set<std::string> texts = texts_in_program(own); !texts.empty()) {
        own_texts.emplace(own, std::move(texts));
      }
    }
    for (const fs::path& used : outside_.programs) {
      const std::set<std::string> used_texts = own_texts.empty() ? std::set<std::string>() : texts_in_program(used);
      for (const auto& [own, texts] : own_texts) {
        if (mostly_agree(texts, used_texts)) {
          found_.push_back({.stray = {.used = used, .own = own}});
        }
      }
    }
  }

  /// With no program like it, one that names no sources is known by their texts. Which of them it was made
  /// of does not show, so it stands for all that the run did not read itself.
  void look_in_sources() {
    std::erase_if(outside_.programs, [&](const fs::path& used) {
      return process::is_system_file(used.native()) || is_found(used) || names_its_sources(lineage_of(used));
    });
    if (outside_.programs.empty() || !loaded_own_.empty()) {
      return;
    }
    std::vector<fs::path> sources = source_code_in_slot(slot_);
    std::erase_if(sources, [&](const fs::path& own) {
      return is_carried(own, slot_) || std::ranges::binary_search(uses_, FileUse{FileUse::How::read, own});
    });
    const SourceTexts texts(sources);
    for (const fs::path& used : outside_.programs) {
      if (texts.account_for(used)) {
        std::ranges::transform(sources, std::back_inserter(found_),
                               [&](const fs::path& own) { return StandIn{.stray = {.used = used, .own = own}}; });
      }
    }
  }

  void look_at_library(const fs::path& used) {
    std::vector<StandIn> copies;
    for (const fs::path& own : own_.libraries) {
      const std::optional<std::string> postfix = postfix_between(own, used);
      if (!postfix || is_carried(own, slot_) || !mostly_agree(functions_in_library(own), functions_in_library(used))) {
        continue;
      }
      // Beside the slot's own, the other is a sibling or serves some tool, unless it is just another kind of build.
      static const RE2 kind_of_build("(?i)d|g|dbg|debug|release|static|shared");
      if ((process::is_system_file(used.native()) || !RE2::FullMatch(*postfix, kind_of_build)) && was_used(own)) {
        return;
      }
      copies.push_back({.stray = {.used = used, .own = own}});
    }
    std::ranges::move(copies, std::back_inserter(found_));
  }

  /// Whatever it is called, a library may have been made of sources that the slot left unused.
  void look_for_library_sources() {
    std::erase_if(outside_.libraries,
                  [&](const fs::path& used) { return process::is_system_file(used.native()) || is_found(used); });
    if (outside_.libraries.empty()) {
      return;
    }
    const UnusedSources unused(slot_, trail_, uses_, loaded_own_);
    for (const fs::path& used : outside_.libraries) {
      const UnusedSources::Origin origin = unused.behind(used);
      for (const fs::path& own : with_headers(slot_, origin.sources)) {
        found_.push_back({.stray = {.used = used, .own = own}, .known_by = origin.known_by});
      }
    }
  }

  /// An archive was, if what the run loaded holds some of its source files.
  [[nodiscard]] bool was_used(const fs::path& own) const {
    if (own.extension() != ".a") {
      return loaded_own_.contains(own);
    }
    const std::set<std::string> sources = lineage_of(own).files;
    return std::ranges::any_of(
        loaded_own_, [&](const fs::path& binary) { return count_shared(sources, lineage_of(binary).files) > 0; });
  }

  const process::FileUses& uses_;
  const BuildTrail& trail_;
  fs::path slot_;
  Binaries own_;
  Binaries outside_;
  std::set<fs::path> loaded_own_;
  std::vector<StandIn> found_;
};

}  // namespace

std::vector<StandIn> find_binary_copies(const process::FileUses& uses, const BuildTrail& trail, const fs::path& slot) {
  return CopySearch(uses, trail, slot).run();
}

}  // namespace cubisect::workspace
