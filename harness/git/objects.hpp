#pragma once

#include <git2.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// The seam to libgit2, for this folder's own use. Ids are full hexadecimal hashes.

namespace cubisect::git {

template <typename T>
using Handle = std::unique_ptr<T, void (*)(T*)>;

/// libgit2's words for its last fault.
[[nodiscard]] std::string last_fault();
/// Throws an Error for a negative status.
void check(int status);

/// Calls a libgit2 function that makes an object, and owns the result.
template <typename T, typename Make, typename... Arguments>
[[nodiscard]] Handle<T> acquire(void (*free)(T*), Make make, Arguments... arguments) {
  T* made = nullptr;
  check(make(&made, arguments...));
  return {made, free};
}

[[nodiscard]] std::string to_hex(const git_oid& id);
[[nodiscard]] git_oid to_oid(const std::string& hex);
[[nodiscard]] std::string object_id(git_object_t type, std::string_view content);

struct TreeEntry {
  std::string name;
  git_filemode_t mode = GIT_FILEMODE_UNREADABLE;
  std::string id;

  [[nodiscard]] bool is_tree() const { return mode == GIT_FILEMODE_TREE; }
  [[nodiscard]] bool is_submodule() const { return mode == GIT_FILEMODE_COMMIT; }
  [[nodiscard]] bool is_blob() const { return !is_tree() && !is_submodule() && !id.empty(); }
  bool operator==(const TreeEntry&) const = default;
};

/// A repository's objects, with a layer in memory on top for those that we make.
class Objects {
 public:
  explicit Objects(Handle<git_repository> repository);

  [[nodiscard]] git_repository* handle() const { return repository_.get(); }
  /// The git directory that linked worktrees share.
  [[nodiscard]] std::filesystem::path common_dir() const;
  [[nodiscard]] std::optional<std::string> config(const std::string& key) const;
  /// Throws if this is a partial clone.
  void require_all() const;

  [[nodiscard]] bool has(const std::string& id) const;
  [[nodiscard]] Handle<git_commit> commit(const std::string& id) const;
  [[nodiscard]] std::string tree_of(const std::string& commit) const;
  [[nodiscard]] Handle<git_tree> tree(const std::string& id) const;
  /// None for an empty id.
  [[nodiscard]] std::vector<TreeEntry> entries(const std::string& tree) const;
  [[nodiscard]] std::optional<TreeEntry> find(const std::string& commit, const std::string& path) const;
  [[nodiscard]] std::string content(const std::string& id) const;
  [[nodiscard]] std::size_t size(const std::string& id) const;

  /// Keeps an object in memory, and returns its id.
  std::string remember(git_object_t type, std::string_view content);
  /// Writes what that commit needs of those as loose objects.
  void write_remembered(const std::filesystem::path& objects_dir, const std::string& commit) const;

  /// The objects of all local copies of submodules, nested ones too, as one store. An id names its content, so it
  /// does not matter which copy has it, nor what the submodule was called at the time.
  [[nodiscard]] Objects& submodules();
  [[nodiscard]] const std::vector<std::filesystem::path>& submodule_git_dirs();
  /// Counts that repository, and its submodules, among those copies.
  void add_clone(const std::filesystem::path& folder);

 private:
  void check_read(int status) const;

  Handle<git_repository> repository_;
  Handle<git_odb> odb_;
  git_odb_backend* memory_ = nullptr;  ///< Owned by odb_.
  std::set<std::string> remembered_;
  std::unique_ptr<Objects> submodules_;
  std::optional<std::vector<std::filesystem::path>> submodule_git_dirs_;
  std::set<std::filesystem::path> clones_;
};

/// Opens the repository that holds `folder`, or says why it cannot be, and what cures that.
[[nodiscard]] Handle<git_repository> open_repository(const std::filesystem::path& folder);

}  // namespace cubisect::git
