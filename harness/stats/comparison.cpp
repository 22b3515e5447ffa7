#include "harness/stats/comparison.hpp"

#include <algorithm>
#include <array>

namespace cubisect::stats {

std::string_view name_of(Change change) {
  return std::array{"slower", "faster", "same", "undecided", "added", "removed"}.at(static_cast<std::size_t>(change));
}

const MetricResult* Comparison::find(std::string_view metric) const {
  const auto found = std::ranges::lower_bound(metrics, metric, std::less<>{}, &MetricResult::metric);
  return found != metrics.end() && found->metric == metric ? &*found : nullptr;
}

bool Comparison::names(std::string_view metric) const {
  return std::ranges::find(request.watch, metric) != request.watch.end();
}

}  // namespace cubisect::stats
