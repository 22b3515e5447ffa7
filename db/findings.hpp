#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/finding.hpp"
#include "harness/model/run.hpp"

namespace cubisect::db {

/// The id that a new change at this commit gets in any database, unless a change that has moved on still has it.
[[nodiscard]] std::string finding_id(const Series& series, const std::string& commit);

/// Adds or updates the change at this commit, and returns its id. With an `id`, that change moves to this commit and
/// keeps its id, unless the commit has a change already, which takes its place.
/// An accepted change keeps its state and its note.
std::string save_finding(Store& store, const Finding& change);

/// False where there is no such change.
[[nodiscard]] bool accept_finding(Store& store, const std::string& id, const std::string& note);

/// Of all series: in branch order, then those off the branch by date.
[[nodiscard]] std::vector<Finding> read_findings(const Store& store);

/// How far `sweep --new` has come in one series.
struct LastSweep {
  std::string tip;
  UnixTime time = 0;
};

void set_last_sweep(Store& store, const Series& series, const LastSweep& sweep);
[[nodiscard]] std::optional<LastSweep> find_last_sweep(const Store& store, const Series& series);

}  // namespace cubisect::db
