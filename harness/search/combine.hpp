#pragma once

#include <vector>

#include "harness/search/result.hpp"

namespace cubisect::search {

/// Adds the findings of one part of a search, keeping one entry for what several metrics found.
void absorb(SearchResult& whole, SearchResult part);

/// Says which merge brought in the commits of these findings.
void set_merge(SearchResult& findings, const Hash& merge);

/// Puts culprits and ranges in the order of `commits`, which must hold them all.
void sort_by(SearchResult& findings, const std::vector<Hash>& commits);

/// The weakest of the parts.
[[nodiscard]] BisectVerdict verdict_of(const SearchResult& findings);

}  // namespace cubisect::search
