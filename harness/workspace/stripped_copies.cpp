#include "harness/workspace/stripped_copies.hpp"

#include <algorithm>
#include <iterator>
#include <map>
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
using Names = std::set<std::string>;
using NamesByFile = std::map<fs::path, Names>;
using Reader = Names (*)(const fs::path&);

bool is_archive(const fs::path& library) { return library.extension() == ".a"; }

/// Of those files that have any.
NamesByFile names_of(const std::vector<fs::path>& files, Reader read) {
  NamesByFile all;
  for (const fs::path& file : files) {
    if (Names names = read(file); !names.empty()) {
      all.emplace(file, std::move(names));
    }
  }
  return all;
}

/// Most of each, since one library may hold all of another.
bool share_most(const Names& ones, const Names& others) {
  return 2 * count_shared(ones, others) > std::max(ones.size(), others.size());
}

class CopySearch {
 public:
  CopySearch(const process::FileUses& uses, fs::path slot) : slot_(std::move(slot)), own_(binaries_in_slot(slot_)) {
    const std::string ours = process::library_dir();
    for (const FileUse& use : uses) {
      const bool is_loaded = use.how == FileUse::How::loaded;
      if (lies_in(use.path, slot_.native())) {
        if (is_loaded) {
          loaded_own_.insert(use.path);
        }
      } else if (library_name(use.path).empty()) {
        if (is_loaded && is_program(use.path)) {
          outside_.programs.emplace_back(use.path);
        }
      } else if ((is_loaded || (use.how == FileUse::How::read && is_archive(use.path))) && !lies_in(use.path, ours)) {
        outside_.libraries.emplace_back(use.path);
      }
    }
  }

  std::vector<Stray> run() && {
    if (std::ranges::none_of(loaded_own_, is_program)) {
      find_alike(names_of(own_.programs, texts_in_program), outside_.programs, texts_in_program, mostly_agree);
    }
    find_alike(own_functions(), outside_.libraries, functions_in_library, share_most);
    return std::move(found_);
  }

 private:
  /// A shared library also exports the archives that it was linked with, such as the C++ runtime.
  [[nodiscard]] NamesByFile own_functions() const {
    NamesByFile functions = names_of(own_.libraries, functions_in_library);
    std::erase_if(functions, [&](const auto& own) { return is_carried(own.first, slot_); });
    for (const fs::path& outside : outside_.libraries) {
      if (functions.empty() || !is_archive(outside)) {
        continue;
      }
      const Names linked = functions_in_library(outside);
      for (auto& [own, names] : functions) {
        if (!is_archive(own)) {
          std::erase_if(names, [&](const std::string& name) { return linked.contains(name); });
        }
      }
    }
    return functions;
  }

  void find_alike(const NamesByFile& own_names, const std::vector<fs::path>& used, Reader read,
                  bool (*agree)(const Names&, const Names&)) {
    if (own_names.empty()) {
      return;
    }
    for (const fs::path& path : used) {
      const Names used_names = read(path);
      std::vector<Stray> alike;
      for (const auto& [original, names] : own_names) {
        if (agree(names, used_names)) {
          alike.push_back({.used = path, .own = original});
        }
      }
      // Beside the slot's own, the other is a reference or serves some tool.
      if (std::ranges::none_of(alike, [&](const Stray& copy) { return was_used(copy.own); })) {
        std::ranges::move(alike, std::back_inserter(found_));
      }
    }
  }

  /// An archive was, if what the run loaded holds some of its source files.
  [[nodiscard]] bool was_used(const fs::path& own) const {
    if (!is_archive(own)) {
      return loaded_own_.contains(own);
    }
    const Names sources = lineage_of(own).files;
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

std::vector<Stray> find_stripped_copies(const process::FileUses& uses, const fs::path& slot) {
  return CopySearch(uses, slot).run();
}

}  // namespace cubisect::workspace
