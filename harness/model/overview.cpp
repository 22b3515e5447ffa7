#include "harness/model/overview.hpp"

#include <algorithm>
#include <array>

namespace cubisect {

std::string name_of(Condition condition) {
  return std::array{"empty", "regression", "wrong", "failed", "ok"}.at(static_cast<std::size_t>(condition));
}

const MetricHistory* SeriesOverview::find(std::string_view path) const {
  const auto found = std::ranges::lower_bound(
      history.metrics, path, {}, [](const MetricHistory& one) -> std::string_view { return one.metric.path; });
  return found != history.metrics.end() && found->metric.path == path ? &*found : nullptr;
}

const FailedCommit* SeriesOverview::failed_tip() const {
  const bool failed =
      !failures.empty() && (history.points.empty() || failures.back().position > history.points.back().position);
  return failed ? &failures.back() : nullptr;
}

const SeriesOverview* Overview::series_of(const Finding& change) const {
  const auto found =
      std::ranges::find_if(series, [&](const SeriesOverview& one) { return one.history.series == change.series; });
  return found == series.end() ? nullptr : &*found;
}

std::size_t Overview::regressions() const { return std::ranges::count_if(changes, &Finding::is_regression); }

}  // namespace cubisect
