#pragma once

#include <optional>
#include <vector>

#include "harness/model/comparison.hpp"
#include "harness/search/placed.hpp"

// What `compare` and `bisect` add to the findings of a series. Their ends and their criteria are the user's, so they
// may be coarser or finer than what is known, and may overlap it anyhow.

namespace cubisect::search {

/// What a pair of the two commits of `span` confirms or dismisses; nothing where it tells no more than is known.
/// `stored` holds the suspicions that the pair's own runs have since taken out of `entries`.
[[nodiscard]] std::optional<Finding> finding_of(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                                const std::vector<Finding>& stored, const Finding& span,
                                                const Comparison& ends);

/// Lets each new finding take the place of the known one that it confirms or locates, with its id and its acceptance.
/// Leaves out those that would hide a finer one.
[[nodiscard]] std::vector<Finding> fit_in(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                          std::vector<Finding> found);

}  // namespace cubisect::search
