#pragma once

#include <vector>

#include "harness/search/staircase.hpp"

namespace cubisect::search {

/// How far builds of like code lie apart, as through the alignment of their code. No number of runs averages that away.
/// `levels` are those of commits in order, with the errors of their runs alone. `known` is an earlier estimate, or 0.
/// The answer is a standard deviation above `floor`, or 0 where steps alone explain the levels as well.
[[nodiscard]] double scatter_of(const std::vector<Estimate>& levels, double floor, double known);

/// The likeliest such deviation, as long as the levels do not rule it out. A slope has one too.
[[nodiscard]] double roughness_of(const std::vector<Estimate>& levels, double floor);

}  // namespace cubisect::search
