#include "harness/search/placed.hpp"

#include <algorithm>
#include <cmath>

#include "harness/model/moves.hpp"
#include "harness/stats/exact.hpp"
#include "harness/stats/watch.hpp"

namespace cubisect::search {

std::optional<PlacedFinding> place(const Timeline& timeline, const Finding& finding) {
  const auto at = timeline.index_of(finding);
  if (!at || (at == 0 && (!finding.is_examined() || finding.state == State::wrong))) {
    return std::nullopt;
  }
  const std::size_t head = *at;
  const std::size_t base = std::min(timeline.index_of(finding.base).value_or(head), std::max<std::size_t>(head, 1) - 1);
  // What somebody saw between two distant commits must not keep a check from those in between.
  const bool coarse = finding.by_hand && finding.state == State::confirmed && finding.note.empty() && head - base > 1;
  return PlacedFinding{finding, {base, head}, finding.is_examined() && !coarse};
}

double ratio_in(const PlacedFinding& entry, const std::string& metric) {
  const MovedMetric* own = move_in(entry.finding, metric);
  return own != nullptr ? own->ratio : 1;
}

PlacedFinding new_entry(const Timeline& timeline, const CommitSpan& stretch, State state,
                        std::vector<MovedMetric> metrics) {
  return {{.series = timeline.history().series,
           .commit = timeline.point(stretch.head).commit,
           .base = timeline.point(stretch.base).commit.hash,
           .state = state,
           .found = timeline.point(stretch.head).measured,
           .metrics = std::move(metrics)},
          stretch};
}

std::vector<MovedMetric> unexplained(std::vector<MovedMetric> metrics, const std::vector<const PlacedFinding*>& entries,
                                     double threshold) {
  for (MovedMetric& moved : metrics) {
    for (const PlacedFinding* entry : entries) {
      const double known = ratio_in(*entry, moved.metric);
      moved = known == 0 ? MovedMetric{moved.metric}
                         : MovedMetric{moved.metric, moved.ratio / known, moved.low / known, moved.high / known};
    }
  }
  std::erase_if(metrics, [&](const auto& moved) {
    const double least = stats::threshold_for(moved.metric, threshold);
    return moved.low < 1 + least && moved.high > 1 - least;
  });
  return metrics;
}

bool would_find(const Criteria& criteria, const MovedMetric& moved, double threshold) {
  return stats::bears_on_verdict(moved.metric, criteria.watch) &&
         criteria.threshold <= std::max(threshold, std::abs(moved.ratio - 1));
}

}  // namespace cubisect::search
