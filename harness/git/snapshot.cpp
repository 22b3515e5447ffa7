#include "harness/git/snapshot.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <climits>
#include <set>

#include "flags/dependency.hpp"
#include "harness/base/error.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/patch.hpp"
#include "harness/git/path_filter.hpp"

namespace cubisect::git {
namespace {

namespace fs = std::filesystem;
using FileMap = std::map<std::string, Snapshot::File>;

/// A few crafted trees that share their subtrees can stand for billions of files.
constexpr std::size_t most_entries = 2'000'000;
constexpr std::size_t longest_path = PATH_MAX / 2;

bool is_safe_name(const std::string& name) {
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         strcasecmp(name.c_str(), ".git") != 0 && name.find('/') == std::string::npos &&
         name.find('\0') == std::string::npos;
}

Snapshot::FileKind kind_of(int mode) {
  if (mode == GIT_FILEMODE_LINK) {
    return Snapshot::FileKind::link;
  }
  return mode == GIT_FILEMODE_BLOB_EXECUTABLE ? Snapshot::FileKind::executable : Snapshot::FileKind::file;
}

/// Lists a commit's files, and those of its submodules.
class FileLister {
 public:
  FileLister(const Repository& repository, const std::vector<std::string>& globs, bool submodules)
      : repository_(repository), filter_(globs), submodules_(submodules) {}

  FileMap list(const std::string& commit, const std::vector<Mount>& mounts) && {
    const Checkout top{repository_.objects(), commit, ""};
    add_tree(top, top.objects.tree_of(commit), "", false);
    for (const Mount& mount : mounts) {
      add_mount(mount);
    }
    return std::move(files_);
  }

 private:
  struct Checkout {
    const Objects& objects;
    std::string commit;
    std::string prefix;  ///< Empty, or a submodule's path and a slash.
  };

  void add_mount(const Mount& mount) {
    const std::string folder = fs::path(mount.path).parent_path();
    if (files_.contains(folder)) {
      throw SnapshotError(fmt::format("the commit has a file {}, where its dependencies go", folder));
    }
    const Objects& modules = repository_.objects().submodules();
    FileLister own(repository_, mount.globs, submodules_);
    own.clone_ = mount.clone;
    own.add_tree({modules, mount.commit, ""}, modules.tree_of(mount.commit), "", false);
    for (auto& [path, file] : own.files_) {
      file.in_submodule = true;
      files_[mount.path + '/' + path] = std::move(file);
    }
  }

  void add_tree(const Checkout& checkout, const std::string& tree, const std::string& prefix, bool whole) {
    std::set<std::string> names;
    for (TreeEntry& entry : checkout.objects.entries(tree)) {
      std::string path = prefix + entry.name;
      if (!is_safe_name(entry.name) || !names.insert(entry.name).second || path.size() > longest_path) {
        throw SnapshotError(fmt::format("the commit's tree has the unsafe entry \"{:.200}\"", path));
      }
      if (++entries_ > most_entries) {
        throw SnapshotError(fmt::format("the commit's tree has over {} entries", most_entries));
      }
      // What our own commits have there has been turned into mounts.
      if (entry.is_tree() && path + '/' == flags::dependency_folder) {
        continue;
      }
      const bool taken = whole || filter_.takes(path);
      if (entry.is_blob()) {
        if (taken) {
          files_[std::move(path)] = {kind_of(entry.mode), std::move(entry.id), !checkout.prefix.empty()};
        }
      } else if (taken || filter_.may_take_below(path)) {
        if (entry.is_tree()) {
          add_tree(checkout, entry.id, path + "/", whole || filter_.takes_all(path));
        } else {
          add_submodule(checkout, entry.id, path, whole || filter_.takes_all(path));
        }
      }
    }
  }

  void add_submodule(const Checkout& parent, const std::string& commit, const std::string& path, bool whole) {
    if (submodules_) {
      const Objects& modules = repository_.objects().submodules();
      if (modules.has(commit)) {
        return add_tree({modules, commit, path + "/"}, modules.tree_of(commit), path + "/", whole);
      }
      // One that .gitmodules does not list cannot be fetched, and git leaves it empty too.
      const auto list = parent.objects.find(parent.commit, ".gitmodules");
      if (list && list->is_blob() &&
          parent.objects.content(list->id).find(path.substr(parent.prefix.size())) != std::string::npos) {
        refuse_missing(commit, path);
      }
    }
    if (whole || filter_.takes(path)) {
      files_[path] = {.kind = Snapshot::FileKind::empty_folder};
    }
  }

  [[noreturn]] void refuse_missing(const std::string& commit, const std::string& path) const {
    const std::string problem = fmt::format("submodule {} is at {:.8}, which no local copy has", path, commit);
    const std::string or_else = "; or leave it out with `checkout` or \"submodules\": false";
    if (!clone_.empty()) {
      throw Error(fmt::format("in the dependency {}, {}", clone_, problem),
                  "run `git submodule update --init --recursive` there, at a commit that has it" + or_else);
    }
    if (git_repository_is_bare(repository_.objects().handle()) != 0) {
      throw Error(problem, "use a clone made with `git clone --recurse-submodules`" + or_else);
    }
    const fs::path copy = repository_.root() / path;
    if (fs::exists(copy / ".git")) {
      throw SnapshotError(fmt::format("{}\n  run `git fetch origin {}` in {}{}", problem, commit, path, or_else));
    }
    // Never initialised: every commit would fail alike, and none is to blame.
    if (fs::is_directory(copy) && fs::is_empty(copy)) {
      throw Error(problem, "run `git submodule update --init --recursive`" + or_else);
    }
    throw SnapshotError(
        fmt::format("{}\n  check out a commit that has it, and run `git submodule update --init --recursive` once{}",
                    problem, or_else));
  }

  const Repository& repository_;
  PathFilter filter_;
  bool submodules_;
  std::string clone_;  ///< Where the files are those of a mount.
  std::size_t entries_ = 0;
  FileMap files_;
};

std::pair<FileMap::iterator, FileMap::iterator> below(FileMap& files, const std::string& folder) {
  return {files.lower_bound(folder + '/'), files.lower_bound(folder + static_cast<char>('/' + 1))};
}

}  // namespace

Snapshot::Snapshot(const Repository& repository, const std::string& commit, const std::vector<std::string>& globs,
                   bool submodules, const std::vector<Mount>& mounts)
    : repository_(repository),
      commit_(commit),
      files_(FileLister(repository, globs, submodules).list(commit, mounts)) {}

std::string Snapshot::content(const File& file) const {
  if (file.text) {
    return *file.text;
  }
  Objects& objects = repository_.objects();
  return (file.in_submodule ? objects.submodules() : objects).content(file.id);
}

void Snapshot::put(const std::string& path, FileKind kind, std::string text) {
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    if (!is_safe_name(path.substr(start, end - start)) || path.size() > longest_path) {
      throw SnapshotError(fmt::format("the path \"{:.200}\" is unsafe", path));
    }
    if (const auto above = files_.find(path.substr(0, end)); above != files_.end()) {
      if (end < path.size() && above->second.kind != FileKind::empty_folder) {
        throw SnapshotError(fmt::format("{} would lie below the file or link {}", path, above->first));
      }
      files_.erase(above);
    }
    start = end + 1;
  }
  const auto [first, last] = below(files_, path);
  files_.erase(first, last);
  std::string id = object_id(GIT_OBJECT_BLOB, text);
  files_[path] = {.kind = kind, .id = std::move(id), .text = std::move(text)};
}

void Snapshot::link(const std::string& path, const std::string& target) {
  put((fs::path(path) / "").lexically_normal().parent_path(), FileKind::link, target);
}

void Snapshot::apply_patch(const std::string& patch) {
  for (const FilePatch& change : parse_patch(patch)) {
    FileKind kind = FileKind::file;
    std::string text;
    if (!change.from.empty()) {
      const auto old = files_.find(change.from);
      if (old == files_.end() || old->second.kind == FileKind::empty_folder) {
        throw SnapshotError(fmt::format("it changes {}, which is not among the files checked out", change.from));
      }
      kind = old->second.kind;
      text = content(old->second);
      if (!change.is_copy) {
        files_.erase(old);
      }
    }
    text = apply_hunks(change, text);
    if (change.to.empty()) {
      if (!text.empty()) {
        throw SnapshotError(fmt::format("it removes {}, which holds other lines", change.from));
      }
      continue;
    }
    if (const auto [first, last] = below(files_, change.to); first != last || files_.contains(change.to)) {
      throw SnapshotError(fmt::format("it adds {}, which is there already", change.to));
    }
    if (change.mode) {
      kind = kind_of(static_cast<int>(std::strtol(change.mode->c_str(), nullptr, 8)));
    }
    put(change.to, kind, std::move(text));
  }
}

std::optional<fs::path> Snapshot::lfs_object(const std::string& path, const std::string& content) const {
  constexpr std::string_view start = "version https://git-lfs.github.com/spec/v1\noid sha256:";
  constexpr std::size_t digits = 64;
  if (!content.starts_with(start) ||
      content.find_first_not_of("0123456789abcdef", start.size()) != start.size() + digits) {
    return std::nullopt;
  }
  const std::string id = content.substr(start.size(), digits);
  Objects& objects = repository_.objects();
  std::vector<fs::path> stores{objects.common_dir() / objects.config("lfs.storage").value_or("lfs")};
  for (const fs::path& git_dir : objects.submodule_git_dirs()) {
    stores.push_back(git_dir / "lfs");
  }
  for (const fs::path& store : stores) {
    fs::path object = store / "objects" / id.substr(0, 2) / id.substr(2, 2) / id;
    if (fs::is_regular_file(object)) {
      return object;
    }
  }
  throw SnapshotError(
      fmt::format("{} is in Git LFS, and the local store lacks this version of it\n"
                  "  run `git lfs fetch --all`, or leave it out with `checkout`",
                  path));
}

}  // namespace cubisect::git
