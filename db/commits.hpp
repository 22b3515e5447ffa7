#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/run.hpp"

namespace cubisect::db {

/// Stores or refreshes commits. Storing a run or a failure does this for its own commit.
void add_commits(Store& store, std::span<const Commit> commits);

/// What is known about the last commit of a line.
enum class LineEnd {
  anywhere,  ///< It may be an old commit: if it is on the stored branch, what follows it stays.
  tip,       ///< It is the branch's tip: what followed it was pushed away.
};

/// Sets `position` and `on_branch` for all commits, whether stored before or after. `line` holds the hashes of the
/// whole first-parent line, oldest first. Where it forks from the stored branch, it replaces the rest of that.
/// Positions that both share never move, and only the difference is written.
void set_branch(Store& store, std::span<const std::string> line, LineEnd end = LineEnd::anywhere);

/// False until `set_branch` has been called: a command other than a sweep should then offer its own line.
[[nodiscard]] bool has_branch(const Store& store);

/// The stored commits with this tag or, failing that, whose hash starts like this.
[[nodiscard]] std::vector<Commit> find_commits(const Store& store, const std::string& tag_or_prefix);

/// Of the commits that have a result, the last on the branch or, if none is on it, the newest.
[[nodiscard]] std::optional<Commit> newest_measured_commit(const Store& store);

}  // namespace cubisect::db
