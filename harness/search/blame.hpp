#pragma once

#include "harness/search/steps.hpp"
#include "harness/search/verdict.hpp"

namespace cubisect::search {

/// Who is guilty of a step: its commit, one inside the branch that it merges, or one of those that hide it.
[[nodiscard]] Verdict blame(Lab& lab, Lines& lines, const Line& line, const Step& step, const Target& target);

}  // namespace cubisect::search
