// Optimal partitioning with functional pruning (Maidstone, Hocking, Rigaill and Fearnhead, 2017). For each level that
// the last stretch could have, only the best place for it to start is kept, and few places are best for any level.
#include "harness/stats/partition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cubisect::stats {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The best start of the last stretch, for the levels from the previous candidate's `top` to this one's.
struct StretchStart {
  double top = 0;
  std::size_t start = 0;
  Level level;  ///< Its misfit includes the cost of all that lies before `start`.
};

/// Gives `fresh` each level at which it costs less than the candidate that holds it.
void admit(const std::vector<StretchStart>& candidates, StretchStart fresh, std::vector<StretchStart>& result) {
  result.clear();
  double bottom = -infinity;
  double covered = -infinity;
  for (const StretchStart& candidate : candidates) {
    const double lead = fresh.level.misfit - candidate.level.misfit;
    const double reach = std::sqrt(std::max(lead, 0.0) / candidate.level.weight);
    const double low = std::max(bottom, candidate.level.mean - reach);
    const double high = std::min(candidate.top, candidate.level.mean + reach);
    bottom = candidate.top;
    if (low < high) {
      if (covered < low) {
        fresh.top = low;
        result.push_back(fresh);
      }
      result.push_back({high, candidate.start, candidate.level});
      covered = high;
    }
  }
  fresh.top = infinity;
  result.push_back(fresh);
}

}  // namespace

Level level_of(std::span<const SeriesValue> stretch) {
  Level level;
  for (const SeriesValue& point : stretch) {
    level.add(point);
  }
  return level;
}

std::vector<std::span<const SeriesValue>> partition(std::span<const SeriesValue> points, double penalty) {
  std::vector<std::size_t> last_start(points.size());
  std::vector<StretchStart> candidates{{.top = infinity}};
  std::vector<StretchStart> next;
  for (std::size_t i = 0; i < points.size(); ++i) {
    double least = infinity;
    for (StretchStart& candidate : candidates) {
      candidate.level.add(points[i]);
      if (candidate.level.misfit < least) {
        least = candidate.level.misfit;
        last_start[i] = candidate.start;
      }
    }
    admit(candidates, {.start = i + 1, .level = {.misfit = least + penalty}}, next);
    candidates.swap(next);
  }

  std::vector<std::span<const SeriesValue>> stretches;
  for (std::size_t end = points.size(); end > 0; end = last_start[end - 1]) {
    stretches.push_back(points.first(end).subspan(last_start[end - 1]));
  }
  std::ranges::reverse(stretches);
  return stretches;
}

}  // namespace cubisect::stats
