#include "harness/search/blame.hpp"

#include <algorithm>

#include "harness/search/cause.hpp"
#include "harness/search/combine.hpp"
#include "harness/search/survey.hpp"

namespace cubisect::search {
namespace {

SearchResult blame_candidate(Replay& replay, Lines& lines, const Line& line, const ConfirmedStep& step,
                             const FollowedMetric& target) {
  const Candidate& candidate = line.candidates[step.high];
  const MetricResult& change = *step.confirmation->find(target.metric);
  BranchSurvey inside = survey_branches(replay, lines, candidate, {{target.metric}, target.threshold});
  inside.findings.merge_steps[candidate.commit].push_back(change);
  if (!inside.findings.culprits.empty() || !inside.findings.ranges.empty()) {
    return std::move(inside.findings);
  }
  SearchResult findings = std::move(inside.findings);
  if (!inside.unseen.empty()) {
    inside.unseen.push_back(candidate.commit);
    findings.ranges.push_back({target.metric, inside.unseen, Why::hidden, {}, change.ratio, change.interval});
    return findings;
  }
  findings.culprits.push_back({.commit = candidate.commit,
                               .parent = candidate.parent,
                               .merge_is_guilty = !lines.branches(candidate).empty(),
                               .change = change,
                               .cause = cause_of(replay, line.candidates[step.low], candidate, target),
                               .confirmation = step.confirmation->request,
                               .comparison = step.confirmation->id});
  return findings;
}

/// A message alone clears nobody: the revert must have taken back most of the step.
void set_aside_reverted(const Replay& replay, const ConfirmedStep& step, const Hash& candidate,
                        SearchResult& findings) {
  for (const Undoing& undoing : step.undoings) {
    const Revert& revert = undoing.revert;
    std::erase_if(findings.culprits, [&](const Culprit& culprit) {
      const bool undone = (revert.reverted == culprit.commit || revert.reverted == candidate) &&
                          undoing.drop > rise_of(replay, culprit.change) / 2;
      if (undone) {
        findings.reverted.push_back({culprit, revert.by});
      }
      return undone;
    });
  }
}

}  // namespace

SearchResult blame(Replay& replay, Lines& lines, const Line& line, const ConfirmedStep& step,
                   const FollowedMetric& target) {
  const Candidate& candidate = line.candidates[step.high];
  SearchResult findings;
  if (step.high - step.low > 1) {
    const MetricResult& change = *step.confirmation->find(target.metric);
    findings.ranges.push_back(
        {target.metric, line.suspects(step.low, step.high), Why::hidden, {}, change.ratio, change.interval});
  } else {
    findings = blame_candidate(replay, lines, line, step, target);
  }
  if (candidate.merge) {
    set_merge(findings, *candidate.merge);
  }
  set_aside_reverted(replay, step, candidate.commit, findings);
  return findings;
}

}  // namespace cubisect::search
