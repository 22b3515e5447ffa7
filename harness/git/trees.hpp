#pragma once

#include <string>
#include <unordered_map>
#include <vector>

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
  enum class Share { nothing, part, whole };
  Share share_of(const std::string& path);

  const Objects& objects_;
  PathFilter filter_;
  std::unordered_map<std::string, Share> shares_;        ///< By path.
  std::unordered_map<std::string, std::string> hashes_;  ///< By tree id and path.
};

/// A commit on top of HEAD with the working tree's edits and its untracked files that are not ignored, submodules'
/// included. It is kept in memory, and the same edits give the same hash.
[[nodiscard]] std::string commit_working_tree(Objects& objects);

}  // namespace cubisect::git
