#pragma once

#include <optional>
#include <vector>

#include "harness/git/split_diff.hpp"
#include "harness/model/explanation.hpp"
#include "harness/project/project.hpp"
#include "harness/search/result.hpp"

namespace cubisect::investigate {

/// Whether `inner` names a single commit, whose hunks can be tried.
[[nodiscard]] bool names_commit(const InnerPath& inner);

/// Of a culprit's guilty parts, the one that changes most, if that is a single commit of a dependency.
[[nodiscard]] std::optional<search::Culprit> largest_inner_part(const std::vector<search::Culprit>& parts);

/// The hunks between two sides; where `inner` names a commit, those of that commit.
[[nodiscard]] git::SplitDiff hunks_between(const Project& project, const Side& base, const Side& head,
                                           const InnerPath& inner);

/// Makes the explanation of those two sides speak of the inner commit, and of its own files.
void speak_of_inner(const Project& project, const Side& head, const InnerPath& inner, Explanation& explanation);

}  // namespace cubisect::investigate
