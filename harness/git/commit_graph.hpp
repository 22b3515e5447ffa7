#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace cubisect::git {

/// Who descends from whom. Pure: it is handed its commits. Asking about one that was never added throws
/// std::out_of_range. Queries fill a cache, so one graph serves one thread.
class CommitGraph {
 public:
  struct GraphNode {
    std::string commit;
    std::vector<std::string> parents;  ///< The first parent first.
  };

  /// Adds commits, given in any order. A parent that is neither among them nor known already is left out.
  void add(const std::vector<GraphNode>& nodes);

  [[nodiscard]] bool contains(const std::string& commit) const { return index_.contains(commit); }
  [[nodiscard]] std::size_t size() const { return commits_.size(); }
  [[nodiscard]] std::vector<std::string> parents(const std::string& commit) const;

  /// A commit is its own ancestor. The first question about an `ancestor` walks the graph; later ones read a bit.
  [[nodiscard]] bool is_ancestor(const std::string& ancestor, const std::string& descendant) const;

  /// `git rev-list --reverse --first-parent base..tip`; without a base, from the root.
  [[nodiscard]] std::vector<std::string> first_parent_line(const std::optional<std::string>& base,
                                                           const std::string& tip) const;

  /// Every commit of `base..tip`, parents before children; without a base, from the roots.
  [[nodiscard]] std::vector<std::string> all_commits(const std::optional<std::string>& base,
                                                     const std::string& tip) const;

  /// A common ancestor from which no other descends; none for unrelated histories.
  [[nodiscard]] std::optional<std::string> merge_base(const std::string& one, const std::string& other) const;

 private:
  /// Parents have lower indexes than their children, so one pass in either direction is a walk.
  using Index = std::uint32_t;

  void append(const GraphNode& node);
  [[nodiscard]] std::vector<bool> ancestors(const std::optional<std::string>& commit) const;

  std::vector<std::string> commits_;
  std::vector<std::vector<Index>> parents_;
  std::unordered_map<std::string, Index> index_;
  mutable std::unordered_map<Index, std::vector<bool>> descendants_;
};

}  // namespace cubisect::git
