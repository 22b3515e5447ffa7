#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "harness/stats/estimate.hpp"

namespace cubisect::search {

/// A measured commit.
struct LevelPoint {
  Estimate level;                ///< Its variance must be above 0.
  std::optional<Estimate> link;  ///< The change from the point before, where the two were compared directly.
  double toll = 0;               ///< What a step just before this point costs on top of the penalty.
};

/// Levels that stay flat from point to point, but for the links and a few steps.
struct Staircase {
  std::vector<Estimate> levels;    ///< One for each point.
  std::vector<std::size_t> steps;  ///< The points that begin a new level, up or down, in order.
  double cost = 0;                 ///< Chi-square, plus the penalty for each step.
};

/// The staircase of least cost. It has no step where there is a link, nor just before the point `barred`.
[[nodiscard]] Staircase fit_staircase(const std::vector<LevelPoint>& points, double penalty,
                                      std::optional<std::size_t> barred = std::nullopt);

}  // namespace cubisect::search
