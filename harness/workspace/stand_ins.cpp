#include "harness/workspace/stand_ins.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "flags/dependency.hpp"
#include "harness/process/files.hpp"
#include "harness/process/installation.hpp"
#include "harness/workspace/binary_copies.hpp"
#include "harness/workspace/likeness.hpp"
#include "harness/workspace/slot_files.hpp"
#include "harness/workspace/staged_binaries.hpp"

namespace cubisect::workspace {
namespace {

namespace fs = std::filesystem;
using process::FileUse;
using process::lies_in;

/// What a program says to include or import an installed file, after a slash. Of any other file, its own name.
std::string installed_name(const std::string& path) {
  static const RE2 installed(R"(.*(?:/include|-packages)(/.*))");
  std::string name;
  return RE2::FullMatch(path, installed, &name) ? name : path.substr(path.rfind('/'));
}

std::set<std::string> names_in(const std::set<fs::path>& sources) {
  std::set<std::string> names;
  for (const fs::path& source : sources) {
    names.merge(names_in_code(process::read_file(source)));
  }
  return names;
}

class StandInSearch {
 public:
  StandInSearch(const process::FileUses& uses, UsedBy user, const BuiltSlot& slot)
      : uses_(uses), in_build_(user == UsedBy::build), slot_(slot), folder_(slot.folder()) {
    const std::string ours = process::library_dir();
    std::set<std::string> names;
    for (const FileUse& use : uses) {
      const bool is_copy = may_be_copy(use);
      if (std::error_code unreadable; use.how == FileUse::How::found && lies_in(use.path, slot.places.source) &&
                                      fs::is_directory(use.path, unreadable)) {
        found_folders_.emplace_back(use.path);
      }
      if ((!is_copy && !may_be_binary(use)) || lies_in(use.path, ours) || !is_file(use.path) ||
          is_file(counterpart(use.path, folder_, slot.repository->root()))) {
        continue;
      }
      names.insert(lookup_name(use.path));
      if (is_copy) {
        copies_.insert(use.path);
      }
      if (may_be_binary(use)) {
        binaries_[use.path] = lineage_of(use.path);
      }
    }
    if (!in_build_) {
      follow_origins();
    }
    for (auto& [path, lineage] : binaries_) {
      std::erase_if(lineage.files, [](const std::string& name) { return !is_source_code(name); });
      names.insert(lineage.files.begin(), lineage.files.end());
    }
    namesakes_ = find_in_slot(folder_, names);
  }

  std::vector<StandIn> run() && {
    for (const std::string& path : copies_) {
      for (const fs::path& own : namesakes_[lookup_name(path)]) {
        if (is_file(own) && (!is_carried(own, folder_) || is_searched(own, path)) && is_passed_over(own, path)) {
          found_.push_back({{.used = path, .own = own}, look_alike(path, own)});
        }
      }
    }
    for (const auto& [path, lineage] : binaries_) {
      // The run is given the slot's library or program of that name, whichever a build loaded to list its tests.
      if ((in_build_ && library_name(path).empty()) || namesakes_[lookup_name(path)].empty() ||
          copied_in_.contains(path)) {
        add_sources(path, sources_of(path, lineage));
      }
    }
    if (!in_build_) {
      for (StandIn& copy : find_binary_copies(uses_, trail_, folder_)) {
        copy.is_rewritten = has(FileUse::How::written, copy.stray.used);
        found_.push_back(std::move(copy));
      }
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool has(FileUse::How how, const std::string& path) const {
    return std::ranges::binary_search(uses_, FileUse{how, path});
  }

  void add_sources(const std::string& binary, const std::set<fs::path>& sources) {
    const auto known_by = std::ranges::max_element(sources, {}, [&](const fs::path& own) {
      return std::pair(is_translation_unit(own), bundle_of(own, folder_) == slot_.places.source);
    });
    for (const fs::path& own : sources) {
      found_.push_back({.stray = {.used = binary, .own = own},
                        .is_rewritten = has(FileUse::How::written, binary),
                        .known_by = *known_by});
    }
  }

  /// Equal code is not enough here: the slot may have compiled the very version that is installed.
  void follow_origins() {
    trail_ = BuildTrail::read(folder_);
    const StagedBinaries staged(trail_);
    for (const FileUse& use : uses_) {
      if (use.how != FileUse::How::loaded || !lies_in(use.path, folder_.native())) {
        continue;
      }
      if (const fs::path origin = staged.origin_of(use.path); !origin.empty() && have_same_content(use.path, origin)) {
        binaries_[origin] = lineage_of(origin);
        copied_in_.insert(origin);
      }
    }
  }

  [[nodiscard]] bool may_be_copy(const FileUse& use) const {
    if (has(FileUse::How::written, use.path)) {
      return false;
    }
    // Python only looks at the date of a source that it has compiled before.
    if (use.path.ends_with(".py")) {
      return use.how != FileUse::How::missed && use.path.find("-packages/") != std::string::npos;
    }
    // A linker also opens the system's shared libraries that others need.
    return use.how == FileUse::How::read &&
           (library_name(use.path).empty()
                ? is_source_code(use.path) || use.path.find("/include/") != std::string::npos
                : in_build_ && (use.path.ends_with(".a") || !process::is_system_file(use.path)));
  }

  /// Which of two shared libraries is loaded shows in the run, whichever was linked.
  [[nodiscard]] bool may_be_binary(const FileUse& use) const {
    const bool is_linked = use.how == FileUse::How::read && (use.path.ends_with(".o") || use.path.ends_with(".a"));
    return (is_linked || use.how == FileUse::How::loaded || use.how == FileUse::How::started ||
            (in_build_ && use.how == FileUse::How::written)) &&
           !process::is_system_file(use.path);
  }

  [[nodiscard]] std::vector<fs::path> own_files(FilesByName& files, const std::string& name) const {
    std::vector<fs::path> own = files[name];
    std::erase_if(own, [&](const fs::path& path) { return !is_file(path) || is_carried(path, folder_); });
    return own;
  }

  /// A project may prefer an installed header to the one that it carries. But if a compiler searched the folders of
  /// both, then the installed one only came first.
  [[nodiscard]] bool is_searched(const fs::path& carried, const fs::path& used) const {
    // The standard library's folder comes last, so it hides nothing.
    if (used.extension() == ".py" || !library_name(used).empty() ||
        used.native().find("/include/c++/") != std::string::npos) {
      return false;
    }
    fs::path name = used.filename();
    const auto leads_there = [&](const fs::path& folder) {
      std::error_code absent;
      return fs::equivalent(folder / name, carried, absent);
    };
    for (fs::path folder = used.parent_path(); folder.has_relative_path() && *name.begin() != "include";
         folder = folder.parent_path()) {
      if (has(FileUse::How::found, folder) && std::ranges::any_of(found_folders_, leads_there)) {
        return true;
      }
      name = folder.filename() / name;
    }
    return false;
  }

  [[nodiscard]] bool is_passed_over(const fs::path& own, const std::string& used) {
    const std::vector<fs::path>& all = namesakes_[lookup_name(used)];
    if (!library_name(used).empty()) {
      return used.ends_with(".a") ||
             std::ranges::all_of(all, [](const fs::path& library) { return library.extension() == ".a"; });
    }
    const std::string name = installed_name(used);
    const auto is_twin = [&](const fs::path& path) { return path.native().ends_with(name); };
    const auto was_read = [&](const fs::path& path) { return has(FileUse::How::read, path); };
    // A library such as libcu++ has its own versions of the system's headers, and means both to be used.
    const bool is_others = (is_carried(own, folder_) && was_read(own)) ||
                           own.native().starts_with(slot_.places.source + '/' + std::string(flags::dependency_folder));
    if (is_others && !is_twin(own) && own.parent_path().filename() != fs::path(used).parent_path().filename()) {
      return false;
    }
    const bool is_committed = lies_in(own.native(), slot_.places.source);
    // A trail does not tell what a build read in its own folder.
    const bool may_be_read = in_build_ && !is_committed;
    if (used.ends_with(".py")) {
      std::error_code unreadable;
      return is_twin(own) && !may_be_read &&
             !fs::exists(own.native().substr(0, own.native().size() - name.size()) + "/__init__.py", unreadable) &&
             std::ranges::none_of(all, [&](const fs::path& path) {
               return is_twin(path) && (was_read(path) || has(FileUse::How::found, path));
             });
    }
    // Projects keep copies of the system's headers, such as getopt.h or zlib.h, for platforms that lack them.
    static const RE2 common_header(R"(/usr/include/((\w+-linux-\w+/)?(sys/)?)[^/]+)");
    static const RE2 main_folder(R"((source|build)(/include|/src|/lib)?)");
    if (RE2::FullMatch(used, common_header) &&
        !RE2::FullMatch(own.parent_path().lexically_relative(folder_).native(), main_folder)) {
      return false;
    }
    if (!may_be_read && (in_build_ ? !was_read(own) : std::ranges::none_of(all, was_read))) {
      return true;
    }
    // Another step may read the slot's, if only to copy it. Then it takes more to tell a copy from a relative.
    return (is_committed && is_from_repository(used, *slot_.repository)) ||
           (is_twin(own) && process::read_file(own).find("include_next") == std::string::npos);
  }

  /// With their headers. Empty unless the slot has most of the binary's source files, and those name most of its
  /// functions. What the project only carries counts neither way.
  [[nodiscard]] std::set<fs::path> sources_of(const fs::path& binary, const Lineage& lineage) {
    std::set<fs::path> sources;
    std::set<fs::path> carried;
    int lead = 0;
    for (const std::string& file : lineage.files) {
      if (const std::vector<fs::path> own = own_files(namesakes_, file); !own.empty()) {
        sources.insert(own.begin(), own.end());
        ++lead;
      } else if (namesakes_[file].empty()) {
        --lead;
      } else {
        carried.insert(namesakes_[file].begin(), namesakes_[file].end());
      }
    }
    if (lead <= 0) {
      return {};
    }
    const std::set<fs::path> committed = with_headers(folder_, sources);
    sources.insert(committed.begin(), committed.end());
    const std::set<std::string> names = names_in(sources);
    const std::set<std::string> carried_names = names_in(carried);
    const std::size_t known = count_shared(lineage.functions, names);
    const auto unknown =
        static_cast<std::size_t>(std::ranges::count_if(lineage.functions, [&](const std::string& name) {
          return !names.contains(name) && !carried_names.contains(name);
        }));
    // A program's `main` is not among its functions.
    const bool is_theirs =
        known + unknown == 0
            ? std::ranges::any_of(sources, [&](const fs::path& own) { return own.stem() == binary.stem(); })
            : known > unknown;
    return is_theirs ? committed : std::set<fs::path>();
  }

  const process::FileUses& uses_;
  bool in_build_;
  const BuiltSlot& slot_;
  fs::path folder_;
  std::vector<fs::path> found_folders_;  ///< Of the source. A compiler looks at each folder that it is to search.
  std::set<std::string> copies_;
  std::map<std::string, Lineage> binaries_;
  BuildTrail trail_;
  std::set<std::string> copied_in_;
  FilesByName namesakes_;
  std::vector<StandIn> found_;
};

}  // namespace

std::vector<StandIn> find_stand_ins(const process::FileUses& uses, UsedBy user, const BuiltSlot& slot) {
  return StandInSearch(uses, user, slot).run();
}

}  // namespace cubisect::workspace
