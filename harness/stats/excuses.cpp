#include "harness/stats/excuses.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "harness/stats/elapsed.hpp"
#include "harness/stats/fixed_time.hpp"
#include "harness/stats/former_gaps.hpp"
#include "harness/stats/fusion.hpp"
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

/// The part of the card's busy time that says nothing of the kernels which overlap.
double rise_of_lone_kernels(const Comparison& comparison) {
  double ns = 0;
  for (const LaunchGroup& kernel : large_kernels(comparison)) {
    const bool runs_alone = !kernel.overlaps && comparison.find(kernel.prefix + "waiting") == nullptr;
    ns += runs_alone && !kernel.has_fewer_launches() ? kernel.time.rise() : 0;
  }
  return overlap_is_unknown(comparison) ? 0 : ns;
}

/// The metrics of the instances that seem to have taken over the work of others.
std::set<std::string> fused_instances(const std::vector<LaunchGroup>& kernels) {
  std::set<std::string> metrics;
  for (const LaunchGroup& kernel : kernels) {
    for (const LaunchGroup& instance : kernel.instances) {
      if (instance.seems_fused) {
        metrics.insert(instance.prefix + "time_per_launch");
      }
    }
  }
  return metrics;
}

}  // namespace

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
         own_move < time.threshold * whole.base &&
         way * (busy.rise() - rise_of_lone_kernels(comparison)) < time.threshold * busy.base;
}

bool is_longer_in_new_overlap(const Comparison& comparison, const LaunchGroup& kernel) {
  return kernel.overlaps && figure(comparison, kernel.prefix + "overlap").base == 0 && kernel.time.is_on_both() &&
         kernel.time.rise() >= comparison.request.criteria.threshold * kernel.time.base;
}

std::optional<Excuse> excuse_for(const Comparison& comparison, const MetricResult& result) {
  if (is_due_to_overlap(comparison, result)) {
    return Excuse::overlap;
  }
  if (const auto kernel = probes::kernel_of(result.metric); kernel && !is_elapsed(result.metric)) {
    const std::vector<LaunchGroup> kernels = large_kernels(comparison);
    if (fused_kernels(comparison, kernels).contains(*kernel) || fused_instances(kernels).contains(result.metric)) {
      return Excuse::fusion;
    }
  }
  return times_in_former_gaps(comparison).contains(result.metric) ? std::optional(Excuse::former_gaps) : std::nullopt;
}

bool is_excused(const Comparison& comparison, const MetricResult& result) {
  const bool may_decide =
      comparison.fixed_time ? result.metric.ends_with("/time_per_launch") : bears_on_verdict(result.metric, {});
  return !result.watched && result.moved() && result.unit == probes::unit::nanoseconds &&
         comparison.request.criteria.watch.empty() && may_decide && excuse_for(comparison, result);
}

bool may_hold_excused_steps(const Comparison& comparison) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  const auto has_lost_launches = [](const LaunchGroup& kernel) {
    return kernel.has_fewer_launches() && (kernel.launches.head == 0 || !kernel.varies);
  };
  const bool any_lost = std::ranges::any_of(kernels, has_lost_launches);
  const auto may_be_excused = [&](const LaunchGroup& kernel) {
    return is_longer_in_new_overlap(comparison, kernel) ||
           (any_lost && !has_lost_launches(kernel) && kernel.time.is_on_both() &&
            kernel.time.rise() >= comparison.request.criteria.threshold * kernel.time.base);
  };
  return (!runs_for_a_fixed_time(comparison, kernels) && std::ranges::any_of(kernels, may_be_excused)) ||
         !fused_kernels(comparison, kernels).empty() || !fused_instances(kernels).empty() ||
         !times_in_former_gaps(comparison).empty();
}

}  // namespace cubisect::stats
