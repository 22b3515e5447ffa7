#include "harness/search/accounts.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "harness/search/rise.hpp"
#include "harness/stats/estimate.hpp"

namespace cubisect::search {

Estimate Stock::rise(const MetricResult& result) const {
  if (target_.scale > 0 || (*result.base > 0 && *result.head > 0)) {
    return rise_of(replay_, result);
  }
  const auto level = [&](double value) { return std::log(std::max(value, *ends_.base / 1000)); };
  return {(level(*result.head) - level(*result.base)) / std::log(ratio_of(replay_, ends_, 1)),
          result.summary.estimate().variance};
}

void Stock::take(const Levels& now, const Links& links, Steps& found) {
  found = {.other_workload = found.other_workload, .scatter = now.scatter()};
  counted_.clear();
  if (now.scatter() > 0) {
    take_under_scatter(now, links, found);
    return;
  }
  for (const auto& [high, link] : links) {
    const MetricResult& change = *link.comparison->find(target_.metric);
    if (change.moved()) {
      found.steps.push_back({link.low, high, link.comparison, rise(change).value});
    }
    if (change.moved() || link.explained) {
      counted_.push_back(rise(change));
    }
  }
}

void Stock::take_under_scatter(const Levels& now, const Links& links, Steps& found) {
  // In chi-square: how far a step's two sides must lie apart for it to count, and how much better its neighbours must
  // fit their own sides for it to be named.
  constexpr double lasting = 14;
  constexpr double sharp = 0.3;
  auto steps = now.steps();
  std::ranges::move(now.falls(), std::back_inserter(steps));
  std::ranges::sort(steps, {}, &CandidateStep::high);
  for (const CandidateStep& step : steps) {
    const auto link = links.find(step.high);
    if (link == links.end() || stats::chi_square(step.before, step.after) < lasting ||
        std::abs(step.rise().value) < std::log1p(target_.threshold)) {
      continue;
    }
    counted_.push_back(step.rise());
    const MetricResult& change = *link->second.comparison->find(target_.metric);
    const Climb place = now.blur(step, sharp);
    const bool is_sharp = place.low == step.low && place.high == step.high;
    if (change.moved() && rise(change).value * step.rise().value > 0 && (is_sharp || step.rise().value < 0)) {
      found.steps.push_back({link->second.low, step.high, link->second.comparison, step.rise().value});
    } else if (step.rise().value > 0) {
      found.blurred.push_back({is_sharp ? now.bracket(step) : place, step.rise()});
    } else {
      found.unlisted_gain += step.rise().value;
    }
  }
}

void Stock::settle(const Levels& now, Steps& found) const {
  Estimate rest = now.ends();
  found.explained = 0;
  const auto count = [&](const Estimate& part) {
    found.explained += part.value;
    rest = {rest.value - part.value, rest.variance + part.variance};
  };
  std::ranges::for_each(counted_, count);
  std::ranges::for_each(found.slopes, [&](const Slope& slope) { count(rise(*slope.change)); });
  found.rest = rest;
  // What passes for scatter may be small steps, so it excuses only so much.
  const bool is_too_much = now.scatter() > 0 && std::abs(rest.value) >= std::log1p(2 * target_.threshold);
  found.unexplained = is_too_much || is_beyond_error(rest, target_.threshold) ? std::optional(rest) : std::nullopt;
}

Estimate listed_rise(const Replay& replay, const SearchResult& findings, const MetricResult& like) {
  Estimate sum;
  for (const auto* steps : {&findings.culprits, &findings.taken_back, &findings.excused}) {
    for (const Culprit& one : *steps) {
      const auto other = std::ranges::find(one.also, like.metric, &MetricResult::metric);
      // A kernel may have had another name at its culprit.
      const bool is_first = replay.filed_path(one.change.metric) == replay.filed_path(like.metric);
      if (is_first || other != one.also.end()) {
        const Estimate rise = rise_of(replay, is_first ? one.change : *other);
        sum = {sum.value + one.weight * rise.value, sum.variance + rise.variance};
      }
    }
  }
  for (const Range& range : findings.ranges) {
    sum.value += range.metric == like.metric && range.ratio > 0 ? rise_from(replay, like, *range.ratio) : 0;
  }
  return sum;
}

void account_for_listed(const Replay& replay, const MetricResult& ends, const std::map<Position, SearchResult>& listed,
                        Steps& found) {
  const auto is_positive = [](const MetricResult& change) { return change.base > 0 && change.head > 0; };
  // Two builds' luck is much of a small step, so where one stands alone the levels on its sides say more than its pair.
  constexpr double thresholds_in_a_small_step = 4;
  const auto is_small = [&](const ConfirmedStep& step) {
    return step.rise < thresholds_in_a_small_step * ends.threshold;
  };
  const bool is_lone = found.steps.size() < 2 && found.unlisted_gain == 0 &&
                       std::ranges::all_of(found.steps, is_small) &&
                       std::ranges::all_of(listed, [](const auto& entry) { return entry.second.merge_steps.empty(); });
  if (is_lone || found.unexplained || !found.unfinished.empty() || !is_positive(ends) || ends.slow.decide ||
      !std::ranges::all_of(
          found.steps, [&](const ConfirmedStep& step) { return is_positive(*step.confirmation->find(ends.metric)); })) {
    return;
  }
  Estimate explained{found.explained - found.unlisted_gain, 0};
  for (const ConfirmedStep& step : found.steps) {
    explained = {explained.value - step.rise,
                 explained.variance + rise_of(replay, *step.confirmation->find(ends.metric)).variance};
  }
  for (const auto& [position, part] : listed) {
    if (std::ranges::any_of(part.ranges, [](const Range& range) { return !(range.ratio > 0); })) {
      return;
    }
    const Estimate rise = listed_rise(replay, part, ends);
    explained = {explained.value + rise.value, explained.variance + rise.variance};
  }
  const Estimate whole = rise_of(replay, ends);
  const Estimate rest{whole.value - explained.value, whole.variance + explained.variance};
  found.explained = explained.value;
  if (is_beyond_error(rest, most_thresholds_excused * ends.threshold)) {
    found.unexplained = rest;
  }
}

}  // namespace cubisect::search
