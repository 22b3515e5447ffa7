#include "harness/search/blame.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/search/cause.hpp"
#include "harness/search/combine.hpp"
#include "harness/search/merges.hpp"
#include "harness/search/rise.hpp"
#include "harness/stats/excuses.hpp"
#include "harness/stats/same_work.hpp"

namespace cubisect::search {
namespace {

std::string remark_on(stats::Excuse excuse) {
  constexpr std::array why{"it lies in the time beside other kernels", "other launches or copies make up for it",
                           "it is new work in place of copies or waits that took longer"};
  return std::string("That does not count, as ") + why.at(static_cast<std::size_t>(excuse)) + ".";
}

class Blame {
 public:
  Blame(Replay& replay, Lines& lines, const Line& line, const std::vector<ConfirmedStep>& steps,
        const FollowedMetric& target)
      : replay_(replay), lines_(lines), line_(line), steps_(steps), target_(target) {}

  std::map<Position, SearchResult> run() {
    std::map<Position, SearchResult> found;
    std::vector<const ConfirmedStep*> open;
    for (const ConfirmedStep& step : steps_) {
      if (const auto excuse = replay_.options().criteria.watch.empty() ? excuse_for(step) : std::nullopt) {
        found[step.high] = excused(step, *excuse);
      } else {
        open.push_back(&step);
      }
    }
    // An edit that is undone is the surer sign, so those pairs go first, whatever lies between them.
    for (const bool reverts : {true, false}) {
      for (std::size_t later = 1; later < open.size(); ++later) {
        for (std::size_t earlier = later; earlier-- > (reverts ? 0 : later - 1);) {
          if (cancel(*open[earlier], *open[later]) &&
              (!reverts || lines_.undoes(line_, open[later]->high, open[earlier]->high))) {
            found[open[earlier]->high].cancelled.push_back(
                {as_culprit(*open[earlier]), as_culprit(*open[later]), reverts});
            open.erase(open.begin() + static_cast<std::ptrdiff_t>(later));
            open.erase(open.begin() + static_cast<std::ptrdiff_t>(earlier));
            later = 0;
            break;
          }
        }
      }
    }
    for (const ConfirmedStep* step : open) {
      found[step->high] = change_at(*step).verdict == replay_.sought()
                              ? culprits_of(*step)
                              : SearchResult{.taken_back = {as_culprit(*step)}};
    }
    return found;
  }

 private:
  [[nodiscard]] const MetricResult& change_at(const ConfirmedStep& step) const {
    return *step.confirmation->find(target_.metric);
  }

  [[nodiscard]] std::optional<stats::Excuse> excuse_for(const ConfirmedStep& step) const {
    return stats::excuse_for(*step.confirmation, change_at(step));
  }

  /// A merge may hold a real slowdown beside what excuses it.
  SearchResult excused(const ConfirmedStep& step, stats::Excuse excuse) {
    if (change_at(step).verdict == replay_.sought() && step.high - step.low == 1 &&
        !lines_.branches(line_.candidates[step.high]).empty()) {
      SearchResult inside = culprits_of(step);
      if (!inside.ranges.empty() || !std::ranges::all_of(inside.culprits, &Culprit::merge_is_guilty)) {
        return inside;
      }
    }
    SearchResult found{.excused = {as_culprit(step)}};
    found.excused.front().remarks = {remark_on(excuse)};
    return found;
  }

  /// Whether two steps are equal and opposite within their error.
  [[nodiscard]] bool cancel(const ConfirmedStep& one, const ConfirmedStep& other) const {
    const Estimate first = rise_of(replay_, change_at(one));
    const Estimate second = rise_of(replay_, change_at(other));
    if (const MetricResult &there = change_at(one), &back = change_at(other);
        !(std::min({there.base, there.head, back.base, back.head}) > 0)) {
      const double size = *there.head - *there.base;
      return std::abs(size + *back.head - *back.base) <= target_.threshold / 2 * std::abs(size);
    }
    // Two builds of like code never time quite alike.
    const double scatter = std::max(replay_.scatter(target_.metric), target_.threshold / 12);
    return first.value * second.value < 0 &&
           std::abs(first.value + second.value) <=
               3 * std::sqrt(first.variance + second.variance + 4 * scatter * scatter);
  }

  [[nodiscard]] Culprit as_culprit(const ConfirmedStep& step) const {
    const Candidate& candidate = line_.candidates[step.high];
    return {.commit = candidate.commit,
            .parent = step.high - step.low > 1 ? line_.candidates[step.low].commit : candidate.parent,
            .merge = candidate.merge,
            .change = change_at(step),
            .confirmation = step.confirmation->request,
            .comparison = step.confirmation->id};
  }

  SearchResult culprits_of(const ConfirmedStep& step) {
    const Candidate& candidate = line_.candidates[step.high];
    const MetricResult& change = change_at(step);
    SearchResult found;
    const bool is_other_work =
        replay_.options().criteria.watch.empty() && stats::is_due_to_other_work(*step.confirmation, change);
    if (is_other_work || step.high - step.low > 1) {
      found.ranges.push_back({target_.metric,
                              line_.suspects(step.low, step.high),
                              is_other_work ? Why::unexplained : Why::hidden,
                              {},
                              change.ratio,
                              change.interval});
    } else if (lines_.branches(candidate).empty()) {
      found.culprits.push_back(as_culprit(step));
      found.culprits.back().has_excuse = excuse_for(step).has_value();
    } else {
      found = account_for_merge(replay_, lines_, candidate, as_culprit(step));
    }
    for (Culprit& culprit : found.culprits) {
      if (culprit.commit == candidate.commit) {
        culprit.cause = cause_of(replay_, line_.candidates[step.low], candidate, target_);
        culprit.change.metric = replay_.path_in(*step.confirmation, target_.metric);
      }
    }
    if (candidate.merge) {
      set_merge(found, *candidate.merge);
    }
    return found;
  }

  Replay& replay_;
  Lines& lines_;
  const Line& line_;
  const std::vector<ConfirmedStep>& steps_;
  const FollowedMetric& target_;
};

}  // namespace

std::map<Position, SearchResult> blame(Replay& replay, Lines& lines, const Line& line,
                                       const std::vector<ConfirmedStep>& steps, const FollowedMetric& target) {
  return Blame(replay, lines, line, steps, target).run();
}

}  // namespace cubisect::search
