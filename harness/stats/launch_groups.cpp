#include "harness/stats/launch_groups.hpp"

#include <algorithm>

namespace cubisect::stats {
namespace {

/// Takes the figures whose paths begin with `stem`.
void read_figures(const Comparison& comparison, const std::string& stem, LaunchGroup& group) {
  const MetricResult* launches = comparison.find(stem + "launches");
  group.time = figure(comparison, stem + "time");
  group.launches = figure(comparison, stem + "launches");
  group.threads = figure(comparison, stem + "threads");
  group.varies = launches != nullptr && launches->varies;
}

LaunchGroup group_of(const Comparison& comparison, const MetricResult& time) {
  LaunchGroup group{time.metric.substr(0, time.metric.rfind('/') + 1)};
  read_figures(comparison, group.prefix, group);
  group.time = figure(comparison, time.metric);
  return group;
}

std::vector<LaunchGroup> shapes_of(const Comparison& comparison, const LaunchGroup& kernel, const BothSides& total) {
  std::vector<LaunchGroup> shapes;
  const std::string prefix = kernel.prefix + "shape/";
  for (auto at = std::ranges::lower_bound(comparison.metrics, prefix, {}, &MetricResult::metric);
       at != comparison.metrics.end() && at->metric.starts_with(prefix); ++at) {
    if (at->metric.ends_with("/time_per_launch") && !at->is_sporadic) {
      LaunchGroup shape = group_of(comparison, *at);
      shape.time = {shape.time.base * shape.launches.base, shape.time.head * shape.launches.head};
      if (shape.time.is_on_both() && shape.time.reaches(least_share, total)) {
        shapes.push_back(std::move(shape));
      }
    }
  }
  return shapes;
}

}  // namespace

BothSides figure(const Comparison& comparison, const std::string& path) {
  const MetricResult* result = comparison.find(path);
  return result == nullptr ? BothSides{} : BothSides{result->base.value_or(0), result->head.value_or(0)};
}

std::vector<LaunchGroup> large_kernels(const Comparison& comparison) {
  const auto steady_time = [&](const LaunchGroup& kernel) {
    const BothSides early = figure(comparison, kernel.prefix + "warm_up");
    return BothSides{kernel.time.base - early.base, kernel.time.head - early.head};
  };
  std::vector<LaunchGroup> kernels;
  BothSides total;
  for (const MetricResult& result : comparison.metrics) {
    if (result.metric.starts_with("kernel/") && result.metric.ends_with("/time") &&
        std::ranges::count(result.metric, '/') == 2) {
      const BothSides steady = steady_time(kernels.emplace_back(group_of(comparison, result)));
      total = {total.base + steady.base, total.head + steady.head};
    }
  }
  std::erase_if(kernels, [&](const LaunchGroup& kernel) { return !steady_time(kernel).reaches(least_share, total); });
  const double threshold = comparison.request.criteria.threshold;
  for (LaunchGroup& kernel : kernels) {
    kernel.warms_up = figure(comparison, kernel.prefix + "warm_up").reaches(threshold, kernel.time);
    kernel.overlaps = figure(comparison, kernel.prefix + "overlap").reaches(threshold, kernel.time);
    if (kernel.warms_up) {
      read_figures(comparison, kernel.prefix + "steady_", kernel);
    } else {
      kernel.shapes = shapes_of(comparison, kernel, total);
    }
  }
  return kernels;
}

void watch_metric(Comparison& comparison, const std::string& path, bool only_if_clear) {
  if (const MetricResult* found = comparison.find(path)) {
    MetricResult& result = comparison.metrics[found - comparison.metrics.data()];
    result.watched = true;
    result.only_if_clear = only_if_clear;
  }
}

}  // namespace cubisect::stats
