#include "harness/model/history.hpp"

#include <algorithm>

#include "harness/base/text.hpp"

namespace cubisect {

const char* kernel_time_leaf(const std::vector<MetricInfo>& metrics) {
  const auto has = [&](const char* glob) {
    return std::ranges::any_of(metrics, [&](const MetricInfo& metric) { return glob_matches(glob, metric.path); });
  };
  return !has("kernel/*/time") && has("kernel/*/reciprocal_throughput") ? "reciprocal_throughput" : "time";
}

}  // namespace cubisect
