#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cubisect::search {

/// A full hash.
using Hash = std::string;

/// What the recipe makes of a commit, for one benchmark. The keys are only ever tested for equality.
struct CommitKeys {
  bool skipped = false;  ///< By a rule.
  std::string content;   ///< The files that matter: the tree, or its part under the recipe's `paths`.
  std::string plan;      ///< The Plan, with nothing in it that is the commit's own, such as its hash.
  std::string workload;  ///< The cases of the `changes_workload` rules that hold.

  bool operator==(const CommitKeys&) const = default;
};

/// The hint for a step that sweeps have seen, which the commits that may hold it share. It outweighs all that files
/// say.
inline constexpr double weight_of_stored_step = 10'000;

/// All that a search knows of the repository. Answers must not change during a search, which remembers the costly ones.
class Ancestry {
 public:
  virtual ~Ancestry() = default;

  /// The first parent first.
  [[nodiscard]] virtual std::vector<Hash> parents(const Hash& commit) const = 0;

  /// `git rev-list --first-parent --reverse base..tip`: oldest first, without `base` or any ancestor of it.
  [[nodiscard]] virtual std::vector<Hash> first_parent_line(const Hash& base, const Hash& tip) const = 0;

  /// None for unrelated histories.
  [[nodiscard]] virtual std::optional<Hash> merge_base(const Hash& one, const Hash& other) const = 0;

  [[nodiscard]] virtual CommitKeys facts(const Hash& commit) const = 0;

  /// The commits that this one's message says it reverts, or those of the commits that it merges.
  [[nodiscard]] virtual std::vector<Hash> reverts(const Hash& commit) const = 0;

  /// Whether the patch of `later` is that of `earlier`, backwards.
  [[nodiscard]] virtual bool is_inverse(const Hash& later, const Hash& earlier) const = 0;

  /// For each commit, how likely it is to have moved the metric: 0 for no reason to think so, 1 for touching its files,
  /// more for a step in a stored sweep. Only proportions count. Empty where there is no hint.
  /// A resumed search retraces its steps only if it gets the same hints, so take none from a bisect's own runs.
  [[nodiscard]] virtual std::vector<double> hints(const std::string& metric,
                                                  const std::vector<Hash>& commits) const = 0;
};

}  // namespace cubisect::search
