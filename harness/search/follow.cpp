#include "harness/search/follow.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "harness/search/blame.hpp"
#include "harness/search/combine.hpp"
#include "harness/search/halving.hpp"
#include "harness/search/lead.hpp"
#include "harness/search/steps.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"

namespace cubisect::search {
namespace {

void put_guilty_timer_first(Culprit& culprit) {
  std::vector<const MetricResult*> all{&culprit.change};
  std::ranges::transform(culprit.also, std::back_inserter(all), [](const MetricResult& result) { return &result; });
  if (const std::size_t lead = lead_among(all); lead > 0) {
    std::swap(culprit.change, culprit.also[lead - 1]);
  }
}

Range range_of(const Line& line, Position low, Position high, const std::string& metric, Why why) {
  return {metric, line.suspects(low, high), why, line.candidates[high].merge};
}

Range range_of(const Line& line, const Slope& slope, Why why) {
  Range range = range_of(line, slope.low, slope.high, slope.change->metric, why);
  range.ratio = slope.change->ratio;
  range.interval = slope.change->interval;
  return range;
}

/// An undecided metric leaves nothing open if its doubt is only about how far it went the other way.
bool may_have_moved(const Replay& replay, const MetricResult& result) {
  if (!result.interval || *result.base <= 0) {
    return true;
  }
  const bool ratio_rises = (replay.sought() == Change::slower) != (result.better == probes::Better::higher);
  return ratio_rises ? result.interval->high >= 1 + result.threshold : result.interval->low <= 1 - result.threshold;
}

}  // namespace

Followed follow_metrics(Replay& replay, Lines& lines, const Stretch& stretch, const Comparison& ends) {
  std::map<Position, SearchResult> by_position;
  SearchResult ranges;
  for (const MetricResult* result : most_telling_first(ends, replay.sought())) {
    const FollowedMetric target{result->metric, result->threshold};
    const Steps found = find_steps(replay, lines, stretch, target);
    if (found.other_workload) {
      return {.other_workload = found.other_workload};
    }
    for (const ConfirmedStep& step : found.steps) {
      absorb(by_position[step.high], blame(replay, lines, stretch.line, step, target));
    }
    for (const Slope& slope : found.slopes) {
      absorb(ranges, {.ranges = {range_of(stretch.line, slope, Why::slope)}});
    }
    for (const Climb& open : found.unfinished) {
      absorb(ranges, {.ranges = {range_of(stretch.line, open.low, open.high, result->metric, Why::unfinished)}});
    }
  }
  for (const auto& result : ends.metrics) {
    if (result.watched && result.verdict == Change::undecided && may_have_moved(replay, result)) {
      absorb(ranges, {.ranges = {range_of(stretch.line, {stretch.low, stretch.high, &result}, Why::unfinished)}});
    }
  }

  Followed followed;
  for (auto& [position, findings] : by_position) {
    sort_by(findings, lines.brought_by(stretch.line.candidates[position]));
    absorb(followed.findings, std::move(findings));
  }
  std::ranges::for_each(followed.findings.culprits, put_guilty_timer_first);
  absorb(followed.findings, std::move(ranges));
  return followed;
}

SearchResult other_changes(Replay& replay, const Stretch& stretch, const Comparison& ends) {
  const bool nothing_to_compare = std::ranges::none_of(
      ends.metrics, [](const MetricResult& result) { return result.watched && result.base && result.head; });
  SearchResult findings;
  for (const auto& glob : ends.unmatched) {
    if (nothing_to_compare || glob.find('*') == std::string::npos) {
      findings.unmatched.push_back(glob);
    }
  }
  for (const auto& result : ends.metrics) {
    const bool added = result.verdict == Change::added;
    if (result.moved()) {
      if (!result.watched || result.verdict != replay.sought()) {
        findings.moved.push_back(result);
      }
    } else if (result.watched && (added || result.verdict == Change::removed)) {
      const auto kernel = probes::kernel_of(result.metric);
      if (kernel && result.metric == probes::kernel_metric(*kernel, "time")) {
        (added ? findings.kernels.added : findings.kernels.removed).push_back(*kernel);
      }
      if (ends.names(result.metric) || (nothing_to_compare && findings.vanished.empty())) {
        const Crossing boundary = find_boundary(replay, stretch, [&](const Answer& answer) {
          const auto* there = answer.result != nullptr ? answer.result->find(result.metric) : nullptr;
          return (there != nullptr && there->head) == added;
        });
        findings.vanished.push_back({result.metric, stretch.line.suspects(boundary.before, boundary.after), added});
      }
    }
  }
  return findings;
}

}  // namespace cubisect::search
