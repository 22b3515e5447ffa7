#include "harness/stats/same_work.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "harness/stats/elapsed.hpp"
#include "harness/stats/excuses.hpp"
#include "harness/stats/fixed_time.hpp"
#include "harness/stats/fusion.hpp"
#include "harness/stats/launch_groups.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

/// A fixed time shifts the mix of a kernel's shapes, and with it the mean of its launches.
bool is_told_by_shapes(const LaunchGroup& kernel) {
  constexpr double most_of_its_time = 0.9;
  BothSides sum;
  for (const LaunchGroup& shape : kernel.shapes) {
    sum = {sum.base + shape.time.base, sum.head + shape.time.head};
  }
  return !kernel.overlaps && sum.base >= most_of_its_time * kernel.time.base &&
         sum.head >= most_of_its_time * kernel.time.head;
}

/// Where shapes are paired, it is their mix that has changed.
bool has_only_other_grids(const LaunchGroup& kernel) { return has_other_grid(kernel) && kernel.shapes.empty(); }

/// Empty where no figure of the kernel as a whole compares like with like.
std::string leaf_to_watch(const Comparison& comparison, const LaunchGroup& kernel,
                          const std::vector<LaunchGroup>& kernels) {
  const std::string stem = kernel.warms_up ? "steady_" : "";
  if (!kernel.time.is_on_both()) {
    return figure(comparison, kernel.prefix + "time").is_on_both() ? stem + "time" : "time";
  }
  if (comparison.fixed_time || fills_its_time(kernel)) {
    return has_other_launches(kernel, kernels) || is_told_by_shapes(kernel) ? "" : stem + "time_per_launch";
  }
  return !kernel.warms_up && is_due_to_overlap(comparison, *comparison.find(kernel.prefix + "time")) ? ""
                                                                                                     : stem + "time";
}

void watch_parts(Comparison& comparison, const LaunchGroup& kernel) {
  const auto watch = [&](const LaunchGroup& part) {
    const bool is_excused = part.seems_fused && comparison.request.excuses_kernels;
    if (!is_excused && (!part.launches.differs() || comparison.fixed_time || fills_its_time(part))) {
      // Where grids vary with the data, so do the launches that fall into a part.
      watch_metric(comparison, part.prefix + "time_per_launch", true);
    }
  };
  std::ranges::for_each(kernel.shapes, watch);
  const bool is_clocked = comparison.fixed_time || may_hold_fixed_times(comparison, kernel);
  if (!is_clocked || !has_other_grid(kernel)) {
    std::ranges::for_each(kernel.instances, watch);
  }
  // Where each size gets a fixed time, the small ones have nearly all launches, and hide the rest from the plain mean.
  const std::string weighted = kernel.prefix + "weighted_time_per_launch";
  if (is_clocked && !kernel.warms_up && !has_other_grid(kernel) && !is_told_by_shapes(kernel) &&
      figure(comparison, weighted).is_on_both()) {
    watch_metric(comparison, weighted, true);
  }
}

}  // namespace

void watch_kernels(Comparison& comparison) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  comparison.fixed_time = runs_for_a_fixed_time(comparison, kernels);
  comparison.fused = fused_kernels(comparison, kernels);
  for (const LaunchGroup& kernel : kernels) {
    if (comparison.request.excuses_kernels && comparison.fused.contains(kernel.name())) {
      continue;
    }
    if (!kernel.displaced.empty() || (comparison.fixed_time && has_only_other_grids(kernel))) {
      comparison.regridded.insert(kernel.name());
    }
    if (const std::string leaf = leaf_to_watch(comparison, kernel, kernels); !leaf.empty()) {
      watch_metric(comparison, kernel.prefix + leaf);
    } else if (!comparison.request.excuses_kernels && !comparison.fixed_time &&
               is_longer_in_new_overlap(comparison, kernel)) {
      watch_metric(comparison, kernel.prefix + "time", true);
    }
    if (!kernel.overlaps) {
      watch_parts(comparison, kernel);
    }
  }
}

bool is_due_to_other_work(const Comparison& comparison, const MetricResult& result) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  const std::string prefix = probes::sibling(result.metric, "");
  if (result.metric.ends_with("/period") || result.metric.ends_with("time_per_launch")) {
    return std::ranges::any_of(kernels, [&](const LaunchGroup& kernel) {
      if (kernel.prefix != prefix || !has_only_other_grids(kernel)) {
        return std::ranges::count(kernel.displaced, prefix) > 0;
      }
      // Either a launch or a thread may be the unit of work, so both must have moved.
      const double each_launch = figure(comparison, result.metric).log_ratio();
      const double each_thread = each_launch + kernel.launches.log_ratio() - kernel.threads.log_ratio();
      return (each_launch > 0 ? each_thread : -each_thread) < result.threshold;
    });
  }
  const bool sums_launches = result.metric == "gpu/time" || result.metric == "gpu/busy" ||
                             std::ranges::count(kernels, prefix, &LaunchGroup::prefix) > 0;
  return sums_launches && has_unclear_pace(comparison, kernels);
}

void drop_parts_of_moved_kernels(Comparison& comparison) {
  // Each of these says more than the next, of the same launches.
  const auto rank = [](const MetricResult& result) {
    return probes::shape_of(result.metric)                        ? 1
           : probes::instance_of(result.metric)                   ? 2
           : result.metric.ends_with("/weighted_time_per_launch") ? 3
                                                                  : 0;
  };
  std::map<std::string, std::vector<MetricResult*>> by_kernel;
  for (MetricResult& result : comparison.metrics) {
    if (const auto kernel = result.watched ? probes::kernel_of(result.metric) : std::nullopt;
        kernel && !is_elapsed(result.metric)) {
      by_kernel[*kernel].push_back(&result);
    }
  }
  for (const auto& [kernel, results] : by_kernel) {
    for (MetricResult* part : results) {
      part->watched = std::ranges::none_of(results, [&](const MetricResult* other) {
        return rank(*other) < rank(*part) && other->moved() &&
               (other->verdict == Change::slower || part->summary.centre < 0);
      });
    }
  }
}

}  // namespace cubisect::stats
