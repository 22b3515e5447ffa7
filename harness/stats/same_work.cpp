#include "harness/stats/same_work.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "harness/stats/fixed_time.hpp"
#include "harness/stats/fusion.hpp"
#include "harness/stats/launch_groups.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

/// Kernels ran side by side, in runs that do not say which: some imports, and what was stored before 0.2.0.
bool overlap_is_unknown(const Comparison& comparison) {
  const BothSides time = figure(comparison, "gpu/time");
  const BothSides busy = figure(comparison, "gpu/busy");
  const double ratio = 1 + comparison.request.criteria.threshold;
  return busy.is_on_both() && (time.base > ratio * busy.base || time.head > ratio * busy.head) &&
         comparison.find("gpu/launch_calls") == nullptr &&
         std::ranges::none_of(comparison.metrics,
                              [](const MetricResult& one) { return one.metric.ends_with("/overlap"); });
}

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

bool is_longer_in_new_overlap(const Comparison& comparison, const LaunchGroup& kernel) {
  return kernel.overlaps && figure(comparison, kernel.prefix + "overlap").base == 0 && kernel.time.is_on_both() &&
         kernel.time.rise() >= comparison.request.criteria.threshold * kernel.time.base;
}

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
    for (const LaunchGroup& shape : kernel.shapes) {
      if (!kernel.overlaps && (!shape.launches.differs() || comparison.fixed_time || fills_its_time(shape))) {
        // Where grids vary with the data, so do the launches that fall into a shape.
        watch_metric(comparison, shape.prefix + "time_per_launch", true);
      }
    }
  }
}

bool is_due_to_overlap(const Comparison& comparison, const MetricResult& time) {
  if (!time.metric.starts_with("kernel/") || !time.metric.ends_with("/time")) {
    return false;
  }
  const BothSides whole = figure(comparison, time.metric);
  const std::string prefix = time.metric.substr(0, time.metric.rfind('/') + 1);
  const BothSides busy = figure(comparison, "gpu/busy");
  BothSides shared = figure(comparison, prefix + "overlap");
  if (overlap_is_unknown(comparison)) {
    shared = whole;
  }
  const double way = whole.rise() >= 0 ? 1 : -1;
  // A kernel that is let start early does its first work while it waits.
  const BothSides waiting = figure(comparison, prefix + "waiting");
  const double hidden = waiting.is_on_both() ? 0 : std::max(0.0, -way * waiting.rise());
  const double own_move = way * whole.rise() - std::max(0.0, way * shared.rise()) - hidden;
  return whole.is_on_both() && (shared.reaches(time.threshold, whole) || hidden > 0) &&
         own_move < time.threshold * whole.base && way * busy.rise() < time.threshold * busy.base;
}

bool is_excused(const Comparison& comparison, const MetricResult& result) {
  const auto kernel = probes::kernel_of(result.metric);
  return kernel && !result.watched && result.moved() && result.unit == probes::unit::nanoseconds &&
         comparison.request.criteria.watch.empty() && bears_on_verdict(result.metric, {}) &&
         (comparison.fused.contains(*kernel) || is_due_to_overlap(comparison, result));
}

bool may_hold_excused_steps(const Comparison& comparison) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  const auto has_lost_launches = [](const LaunchGroup& kernel) {
    return kernel.launches.rise() < 0 && (kernel.launches.head == 0 || (kernel.launches.differs() && !kernel.varies));
  };
  const bool any_lost = std::ranges::any_of(kernels, has_lost_launches);
  const auto may_be_excused = [&](const LaunchGroup& kernel) {
    return is_longer_in_new_overlap(comparison, kernel) ||
           (any_lost && !has_lost_launches(kernel) && kernel.time.is_on_both() &&
            kernel.time.rise() >= comparison.request.criteria.threshold * kernel.time.base);
  };
  return !runs_for_a_fixed_time(comparison, kernels) &&
         (std::ranges::any_of(kernels, may_be_excused) || !fused_kernels(comparison, kernels).empty());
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

void drop_shapes_of_moved_kernels(Comparison& comparison) {
  for (MetricResult& shape : comparison.metrics) {
    const std::size_t end =
        shape.watched && shape.metric.starts_with("kernel/") ? shape.metric.find("/shape/", 7) : std::string::npos;
    for (const char* leaf : {"/time", "/time_per_launch"}) {
      const MetricResult* whole =
          end == std::string::npos ? nullptr : comparison.find(shape.metric.substr(0, end) + leaf);
      if (whole != nullptr && whole->watched && whole->moved() &&
          (whole->verdict == Change::slower || shape.summary.centre < 0)) {
        shape.watched = false;
      }
    }
  }
}

}  // namespace cubisect::stats
