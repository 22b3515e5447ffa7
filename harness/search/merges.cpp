#include "harness/search/merges.hpp"

#include <algorithm>
#include <cmath>

#include "harness/search/rise.hpp"
#include "harness/search/route.hpp"
#include "harness/search/survey.hpp"
#include "harness/stats/exact.hpp"

namespace cubisect::search {
namespace {

class MergeAccount {
 public:
  MergeAccount(Replay& replay, Lines& lines, const Candidate& merge, const Culprit& step)
      : replay_(replay),
        lines_(lines),
        merge_(merge),
        step_(step),
        change_(step.change),
        criteria_{{change_.metric}, change_.threshold} {
    for (const Hash& commit : lines.brought_by(merge)) {
      (lines.descends(merge.parent, commit) ? old_ : new_).push_back(commit);
    }
  }

  SearchResult run() {
    BranchSurvey inside = survey_branches(replay_, lines_, merge_, criteria_, lines_.branches(merge_));
    std::optional<Estimate> rest = left_over(inside.findings);
    // A gain that the first parent has already can hide a slowdown from the ends of the branch.
    if (rest && rest->value > 0 && !old_.empty() && old_commits_may_gain()) {
      BranchSurvey other = survey_branches(replay_, lines_, merge_, criteria_, from_other_base());
      if (!left_over(other.findings)) {
        inside = std::move(other);
        rest.reset();
      }
      inside.unseen.clear();
    }
    SearchResult found = std::move(inside.findings);
    found.merge_steps[merge_.commit].push_back(change_);
    if (rest && rest->value < 0) {
      found.taken_back.push_back(part_of_step(*rest));
    } else if (rest) {
      place(*rest, std::move(inside.unseen), found);
    }
    return found;
  }

 private:
  /// That the search found nothing more in the branches does not make the `rest` the merge's. So all that they bring
  /// is measured, and the merge is named only for what it has beyond that.
  void place(const Estimate& rest, std::vector<Hash> unseen, SearchResult& found) {
    const Route route = route_through_branches(lines_, pairs_from(replay_, criteria_), merge_);
    const Comparison branches = sum_of(route.legs);
    const MetricResult* brought = branches.find(change_.metric);
    const Estimate theirs = brought != nullptr ? rise_of(replay_, *brought) : Estimate{};
    const Estimate whole = rise_of(replay_, change_);
    const Estimate own{whole.value - theirs.value, whole.variance + theirs.variance};
    const Estimate unnamed{rest.value - own.value, theirs.variance};
    const bool is_all = unnamed.value < change_.threshold / 10 + 3 * std::sqrt(unnamed.variance);
    // The branches may each hold a step that is just too small to name, but no more.
    const Why why = unnamed.value < 2 * change_.threshold ? Why::slope : Why::unexplained;
    if (!route.finished || own.value <= 0 || !(is_all || is_beyond_error(own, change_.threshold))) {
      found.ranges.push_back(range_of(new_, route.finished ? why : Why::unfinished, rest));
    } else if (!route.unseen.empty()) {
      unseen.push_back(merge_.commit);
      found.ranges.push_back(range_of(unseen.size() > 1 ? unseen : new_, Why::hidden, rest));
    } else {
      const bool is_shared = unnamed.value > 0 && is_beyond_error(unnamed, change_.threshold);
      found.culprits.push_back(part_of_step(is_shared ? own : rest));
      found.culprits.back().merge_is_guilty = true;
      if (is_shared) {
        found.ranges.push_back(range_of({new_.begin(), new_.end() - 1}, why, unnamed));
      }
    }
  }

  [[nodiscard]] Range range_of(const std::vector<Hash>& commits, Why why, const Estimate& rise) const {
    const MetricResult part = part_of_step(rise).change;
    const auto merge = lines_.merges_into_line(merge_) ? std::optional(merge_.commit) : std::nullopt;
    return {change_.metric, commits.empty() ? new_ : commits, why, merge, part.ratio, part.interval};
  }

  /// What the merge's step has beyond what was found inside; none if that accounts for it.
  std::optional<Estimate> left_over(SearchResult& inside) const {
    const Estimate whole = rise_of(replay_, change_);
    if (inside.culprits.empty() && inside.ranges.empty() && inside.excused.empty()) {
      inside.taken_back.clear();
      return whole;
    }
    // Registers that cost no warps are not searched for, and so need no account.
    if (std::ranges::any_of(inside.ranges,
                            [](const Range& range) { return range.why == Why::unfinished || !(range.ratio > 0); }) ||
        !(change_.base > 0 && change_.head > 0) ||
        stats::deciding_metric(change_.metric, replay_.options().criteria) != change_.metric) {
      return std::nullopt;
    }
    const double scatter = replay_.scatter(change_.metric);
    Estimate sum{0, whole.variance + 2 * scatter * scatter};
    double added = 0;
    double added_to_reciprocal = 0;
    for (const auto* steps : {&inside.culprits, &inside.taken_back, &inside.excused}) {
      for (const Culprit& one : *steps) {
        const Estimate rise = rise_of(replay_, one.change);
        sum = {sum.value + one.weight * rise.value, sum.variance + rise.variance + 2 * scatter * scatter};
        const double before = *one.change.head / ratio_of(replay_, change_, rise.value);
        added += *one.change.head - before;
        added_to_reciprocal += 1 / *one.change.head - 1 / before;
      }
    }
    for (const Range& range : inside.ranges) {
      sum.value += rise_from(replay_, change_, *range.ratio);
    }
    const Estimate rest{whole.value - sum.value, sum.variance};
    if (!is_beyond_error(rest, change_.threshold)) {
      return std::nullopt;
    }
    // The branch stood on another level than the line, where the same added time makes another ratio.
    const double fixed_cost = change_.better == probes::Better::higher ? 1 / (1 + added_to_reciprocal * *change_.base)
                                                                       : 1 + added / *change_.base;
    if (!inside.ranges.empty() || fixed_cost <= 0 ||
        is_beyond_error({whole.value - rise_from(replay_, change_, fixed_cost), sum.variance}, change_.threshold)) {
      return rest;
    }
    for (auto* steps : {&inside.culprits, &inside.taken_back, &inside.excused}) {
      std::ranges::for_each(*steps, [&](Culprit& one) { one.weight *= whole.value / sum.value; });
    }
    return std::nullopt;
  }

  [[nodiscard]] Culprit part_of_step(const Estimate& rise) const {
    Culprit part = step_;
    if (MetricResult& change = part.change; rise.value != rise_of(replay_, change_).value) {
      change.summary.centre = replay_.direction() * rise.value;
      change.verdict = change.summary.centre > 0 ? Change::slower : Change::faster;
      change.ratio = ratio_of(replay_, change_, rise.value);
      change.interval = interval_of(replay_, change_, rise);
    }
    return part;
  }

  bool old_commits_may_gain() {
    const Hash& newest = old_.back();
    const auto fork = lines_.merge_base(lines_.branches(merge_).front()->candidates.front().commit, newest);
    if (!fork || lines_.branches(merge_).size() > 1 ||
        !std::ranges::all_of(old_, [&](const Hash& commit) { return lines_.descends(newest, commit); })) {
      return true;
    }
    const Answer answer = replay_.confirm({*fork}, {newest}, {change_.metric, change_.threshold});
    const Change verdict = verdict_on(answer, change_.metric);
    return verdict != Change::same && verdict != replay_.sought();
  }

  std::vector<const Line*> from_other_base() {
    std::vector<const Line*> branches = lines_.branches(merge_);
    for (const Line*& branch : branches) {
      if (!branch->commits.empty() && lines_.descends(branch->commits.back(), old_.back())) {
        branch = &lines_.between(old_.back(), branch->commits.back());
      }
    }
    return branches;
  }

  Replay& replay_;
  Lines& lines_;
  const Candidate& merge_;
  const Culprit& step_;
  const MetricResult& change_;
  Criteria criteria_;
  std::vector<Hash> old_;  ///< Of the commits in its branches, those that the commit before the merge has already.
  std::vector<Hash> new_;  ///< The others, and last the merge.
};

}  // namespace

SearchResult account_for_merge(Replay& replay, Lines& lines, const Candidate& merge, const Culprit& step) {
  return MergeAccount(replay, lines, merge, step).run();
}

void drop_old_news(Lines& lines, const Candidate& merge, SearchResult& inside) {
  const auto is_old = [&](const Hash& commit) { return lines.descends(merge.parent, commit); };
  std::erase_if(inside.cancelled,
                [&](const Cancelled& pair) { return is_old(pair.first.commit) || is_old(pair.second.commit); });
  for (auto* steps : {&inside.culprits, &inside.taken_back, &inside.excused}) {
    std::erase_if(*steps, [&](const Culprit& step) { return is_old(step.commit); });
  }
  std::erase_if(inside.ranges,
                [&](const Range& range) { return range.why != Why::unfinished && is_old(range.commits.back()); });
  std::erase_if(inside.workload_steps, [&](const WorkloadStep& step) { return is_old(step.commit); });
}

}  // namespace cubisect::search
