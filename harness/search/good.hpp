#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/search/result.hpp"
#include "harness/search/timeline.hpp"

// Where `bisect BAD` looks for a GOOD.
namespace cubisect::search {

/// In the order in which to try them. `line` has BAD, and then its first parents as far as the limit.
[[nodiscard]] std::vector<GoodCandidate> good_candidates(const std::vector<Hash>& line, const std::vector<Hash>& stored,
                                                         const std::map<Hash, std::string>& tags);

/// Halfway from BAD, or a commit that could be measured, to the next tried one that could not, while any lies between.
[[nodiscard]] std::optional<GoodCandidate> before_failure(const std::vector<Hash>& line,
                                                          std::vector<GoodCandidate> tried);

/// At most two commits of `line`: the nearest that has results, unless that is BAD, and then the nearest whose results
/// are better than that one's, or worse in a search for improvements.
[[nodiscard]] std::vector<Hash> stored_candidates(const Timeline& timeline, const std::vector<Hash>& line,
                                                  bool improvements);

/// Fills in what a pair has shown, whose base is the candidate.
void judge_candidate(GoodCandidate& candidate, const Comparison& pair, bool improvements);

}  // namespace cubisect::search
