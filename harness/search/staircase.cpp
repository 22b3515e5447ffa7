#include "harness/search/staircase.hpp"

#include <limits>

namespace cubisect::search {
namespace {

/// Carries a level across a point's link, forwards (1) or backwards (-1).
Estimate across(const Estimate& level, const LevelPoint& point, double direction) {
  const Estimate link = point.link.value_or(Estimate{});
  return {level.value + direction * link.value, level.variance + link.variance};
}

/// Gives each point of one plateau the weighted mean of all its points, as seen across the links between them.
void level_plateau(const std::vector<LevelPoint>& points, std::size_t first, std::size_t end,
                   std::vector<Estimate>& levels) {
  levels[first] = points[first].level;
  for (std::size_t index = first + 1; index < end; ++index) {
    levels[index] = stats::combined(across(levels[index - 1], points[index], 1), points[index].level);
  }
  Estimate from_later = points[end - 1].level;
  for (std::size_t index = end - 1; index > first; --index) {
    from_later = across(from_later, points[index], -1);
    levels[index - 1] = stats::combined(levels[index - 1], from_later);
    from_later = stats::combined(from_later, points[index - 1].level);
  }
}

}  // namespace

Staircase fit_staircase(const std::vector<LevelPoint>& points, double penalty, std::optional<std::size_t> barred) {
  // For the first N points: the least cost, and where the last plateau of that fit begins.
  std::vector<double> least(points.size() + 1, std::numeric_limits<double>::infinity());
  std::vector<std::size_t> last_plateau(points.size() + 1);
  for (std::size_t first = 0; first < points.size(); ++first) {
    if (first > 0 && (points[first].link || first == barred)) {
      continue;
    }
    double cost = first == 0 ? 0 : least[first] + penalty + points[first].toll;
    Estimate level = points[first].level;
    for (std::size_t last = first; last < points.size(); ++last) {
      if (last > first) {
        level = across(level, points[last], 1);
        cost += stats::chi_square(level, points[last].level);
        level = stats::combined(level, points[last].level);
      }
      if (cost < least[last + 1]) {
        least[last + 1] = cost;
        last_plateau[last + 1] = first;
      }
    }
  }

  Staircase staircase{.levels = std::vector<Estimate>(points.size()), .cost = least.back()};
  for (std::size_t end = points.size(); end > 0; end = last_plateau[end]) {
    level_plateau(points, last_plateau[end], end, staircase.levels);
    if (last_plateau[end] > 0) {
      staircase.steps.insert(staircase.steps.begin(), last_plateau[end]);
    }
  }
  return staircase;
}

}  // namespace cubisect::search
