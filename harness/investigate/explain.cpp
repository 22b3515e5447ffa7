#include "harness/investigate/explain.hpp"

#include "harness/base/text.hpp"
#include "harness/git/split_diff.hpp"
#include "harness/investigate/closeups.hpp"
#include "harness/investigate/compare.hpp"
#include "harness/search/guide.hpp"
#include "harness/search/lead.hpp"

namespace cubisect::investigate {

Explanation explain_commit(Experiment& experiment, const Side& base, const Side& head, const ExplainRequest& request) {
  const git::Repository& repository = experiment.project().repository();
  const flags::Target target = experiment.project().targets().front();
  Slowdown slowdown{experiment.subject(target, base), experiment.subject(target, head)};
  slowdown.comparison = compare(experiment, slowdown.base, slowdown.head, {.criteria = request.criteria});
  Explanation explanation{.series = slowdown.comparison.series,
                          .base = base.commit,
                          .commit = head.commit,
                          .label = short_hash(head.commit)};
  if (const MetricResult* lead = search::lead_of(slowdown.comparison); lead != nullptr) {
    slowdown.change = *lead;
    explanation.metric = lead->metric;
    explanation.verdict = ExplainVerdict::partial;
    if (const std::string kernel = search::kernel_behind(slowdown.comparison, *lead, Change::slower); !kernel.empty()) {
      slowdown.kernel = experiment.as_launched(
          slowdown.base, slowdown.head, {.names = {kernel}, .architecture = search::architecture_of(lead->metric)});
    }
    slowdown.hunks = git::SplitDiff(repository, base.commit, head.commit).hunks();
    add_closeups(experiment, slowdown, explanation);
  }
  explanation.effort = experiment.effort();
  return explanation;
}

}  // namespace cubisect::investigate
