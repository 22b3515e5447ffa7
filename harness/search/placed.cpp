#include "harness/search/placed.hpp"

#include <algorithm>
#include <cmath>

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
  const auto found = std::ranges::find(entry.finding.metrics, metric, &MovedMetric::metric);
  return found == entry.finding.metrics.end() ? 1 : found->ratio;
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
      moved = {moved.metric, moved.ratio / known, moved.low / known, moved.high / known};
    }
  }
  std::erase_if(metrics, [&](const auto& moved) { return moved.low < 1 + threshold && moved.high > 1 - threshold; });
  return metrics;
}

bool would_find(const Criteria& criteria, const MovedMetric& moved, double threshold) {
  return stats::bears_on_verdict(moved.metric, criteria.watch) &&
         criteria.threshold <= std::max(threshold, std::abs(moved.ratio - 1));
}

std::optional<CommitSpan> last_uncovered(const CommitSpan& stretch, const std::vector<PlacedFinding>& entries) {
  const auto covered = [&](std::size_t commit) {
    return std::ranges::any_of(entries, [&](const PlacedFinding& entry) {
      return entry.examined && entry.stretch.overlaps({commit - 1, commit});
    });
  };
  std::size_t head = stretch.head;
  while (head > stretch.base && covered(head)) {
    --head;
  }
  std::size_t base = head;
  while (base > stretch.base && !covered(base)) {
    --base;
  }
  return base == head ? std::nullopt : std::optional(CommitSpan{base, head});
}

std::vector<CommitSpan> between_environments(const Timeline& timeline) {
  std::vector<CommitSpan> bridges;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    if (const CommitSpan ends{timeline.trusted()[n - 1], timeline.trusted()[n]}; !timeline.comparable_points(ends)) {
      bridges.push_back(ends);
    }
  }
  return bridges;
}

}  // namespace cubisect::search
