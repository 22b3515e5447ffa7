#include "harness/search/suspects.hpp"

#include <algorithm>

#include "harness/search/judge.hpp"

#include "harness/search/cut_short.hpp"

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

}  // namespace

std::vector<Finding> suspects(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                              const CommitSpan& swept, std::size_t look_back) {
  const CommitSpan window{swept.base - std::min(swept.base, look_back), swept.head};
  std::vector<Finding> found;
  for (const PlacedFinding& entry : entries) {
    if (entry.finding.state == State::suspected && entry.stretch.overlaps(window)) {
      // A comparison must span all the commits where the step may lie.
      found.push_back(new_entry(timeline, entry.stretch, State::suspected, entry.finding.metrics).finding);
      found.back().id = entry.finding.id;
      found.back().raised = entry.finding.raised;
    }
  }
  // The detector sets a dip of one commit aside, though its end is a slowdown.
  for (std::size_t n = 1; n < timeline.trusted().size(); ++n) {
    const CommitSpan ends{timeline.trusted()[n - 1], timeline.trusted()[n]};
    const auto is_there = [&](const PlacedFinding& entry) { return entry.stretch.overlaps(ends); };
    if (!ends.overlaps(swept) || timeline.workload_boundary(ends) || std::ranges::any_of(entries, is_there)) {
      continue;
    }
    const auto points = timeline.comparable_points(ends);
    auto metrics = points ? timeline.moved(points->first, points->second) : std::vector<MovedMetric>();
    if (metrics = timeline.shown_by(ends, metrics); !metrics.empty()) {
      found.push_back(new_entry(timeline, ends, State::suspected, std::move(metrics)).finding);
    }
  }
  std::ranges::stable_partition(found, [&](const Finding& finding) { return timeline.is_worse(finding); });
  return found;
}

std::vector<Finding> unlocated(const Timeline& timeline, const std::vector<PlacedFinding>& entries,
                               const CommitSpan& swept) {
  std::vector<Finding> findings;
  for (const PlacedFinding& entry : entries) {
    const Finding& finding = entry.finding;
    const bool is_open = finding.note == cut_short_note || (finding.note.empty() && timeline.has_gap(entry.stretch));
    if (finding.state == State::confirmed && is_open && entry.examined && timeline.is_worse(finding) &&
        (!finding.by_hand || (entry.stretch.overlaps(swept) && timeline.breaches(finding)))) {
      findings.push_back(finding);
    }
  }
  return findings;
}

std::vector<CommitSpan> returning_workloads(const CommitSpan& since, const Observe& observe) {
  // Each may cost the reading of its runs.
  constexpr std::size_t most_commits_back = 1000;
  const Observed at_base = observe(since.base);
  std::vector<std::pair<std::size_t, Observed>> sought;
  const auto find_alike = [&](const Observed& one) {
    return std::ranges::find_if(sought, [&](const auto& other) { return same_workload(one, other.second); });
  };
  for (std::size_t commit = since.base + 1; commit <= since.head; ++commit) {
    if (Observed own = observe(commit); !same_workload(at_base, own) && find_alike(own) == sought.end()) {
      sought.emplace_back(commit, std::move(own));
    }
  }
  std::vector<CommitSpan> returns;
  for (std::size_t back = 1; back <= std::min(since.base, most_commits_back) && !sought.empty(); ++back) {
    if (const auto alike = find_alike(observe(since.base - back)); alike != sought.end()) {
      returns.push_back({since.base - back, alike->first});
      sought.erase(alike);
    }
  }
  return returns;
}

std::size_t last_right(const Timeline& timeline, const std::vector<Finding>& stored, std::size_t cleared,
                       const Observe& observe) {
  for (const Finding& mended : stored) {
    const bool was_wrong =
        mended.state == State::fixed && mended.metrics.size() == 1 && mended.metrics.front().ratio == 1;
    const auto right = was_wrong ? timeline.index_of(mended.base) : std::nullopt;
    if (right && *right < cleared && !new_faults({*right, cleared}, observe).empty() &&
        new_faults({*right, timeline.size() - 1}, observe).empty()) {
      return *right;
    }
  }
  return cleared;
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
