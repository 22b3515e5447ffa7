#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include "harness/git/commit_graph.hpp"

namespace cubisect::git {

class Objects;

/// The revision that names the files on disk: a commit on top of HEAD that exists only in our memory.
inline constexpr std::string_view worktree_revision = "WORKTREE";

struct CommitInfo {
  std::string hash;
  std::vector<std::string> parents;
  std::int64_t time = 0;  ///< When it was committed, in seconds since 1970.
  std::string date;       ///< The same as `2026-03-01T12:00:00Z`.
  std::string subject;
  std::string message;
};

/// `REV`, `A..B` or `A...B`, resolved.
struct RevisionRange {
  std::optional<std::string> base;   ///< A; for `A...B` the merge base; none for a single revision.
  std::string tip;                   ///< B, or the single revision.
  std::vector<std::string> commits;  ///< The first-parent line, oldest first, without the base. Never empty.
};

struct Tag {
  std::string name;
  std::string commit;
};

struct SubmoduleBump {
  std::string path;
  std::string before;
  std::string after;
  std::optional<std::size_t> commits;  ///< How many `before..after` holds; none when no local copy has both.
};

/// The web page of a remote, without credentials; none for one on disk.
[[nodiscard]] std::optional<std::string> to_web_url(std::string url);

/// The user's repository, which is only ever read. Commits are full hashes. Faults are Errors.
/// Queries fill caches, so one Repository serves one thread.
class Repository {
 public:
  /// Opens the repository that holds `folder`, or the bare one that it is.
  explicit Repository(const std::filesystem::path& folder);
  Repository(Repository&&) noexcept;
  Repository& operator=(Repository&&) noexcept;
  ~Repository();

  /// The top of the working tree, or a bare repository's own folder. Absolute, with no slash at the end.
  [[nodiscard]] std::filesystem::path root() const;
  /// The root's name without `.git`; linked worktrees share that of their main one.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_shallow() const;
  /// Throws for a partial clone, which can be read but lacks the files of old commits.
  void require_all_files() const;

  /// The commit that git would take `revision` for, or WORKTREE's.
  [[nodiscard]] std::string resolve(const std::string& revision) const;
  /// None for a revision that is unknown. One that is ambiguous still throws.
  [[nodiscard]] std::optional<std::string> try_resolve(const std::string& revision) const;
  /// Whether `commit` came from resolving WORKTREE, and so means nothing to git or to a later process.
  [[nodiscard]] bool is_worktree(const std::string& commit) const;

  /// An end that is left out is HEAD. A reversed or empty range throws.
  [[nodiscard]] RevisionRange range(const std::string& text) const;
  /// As `range`, but every commit in it, merged branches included, parents before children.
  [[nodiscard]] std::vector<std::string> all_commits(const std::string& text) const;

  /// The graph, grown to hold `tips` and all their ancestors. The reference stays good as it grows.
  const CommitGraph& graph(const std::vector<std::string>& tips) const;  // NOLINT(modernize-use-nodiscard)
  /// A commit is its own ancestor. Throws where the answer lies beyond the cut of a shallow clone.
  [[nodiscard]] bool is_ancestor(const std::string& ancestor, const std::string& descendant) const;
  /// Throws for unrelated histories.
  [[nodiscard]] std::string merge_base(const std::string& one, const std::string& other) const;

  [[nodiscard]] CommitInfo info(const std::string& commit) const;
  /// Those that name commits, sorted by name.
  [[nodiscard]] std::vector<Tag> tags() const;
  /// The branch that a revision such as `HEAD`, `main` or `origin/main` is. One of `origin` goes by its local name.
  [[nodiscard]] std::optional<std::string> branch_named(const std::string& revision) const;

  /// The tips of the local and remote branches, by such names.
  [[nodiscard]] std::multimap<std::string, std::string> branches() const;

  /// Such as `https://github.com/acts-project/traccc`, without credentials; none for a remote on disk.
  [[nodiscard]] std::optional<std::string> web_url() const;

  /// Whether `path` is a file, link or folder of the commit.
  [[nodiscard]] bool file_exists(const std::string& commit, const std::string& path) const;
  [[nodiscard]] std::optional<std::string> file_text(const std::string& commit, const std::string& path) const;
  /// Paths added, removed or changed, sorted.
  [[nodiscard]] std::vector<std::string> changed_files(const std::string& before, const std::string& after) const;
  /// Equal for the same edit wherever it is applied, as `git patch-id` is. Empty where the two commits do not differ.
  [[nodiscard]] std::string patch_id(const std::string& before, const std::string& after) const;

  /// The text files that hold `word` with no letter, digit or underscore next to it. See also TextSearch.
  [[nodiscard]] std::vector<std::string> files_mentioning(const std::string& commit, const std::string& word) const;
  [[nodiscard]] std::vector<SubmoduleBump> submodule_bumps(const std::string& before, const std::string& after) const;
  /// The commit of the submodule at `path`, which may be a nested one.
  [[nodiscard]] std::optional<std::string> submodule_at(const std::string& commit, const std::string& path) const;
  /// The local copy of a submodule that has both of these commits.
  [[nodiscard]] std::optional<Repository> submodule_with(const std::string& one, const std::string& other) const;

  /// Equal for commits whose files under `paths` (see PathFilter) are equal. It is the tree's id when there are no
  /// globs, and also when they match nothing, so that a mistyped one cannot make all commits look alike.
  [[nodiscard]] std::string content_key(const std::string& commit, const std::vector<std::string>& paths) const;

  /// For the other files of this folder.
  [[nodiscard]] Objects& objects() const;

 private:
  struct OpenRepository;
  explicit Repository(std::unique_ptr<OpenRepository> state);

  std::unique_ptr<OpenRepository> state_;
};

}  // namespace cubisect::git
