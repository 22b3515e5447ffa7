#pragma once

#include <bitset>
#include <cstddef>

namespace cubisect::narrow {

/// A longer diff is first narrowed in runs of neighbouring hunks.
inline constexpr std::size_t most_hunks = 128;

/// By their places in a diff. As something to build, it is the base with just these.
using HunkSet = std::bitset<most_hunks>;

[[nodiscard]] inline HunkSet first_hunks(std::size_t count) { return ~HunkSet() >> (most_hunks - count); }

[[nodiscard]] inline bool lies_in(const HunkSet& part, const HunkSet& whole) { return (part & ~whole).none(); }

}  // namespace cubisect::narrow
