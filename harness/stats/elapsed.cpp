#include "harness/stats/elapsed.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "harness/stats/fixed_time.hpp"
#include "harness/stats/launch_groups.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

using probes::is_wall;

bool is_on_both(const MetricResult* result) { return result != nullptr && result->base > 0 && result->head > 0; }

bool is_pace(std::string_view metric) {
  return metric == "untraced/span_per_launch" || (metric.starts_with("kernel/") && metric.ends_with("/period")) ||
         (metric.starts_with("range/") && metric.ends_with("/span_per_opening"));
}

/// What the probe's cost for each launch comes to, as a share of the span.
double probe_share(const Comparison& comparison) {
  constexpr double cost_of_a_launch_ns = 1500;  // Under CUPTI, on an H100.
  constexpr double fewest_launches = 100;
  const BothSides launches = figure(comparison, "gpu/launches");
  const BothSides span = figure(comparison, "gpu/span");
  const double most = std::max(launches.base, launches.head);
  const bool is_probed = comparison.find("gpu/launch_calls") != nullptr;
  return is_probed && span.is_on_both() && most >= fewest_launches
             ? cost_of_a_launch_ns * most / std::min(span.base, span.head)
             : 0;
}

/// In a fixed time, other counts are the result and not the cause.
bool launches_differently(const Comparison& comparison) {
  const BothSides launches = figure(comparison, "gpu/launches");
  const BothSides calls = figure(comparison, "gpu/launch_calls");
  const BothSides in_a_call{launches.base / calls.base, launches.head / calls.head};
  return calls.is_on_both() && (in_a_call.differs() || (launches.differs() && !comparison.fixed_time));
}

/// The part of a range between its kernels is left to the span, from which the probe can be taken out.
bool has_other_margins(const Comparison& comparison, const MetricResult& range) {
  const double move = *range.head - *range.base - figure(comparison, "gpu/span").rise();
  return !comparison.fixed_time && std::abs(move) >= range.threshold / 2 * *range.base;
}

/// A range that only one side closes covers another part of the program there.
bool ends_alike(const Comparison& comparison, const MetricResult& range) {
  return figure(comparison, probes::sibling(range.metric, "unclosed")).rise() == 0;
}

/// The nanoseconds of an elapsed time's move that another metric accounts for.
double share_in(const Comparison& comparison, const MetricResult& elapsed, const MetricResult& cause) {
  const bool is_inside = !is_elapsed(cause.metric) || (is_wall(elapsed.metric) && !is_wall(cause.metric));
  if (!is_inside || !(cause.watched || cause.only_if_clear) || !cause.moved() || !is_on_both(&cause) ||
      cause.unit != probes::unit::nanoseconds || (cause.head > cause.base) != (elapsed.head > elapsed.base)) {
    return 0;
  }
  if (is_pace(elapsed.metric)) {
    const double launches = figure(comparison, cause.metric.substr(0, cause.metric.rfind('/')) + "/launches").base;
    return std::abs(*cause.head - *cause.base) * launches / figure(comparison, "gpu/span").base * *elapsed.base;
  }
  const MetricResult* busy = comparison.find("gpu/busy");
  const MetricResult& whole = cause.metric.starts_with("kernel/") && is_on_both(busy) ? *busy : cause;
  return (elapsed.head > elapsed.base ? 1 : -1) * (*whole.head - *whole.base);
}

}  // namespace

bool is_elapsed(std::string_view metric) {
  return is_untraced(metric) || is_pace(metric) || is_wall(metric) || metric == "gpu/span";
}

double wall_threshold(const MetricResult& wall) {
  constexpr double least_fraction = 0.1;
  constexpr double least_ns = 1e8;
  return std::max({wall.threshold, least_fraction, least_ns / *wall.base});
}

void watch_elapsed(Comparison& comparison) {
  const bool untraced = is_on_both(comparison.find("untraced/span"));
  const std::string span = comparison.fixed_time ? pace_metric(comparison, large_kernels(comparison))
                           : untraced            ? "untraced/span"
                                                 : "gpu/span";
  const char* wall = !comparison.request.judges_wall ? "" : untraced ? "untraced/wall" : "process/wall";
  for (MetricResult& result : comparison.metrics) {
    if (!result.watched && (result.metric == span || result.metric == wall) && is_on_both(&result)) {
      result.watched = result.only_if_clear = true;
      if (result.metric == wall) {
        result.threshold = wall_threshold(result);
      }
    } else if (probes::is_range_span(result.metric) && is_on_both(&result) && ends_alike(comparison, result) &&
               has_other_margins(comparison, result)) {
      result.watched = result.only_if_clear = true;
      result.threshold += uneven_probe_share(comparison);
    }
  }
}

void drop_explained_elapsed(Comparison& comparison) {
  for (MetricResult& elapsed : comparison.metrics) {
    if (!elapsed.only_if_clear || !is_elapsed(elapsed.metric)) {
      continue;
    }
    const double least = elapsed.threshold * *elapsed.base;
    const double move = std::abs(*elapsed.head - *elapsed.base);
    // Kernels are told by their total, but in a fixed time each shape has a part of its own.
    double explained = 0;
    for (const MetricResult& cause : comparison.metrics) {
      const double share = share_in(comparison, elapsed, cause);
      explained = is_pace(elapsed.metric) ? explained + share : std::max(explained, share);
    }
    if (move > least && move - explained < least) {
      elapsed.watched = false;
    }
  }
}

void drop_level_wall(Comparison& comparison) {
  for (MetricResult& result : comparison.metrics) {
    if (result.only_if_clear && is_wall(result.metric) &&
        (result.verdict == Change::same || result.changes.size() < 2)) {
      result.watched = false;
    }
  }
}

void doubt_unclear_pace(Comparison& comparison) {
  const std::vector<LaunchGroup> kernels = large_kernels(comparison);
  if (!has_unclear_pace(comparison, kernels)) {
    return;
  }
  const std::vector<std::string> contradictory = contradictory_groups(comparison, kernels);
  const auto is_contradicted = [&](const MetricResult& result) {
    return is_wall(result.metric) ? !contradictory.empty()
                                  : std::ranges::any_of(contradictory, [&](const std::string& prefix) {
                                      return result.metric.starts_with(prefix);
                                    });
  };
  const bool is_settled = std::ranges::any_of(comparison.metrics, [&](const MetricResult& result) {
    return result.watched && !is_elapsed(result.metric) && !is_contradicted(result) &&
           (result.verdict == Change::slower || result.metric.starts_with("output/"));
  });
  comparison.pace_is_unclear = !is_settled;
  for (MetricResult& result : comparison.metrics) {
    if (result.only_if_clear && is_elapsed(result.metric) && !is_wall(result.metric)) {
      result.watched = !is_settled;
      result.verdict = Change::undecided;
      result.interval.reset();  // It would seem to rule out a slowdown.
    } else if (result.watched && is_contradicted(result)) {
      result.watched = !is_settled && !is_wall(result.metric);
      result.verdict = result.watched ? Change::undecided : result.verdict;
    }
  }
}

double uneven_probe_share(const Comparison& comparison) {
  return launches_differently(comparison) ? probe_share(comparison) : 0;
}

Distortion distortion_of(const Comparison& comparison) {
  constexpr double share_of_short_launches = 0.05;
  const bool has_moved =
      !comparison.fixed_time && std::ranges::any_of(comparison.metrics, [](const MetricResult& result) {
        return result.watched && is_elapsed(result.metric) && result.moved();
      });
  const double share = probe_share(comparison);
  if ((has_moved || launches_differently(comparison)) && share > 0 &&
      share >= comparison.request.criteria.threshold / 2) {
    return Distortion::unlike;
  }
  return share >= share_of_short_launches && !comparison.fixed_time ? Distortion::alike : Distortion::none;
}

}  // namespace cubisect::stats
