#include "harness/workspace/strays.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "harness/process/installation.hpp"
#include "harness/workspace/build_trail.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"
#include "harness/workspace/staged_binaries.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

/// The source of what Python imported, also where it read only the compiled copy. Empty for any other file.
fs::path module_file(const FileUse& use) {
  const fs::path path = use.path;
  const std::string name = path.filename();
  if (path.extension() == ".pyc" && path.parent_path().filename() == "__pycache__") {
    return path.parent_path().parent_path() / (name.substr(0, name.find('.')) + ".py");
  }
  const bool is_extension = use.how == FileUse::How::loaded && name.ends_with(".so") && soname_of(name).empty();
  return path.extension() == ".py" || is_extension ? path : fs::path();
}

/// A package, or a module that stands alone.
fs::path outermost(fs::path module) {
  while (module.parent_path().has_filename() && is_file(module.parent_path() / "__init__.py")) {
    module = module.parent_path();
  }
  return module;
}

/// The part of the used library's functions that the slot's has too. A mock has few, and a mere namesake none.
double coverage(const fs::path& own, const fs::path& used) {
  const std::set<std::string> needed = functions_in_library(used);
  return needed.empty() ? 1
                        : static_cast<double>(count_shared(needed, functions_in_library(own))) /
                              static_cast<double>(needed.size());
}

constexpr double least_coverage = 0.1;

class StraySearch {
 public:
  StraySearch(const process::FileUses& uses, fs::path slot, const git::Repository& repository)
      : slot_(std::move(slot)),
        repository_(repository),
        checkout_(repository.root()),
        staged_(BuildTrail::read(slot_)) {
    const std::string ours = process::library_dir();
    std::set<std::string> names;
    for (const FileUse& use : uses) {
      if (!use.takes_content() || lies_in(use.path, ours) || !is_file(use.path) ||
          std::ranges::binary_search(uses, FileUse{FileUse::How::written, use.path})) {
        continue;
      }
      const fs::path module = module_file(use);
      if (lies_in(use.path, slot_.native())) {
        own_names_.insert(lookup_name(use.path));
        ran_own_program_ = ran_own_program_ || use.how != FileUse::How::read;
      } else if (!module.empty()) {
        const fs::path package = outermost(module);
        packages_[package].insert(module);
        names.insert(package.filename());
      } else {
        bool& is_code = others_[use.path];
        is_code = is_code || use.how != FileUse::How::read;
        names.insert(lookup_name(use.path));
      }
    }
    namesakes_ = find_in_slot(slot_, names);
  }

  std::vector<Stray> run() && {
    for (const auto& [package, modules] : packages_) {
      look_at_package(package, modules);
    }
    for (const auto& [path, is_code] : others_) {
      if (auto stray = look_at_file(path, is_code)) {
        strays_.push_back(std::move(*stray));
      }
    }
    return std::move(strays_);
  }

 private:
  /// Whether an installer would make `used` of this, which is the project's and not code that it only carries.
  [[nodiscard]] bool is_own_package(const fs::path& path, const fs::path& used) const {
    fs::path root = path.parent_path();
    fs::path used_root = used.parent_path();
    const auto is_top = [&] {
      // site-packages/other/utils.py is no copy of the project's utils.py.
      const bool is_inner =
          used_root.native().find("-packages/") != std::string::npos && used_root.extension() != ".egg";
      return is_import_root(root) && !is_file(used_root / "__init__.py") && !(is_inner && is_file(used));
    };
    // The folders of a namespace package have no mark, but they are the same above both.
    while (root.filename() == used_root.filename() && root.parent_path() != slot_ && !is_top()) {
      root = root.parent_path();
      used_root = used_root.parent_path();
    }
    return !is_carried(path, slot_) && is_top();
  }

  [[nodiscard]] bool is_import_root(const fs::path& root) const {
    if (is_file(root / "__init__.py")) {
      return false;
    }
    const bool is_nested = root.filename() == "src" || root.filename() == "python" || root.filename() == "lib";
    const auto is_project = [&](const fs::path& folder) {
      return folder == slot_ / "source" || is_file(folder / "pyproject.toml") || is_file(folder / "setup.py");
    };
    return lies_in(root.native(), (slot_ / "build").native()) || is_project(root) ||
           (is_nested && is_project(root.parent_path()));
  }

  void look_at_package(const fs::path& package, const std::set<fs::path>& modules) {
    static const RE2 standard_library(R"(.*/lib(64)?/python3\.\d+t?(/lib-dynload)?)");
    const fs::path root = package.parent_path();
    if (RE2::FullMatch(root.native(), standard_library)) {
      return;
    }
    std::vector<fs::path> candidates = namesakes_[package.filename()];
    std::erase_if(candidates, [&](const fs::path& path) { return !is_own_package(path, package); });
    if (const fs::path same_place = counterpart(package, slot_, checkout_); !same_place.empty()) {
      candidates.insert(candidates.begin(), same_place);
    }
    std::vector<Stray> best;
    for (const fs::path& candidate : candidates) {
      std::vector<Stray> strays;
      for (const fs::path& module : modules) {
        if (fs::path own = candidate.parent_path() / module.lexically_relative(root); is_file(own)) {
          const std::string name = package.filename();
          strays.push_back({Stray::StrayKind::module, module, std::move(own), name.substr(0, name.find('.')), root,
                            candidate.parent_path()});
        }
      }
      // A folder that only shares a large package's name has its `__init__.py`, and no more.
      if (strays.size() > best.size() && (strays.size() > 1 || modules.size() < 20)) {
        best = std::move(strays);
      }
    }
    strays_.insert(strays_.end(), best.begin(), best.end());
  }

  [[nodiscard]] bool was_built(const fs::path& own) const {
    std::error_code gone;
    return lies_in(own.native(), (slot_ / "build").native()) ||
           fs::last_write_time(own, gone) >= fs::last_write_time(slot_ / "manifest", gone);
  }

  /// Whether the build only put another project's binary there.
  [[nodiscard]] bool is_staged(const fs::path& own) const {
    if (staged_.origin_of(own).empty()) {
      return false;
    }
    std::set<std::string> sources = lineage_of(own).files;
    std::erase_if(sources, [](const std::string& name) { return !is_source_code(name); });
    return 2 * find_in_slot(slot_, sources).size() <= sources.size();
  }

  /// Of two files with one lookup name. A library of another version must be the project's own work.
  [[nodiscard]] bool may_stand_for(const fs::path& own, const fs::path& used) const {
    if (own.extension() == ".a" || used.extension() == ".a") {
      return own.filename() == used.filename();
    }
    return soname_of(own.filename()) == soname_of(used.filename()) ||
           (was_built(own) && !is_carried(own, slot_) &&
            (!process::is_system_file(used.native()) || look_alike(own, used)));
  }

  [[nodiscard]] std::optional<Stray> look_at_file(const fs::path& path, bool is_code) {
    const bool is_shared = is_code && !soname_of(path.filename()).empty();
    const auto kind = is_shared ? Stray::StrayKind::library
                      : is_code ? Stray::StrayKind::program
                                : Stray::StrayKind::file;
    if (const fs::path own = counterpart(path, slot_, checkout_); is_file(own)) {
      return have_same_content(path, own) ? std::nullopt : std::optional(Stray{kind, path, own});
    }
    // Where the slot's own was used too, the other served some tool, such as the shell.
    std::vector<fs::path> candidates = namesakes_[lookup_name(path)];
    const bool of_system = process::is_system_file(path.native());
    std::erase_if(candidates, [&](const fs::path& own) {
      return !is_file(own) || !may_stand_for(own, path) || is_staged(own) ||
             (is_shared && coverage(own, path) <= (of_system ? least_coverage : 0));
    });
    const auto is_same = [&](const fs::path& own) { return have_same_content(path, own); };
    if (candidates.empty() || own_names_.contains(lookup_name(path)) || std::ranges::any_of(candidates, is_same)) {
      return std::nullopt;
    }
    const auto own = std::ranges::find_if(candidates, [&](const fs::path& candidate) {
      return is_shared ? !of_system || was_built(candidate)
                       : is_code && was_built(candidate) && ::access(candidate.c_str(), X_OK) == 0 &&
                             !(of_system && ran_own_program_);
    });
    if (own != candidates.end()) {
      // What may be a mock is never put in the other's place.
      return Stray{is_shared && coverage(*own, path) <= least_coverage ? Stray::StrayKind::file : kind, path, *own};
    }
    return !of_system && is_from_repository(path, repository_) ? std::optional(Stray{kind, path, candidates.front()})
                                                               : std::nullopt;
  }

  fs::path slot_;
  const git::Repository& repository_;
  std::string checkout_;
  StagedBinaries staged_;
  std::map<fs::path, std::set<fs::path>> packages_;  ///< With those of their modules that were imported.
  std::map<fs::path, bool> others_;                  ///< With whether each was run or loaded.
  std::set<std::string> own_names_;
  bool ran_own_program_ = false;
  FilesByName namesakes_;
  std::vector<Stray> strays_;
};

}  // namespace

std::vector<Stray> find_strays(const process::FileUses& uses, const fs::path& slot, const git::Repository& repository) {
  return StraySearch(uses, slot, repository).run();
}

}  // namespace cubisect::workspace
