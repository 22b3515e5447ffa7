#include "harness/search/follow.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "harness/search/accounts.hpp"
#include "harness/search/blame.hpp"
#include "harness/search/combine.hpp"
#include "harness/search/exact_steps.hpp"
#include "harness/search/guide.hpp"
#include "harness/search/halving.hpp"
#include "harness/search/lead.hpp"
#include "harness/search/rise.hpp"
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

std::vector<Range> ranges_in(const Replay& replay, const Stretch& stretch, const Steps& found,
                             const MetricResult& ends) {
  std::vector<Range> ranges;
  const auto add = [&](const Climb& place, Why why, const Estimate& rise) {
    ranges.push_back(range_with(replay, {stretch.line, place.low, place.high}, why, ends, rise));
  };
  for (const Slope& slope : found.slopes) {
    ranges.push_back(range_of(stretch.line, slope, Why::slope));
  }
  for (const BlurredStep& step : found.blurred) {
    add(step.place, Why::scatter, step.rise);
  }
  if (found.unexplained) {
    add({stretch.low, stretch.high}, Why::unexplained, *found.unexplained);
  }
  for (const Climb& open : found.unfinished) {
    ranges.push_back(range_of(stretch.line, open.low, open.high, ends.metric, Why::unfinished));
  }
  return ranges;
}

/// Where the ends differ in their share of slow runs, so many pairs that a commit which has them shows some.
int pairs_to_see(const SlowRuns& slow, const Comparison& ends) {
  constexpr int expected = 7;
  return slow.decide ? expected * ends.runs / 2 / std::abs(slow.head - slow.base) : 0;
}

}  // namespace

Range range_with(const Replay& replay, const Stretch& stretch, Why why, const MetricResult& like,
                 const Estimate& rise) {
  Range range = range_of(stretch.line, stretch.low, stretch.high, like.metric, why);
  range.ratio = ratio_of(replay, like, rise.value);
  range.interval = interval_of(replay, like, rise);
  return range;
}

Followed follow_metrics(Replay& replay, Lines& lines, const Stretch& stretch, const Comparison& ends) {
  std::map<Position, SearchResult> by_position;
  SearchResult ranges;
  const Line& line = stretch.line;
  const auto account_of = [&](const MetricResult& result) -> Account& {
    return ranges.accounts.emplace_back(
        Account{line.candidates[stretch.low].commit, line.candidates[stretch.high].commit, result});
  };
  for (const MetricResult* result : most_telling_first(ends, replay.sought())) {
    const int usual_pairs = replay.required_pairs();
    replay.require_pairs(std::max(usual_pairs, pairs_to_see(result->slow, ends)));
    const bool is_exact = probes::is_exact(result->metric);
    Steps found = (is_exact ? find_exact_steps : find_steps)(replay, lines, stretch, *result,
                                                             kernel_behind(ends, *result, replay.sought()));
    if (found.other_workload) {
      replay.require_pairs(usual_pairs);
      return {.other_workload = found.other_workload};
    }
    if (found.scatter > 0) {
      replay.learn_scatter(result->metric, found.scatter);
    }
    auto listed = blame(replay, lines, line, found.steps, {result->metric, result->threshold});
    if (!is_exact) {
      account_for_listed(replay, *result, listed, found);
    }
    for (auto& [position, part] : listed) {
      absorb(by_position[position], std::move(part));
    }
    replay.require_pairs(usual_pairs);
    absorb(ranges, {.ranges = ranges_in(replay, stretch, found, *result)});
    Account& account = account_of(*result);
    account.explained = ratio_of(replay, *result, found.explained);
    account.adds_up = !found.unexplained && found.unfinished.empty();
    account.scatter = found.scatter;
  }
  const bool any_moved =
      std::ranges::any_of(ends.metrics, [](const MetricResult& one) { return one.watched && one.moved(); });
  for (const MetricResult& result : ends.metrics) {
    if (result.watched && result.base && result.head && result.verdict != replay.sought() &&
        (result.moved() || !any_moved)) {
      account_of(result).adds_up = result.verdict != Change::undecided;
    }
  }
  for (const auto& result : ends.metrics) {
    if (result.watched && result.verdict == Change::undecided && result.may_be(replay.sought())) {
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
  for (const auto& [old_name, new_name] : ends.renamed) {
    findings.kernels = {{old_name}, {new_name}};
  }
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
