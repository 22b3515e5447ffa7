#include "harness/workflows/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "harness/report/quantity.hpp"
#include "harness/report/text.hpp"
#include "harness/workflows/bisect.hpp"
#include "harness/workflows/compare.hpp"

namespace cubisect::workflows {
namespace {

namespace state = changes::state;

db::MovedMetric as_moved(const std::string& metric, double ratio, const std::optional<stats::Interval>& interval) {
  return {metric, ratio, interval ? interval->low : ratio, interval ? interval->high : ratio};
}

std::vector<db::MovedMetric> moved_in(const std::vector<stats::MetricResult>& results) {
  std::vector<db::MovedMetric> metrics;
  for (const stats::MetricResult& result : results) {
    const bool moved = result.verdict == stats::Change::slower || result.verdict == stats::Change::faster;
    if (result.watched && moved && result.ratio.value_or(0) > 0) {
      metrics.push_back(as_moved(result.metric, *result.ratio, result.interval));
    }
  }
  return metrics;
}

/// Why a comparison settles nothing; empty if it does.
std::string doubt_about(const report::SeriesComparison& result) {
  if (!result.failure.empty()) {
    return "not checked: " + result.failure;
  }
  const bool undecided = result.workload_change.empty() && result.comparison.outcome == stats::Change::undecided;
  return undecided ? "undecided after " + report::counted(result.comparison.runs, "run") : "";
}

bool has_worse_metric(const changes::Timeline& timeline, const db::Change& change) {
  return std::ranges::any_of(change.metrics, [&](const db::MovedMetric& moved) { return timeline.is_worse(moved); });
}

}  // namespace

Survey Examiner::survey() const {
  return {lab_.project(), lab_.stored(), lab_.series(setup_), criteria_.metrics, criteria_.threshold};
}

void Examiner::examine(const Survey& survey, const changes::Stretch& swept, std::size_t look_back) {
  const changes::Stretch window{swept.base - std::min(swept.base, look_back), swept.head};
  const changes::Timeline& timeline = survey.timeline;
  std::vector<changes::Entry> suspects;
  for (const changes::Entry& entry : survey.entries) {
    if (entry.change.state == state::suspected && entry.stretch.overlaps(window)) {
      // A comparison must span all the commits where the step may lie.
      suspects.push_back(changes::new_entry(timeline, entry.stretch, state::suspected, entry.change.metrics));
      suspects.back().change.id = entry.change.id;
    }
    const bool wants_place = entry.change.state == state::confirmed && entry.change.note.empty() &&
                             timeline.has_gap(entry.stretch) && has_worse_metric(timeline, entry.change);
    if (bisects_ && wants_place && !lab_.deadline().passed()) {
      locate(entry.change);
    }
  }
  const auto add_unless_suspected = [&](changes::Entry entry) {
    if (std::ranges::none_of(suspects, [&](const auto& other) { return other.stretch.overlaps(entry.stretch); })) {
      suspects.push_back(std::move(entry));
    }
  };
  for (const changes::Stretch& spot : changes::blind_spots(timeline, survey.entries)) {
    if (spot.overlaps(window)) {
      add_unless_suspected(changes::new_entry(timeline, spot, state::suspected, {}));
    }
  }
  for (const changes::Stretch& spot : printed_workload_boundaries(timeline, swept)) {
    if (std::ranges::none_of(survey.entries,
                             [&](const auto& entry) { return entry.examined && entry.stretch.overlaps(spot); })) {
      add_unless_suspected(changes::new_entry(timeline, spot, state::suspected, {}));
    }
  }
  std::ranges::for_each(changes::jumps(timeline, survey.entries, swept), add_unless_suspected);
  // Slowdowns first, in case the time runs out.
  std::ranges::stable_partition(suspects, [&](const auto& entry) { return has_worse_metric(timeline, entry.change); });
  for (changes::Entry& suspect : suspects) {
    examine(std::move(suspect.change));
  }
}

std::vector<changes::Stretch> Examiner::printed_workload_boundaries(const changes::Timeline& timeline,
                                                                    const changes::Stretch& swept) const {
  const flags::Benchmark& benchmark = flags::find_benchmark(lab_.project().recipe(), setup_.target.benchmark).benchmark;
  const auto printed = [&](std::size_t commit) {
    return db::point_runs(lab_.stored(), timeline.point(commit)).back().workload;
  };
  std::vector<changes::Stretch> boundaries;
  for (std::size_t head = swept.base + 1; !benchmark.workload.empty() && head <= swept.head; ++head) {
    if (timeline.has_gap({head - 1, head}) && printed(head - 1) != printed(head)) {
      boundaries.push_back({head - 1, head});
    }
  }
  return boundaries;
}

std::optional<report::SeriesComparison> Examiner::pair_ends(const db::Change& change, const Criteria& criteria) {
  if (lab_.deadline().passed()) {
    return std::nullopt;
  }
  auto result = compare(lab_, lab_.subject(setup_, change.base), lab_.subject(setup_, change.commit.hash), criteria);
  const bool cut_short = lab_.deadline().passed() && result.comparison.outcome == stats::Change::undecided;
  return cut_short ? std::nullopt : std::optional(std::move(result));
}

void Examiner::examine(db::Change suspect) {
  const auto result = pair_ends(suspect, criteria_);
  if (!result) {
    return;
  }
  const stats::Change outcome = result->comparison.outcome;
  const bool other_workload = !result->workload_change.empty();
  if (suspect.note = doubt_about(*result); suspect.note.empty()) {
    const bool holds = other_workload || outcome != stats::Change::same;
    suspect.state = other_workload ? state::flags : holds ? state::confirmed : state::dismissed;
    suspect.metrics = holds ? moved_in(result->comparison.metrics) : suspect.metrics;
  }
  // Beside a workload boundary a slowdown can hide, so such a stretch is not stored as explained before it is searched.
  const bool may_hide = other_workload && suspect.commit.parents.front() != suspect.base;
  if (may_hide && !bisects_) {
    suspect.note = "only a bisect can tell the new workload from the other commits";
  }
  if (!may_hide || !bisects_) {
    suspect.id = db::save_change(lab_.store(), suspect);
  }
  if (bisects_ && (may_hide || (!other_workload && outcome == stats::Change::slower))) {
    locate(suspect);
  }
}

void Examiner::locate(const db::Change& slower) {
  const auto& found = bisections_.emplace_back(bisect(lab_, {setup_}, {slower.base, slower.commit.hash, criteria_}));
  const search::Verdict& verdict = found.series.front().verdict;
  if (verdict.outcome == search::Outcome::undecided && lab_.deadline().passed()) {
    return;
  }
  std::vector<db::Change> parts = changes_in(verdict, slower);
  if (parts.empty()) {
    db::Change& whole = parts.emplace_back(slower);
    if (verdict.outcome == search::Outcome::no_change) {
      whole.state = state::dismissed;
    } else {
      whole.note = "its commit could not be found";
    }
  }
  parts.front().id = slower.id;
  for (const db::Change& part : parts) {
    db::save_change(lab_.store(), part);
  }
}

std::vector<db::Change> Examiner::changes_in(const search::Verdict& verdict, const db::Change& slower) const {
  const Project& project = lab_.project();
  std::vector<db::Change> parts;
  // A series has only the first-parent commits, so what lies inside a merged branch is filed under the merge.
  const auto add = [&](const std::string& first, const std::string& last, const char* state,
                       const std::vector<db::MovedMetric>& metrics, const std::string& note) {
    auto part = std::ranges::find(parts, last, [](const db::Change& change) { return change.commit.hash; });
    if (part == parts.end()) {
      part = parts.insert(parts.end(), {.series = slower.series,
                                        .commit = project.commit_record(last),
                                        .base = project.commit_record(first).parents.front(),
                                        .state = state,
                                        .note = note,
                                        .found = slower.found,
                                        .reported = slower.reported});
    }
    std::ranges::copy_if(metrics, std::back_inserter(part->metrics), [&](const db::MovedMetric& moved) {
      return std::ranges::count(part->metrics, moved.metric, &db::MovedMetric::metric) == 0;
    });
  };
  for (const search::Culprit& culprit : verdict.culprits) {
    std::vector<stats::MetricResult> results = culprit.also;
    results.insert(results.begin(), culprit.change);
    // All were followed, though one comparison that watched just the first may have confirmed them.
    std::ranges::for_each(results, [](stats::MetricResult& result) { result.watched = true; });
    const std::string commit = culprit.merge.value_or(culprit.commit);
    add(commit, commit, culprit.cause == search::Cause::flags ? state::flags : state::confirmed, moved_in(results),
        commit == culprit.commit ? ""
                                 : fmt::format("from {} \"{}\"", report::short_hash(culprit.commit),
                                               project.commit_record(culprit.commit).subject));
  }
  for (const search::Range& range : verdict.ranges) {
    const bool slope = range.why == search::Why::slope;
    add(range.merge.value_or(range.commits.front()), range.merge.value_or(range.commits.back()), state::confirmed,
        range.ratio ? std::vector{as_moved(range.metric, *range.ratio, range.interval)} : slower.metrics,
        (slope ? "a slope over " : "one of ") + report::counted(range.commits.size(), "commit"));
  }
  for (const search::WorkloadStep& step : verdict.workload_steps) {
    add(step.unmeasured.empty() ? step.commit : step.unmeasured.front(), step.commit, state::flags,
        moved_in(step.moved), "");
  }
  return parts;
}

void Examiner::examine(const changes::Creep& creep) {
  Criteria criteria = criteria_;
  criteria.metrics.assign(std::views::keys(creep.listed).begin(), std::views::keys(creep.listed).end());
  db::Change change = creep.entry.change;
  const auto result = pair_ends(change, criteria);
  if (!result) {
    return;
  }
  std::vector<db::MovedMetric> held;
  for (const db::MovedMetric& suspected : change.metrics) {
    const stats::MetricResult* found = result->comparison.find(suspected.metric);
    if (found == nullptr || !found->ratio || !found->interval || !result->workload_change.empty()) {
      continue;
    }
    const double listed = creep.listed.at(suspected.metric);
    const db::MovedMetric rest{suspected.metric, *found->ratio / listed, found->interval->low / listed,
                               found->interval->high / listed};
    if (suspected.ratio > 1 ? rest.low > 1 && rest.ratio >= 1 + criteria.threshold
                            : rest.high < 1 && rest.ratio <= 1 - criteria.threshold) {
      held.push_back(rest);
    }
  }
  if (!held.empty()) {
    change.state = state::confirmed;
    change.metrics = std::move(held);
  } else if (!result->failure.empty()) {
    return;
  } else {
    change.state = state::dismissed;
  }
  db::save_change(lab_.store(), change);
}

}  // namespace cubisect::workflows
