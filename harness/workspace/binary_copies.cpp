#include "harness/workspace/binary_copies.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <utility>

#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/likeness.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

/// As `libfit_d.so` and `libfit.a` are. Equal functions alone are also those of a rival, or of any two plugins.
bool are_named_alike(const fs::path& own, const fs::path& used) {
  const auto stem_of = [](const fs::path& library) {
    static const RE2 rest(R"(^lib|\..*|[-_\d])");
    std::string stem = library.filename();
    RE2::GlobalReplace(&stem, rest, "");
    return stem;
  };
  static const RE2 pretence("(?i)mock|stub|fake|dummy");
  const std::string one = stem_of(own);
  const std::string other = stem_of(used);
  return one == other || (std::min(one.size(), other.size()) > 2 && !RE2::PartialMatch(one, pretence) &&
                          (one.starts_with(other) || other.starts_with(one)));
}

class CopySearch {
 public:
  CopySearch(const process::FileUses& uses, const Origins& origins, fs::path slot)
      : slot_(std::move(slot)), own_(binaries_in_slot(slot_)) {
    const std::string ours = process::library_dir();
    for (const FileUse& use : uses) {
      const bool is_linked = use.how == FileUse::How::read && use.path.ends_with(".a");
      if ((use.how != FileUse::How::loaded && !is_linked) || lies_in(use.path, ours)) {
        continue;
      }
      const fs::path path = origins.contains(use.path) ? origins.at(use.path) : fs::path(use.path);
      if (lies_in(path.native(), slot_.native())) {
        loaded_own_.insert(path);
      } else if (is_library(path)) {
        outside_.libraries.push_back(path);
      } else if (is_program(path)) {
        outside_.programs.push_back(path);
      }
    }
  }

  std::vector<Stray> run() && {
    if (std::ranges::none_of(loaded_own_, is_program)) {
      look_at_programs();
    }
    for (const fs::path& used : outside_.libraries) {
      look_at_library(used);
    }
    return std::move(found_);
  }

 private:
  void look_at_programs() {
    std::map<fs::path, std::set<std::string>> own_texts;
    for (const fs::path& own : own_.programs) {
      if (std::set<std::string> texts = texts_in_program(own); !texts.empty()) {
        own_texts.emplace(own, std::move(texts));
      }
    }
    if (own_texts.empty()) {
      return;
    }
    for (const fs::path& used : outside_.programs) {
      const std::set<std::string> used_texts = texts_in_program(used);
      for (const auto& [own, texts] : own_texts) {
        if (mostly_agree(texts, used_texts)) {
          found_.push_back({.used = used, .own = own});
        }
      }
    }
  }

  void look_at_library(const fs::path& used) {
    std::vector<Stray> copies;
    for (const fs::path& own : own_.libraries) {
      if (!are_named_alike(own, used) || is_carried(own, slot_) ||
          !mostly_agree(functions_in_library(own), functions_in_library(used))) {
        continue;
      }
      // Beside the slot's own, such a library serves some tool.
      if ((process::is_system_file(used.native()) || lookup_name(own) == lookup_name(used)) && was_used(own)) {
        return;
      }
      copies.push_back({.used = used, .own = own});
    }
    std::ranges::move(copies, std::back_inserter(found_));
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

  fs::path slot_;
  Binaries own_;
  Binaries outside_;
  std::set<fs::path> loaded_own_;
  std::vector<Stray> found_;
};

}  // namespace

Origins find_origins(const process::FileUses& uses, const fs::path& slot) {
  FilesByName outside;
  for (const FileUse& use : uses) {
    if (use.how == FileUse::How::read && !lies_in(use.path, slot.native()) &&
        !std::ranges::binary_search(uses, FileUse{FileUse::How::written, use.path})) {
      outside[lookup_name(use.path)].emplace_back(use.path);
    }
  }
  Origins origins;
  for (const FileUse& use : uses) {
    if (use.how != FileUse::How::loaded || !lies_in(use.path, slot.native())) {
      continue;
    }
    for (const fs::path& namesake : outside[lookup_name(use.path)]) {
      if (have_same_content(use.path, namesake)) {
        origins.emplace(use.path, namesake);
      }
    }
  }
  return origins;
}

std::vector<Stray> find_binary_copies(const process::FileUses& uses, const Origins& origins, const fs::path& slot) {
  return CopySearch(uses, origins, slot).run();
}

}  // namespace cubisect::workspace
