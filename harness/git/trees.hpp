#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "harness/git/mount.hpp"
#include "harness/git/objects.hpp"
#include "harness/git/path_filter.hpp"

namespace cubisect::git {

/// A file, link or submodule that differs. The side that lacks it has an empty id.
struct Difference {
  std::string path;
  TreeEntry before;
  TreeEntry after;
};

/// Sorted by path. Folders that are equal are not read.
[[nodiscard]] std::vector<Difference> compare_trees(const Objects& objects, const std::string& before,
                                                    const std::string& after);

/// Hashes the part of a tree that some globs take, reading each version of a folder once.
class PartialHasher {
 public:
  PartialHasher(const Objects& objects, const std::vector<std::string>& globs) : objects_(objects), filter_(globs) {}

  /// Empty if the globs take nothing.
  std::string hash(const std::string& tree, const std::string& prefix = "");

 private:
  /// With `most`, the path itself is taken, but perhaps not all below it.
  enum class Share { nothing, part, most, whole };
  Share share_of(const std::string& path);

  const Objects& objects_;
  PathFilter filter_;
  std::unordered_map<std::string, Share> shares_;        ///< By path.
  std::unordered_map<std::string, std::string> hashes_;  ///< By tree id and path.
};

/// Looks up many paths in one commit. Where a link or a submodule is on the way, that stands for all below it.
class TreeReader {
 public:
  TreeReader(const Objects& objects, const std::string& commit);
  /// This one goes on into the mounts, and into the submodules that a local copy has.
  TreeReader(Objects& objects, const std::string& commit, const std::vector<Mount>& mounts);

  // Each is empty for a path that is not there. The empty path is the root.
  [[nodiscard]] std::string kind_of(const std::string& path);
  /// Of a folder, only that it is one.
  [[nodiscard]] std::string content_of(const std::string& path);
  [[nodiscard]] std::string names_in(const std::string& path);

 private:
  const TreeEntry& find(const std::string& path);

  [[nodiscard]] std::vector<TreeEntry> entries_of(const TreeEntry& folder) const;

  const Objects& objects_;
  const Objects* modules_ = nullptr;
  std::unordered_map<std::string, TreeEntry> entries_;  ///< By path.
  std::unordered_set<std::string> read_;
};

/// By path. An entry with an empty id is a removal.
using TreeEdits = std::map<std::string, TreeEntry>;

/// The id of `tree` with the edits made, kept in memory; empty if nothing is left of a folder.
[[nodiscard]] std::string edit_tree(Objects& store, const std::string& tree, const TreeEdits& edits,
                                    bool is_root = true);

/// A commit that is kept in memory, and has its parent's time, so that its hash is the same on any day.
[[nodiscard]] std::string commit_on(Objects& store, const std::string& parent, const std::string& tree,
                                    const char* subject);

/// A commit on top of HEAD with the working tree's edits and its untracked files that are not ignored, submodules'
/// included. It is kept in memory, and the same edits give the same hash.
[[nodiscard]] std::string commit_working_tree(Objects& objects);

}  // namespace cubisect::git
