#include "harness/search/combine.hpp"

#include <algorithm>
#include <functional>

#include "harness/stats/watch.hpp"

namespace cubisect::search {
namespace {

/// Appends the items whose key is not there yet.
template <typename Item, typename Key = std::identity>
void add_new(std::vector<Item>& whole, std::vector<Item>& part, Key key = {}) {
  for (auto& item : part) {
    if (std::ranges::find(whole, std::invoke(key, item), key) == whole.end()) {
      whole.push_back(std::move(item));
    }
  }
}

/// Lists each commit once, with all its metrics.
void add_steps(std::vector<Culprit>& whole, std::vector<Culprit>& part) {
  for (Culprit& step : part) {
    const auto known = std::ranges::find(whole, step.commit, &Culprit::commit);
    if (known == whole.end()) {
      whole.push_back(std::move(step));
    } else if (known->change.metric != step.change.metric) {
      known->also.push_back(std::move(step.change));
    }
  }
}

/// Whether a range tells nothing that a known one does not.
bool repeats(const Range& range, const Range& known) {
  const bool sums_up_slope = range.why == Why::slope && stats::is_total(range.metric) && range.metric != known.metric &&
                             std::ranges::find_first_of(range.commits, known.commits) != range.commits.end();
  return range.why == known.why && (range.commits == known.commits || sums_up_slope);
}

}  // namespace

void absorb(SearchResult& whole, SearchResult part) {
  for (auto& culprit : part.culprits) {
    const auto known = std::ranges::find(whole.culprits, culprit.commit, &Culprit::commit);
    if (known == whole.culprits.end()) {
      whole.culprits.push_back(std::move(culprit));
      continue;
    }
    known->has_excuse = known->has_excuse || culprit.has_excuse;
    // The branches of an octopus may share commits.
    if (known->change.metric == culprit.change.metric) {
      continue;
    }
    known->also.push_back(std::move(culprit.change));
    std::ranges::move(culprit.also, std::back_inserter(known->also));
    const bool disagree = known->cause != culprit.cause && known->cause != Cause::unknown;
    if (disagree && culprit.cause != Cause::unknown) {
      known->cause = Cause::both;
    }
  }
  for (auto& range : part.ranges) {
    if (std::ranges::none_of(whole.ranges, [&](const Range& known) { return repeats(range, known); })) {
      whole.ranges.push_back(std::move(range));
    }
  }
  for (auto& [merge, steps] : part.merge_steps) {
    add_new(whole.merge_steps[merge], steps, &MetricResult::metric);
  }
  add_new(whole.workload_steps, part.workload_steps, &WorkloadStep::commit);
  std::ranges::move(part.accounts, std::back_inserter(whole.accounts));
  add_steps(whole.taken_back, part.taken_back);
  add_steps(whole.excused, part.excused);
  for (Cancelled& pair : part.cancelled) {
    const auto known = std::ranges::find_if(whole.cancelled, [&](const Cancelled& other) {
      return other.first.commit == pair.first.commit && other.second.commit == pair.second.commit;
    });
    if (known == whole.cancelled.end()) {
      whole.cancelled.push_back(std::move(pair));
    } else if (known->first.change.metric != pair.first.change.metric) {
      known->first.also.push_back(pair.first.change);
      known->second.also.push_back(pair.second.change);
    }
  }
  add_new(whole.kernels.added, part.kernels.added);
  add_new(whole.kernels.removed, part.kernels.removed);
  add_new(whole.vanished, part.vanished, &Vanished::metric);
  add_new(whole.unmatched, part.unmatched);
  add_new(whole.moved, part.moved, &MetricResult::metric);
}

void set_merge(SearchResult& findings, const Hash& merge) {
  for (auto* steps : {&findings.culprits, &findings.taken_back, &findings.excused}) {
    std::ranges::for_each(*steps, [&](Culprit& step) { step.merge = merge; });
  }
  for (auto& pair : findings.cancelled) {
    pair.first.merge = pair.second.merge = merge;
  }
  for (auto& step : findings.workload_steps) {
    step.merge = merge;
  }
  for (auto& range : findings.ranges) {
    range.merge = merge;
  }
}

void sort_by(SearchResult& findings, const std::vector<Hash>& commits) {
  const auto place = [&](const Hash& commit) { return std::ranges::find(commits, commit); };
  std::ranges::stable_sort(findings.culprits, {}, [&](const Culprit& culprit) { return place(culprit.commit); });
  std::ranges::stable_sort(findings.ranges, {}, [&](const Range& range) { return place(range.commits.front()); });
}

BisectVerdict verdict_of(const SearchResult& findings) {
  if (findings.failed_end || !findings.vanished.empty() || !findings.unmatched.empty() ||
      std::ranges::find(findings.ranges, Why::unfinished, &Range::why) != findings.ranges.end()) {
    return BisectVerdict::undecided;
  }
  if (!findings.ranges.empty()) {
    return BisectVerdict::range;
  }
  return findings.culprits.empty() ? BisectVerdict::no_change : BisectVerdict::found;
}

}  // namespace cubisect::search
