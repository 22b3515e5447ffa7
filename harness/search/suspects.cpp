#include "harness/search/suspects.hpp"

#include <algorithm>

#include "harness/search/judge.hpp"

namespace cubisect::search {
namespace {

/// What the commit at the head fails, and that at the base did not.
std::vector<WrongResult> new_faults(const CommitSpan& ends, const Observe& observe) {
  const Observed head = observe(ends.head);
  if (ends.base == ends.head) {
    return wrong_results(head);
  }
  const Observed base = observe(ends.base);
  require_checked_metrics(base, head);
  auto faults = wrong_results(head, &base);
  std::erase_if(faults,
                [&](const WrongResult& fault) { return std::ranges::count(base.failed_checks, fault.what) > 0; });
  return faults;
}

/// Stretches whose ends cannot be compared by their stored medians, and that no entry covers: across two environments,
/// across a workload boundary with unmeasured commits, and after the last undisturbed result.
std::vector<CommitSpan> blind_spots(const Timeline& timeline, const std::vector<PlacedFinding>& entries) {
  if (timeline.size() == 0) {
    return {};
  }
  std::vector<CommitSpan> candidates = between_environments(timeline);
  const std::vector<std::size_t>& trusted = timeline.trusted();
  for (std::size_t n = 1; n < trusted.size(); ++n) {
    if (const CommitSpan ends{trusted[n - 1], trusted[n]}; timeline.has_gap(ends) && timeline.workload_boundary(ends)) {
      candidates.push_back(ends);
    }
  }
  candidates.push_back({0, trusted.empty() ? 0 : trusted.front()});
  candidates.push_back({trusted.empty() ? 0 : trusted.back(), timeline.size() - 1});

  std::vector<CommitSpan> spots;
  for (const CommitSpan& candidate : candidates) {
    if (const auto open = last_uncovered(candidate, entries)) {
      spots.push_back(*open);
    }
  }
  return spots;
}

/// Neighbours in `window` that differ by half the threshold, either way, and that no entry covers. A machine that was
/// slow the night before makes a step look smaller than it is, or like a spike; it cannot also hide its own recovery.
std::vector<PlacedFinding> jumps(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                                 const CommitSpan& window) {
  std::vector<PlacedFinding> found;
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    const CommitSpan ends{timeline.trusted()[n - 1], timeline.trusted()[n]};
    if (!ends.overlaps(window) || timeline.workload_boundary(ends)) {
      continue;
    }
    const auto points = timeline.comparable_points(ends);
    if (const auto open = last_uncovered(ends, entries); points && open) {
      if (auto metrics = timeline.moved(points->first, points->second, 0.5); !metrics.empty()) {
        found.push_back(new_entry(timeline, *open, State::suspected, std::move(metrics)));
      }
    }
  }
  return found;
}

}  // namespace

std::vector<Finding> suspects(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                              const CommitSpan& swept, std::size_t look_back, const Observe& observe) {
  const CommitSpan window{swept.base - std::min(swept.base, look_back), swept.head};
  std::vector<PlacedFinding> found;
  for (const PlacedFinding& entry : entries) {
    if (entry.finding.state == State::suspected && entry.stretch.overlaps(window)) {
      // A comparison must span all the commits where the step may lie.
      found.push_back(new_entry(timeline, entry.stretch, State::suspected, entry.finding.metrics));
      found.back().finding.id = entry.finding.id;
      found.back().finding.raised = entry.finding.raised;
    }
  }
  const auto add_unless_suspected = [&](PlacedFinding entry) {
    if (std::ranges::none_of(found, [&](const auto& other) { return other.stretch.overlaps(entry.stretch); })) {
      found.push_back(std::move(entry));
    }
  };
  for (const CommitSpan& spot : blind_spots(timeline, entries)) {
    if (spot.overlaps(window)) {
      add_unless_suspected(new_entry(timeline, spot, State::suspected, {}));
    }
  }
  for (std::size_t head = swept.base + 1; observe && head <= swept.head; ++head) {
    const CommitSpan spot{head - 1, head};
    const auto covers = [&](const PlacedFinding& entry) { return entry.examined && entry.stretch.overlaps(spot); };
    if (timeline.has_gap(spot) && std::ranges::none_of(entries, covers) &&
        !same_workload(observe(head - 1), observe(head))) {
      add_unless_suspected(new_entry(timeline, spot, State::suspected, {}));
    }
  }
  std::ranges::for_each(jumps(timeline, entries, swept), add_unless_suspected);
  std::vector<Finding> findings;
  std::ranges::transform(found, std::back_inserter(findings), &PlacedFinding::finding);
  std::ranges::stable_partition(findings, [&](const Finding& finding) { return timeline.is_worse(finding); });
  return findings;
}

std::vector<Finding> unlocated(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                               const CommitSpan& swept) {
  std::vector<Finding> findings;
  for (const PlacedFinding& entry : entries) {
    const Finding& finding = entry.finding;
    if (finding.state == State::confirmed && finding.note.empty() && entry.examined &&
        timeline.has_gap(entry.stretch) && timeline.is_worse(finding) &&
        (!finding.by_hand || (entry.stretch.overlaps(swept) && timeline.breaches(finding)))) {
      findings.push_back(finding);
    }
  }
  return findings;
}

WrongCommits wrong_commits(const Timeline& timeline, std::vector<Finding> stored, const CommitSpan& swept,
                           const Observe& observe) {
  WrongCommits found;
  for (std::size_t head = swept.base == 0 ? 0 : swept.base + 1; head <= swept.head && head < timeline.size(); ++head) {
    bool explained = false;
    for (Finding& known : stored) {
      const auto right = timeline.index_of(known.base);
      const auto at = timeline.index_of(known.commit.hash);
      // A commit that a comparison has already judged may be a mend.
      explained = explained || (at == head && known.state != State::suspected);
      if (known.state == State::wrong && right && at.value_or(head) < head && observe(head).failed_checks.empty() &&
          new_faults({*right, head}, observe).empty()) {
        found.mends.push_back(new_entry(timeline, {*right, head}, State::suspected, {}).finding);
        known.state = State::fixed;
        found.changed.push_back(known);
        explained = true;
      }
    }
    const CommitSpan ends{std::max<std::size_t>(head, 1) - 1, head};
    if (const auto faults = new_faults(ends, observe); !explained && !faults.empty()) {
      Finding& wrong = stored.emplace_back(new_entry(timeline, ends, State::wrong, {{faults.front().metric}}).finding);
      wrong.note = faults.front().what;
      found.changed.push_back(wrong);
    }
  }
  return found;
}

}  // namespace cubisect::search
