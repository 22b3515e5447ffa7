#pragma once

#include <optional>
#include <vector>

#include "harness/git/split_diff.hpp"
#include "harness/investigate/bisect.hpp"
#include "harness/model/explanation.hpp"

namespace cubisect::investigate {

/// What a culprit comes to, once the submodules and pins that it moves are told from its own edits and searched:
/// an entry for each guilty part. One that moves none stays as it is. `request` gives the criteria and hints.
[[nodiscard]] std::vector<search::Culprit> guilty_parts(Experiment& experiment, const flags::Target& target,
                                                        const BisectRequest& request, const search::Culprit& culprit,
                                                        const db::Search& record);

/// Whether `inner` names a single commit, whose hunks can be tried.
[[nodiscard]] bool names_commit(const InnerPath& inner);

/// Of such parts, the one that changes most, if that is a single commit of a dependency.
[[nodiscard]] std::optional<search::Culprit> largest_inner_part(const std::vector<search::Culprit>& parts);

/// The hunks between two sides; where `inner` names a commit, those of that commit.
[[nodiscard]] git::SplitDiff hunks_between(const Project& project, const Side& base, const Side& head,
                                           const InnerPath& inner);

/// Makes the explanation of those two sides speak of the inner commit, and of its own files.
void speak_of_inner(const Project& project, const Side& head, const InnerPath& inner, Explanation& explanation);

}  // namespace cubisect::investigate
