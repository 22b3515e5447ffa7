#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/search/replay.hpp"

namespace cubisect::search {

/// The usable candidate strictly between `low` and `high` that best halves the chance of holding the culprit.
/// `hints` has a weight for each candidate of the line, or is empty.
[[nodiscard]] std::optional<Position> halfway(Position low, Position high, const std::vector<double>& hints,
                                              const std::function<bool(Position)>& usable);

/// How many builds it takes to halve a gap down to neighbours.
[[nodiscard]] int halvings(Position low, Position high);

/// Where something that one comparison shows for certain first differs from the start of a stretch.
struct Crossing {
  Position before = 0;
  Position after = 0;
  bool finished = true;  ///< Otherwise there are measurable candidates left between the two.
};

/// Plain bisection. `differs` is given the start against a candidate, and must hold at the stretch's end.
[[nodiscard]] Crossing find_boundary(Replay& replay, const Stretch& stretch,
                                     const std::function<bool(const Answer&)>& differs,
                                     Request request = {.min_pairs = 1, .goal = Goal::sample});

}  // namespace cubisect::search
