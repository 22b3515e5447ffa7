#include "harness/search/merges.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/search/combine.hpp"
#include "harness/search/steps.hpp"
#include "harness/search/survey.hpp"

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
    bool sees_all = inside.unseen.empty();
    // A gain that the first parent has already can hide a slowdown from the ends of the branch.
    if (rest && rest->value > 0 && !old_.empty() && old_commits_may_gain()) {
      BranchSurvey other = survey_branches(replay_, lines_, merge_, criteria_, from_other_base());
      if (!left_over(other.findings)) {
        inside = std::move(other);
        rest.reset();
      }
      inside.unseen = {new_.begin(), new_.end() - 1};
      sees_all = false;
    }
    SearchResult found = std::move(inside.findings);
    found.merge_steps[merge_.commit].push_back(change_);
    if (!rest) {
      return found;
    }
    Culprit own = part_of_step(*rest);
    const bool is_its_own =
        inside.unnamed == 0 || (rest->value > inside.unnamed &&
                                is_beyond_error({rest->value - inside.unnamed, rest->variance}, change_.threshold));
    if (rest->value < 0) {
      found.taken_back.push_back(std::move(own));
    } else if (sees_all && is_its_own) {
      own.merge_is_guilty = true;
      found.culprits.push_back(std::move(own));
    } else {
      inside.unseen = is_its_own ? inside.unseen : std::vector(new_.begin(), new_.end() - 1);
      inside.unseen.push_back(merge_.commit);
      found.ranges.push_back({change_.metric, inside.unseen, is_its_own ? Why::hidden : Why::slope,
                              lines_.merges_into_line(merge_) ? std::optional(merge_.commit) : std::nullopt,
                              own.change.ratio, own.change.interval});
    }
    return found;
  }

 private:
  /// What the merge's step has beyond what was found inside; none if that accounts for it.
  std::optional<Estimate> left_over(SearchResult& inside) const {
    const Estimate whole = rise_of(replay_, change_);
    if (inside.culprits.empty() && inside.ranges.empty()) {
      inside.taken_back.clear();
      return whole;
    }
    if (std::ranges::any_of(inside.ranges,
                            [](const Range& range) { return range.why == Why::unfinished || !(range.ratio > 0); }) ||
        !(change_.base > 0 && change_.head > 0)) {
      return std::nullopt;
    }
    const double scatter = replay_.scatter(change_.metric);
    const double unit = std::log(ratio_of(replay_, change_, 1));
    Estimate sum{0, whole.variance + 2 * scatter * scatter};
    double added = 0;
    double added_to_reciprocal = 0;
    for (const auto* steps : {&inside.culprits, &inside.taken_back}) {
      for (const Culprit& one : *steps) {
        const Estimate rise = rise_of(replay_, one.change);
        sum = {sum.value + one.weight * rise.value, sum.variance + rise.variance + 2 * scatter * scatter};
        const double before = *one.change.head / ratio_of(replay_, change_, rise.value);
        added += *one.change.head - before;
        added_to_reciprocal += 1 / *one.change.head - 1 / before;
      }
    }
    for (const Range& range : inside.ranges) {
      sum.value += std::log(*range.ratio) / unit;
    }
    const Estimate rest{whole.value - sum.value, sum.variance};
    if (!is_beyond_error(rest, change_.threshold)) {
      return std::nullopt;
    }
    // The branch stood on another level than the line, where the same added time makes another ratio.
    const double fixed_cost = change_.better == probes::Better::higher ? 1 / (1 + added_to_reciprocal * *change_.base)
                                                                       : 1 + added / *change_.base;
    if (!inside.ranges.empty() || fixed_cost <= 0 ||
        is_beyond_error({whole.value - std::log(fixed_cost) / unit, sum.variance}, change_.threshold)) {
      return rest;
    }
    for (auto* steps : {&inside.culprits, &inside.taken_back}) {
      std::ranges::for_each(*steps, [&](Culprit& one) { one.weight *= whole.value / sum.value; });
    }
    return std::nullopt;
  }

  [[nodiscard]] Culprit part_of_step(const Estimate& rise) const {
    Culprit part = step_;
    if (MetricResult& change = part.change; rise.value != rise_of(replay_, change_).value) {
      const double reach = 2 * std::sqrt(rise.variance);
      const auto [low, high] =
          std::minmax({ratio_of(replay_, change_, rise.value - reach), ratio_of(replay_, change_, rise.value + reach)});
      change.summary.centre = replay_.direction() * rise.value;
      change.verdict = change.summary.centre > 0 ? Change::slower : Change::faster;
      change.ratio = ratio_of(replay_, change_, rise.value);
      change.interval = {low, high};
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
  std::erase_if(inside.culprits, [&](const Culprit& culprit) { return is_old(culprit.commit); });
  std::erase_if(inside.taken_back, [&](const Culprit& gain) { return is_old(gain.commit); });
  std::erase_if(inside.ranges,
                [&](const Range& range) { return range.why != Why::unfinished && is_old(range.commits.back()); });
  std::erase_if(inside.workload_steps, [&](const WorkloadStep& step) { return is_old(step.commit); });
}

}  // namespace cubisect::search
