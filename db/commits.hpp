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

/// The stored commits with this tag or, failing that, whose hash starts like this.
[[nodiscard]] std::vector<Commit> find_commits(const Store& store, const std::string& tag_or_prefix);

/// Of the commits that have a result, the last on the branch or, if none is on it, the newest.
[[nodiscard]] std::optional<Commit> newest_measured_commit(const Store& store);

}  // namespace cubisect::db
