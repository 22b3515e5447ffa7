#include "harness/stats/former_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "harness/stats/elapsed.hpp"
#include "harness/stats/estimate.hpp"
#include "harness/stats/fixed_time.hpp"
#include "harness/stats/fusion.hpp"
#include "harness/stats/judge.hpp"
#include "harness/stats/launch_groups.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

/// What is ported from before the first kernel, or after the last, lengthens the span. Only the wall time shows the
/// gain.
const MetricResult* falling_wall(const Comparison& comparison) {
  const MetricResult* wall = comparison.find("process/wall");
  const bool has_fallen = comparison.request.judges_wall && wall != nullptr && wall->base > 0 &&
                          -figure(comparison, wall->metric).rise() >= wall_threshold(*wall) * *wall->base;
  return has_fallen && figure(comparison, "gpu/span").rise() > 0 ? wall : nullptr;
}

/// An `nvtx_range` covers what is ported at its edges too. Null without pairs.
const MetricResult* whole_span(const Comparison& comparison) {
  const MetricResult* span = range_span(comparison);
  span = span != nullptr ? span : falling_wall(comparison);
  span = span != nullptr ? span : comparison.find("gpu/span");
  return span != nullptr && span->changes.size() > 2 ? span : nullptr;
}

double least_fall(const Comparison& comparison) {
  return comparison.request.criteria.threshold + uneven_probe_share(comparison);
}

bool has_clearly_fallen(const Comparison& comparison, const MetricResult& span) {
  // An excuse hides a slowdown, so it takes as much evidence as one.
  const MetricResult* untraced = comparison.find("untraced/span");
  return (untraced != nullptr && untraced->verdict == Change::faster) ||
         -span.summary.centre >= std::max(least_fall(comparison), half_width(span.summary, miss_for_change));
}

double shorter_gaps_ns(const Comparison& comparison, const MetricResult& span) {
  return figure(comparison, "gpu/busy").rise() - figure(comparison, span.metric).rise();
}

/// The metrics that rose only by new work, if that takes no more than the time which was saved.
std::set<std::string> times_of_new_work(const Comparison& comparison, double saved_ns) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  if (saved_ns <= 0 || runs_for_a_fixed_time(comparison, kernels)) {
    return {};
  }
  const std::set<std::string> fused = fused_kernels(comparison, kernels, saved_ns);
  const MetricResult* span = whole_span(comparison);
  const auto does_new_work = [&](const LaunchGroup& kernel) {
    // A quicker start-up lowers the wall time too, so that vouches only for kernels that are new.
    if (span != nullptr && probes::is_wall(span->metric)) {
      return kernel.launches.base == 0;
    }
    // One that seems renamed may be new.
    return kernel.has_more_launches() || fused.contains(kernel.name()) ||
           std::ranges::count(std::views::values(comparison.renamed), kernel.name()) > 0;
  };
  std::set<std::string> times;
  double new_ns = 0;
  for (const LaunchGroup& kernel : kernels) {
    if (does_new_work(kernel) && kernel.time.rise() > 0) {
      times.insert(kernel.prefix + (kernel.warms_up ? "steady_time" : "time"));
      new_ns += kernel.time.rise();
    }
  }
  if (new_ns == 0 || new_ns > saved_ns) {
    return {};
  }
  const auto excuse = [&](const char* path, double added_ns) {
    if (const BothSides total = figure(comparison, path);
        total.rise() > 0 && total.rise() - added_ns < comparison.request.criteria.threshold * total.base) {
      times.insert(path);
    }
  };
  excuse("gpu/time", new_ns);
  excuse("gpu/busy", new_ns);
  if (span != nullptr && span->metric != "gpu/span" && span->summary.centre < 0) {
    // A new first or last kernel also brings the copies beside it into the span.
    const double added_ns = new_ns + std::max(0.0, copies_of(comparison).time.rise());
    excuse("gpu/span", added_ns);
    excuse("untraced/span", added_ns);
  }
  return times;
}

bool is_held_against(const MetricResult& result, const std::set<std::string>& times) {
  return result.watched && result.base > 0 && result.verdict != Change::same && times.contains(result.metric);
}

}  // namespace

bool tells_of_gaps(std::string_view metric) {
  return metric == "gpu/span" || metric == "process/wall" || probes::is_range_span(metric);
}

std::set<std::string> times_in_former_gaps(const Comparison& comparison) {
  const MetricResult* span = whole_span(comparison);
  const LaunchGroup copies = copies_of(comparison);
  if (span != nullptr && has_clearly_fallen(comparison, *span)) {
    return times_of_new_work(comparison, shorter_gaps_ns(comparison, *span));
  }
  return span != nullptr && copies.has_fewer_launches() ? times_of_new_work(comparison, -copies.time.rise())
                                                        : std::set<std::string>();
}

bool may_yet_fill_gaps(const Comparison& comparison) {
  constexpr std::size_t most_pairs = 40;
  const MetricResult* span = whole_span(comparison);
  if (span == nullptr || span->changes.size() >= most_pairs || has_clearly_fallen(comparison, *span)) {
    return false;
  }
  const double margin = 2 * std::sqrt(span->summary.estimate().variance);
  if (margin - span->summary.centre < least_fall(comparison)) {
    return false;
  }
  const double most_saved_ns = shorter_gaps_ns(comparison, *span) + margin * *span->base;
  const std::set<std::string> times = times_of_new_work(comparison, most_saved_ns);
  return std::ranges::any_of(comparison.metrics, [&](const MetricResult& result) {
    return result.verdict == Change::slower && is_held_against(result, times);
  });
}

void drop_times_in_former_gaps(Comparison& comparison) {
  const std::set<std::string> times = times_in_former_gaps(comparison);
  for (MetricResult& result : comparison.metrics) {
    if (is_held_against(result, times)) {
      result.watched = false;
      comparison.in_former_gaps.insert(result.metric);
    }
  }
}

}  // namespace cubisect::stats
