#include "harness/search/nightly.hpp"

#include <algorithm>

namespace cubisect::search {

std::set<std::size_t> new_positions(std::size_t length, const std::vector<SeriesProgress>& series, bool only_tip) {
  std::set<std::size_t> positions{length - 1};
  for (const auto& [done, done_by_others] : series) {
    // An edited recipe or another machine starts a new series. It needs a result from before tonight's commits, or a
    // regression among them would go unseen: so it starts at the commit where the others stopped.
    const std::size_t first = done.value_or(done_by_others.value_or(length) - 1);
    if (!done) {
      positions.insert(first);
    }
    for (std::size_t position = first; !only_tip && position < length; ++position) {
      positions.insert(position);
    }
  }
  return positions;
}

void NightlyReport::add(const Timeline& timeline, const std::vector<Finding>& listed,
                        const std::vector<Finding>& stored, const CommitSpan& swept, bool only_new,
                        Clearance clearance) {
  const auto is_recent = [&](const Finding& finding, std::size_t further_back) {
    const auto index = timeline.index_of(finding);
    return index && (*index == 0 || *index + further_back > swept.base) && *index <= swept.head;
  };
  // Night after night each finding is raised once, but a check of a named range fails each time that it is run.
  const auto is_raised = [&](const Finding& finding) { return only_new ? !finding.raised : is_recent(finding, 0); };
  std::ranges::copy_if(stored, std::back_inserter(wrong),
                       [&](const Finding& finding) { return finding.state == State::wrong && is_raised(finding); });
  for (const Finding& finding : listed) {
    const bool unsettled =
        finding.worse && finding.state == State::suspected && is_recent(finding, commits_to_look_back(only_new));
    undecided = undecided || unsettled;
    clearance.accounted = clearance.accounted && !unsettled;
    // Somebody may have looked into an old slowdown by hand, or into one that these criteria let pass.
    const bool is_ours =
        !finding.by_hand || (is_recent(finding, commits_to_look_back(only_new)) && timeline.breaches(finding));
    if (finding.worse && finding.state == State::confirmed && is_ours && is_raised(finding)) {
      regressions.push_back(finding);
    } else if (unsettled || is_recent(finding, 0)) {
      others.push_back(finding);
    }
  }
  clearances.push_back(std::move(clearance));
}

bool NightlyReport::tip_has_result() const {
  const auto has_result = [](const SweptSeries& series) { return series.commits.back().has_result(); };
  return std::ranges::any_of(sweep.series, has_result) &&
         std::ranges::all_of(sweep.series, [&](const SweptSeries& series) {
           return has_result(series) || series.commits.back().status == SweepStatus::skipped;
         });
}

NightlyVerdict NightlyReport::verdict() const {
  if (!regressions.empty() || !wrong.empty()) {
    return NightlyVerdict::regression;
  }
  return tip_has_result() && std::ranges::all_of(clearances, &Clearance::accounted) ? NightlyVerdict::green
                                                                                    : NightlyVerdict::unproven;
}

}  // namespace cubisect::search
