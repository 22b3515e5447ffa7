#include "harness/search/renames.hpp"

#include <algorithm>
#include <ranges>

#include "probes/metric_path.hpp"

namespace cubisect::search {

bool went_without_heir(const std::string& kernel, const Observed& base, const Observed& later) {
  return later.runs > 0 && base.kernels.contains(kernel) && !later.kernels.contains(kernel) &&
         std::ranges::includes(std::views::keys(base.kernels), std::views::keys(later.kernels));
}

void stop_following(Comparison& ends, const std::string& kernel) {
  for (MetricResult& result : ends.metrics) {
    result.watched = result.watched && probes::kernel_of(result.metric) != kernel;
  }
}

}  // namespace cubisect::search
