#pragma once

#include <cstddef>
#include <vector>

#include "harness/model/hunk.hpp"

namespace cubisect::narrow {

/// Lists of the numbers of hunks, which are kept or undone together.
using HunkGroups = std::vector<std::vector<std::size_t>>;

/// What shows that code went from one hunk to another.
enum class MoveSign { same_line, same_call };

/// Each hunk once, with those that it moves code to or from. Undoing half a move drops work, which looks like a cure.
[[nodiscard]] HunkGroups grouped_by_moves(const std::vector<Hunk>& hunks, MoveSign sign);

}  // namespace cubisect::narrow
