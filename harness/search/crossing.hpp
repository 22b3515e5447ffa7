#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <vector>

namespace cubisect::search {

/// A commit's code or its parent's, with some version of each dependency that the commit moves.
struct Mix {
  bool has_new_code = false;
  std::vector<std::size_t> versions;  ///< For each dependency, how many of its commits past the parent's version.

  auto operator<=>(const Mix&) const = default;
};

/// A way from a parent to its commit through mixes that work, in which as little as possible changes at once.
/// `lengths` are the commits that each dependency moves by. Each step moves one dependency, but for one step that
/// changes the code, and with it those stretches of the dependencies that neither side works with.
/// `works` costs a build, and is not asked about the two ends.
[[nodiscard]] std::vector<Mix> cross_bumps(const std::vector<std::size_t>& lengths,
                                           const std::function<bool(const Mix&)>& works);

}  // namespace cubisect::search
