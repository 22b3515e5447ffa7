#pragma once

#include <string>
#include <vector>

#include "db/store.hpp"
#include "harness/model/finding.hpp"

namespace cubisect::db {

/// Adds or updates the finding at this commit, and returns its id. With an `id`, that finding moves to this commit and
/// keeps its id, unless the commit has a finding already, which takes its place.
/// An accepted finding keeps its state and its note. From another line, one of the main line is never moved or fixed.
std::string save_finding(Store& store, const Finding& finding);

/// False where there is no such finding.
[[nodiscard]] bool accept_finding(Store& store, const std::string& id, const std::string& note);

/// Notes that the nightly job of the store's line has raised it.
void mark_raised(Store& store, const std::string& id);

/// Of all series: in the order of the store's line, then those off it by date.
[[nodiscard]] std::vector<Finding> read_findings(const Store& store);

}  // namespace cubisect::db
