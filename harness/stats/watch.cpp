#include "harness/stats/watch.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "harness/base/text.hpp"
#include "harness/stats/elapsed.hpp"
#include "harness/stats/exact.hpp"
#include "harness/stats/launch_groups.hpp"
#include "harness/stats/same_work.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::stats {
namespace {

/// Unpaired runs take in the drift of the host, which is far larger than that of kernels.
constexpr double unpaired_span_threshold = 0.10;
/// Rounding alone can move a printed time by one step, but not by this many.
constexpr double steps_for_change = 1.5;

struct Sums {
  double base = 0;
  double head = 0;
};

/// `kernel`, `copy`, `function` or `timer` for the time of one of those; empty for any other metric.
std::string_view family_of(std::string_view metric) {
  const auto parts = probes::segments(metric);
  if (parts.size() < 3 || parts.back() != "time") {
    return {};
  }
  const bool flat = parts.size() == 3 && (parts[0] == "kernel" || parts[0] == "copy" || parts[0] == "function");
  return flat || parts[0] == "timer" ? parts[0] : std::string_view{};
}

std::map<std::string_view, Sums> family_totals(const Comparison& comparison) {
  std::map<std::string_view, Sums> totals;
  for (const auto& result : comparison.metrics) {
    const auto family = family_of(result.metric);
    // An inner timer's time is in its outer one's already.
    if (!family.empty() && std::ranges::count(result.metric, '/') == 2) {
      totals[family].base += result.base.value_or(0);
      totals[family].head += result.head.value_or(0);
    }
  }
  return totals;
}

bool has_share(const std::optional<double>& value, double total) {
  return value && *value > 0 && *value >= least_share * total;
}

bool kernels_overlap(const Comparison& comparison) {
  const auto* time = comparison.find("gpu/time");
  const auto* busy = comparison.find("gpu/busy");
  const double overlap_ratio = 1 + comparison.request.criteria.threshold;
  const auto overlap = [&](const std::optional<double>& sum, const std::optional<double>& covered) {
    return sum && covered && *covered > 0 && *sum >= overlap_ratio * *covered;
  };
  return time != nullptr && busy != nullptr && (overlap(time->base, busy->base) || overlap(time->head, busy->head));
}

/// An outermost timer that only one side has, as after a renaming or a lost stop, holds time that no timer compares.
bool has_stray_timer(const Comparison& comparison) {
  return std::ranges::any_of(comparison.metrics, [](const MetricResult& result) {
    return result.watched && !(result.base && result.head) && family_of(result.metric) == "timer" &&
           std::ranges::count(result.metric, '/') == 2;
  });
}

void mark_usual_set(Comparison& comparison, Sampling sampling) {
  watch_kernels(comparison);
  const char* total_time = comparison.fixed_time ? "" : kernels_overlap(comparison) ? "gpu/busy" : "gpu/time";
  auto totals = family_totals(comparison);
  bool any_comparable = false;
  for (auto& result : comparison.metrics) {
    if (probes::is_exact(result.metric)) {
      result.watched = is_usually_watched(comparison, result);
    } else if (const auto family = family_of(result.metric); !family.empty()) {
      const Sums& total = totals[family];
      const bool is_large = has_share(result.base, total.base) || has_share(result.head, total.head);
      result.watched = family == "kernel" ? result.watched : is_large && !(family == "copy" && comparison.fixed_time);
    } else if (result.metric.starts_with("output/")) {
      // What lies below an output only explains it.
      result.watched = result.better != probes::Better::neither && std::ranges::count(result.metric, '/') == 1;
    } else if (result.metric == "gpu/span" && sampling == Sampling::unpaired) {
      result.watched = true;
      result.threshold = std::max(result.threshold, unpaired_span_threshold + uneven_probe_share(comparison));
    } else if (result.metric == total_time) {
      result.watched = true;
    }
    // A program that launched nothing has a GPU time of 0, which can decide nothing.
    if (result.metric.starts_with("gpu/") && result.base == 0.0 && result.head == 0.0) {
      result.watched = false;
    }
    any_comparable = any_comparable || (result.watched && result.base && result.head);
  }
  const bool wall_decides = (!any_comparable && !comparison.fixed_time) || has_stray_timer(comparison);
  for (auto& result : comparison.metrics) {
    result.watched = result.watched || (wall_decides && result.metric == "process/wall");
  }
  if (sampling == Sampling::paired) {
    watch_elapsed(comparison);
  }
}

/// A reader gives `resolution/FAMILY` where the times below `FAMILY/` come in steps.
void allow_for_rounding(Comparison& comparison) {
  for (auto& result : comparison.metrics) {
    const std::string& path = result.metric;
    const auto* resolution = comparison.find("resolution/" + path.substr(0, path.find('/')));
    if (resolution == nullptr) {
      continue;
    }
    const auto* time =
        path.ends_with("/throughput") ? comparison.find(path.substr(0, path.rfind('/')) + "/time") : &result;
    if (time != nullptr && time->unit == probes::unit::nanoseconds) {
      const double step = std::max(resolution->base.value_or(0), resolution->head.value_or(0));
      const double size = time->base > 0 ? *time->base : time->head.value_or(0);
      result.threshold = std::max(result.threshold, size > 0 ? steps_for_change * step / size : 0);
    }
  }
}

}  // namespace

void mark_watched(Comparison& comparison, Sampling sampling) {
  for (auto& result : comparison.metrics) {
    result.threshold = threshold_for(result.metric, comparison.request.criteria.threshold);
  }
  if (comparison.request.criteria.watch.empty()) {
    mark_usual_set(comparison, sampling);
  }
  for (const auto& glob : comparison.request.criteria.watch) {
    bool matched = false;
    for (auto& result : comparison.metrics) {
      if (glob_matches(glob, result.metric)) {
        result.watched = matched = true;
      }
    }
    if (!matched && comparison.runs > 0) {
      comparison.unmatched.push_back(glob);
    }
  }
  for (auto& result : comparison.metrics) {
    const bool unknown = is_listed_only_if_large(result.metric) && !(result.base && result.head);
    result.watched = result.watched && (!unknown || comparison.names(result.metric));
  }
  allow_for_rounding(comparison);
}

bool bears_on_verdict(std::string_view metric, const std::vector<std::string>& watch) {
  constexpr std::array usual{"gpu/*",
                             "kernel/*/time",
                             "copy/*/time",
                             "timer/**/time",
                             "output/*",
                             "function/*/time",
                             "process/wall",
                             "range/*/span",
                             "kernel/*/overlap",
                             "kernel/*/warm_up",
                             "kernel/*/steady_time",
                             "kernel/*/shape/**",
                             "code/*/*/stack",
                             "code/*/*/spills",
                             "code/*/*/registers",
                             "code/*/*/warps"};
  const auto matches = [&](std::string_view glob) { return glob_matches(glob, metric); };
  return metric.starts_with("resolution/") ||
         (watch.empty() ? std::ranges::any_of(usual, matches) : std::ranges::any_of(watch, matches));
}

bool is_listed_only_if_large(std::string_view metric) { return metric.starts_with("function/"); }

bool is_total(std::string_view metric) {
  return metric.starts_with("gpu/") || metric.starts_with("process/") || is_elapsed(metric);
}

bool takes_pairs(std::string_view metric) {
  return is_elapsed(metric) || (metric.starts_with("kernel/") && metric.ends_with("time_per_launch")) ||
         (probes::is_exact(metric) && metric.ends_with("/registers"));
}

}  // namespace cubisect::stats
