#pragma once

#include <vector>

#include "harness/search/verdict.hpp"

namespace cubisect::search {

/// Adds the findings of one part of a search, keeping one entry for what several metrics found.
void absorb(Verdict& whole, Verdict part);

/// Says which merge brought in the commits of these findings.
void set_merge(Verdict& findings, const Commit& merge);

/// Puts culprits and ranges in the order of `commits`, which must hold them all.
void sort_by(Verdict& findings, const std::vector<Commit>& commits);

/// The weakest of the parts.
[[nodiscard]] Outcome outcome_of(const Verdict& findings);

}  // namespace cubisect::search
