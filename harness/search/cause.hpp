#pragma once

#include "harness/search/lab.hpp"
#include "harness/search/verdict.hpp"

namespace cubisect::search {

/// Whether a step between neighbours comes from the files or the Plan. Where both changed, it runs the later commit
/// with the earlier one's Plan, against each of them.
[[nodiscard]] Cause cause_of(Lab& lab, const Candidate& before, const Candidate& after, const Target& target);

}  // namespace cubisect::search
