#include "harness/stats/launch_groups.hpp"

#include <algorithm>
#include <functional>

#include "probes/metric_path.hpp"
#include "probes/trace/kernel_name.hpp"
#include "probes/trace/shape_classes.hpp"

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

/// The shapes or instances below a path, also those that only one side has.
std::vector<LaunchGroup> parts_below(const Comparison& comparison, const std::string& prefix) {
  std::vector<LaunchGroup> parts;
  for (auto at = std::ranges::lower_bound(comparison.metrics, prefix, {}, &MetricResult::metric);
       at != comparison.metrics.end() && at->metric.starts_with(prefix); ++at) {
    if (at->metric.ends_with("/time_per_launch") && !at->is_sporadic) {
      LaunchGroup part = group_of(comparison, *at);
      part.time = {part.time.base * part.launches.base, part.time.head * part.launches.head};
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

/// The largest first.
std::vector<LaunchGroup> shapes_of(const Comparison& comparison, const LaunchGroup& kernel) {
  std::vector<LaunchGroup> shapes = parts_below(comparison, kernel.prefix + "shape/");
  std::ranges::stable_sort(shapes, std::greater{}, [](const LaunchGroup& shape) {
    return probes::threads_of_shape(probes::segments(shape.prefix).at(3));
  });
  return shapes;
}

/// A commit that halves every grid gives each size the shape of the next smaller one. So a shape stands for the same
/// work only if it keeps its place among the others, counted from the largest or from the smallest.
void pair_shapes(const Comparison& comparison, const BothSides& total, LaunchGroup& kernel) {
  // Stored medians come without the kernel's own counts.
  const bool may_have_other_grids = !kernel.threads.is_on_both() || kernel.threads.rise() != 0;
  int more_above = 0;  // Of shapes, in the head.
  BothSides above;     // The launches of the larger shapes.
  for (LaunchGroup& shape : shapes_of(comparison, kernel)) {
    const BothSides rest{kernel.launches.base - above.base, kernel.launches.head - above.head};
    // Under a cap on the grid, sizes pass from the largest shape to the next, and none comes or goes above.
    const bool has_moved = more_above != 0 || (!kernel.varies && !kernel.launches.differs() &&
                                               std::abs(above.rise()) >= shape.launches.base / 2);
    const bool is_displaced = may_have_other_grids && has_moved && rest.rise() != 0;
    above = {above.base + shape.launches.base, above.head + shape.launches.head};
    if (!shape.time.reaches(least_share, total)) {
      continue;
    }
    if (!shape.time.is_on_both()) {
      more_above += shape.time.head > 0 ? 1 : -1;
    } else if (is_displaced) {
      kernel.displaced.push_back(shape.prefix);
    } else {
      kernel.shapes.push_back(std::move(shape));
    }
  }
}

void pair_instances(const Comparison& comparison, const BothSides& total, LaunchGroup& kernel) {
  std::vector<LaunchGroup> instances = parts_below(comparison, kernel.prefix + "instance/");
  double gone_ns = 0;
  double lost_launches = 0;
  for (const LaunchGroup& instance : instances) {
    // A lambda that comes or goes shifts the numbers of the others.
    if (!instance.time.is_on_both() && probes::without_lambda_numbers(instance.prefix) != instance.prefix) {
      return;
    }
    gone_ns += instance.time.head == 0 ? instance.time.base : 0;
    lost_launches -= instance.time.is_on_both() ? 0 : instance.launches.rise();
  }
  const double threshold = comparison.request.criteria.threshold;
  for (LaunchGroup& instance : instances) {
    const double beyond_noise = instance.time.rise() - threshold * instance.time.base;
    instance.seems_fused = lost_launches > 0 && beyond_noise > 0 && beyond_noise < gone_ns;
    if (instances.size() > 1 && instance.time.is_on_both() && instance.time.reaches(least_share, total)) {
      kernel.instances.push_back(instance);
    }
  }
}

bool spans_the_run(const Comparison& comparison, const LaunchGroup& kernel) {
  constexpr double fewest_launches = 8;
  constexpr double most_of_the_span = 0.75;
  const BothSides span = figure(comparison, "gpu/span");
  return std::min(kernel.launches.base, kernel.launches.head) >= fewest_launches &&
         kernel.loop.base > most_of_the_span * span.base && kernel.loop.head > most_of_the_span * span.head;
}

}  // namespace

std::string LaunchGroup::name() const { return probes::decode_segment(probes::segments(prefix).at(1)); }

BothSides figure(const Comparison& comparison, const std::string& path) {
  const MetricResult* result = comparison.find(path);
  return result == nullptr ? BothSides{} : BothSides{result->base.value_or(0), result->head.value_or(0)};
}

const MetricResult* range_span(const Comparison& comparison) {
  const auto range = std::ranges::find_if(comparison.metrics, probes::is_range_span, &MetricResult::metric);
  return range == comparison.metrics.end() ? nullptr : &*range;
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
    const BothSides period = figure(comparison, kernel.prefix + "period");
    kernel.loop = {period.base * (kernel.launches.base - 1), period.head * (kernel.launches.head - 1)};
    kernel.spans_the_run = spans_the_run(comparison, kernel);
    if (kernel.warms_up) {
      read_figures(comparison, kernel.prefix + "steady_", kernel);
    } else {
      pair_shapes(comparison, total, kernel);
      pair_instances(comparison, total, kernel);
    }
  }
  return kernels;
}

LaunchGroup copies_of(const Comparison& comparison) {
  return {.time = figure(comparison, "gpu/copying"), .launches = figure(comparison, "gpu/copies")};
}

void watch_metric(Comparison& comparison, const std::string& path, bool only_if_clear) {
  if (const MetricResult* found = comparison.find(path)) {
    MetricResult& result = comparison.metrics[found - comparison.metrics.data()];
    result.watched = true;
    result.only_if_clear = only_if_clear;
  }
}

}  // namespace cubisect::stats
