#include "harness/search/blame.hpp"

#include <algorithm>

#include "harness/search/cause.hpp"
#include "harness/search/findings.hpp"
#include "harness/search/survey.hpp"

namespace cubisect::search {
namespace {

Verdict blame_candidate(Lab& lab, Lines& lines, const Line& line, const Step& step, const Target& target) {
  const Candidate& candidate = line.candidates[step.high];
  const stats::MetricResult& change = *step.confirmation->find(target.metric);
  Survey inside = survey_branches(lab, lines, candidate, {{target.metric}, target.threshold});
  if (!inside.findings.culprits.empty() || !inside.findings.ranges.empty()) {
    return std::move(inside.findings);
  }
  Verdict findings = std::move(inside.findings);
  if (!inside.unseen.empty()) {
    inside.unseen.push_back(candidate.commit);
    findings.ranges.push_back({target.metric, inside.unseen, Why::hidden, {}, change.ratio, change.interval});
    return findings;
  }
  findings.culprits.push_back({.commit = candidate.commit,
                               .parent = candidate.parent,
                               .merge_is_guilty = !lines.branches(candidate).empty(),
                               .change = change,
                               .cause = cause_of(lab, line.candidates[step.low], candidate, target),
                               .confirmation = step.confirmation->request});
  return findings;
}

/// A message alone clears nobody: the revert must have taken back most of the step.
void set_aside_reverted(const Lab& lab, const Step& step, const Commit& candidate, Verdict& findings) {
  for (const Undoing& undoing : step.undoings) {
    const Revert& revert = undoing.revert;
    std::erase_if(findings.culprits, [&](const Culprit& culprit) {
      const bool undone = (revert.reverted == culprit.commit || revert.reverted == candidate) &&
                          undoing.drop > rise_of(lab, culprit.change) / 2;
      if (undone) {
        findings.reverted.push_back({culprit, revert.by});
      }
      return undone;
    });
  }
}

}  // namespace

Verdict blame(Lab& lab, Lines& lines, const Line& line, const Step& step, const Target& target) {
  const Candidate& candidate = line.candidates[step.high];
  Verdict findings;
  if (step.high - step.low > 1) {
    const stats::MetricResult& change = *step.confirmation->find(target.metric);
    findings.ranges.push_back(
        {target.metric, line.suspects(step.low, step.high), Why::hidden, {}, change.ratio, change.interval});
  } else {
    findings = blame_candidate(lab, lines, line, step, target);
  }
  if (candidate.merge) {
    set_merge(findings, *candidate.merge);
  }
  set_aside_reverted(lab, step, candidate.commit, findings);
  return findings;
}

}  // namespace cubisect::search
