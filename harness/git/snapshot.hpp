#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/git/mount.hpp"
#include "harness/git/repository.hpp"

namespace cubisect::git {

/// This commit cannot be laid out for a build, though others may be.
class SnapshotError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The files that a build of one commit gets, in memory. Every path is safe to create below an empty folder:
/// none has `..` or `.git` in it, and none lies below a file or link.
class Snapshot {
 public:
  enum class FileKind { file, executable, link, empty_folder };

  struct File {
    FileKind kind = FileKind::file;
    std::string id;  ///< Git's id of the content.
    bool in_submodule = false;
    std::optional<std::string> text;  ///< The content, where it is not the repository's.
  };

  /// `globs` choose the files (see PathFilter); none chooses all. Throws SnapshotError for an unsafe tree, and for
  /// a submodule's commit that no local copy has.
  Snapshot(const Repository& repository, const std::string& commit, const std::vector<std::string>& globs,
           bool submodules, const std::vector<Mount>& mounts = {});

  /// Applies a unified diff, as `git apply` would. Throws SnapshotError with the reason if it does not apply.
  void apply_patch(const std::string& patch);
  /// Puts a symbolic link in place of whatever is at `path`.
  void link(const std::string& path, const std::string& target);

  [[nodiscard]] const std::map<std::string, File>& files() const { return files_; }
  /// A link's content is its target.
  [[nodiscard]] std::string content(const File& file) const;
  /// If `content` is a Git LFS pointer, the file of the local store that it stands for; throws if that is missing.
  [[nodiscard]] std::optional<std::filesystem::path> lfs_object(const std::string& path,
                                                                const std::string& content) const;

  /// Fills the empty `folder` with a private git directory, with HEAD at the commit, for builds that ask git.
  /// It borrows the repository's objects, and has a copy of its tags.
  void write_git_directory(const std::filesystem::path& folder, const std::filesystem::path& work_tree) const;

 private:
  void put(const std::string& path, FileKind kind, std::string text);

  const Repository& repository_;
  std::string commit_;
  std::map<std::string, File> files_;
};

}  // namespace cubisect::git
