#include "harness/search/confirm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/model/moves.hpp"
#include "harness/search/cut_short.hpp"
#include "harness/stats/excuses.hpp"

namespace cubisect::search {
namespace {

MovedMetric moved_by(const std::string& metric, double ratio, const std::optional<Interval>& interval) {
  return {metric, ratio, interval ? interval->low : ratio, interval ? interval->high : ratio};
}

void add_excuse(Finding& finding, const MetricResult& step) {
  if (step.base > 0 && step.ratio > 0) {
    finding.reasons.push_back(
        {ReasonKind::excused, *step.base, *step.base * *step.ratio, step.unit, "", step.metric, finding.commit.hash});
  }
}

/// Each metric that a step moves.
std::vector<MetricResult> changes_of(const Culprit& step) {
  std::vector<MetricResult> results = step.also;
  results.insert(results.begin(), step.change);
  return results;
}

/// Files what a bisect found under the first-parent commits of a series: what lies inside a branch goes under its
/// merge.
class Filer {
 public:
  Filer(const SearchResult& result, const Finding& like, const DescribeCommit& describe)
      : result_(result), like_(like), describe_(describe) {}

  std::vector<Finding> run() && {
    for (const Culprit& culprit : result_.culprits) {
      add(culprit, culprit.cause == Cause::flags ? State::flags : State::confirmed);
    }
    std::ranges::for_each(result_.ranges, [this](const Range& range) { add(range); });
    for (const WorkloadStep& step : result_.workload_steps) {
      if (const Hash last = step.merge.value_or(step.commit); !has(last)) {
        add(step.merge || step.unmeasured.empty() ? last : step.unmeasured.front(), last, State::flags,
            moved_in(step.moved), "");
      }
    }
    for (const Culprit& gain : result_.taken_back) {
      if (!gain.merge) {
        add(gain, State::confirmed);
      }
    }
    for (const auto& [first, second, is_revert] : result_.cancelled) {
      // A slowdown that follows a gain is a slowdown still, unless it only undoes that edit.
      const bool is_over =
          (is_revert || first.change.verdict == Change::slower) && !has(first.commit) && !has(second.commit);
      if (!first.merge && !second.merge) {
        add(first, is_over ? State::fixed : State::confirmed, is_over ? "undone by " + short_hash(second.commit) : "");
        add(second, is_over ? State::fixed : State::confirmed, is_over ? "undoes " + short_hash(first.commit) : "");
      }
    }
    for (const Culprit& step : result_.excused) {
      if (const Hash commit = step.merge.value_or(step.commit); has(commit)) {
        excuse(*find(commit), step);
      }
    }
    return std::move(parts_);
  }

 private:
  [[nodiscard]] std::vector<Finding>::iterator find(const Hash& commit) {
    return std::ranges::find(parts_, commit, [](const Finding& part) { return part.commit.hash; });
  }
  [[nodiscard]] bool has(const Hash& commit) { return find(commit) != parts_.end(); }

  /// The way from a merge base may reach a merge through its second parent. The line has no such step.
  [[nodiscard]] bool is_side_entry(const Hash& commit, const std::optional<Hash>& merge) const {
    return !merge && commit == result_.entry_merge;
  }

  void add(const Culprit& culprit, State state, const std::string& note = "") {
    if (!culprit.failure.empty() || is_side_entry(culprit.commit, culprit.merge)) {
      return;
    }
    std::vector<MetricResult> results = changes_of(culprit);
    // All were followed, though one comparison that watched just the first may have confirmed them.
    std::ranges::for_each(results, [](MetricResult& result) { result.watched = true; });
    const Hash commit = culprit.merge.value_or(culprit.commit);
    const bool is_new = !has(commit);
    Finding& part = add(commit, commit, state, moved_in(results),
                        commit == culprit.commit ? note
                                                 : fmt::format("from {} \"{}\"", short_hash(culprit.commit),
                                                               describe_(culprit.commit).subject));
    part.base = is_new && !culprit.merge ? culprit.parent : part.base;
    std::ranges::copy(culprit.reasons, std::back_inserter(part.reasons));
    if (std::ranges::count(culprit.remarks, cut_short_remark) > 0) {
      part.note = cut_short_note;
    }
    if (!culprit.inner.empty()) {
      part.inner.push_back(culprit.inner);
    }
  }

  /// The size that a merge shows against its first parent includes the steps in its branch that do not count.
  void excuse(Finding& part, const Culprit& step) const {
    for (MetricResult share : changes_of(step)) {
      const double ratio = std::pow(share.ratio.value_or(1), step.weight);
      share.ratio = ratio;
      add_excuse(part, share);
      const auto moved = std::ranges::find(part.metrics, share.metric, &MovedMetric::metric);
      if (moved != part.metrics.end() && step.merge && result_.merge_steps.contains(*step.merge)) {
        *moved = {share.metric, moved->ratio / ratio, moved->low / ratio, moved->high / ratio};
      }
    }
  }

  void add(const Range& range) {
    if (range.failure.empty() && range.why != Why::unexplained && !is_side_entry(range.commits.front(), range.merge)) {
      const MetricResult* ends = result_.ends ? result_.ends->find(range.metric) : nullptr;
      const bool is_unproven = range.why == Why::unfinished && ends != nullptr && ends->verdict == Change::undecided;
      add(range.merge.value_or(range.commits.front()), range.merge.value_or(range.commits.back()),
          is_unproven ? State::suspected : State::confirmed,
          range.ratio ? std::vector{moved_by(range.metric, *range.ratio, range.interval)} : like_.metrics,
          (range.why == Why::slope ? "a slope over " : "one of ") + counted(range.commits.size(), "commit"));
    }
  }

  Finding& add(const Hash& first, const Hash& last, State state, const std::vector<MovedMetric>& metrics,
               const std::string& note) {
    if (!has(last)) {
      parts_.push_back({.series = like_.series,
                        .commit = describe_(last),
                        .base = describe_(first).parents.front(),
                        .state = state,
                        .found = like_.found,
                        .raised = like_.raised,
                        .by_hand = like_.by_hand,
                        .criteria = like_.criteria});
    }
    Finding& part = *find(last);
    if (part.note.find(note) == std::string::npos) {
      part.note += (part.note.empty() ? "" : ", and ") + note;
    }
    for (const MovedMetric& moved : metrics) {
      const auto known = std::ranges::find(part.metrics, moved.metric, &MovedMetric::metric);
      if (known == part.metrics.end()) {
        part.metrics.push_back(moved);
      } else {
        *known = {moved.metric, known->ratio * moved.ratio, known->low * moved.low, known->high * moved.high};
      }
    }
    // A merge has the size that it shows against its first parent, whatever was found inside it.
    if (const auto steps = result_.merge_steps.find(last); steps != result_.merge_steps.end() && first == last) {
      for (MovedMetric& moved : part.metrics) {
        const auto own = std::ranges::find(steps->second, moved.metric, &MetricResult::metric);
        moved = own != steps->second.end() ? as_moved(*own) : moved;
      }
    }
    return part;
  }

  const SearchResult& result_;
  const Finding& like_;
  const DescribeCommit& describe_;
  std::vector<Finding> parts_;
};

}  // namespace

MovedMetric as_moved(const MetricResult& result) {
  if (result.base > 0 && result.ratio >= 0) {
    return moved_by(result.metric, *result.ratio, result.interval);
  }
  // From 0 or less there is no ratio, so it is given one that points the right way.
  const double size = 1 + std::abs(result.summary.centre);
  return moved_by(result.metric, result.head > result.base ? size : 1 / size, std::nullopt);
}

std::vector<MovedMetric> moved_in(const std::vector<MetricResult>& results) {
  std::vector<MovedMetric> metrics;
  for (const MetricResult& result : results) {
    if (result.watched && result.moved()) {
      metrics.push_back(as_moved(result));
    }
  }
  return metrics;
}

std::vector<Finding> findings_in(const SearchResult& result, const Finding& slower, const DescribeCommit& describe) {
  return Filer(result, slower, describe).run();
}

Finding settle(Finding suspect, const Comparison& ends) {
  suspect.criteria = {ends.request.criteria.watch, ends.request.criteria.threshold};
  if (ends.failure) {
    suspect.note = "not checked: " + ends.why_failed();
  } else if (ends.workload_change) {
    suspect.state = State::flags;
    suspect.metrics = moved_in(ends.metrics);
    suspect.note.clear();
  } else if (ends.outcome == Change::undecided) {
    suspect.note = "undecided after " + counted(ends.runs, "run");
  } else {
    const bool holds = ends.outcome != Change::same;
    suspect.state = holds ? State::confirmed : State::dismissed;
    suspect.metrics = holds ? moved_in(ends.metrics) : suspect.metrics;
    suspect.reasons = holds ? ends.reasons : std::vector<Reason>();
    // Among several commits, one may have removed launches and another slowed the kernel.
    for (const MetricResult& result : ends.metrics) {
      if (!suspect.spans_commits() && suspect.commit.parents.size() == 1 && stats::is_excused(ends, result)) {
        add_excuse(suspect, result);
      }
    }
    suspect.note.clear();
  }
  return suspect;
}

std::vector<Finding> locate(const Finding& slower, const SearchResult& result, const DescribeCommit& describe) {
  std::vector<Finding> parts = findings_in(result, slower, describe);
  // The culprits come first. One may have the metric under an older name.
  const bool has_culprit =
      std::ranges::any_of(result.culprits, [](const Culprit& culprit) { return culprit.failure.empty(); });
  const auto heir = std::ranges::find_if(parts, [&](const Finding& part) {
    return has_culprit || part.state == State::flags ||
           (part.state == State::confirmed && part.moves_like(slower.metrics));
  });
  if (heir != parts.end()) {
    heir->id = slower.id;
    // The search follows only what got slower, so it does not see a kernel that is split.
    std::ranges::copy_if(slower.reasons, std::back_inserter(heir->reasons), [&](const Reason& reason) {
      return reason.kind == ReasonKind::excused && reason.commit == heir->commit.hash &&
             excused_ratio(*heir, reason.metric) == 1;
    });
    std::rotate(parts.begin(), heir, heir + 1);
    return parts;
  }
  const bool nothing_there = result.verdict == BisectVerdict::no_change;
  Finding& whole = *parts.insert(nothing_there ? parts.begin() : parts.end(), slower);
  whole.state = nothing_there ? State::dismissed : whole.state;
  whole.note = nothing_there ? "" : "its commit could not be found";
  for (const Culprit& step : result.excused) {
    for (const MetricResult& change : changes_of(step)) {
      // A change that stands has the step in its own size already.
      if (nothing_there || move_in(whole, change.metric) == nullptr) {
        add_excuse(whole, change);
      }
    }
  }
  return parts;
}

}  // namespace cubisect::search
