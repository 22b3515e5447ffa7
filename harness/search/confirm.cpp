#include "harness/search/confirm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/text.hpp"

namespace cubisect::search {
namespace {

MovedMetric as_moved(const std::string& metric, double ratio, const std::optional<Interval>& interval) {
  return {metric, ratio, interval ? interval->low : ratio, interval ? interval->high : ratio};
}

std::vector<MovedMetric> moved_in(const std::vector<MetricResult>& results) {
  std::vector<MovedMetric> metrics;
  for (const MetricResult& result : results) {
    if (result.watched && result.moved() && result.ratio.value_or(0) > 0) {
      metrics.push_back(as_moved(result.metric, *result.ratio, result.interval));
    }
  }
  return metrics;
}

}  // namespace

std::vector<Finding> findings_in(const SearchResult& result, const Finding& slower, const DescribeCommit& describe) {
  std::vector<Finding> parts;
  // A series has only the first-parent commits, so what lies inside a merged branch is filed under the merge.
  const auto add = [&](const std::string& first, const std::string& last, State state,
                       const std::vector<MovedMetric>& metrics, const std::string& note) -> Finding& {
    auto part = std::ranges::find(parts, last, [](const Finding& known) { return known.commit.hash; });
    if (part == parts.end()) {
      part = parts.insert(parts.end(), {.series = slower.series,
                                        .commit = describe(last),
                                        .base = describe(first).parents.front(),
                                        .state = state,
                                        .note = note,
                                        .found = slower.found,
                                        .raised = slower.raised,
                                        .by_hand = slower.by_hand,
                                        .criteria = slower.criteria});
    }
    if (part->note != note && !note.empty()) {
      part->note += (part->note.empty() ? "" : ", and ") + note;
    }
    for (const MovedMetric& moved : metrics) {
      const auto known = std::ranges::find(part->metrics, moved.metric, &MovedMetric::metric);
      if (known == part->metrics.end()) {
        part->metrics.push_back(moved);
      } else {
        *known = {moved.metric, known->ratio * moved.ratio, known->low * moved.low, known->high * moved.high};
      }
    }
    // A merge has the size that it shows against its first parent, whatever was found inside it.
    if (const auto steps = result.merge_steps.find(last); steps != result.merge_steps.end() && first == last) {
      for (MovedMetric& moved : part->metrics) {
        const auto own = std::ranges::find(steps->second, moved.metric, &MetricResult::metric);
        moved = own != steps->second.end() && own->ratio ? as_moved(moved.metric, *own->ratio, own->interval) : moved;
      }
    }
    return *part;
  };
  // The way from a merge base may reach a merge through its second parent. The line has no such step.
  const auto is_side_entry = [&](const Hash& commit, const std::optional<Hash>& merge) {
    return !merge && commit == result.entry_merge;
  };
  const auto add_culprit = [&](const Culprit& culprit, State state) {
    if (is_side_entry(culprit.commit, culprit.merge)) {
      return;
    }
    std::vector<MetricResult> results = culprit.also;
    results.insert(results.begin(), culprit.change);
    // All were followed, though one comparison that watched just the first may have confirmed them.
    std::ranges::for_each(results, [](MetricResult& result) { result.watched = true; });
    const std::string commit = culprit.merge.value_or(culprit.commit);
    Finding& part = add(commit, commit, state, moved_in(results),
                        commit == culprit.commit ? ""
                                                 : fmt::format("from {} \"{}\"", short_hash(culprit.commit),
                                                               describe(culprit.commit).subject));
    std::ranges::copy(culprit.reasons, std::back_inserter(part.reasons));
  };
  for (const Culprit& culprit : result.culprits) {
    add_culprit(culprit, culprit.cause == Cause::flags ? State::flags : State::confirmed);
  }
  for (const Range& range : result.ranges) {
    if (is_side_entry(range.commits.front(), range.merge)) {
      continue;
    }
    const bool slope = range.why == Why::slope;
    add(range.merge.value_or(range.commits.front()), range.merge.value_or(range.commits.back()), State::confirmed,
        range.ratio ? std::vector{as_moved(range.metric, *range.ratio, range.interval)} : slower.metrics,
        (slope ? "a slope over " : "one of ") + counted(range.commits.size(), "commit"));
  }
  for (const WorkloadStep& step : result.workload_steps) {
    add(step.unmeasured.empty() ? step.commit : step.unmeasured.front(), step.commit, State::flags,
        moved_in(step.moved), "");
  }
  for (const auto& [culprit, by] : result.reverted) {
    // Inside one merge, a commit and its revert leave the line as it was.
    if (!culprit.merge) {
      add_culprit(culprit, culprit.change.verdict == Change::slower ? State::fixed : State::confirmed);
    }
  }
  return parts;
}

Finding settle(Finding suspect, const Comparison& ends) {
  suspect.criteria = {ends.request.criteria.watch, ends.request.criteria.threshold};
  if (ends.failure) {
    suspect.note = "not checked: " + ends.why_failed();
  } else if (ends.workload_change) {
    suspect.state = State::flags;
    suspect.metrics = moved_in(ends.metrics);
    suspect.note =
        may_hide_slowdown(suspect, ends) ? "only a bisect can tell the new workload from the other commits" : "";
  } else if (ends.outcome == Change::undecided) {
    suspect.note = "undecided after " + counted(ends.runs, "run");
  } else {
    const bool holds = ends.outcome != Change::same;
    suspect.state = holds ? State::confirmed : State::dismissed;
    suspect.metrics = holds ? moved_in(ends.metrics) : suspect.metrics;
    suspect.reasons = holds ? ends.reasons : std::vector<Reason>();
    suspect.note.clear();
  }
  return suspect;
}

bool may_hide_slowdown(const Finding& suspect, const Comparison& ends) {
  return ends.workload_change && suspect.spans_commits();
}

std::vector<Finding> locate(const Finding& slower, const SearchResult& result, const DescribeCommit& describe) {
  std::vector<Finding> parts = findings_in(result, slower, describe);
  if (std::ranges::all_of(parts, [](const Finding& part) { return part.state == State::fixed; })) {
    Finding& whole = *parts.insert(parts.begin(), slower);
    const bool nothing_there = result.verdict == BisectVerdict::no_change;
    whole.state = nothing_there ? State::dismissed : whole.state;
    whole.note = nothing_there ? "" : "its commit could not be found";
  }
  parts.front().id = slower.id;
  return parts;
}

}  // namespace cubisect::search
