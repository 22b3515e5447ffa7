#include "harness/model/comparison.hpp"

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"

namespace cubisect {

std::string name_of(Change change) {
  return std::array{"slower", "faster", "same", "undecided", "added", "removed"}.at(static_cast<std::size_t>(change));
}

std::string name_of(Verdict verdict) {
  return std::array{"wrong", "slower", "failed", "undecided", "workload", "faster", "same"}.at(
      static_cast<std::size_t>(verdict));
}

bool MetricResult::may_be(Change way) const {
  if (!interval || !(base > 0)) {
    return true;
  }
  const bool ratio_rises = (way == Change::slower) != (better == probes::Better::higher);
  return ratio_rises ? interval->high >= 1 + threshold : interval->low <= 1 - threshold;
}

const MetricResult* Comparison::find(std::string_view metric) const {
  const auto found = std::ranges::lower_bound(metrics, metric, std::less<>{}, &MetricResult::metric);
  return found != metrics.end() && found->metric == metric ? &*found : nullptr;
}

bool Comparison::names(std::string_view metric) const {
  return std::ranges::find(request.criteria.watch, metric) != request.criteria.watch.end();
}

std::string Comparison::why_failed() const {
  if (!failure) {
    return "";
  }
  const std::string commit = short_hash(side(failure->side).commit);
  return (commit.empty() ? "" : commit + ": ") + failure->message;
}

}  // namespace cubisect
