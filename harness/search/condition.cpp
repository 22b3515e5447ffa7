#include "harness/search/condition.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace cubisect::search {

void put_urgent_first(std::vector<Finding>& findings) {
  std::ranges::reverse(findings);
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return std::tuple(finding.is_regression(),
                      finding.is_regression() ? std::abs(std::log(finding.metrics.front().ratio)) : 0,
                      finding.commit.date);
  });
}

bool has_open_fault(const std::vector<Finding>& findings) {
  return std::ranges::any_of(findings,
                             [](const Finding& one) { return one.is_regression() || one.state == State::wrong; });
}

Condition condition_of(const Overview& overview) {
  const auto& all = overview.series;
  const bool is_empty = all.empty() && overview.value_metrics.empty();
  if (is_empty || overview.regressions() > 0) {
    return is_empty ? Condition::empty : Condition::regression;
  }
  if (std::ranges::any_of(all, [](const auto& series) { return !series.newest.last_run.failed_checks.empty(); }) ||
      std::ranges::count(overview.changes, State::wrong, &Finding::state) > 0) {
    return Condition::wrong;
  }
  return std::ranges::any_of(all, &SeriesOverview::failed_tip) ? Condition::failed : Condition::ok;
}

}  // namespace cubisect::search
