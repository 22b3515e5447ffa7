#include "harness/report/work.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "harness/base/text.hpp"
#include "harness/model/quantity.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/results.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::report {
namespace {

constexpr std::size_t named_kernels = 3;

/// The kernel of `kernel/NAME/LEAF`.
std::optional<std::string> kernel_with(const MetricResult& result, const char* leaf) {
  const auto kernel = probes::kernel_of(result.metric);
  return kernel && result.metric == probes::kernel_metric(*kernel, leaf) ? kernel : std::nullopt;
}

double larger(const MetricResult* result) {
  return result == nullptr ? 0 : std::max(result->base.value_or(0), result->head.value_or(0));
}

/// A figure that varies from run to run must have moved beyond that.
bool has_changed(const MetricResult* result) {
  if (result == nullptr || result->base == result->head || result->is_sporadic) {
    return false;
  }
  return !result->varies || result->verdict == Change::added || result->verdict == Change::removed || result->moved();
}

std::string from_to(const MetricResult& result) {
  const double before = result.base.value_or(0);
  const double after = result.head.value_or(0);
  const std::string from = quantity(before, result.unit);
  const std::string to = quantity(after, result.unit);
  return from != to || before == after
             ? from + " to " + to
             : fmt::format("{} to {} {}", from, quantity(std::abs(after - before), result.unit),
                           after > before ? "more" : "less");
}

/// "fit 10 to 20, find 5 to 0 and 3 more".
std::string by_kernel(const std::vector<const MetricResult*>& results) {
  std::vector<std::string> texts;
  texts.reserve(results.size());
  for (const MetricResult* result : results) {
    texts.push_back(shortened(probes::kernel_of(result->metric).value_or("all kernels"), name_width) + " " +
                    from_to(*result));
  }
  return some_of(texts, named_kernels);
}

/// The figures of this leaf that make up a threshold's worth of a kernel that holds a hundredth of the time.
std::vector<const MetricResult*> large_parts(const Comparison& comparison, const char* leaf) {
  std::vector<const MetricResult*> parts;
  for (const MetricResult& result : comparison.metrics) {
    if (const auto kernel = kernel_with(result, leaf)) {
      const double time = larger(comparison.find(probes::kernel_metric(*kernel, "time")));
      if (larger(&result) >= result.threshold * time && time >= larger(comparison.find("gpu/time")) / 100) {
        parts.push_back(&result);
      }
    }
  }
  std::ranges::stable_sort(parts, std::greater{}, larger);
  return parts;
}

std::vector<const MetricResult*> slower_beside_others(const Comparison& comparison) {
  std::vector<const MetricResult*> kernels;
  for (const MetricResult* overlap : large_parts(comparison, "overlap")) {
    const MetricResult* time = comparison.find(probes::kernel_metric(*probes::kernel_of(overlap->metric), "time"));
    if (!time->watched && time->verdict == Change::slower) {
      kernels.push_back(time);
    }
  }
  return kernels;
}

std::vector<const MetricResult*> fused_times(const Comparison& comparison) {
  std::vector<const MetricResult*> times;
  times.reserve(comparison.fused.size());
  for (const std::string& kernel : comparison.fused) {
    times.push_back(comparison.find(probes::kernel_metric(kernel, comparison.fixed_time ? "time_per_launch" : "time")));
  }
  return times;
}

}  // namespace

std::string doubt_about_gain(const Comparison& comparison) {
  if (comparison.verdict != Verdict::faster) {
    return "";
  }
  const bool has_fewer_launches = std::ranges::any_of(
      launch_changes(comparison), [](const MetricResult* count) { return count->head < count->base; });
  const auto same_code = std::ranges::find(comparison.reasons, ReasonKind::same_machine_code, &Reason::kind);
  const auto kernel = same_code == comparison.reasons.end() ? std::nullopt : probes::kernel_of(same_code->metric);
  const MetricResult* threads = kernel ? comparison.find(probes::kernel_metric(*kernel, "threads")) : nullptr;
  const bool has_fewer_threads = threads != nullptr && has_changed(threads) && threads->head < threads->base;
  const MetricResult* all = comparison.find("gpu/launches");
  const char* what = !has_fewer_launches                        ? "fewer threads"
                     : all != nullptr && all->head >= all->base ? "other launches"
                                                                : "fewer launches";
  return has_fewer_launches || has_fewer_threads ? fmt::format(", but with {}: check that it does the same work", what)
                                                 : "";
}

std::vector<const MetricResult*> launch_changes(const Comparison& comparison) {
  std::vector<const MetricResult*> counts;
  for (const MetricResult& result : comparison.metrics) {
    if ((result.metric == "gpu/launches" || kernel_with(result, "launches")) && has_changed(&result)) {
      counts.push_back(&result);
    }
  }
  std::ranges::stable_sort(counts, std::greater{}, [&](const MetricResult* count) {
    return larger(comparison.find(count->metric.substr(0, count->metric.rfind('/')) + "/time"));
  });
  return counts;
}

std::vector<std::string> work_preamble(const Comparison& comparison) {
  std::vector<std::string> lines;
  auto counts = launch_changes(comparison);
  if (counts.size() == 2 && counts.front()->metric == "gpu/launches") {
    counts.erase(counts.begin());
  }
  if (const MetricResult* calls = comparison.find("gpu/launch_calls"); !counts.empty()) {
    lines.push_back(fmt::format("Launch counts differ: {}.", by_kernel(counts)));
  } else if (has_changed(calls)) {
    lines.push_back(
        fmt::format("The same launches take other calls, as with and without graphs: {}.", from_to(*calls)));
  }
  if (comparison.fixed_time) {
    lines.emplace_back("The benchmark seems to run for a fixed time, so its kernels are judged for each launch.");
  }
  return lines;
}

std::optional<std::string> memory_remark(const MetricResult* peak) {
  return has_changed(peak) ? std::optional(fmt::format("Peak device memory went from {}.", from_to(*peak)))
                           : std::nullopt;
}

std::vector<std::string> work_remarks(const Comparison& comparison) {
  std::vector<std::string> lines;
  if (const auto early = large_parts(comparison, "warm_up"); !early.empty()) {
    lines.push_back(
        fmt::format("Tuning or warm-up runs inside the process: {}. It counts in the totals, but against no kernel. To "
                    "leave it out, "
                    "give the benchmark an `nvtx_range`, or an `event_marker` and `skip_events`.",
                    by_kernel(early)));
  }
  if (const auto beside = slower_beside_others(comparison);
      !beside.empty() && comparison.request.criteria.watch.empty()) {
    lines.push_back(fmt::format("These take longer beside other kernels, but keep the card busy no longer: {}.",
                                by_kernel(beside)));
  }
  if (!comparison.regridded.empty()) {
    std::vector<std::string> names;
    std::ranges::transform(comparison.regridded, std::back_inserter(names),
                           [](const std::string& name) { return shortened(name, name_width); });
    lines.push_back(fmt::format("Grids differ, so a launch may stand for other work than before: {}.",
                                some_of(names, named_kernels)));
  }
  if (comparison.request.excuses_kernels && !comparison.fused.empty()) {
    lines.push_back(fmt::format(
        "Other launches or copies make up for these, as when kernels are fused or split, so the total decides: {}. "
        "`cubisect bisect` tells whether one commit did both.",
        by_kernel(fused_times(comparison))));
  }
  if (!comparison.in_former_gaps.empty()) {
    std::vector<std::string> rises;
    rises.reserve(comparison.in_former_gaps.size());
    for (const std::string& metric : comparison.in_former_gaps) {
      rises.push_back(shortened(metric_name(metric), name_width) + " " + from_to(*comparison.find(metric)));
    }
    lines.push_back(fmt::format("These rose by new work in place of copies or waits, so the elapsed time decides: {}.",
                                some_of(rises)));
  }
  if (const auto remark = memory_remark(comparison.find("gpu/memory_peak"))) {
    lines.push_back(*remark);
  }
  for (const MetricResult& result : comparison.metrics) {
    if (result.is_too_noisy && !result.metric.ends_with("/time_per_launch")) {
      lines.push_back(fmt::format("{} ({}) is too noisy to decide; `--metric {}` takes the runs that this needs.",
                                  result.metric, change(result.ratio.value_or(1)), result.metric));
    }
  }
  if (comparison.pace_is_unclear) {
    lines.emplace_back(
        "The launches do not tell whether it got more or less done in its time, and more runs would not help. Have the "
        "benchmark print its rate, and add that to the recipe's `metrics`. If its work is fixed, use "
        "`--metric gpu/span` or a `watch`.");
  }
  if (comparison.is_distorted) {
    const bool is_out_of_runs = comparison.runs / 2 >= comparison.request.criteria.max_runs / 2;
    lines.push_back(
        fmt::format("The elapsed time could not be taken without the probe, which slows short launches and graphs.{}",
                    is_out_of_runs ? " No runs were left for that: raise --max-runs." : ""));
  }
  return lines;
}

std::vector<const MetricResult*> worth_listing(std::vector<const MetricResult*> moved,
                                               const std::set<std::string>& regridded) {
  // A changed template argument removes one instance and adds another, and the kernel's own rows already tell of that.
  std::erase_if(moved, [&](const MetricResult* result) {
    const std::string& path = result->metric;
    const bool is_part = path.find("/instance/") != std::string::npos || path.find("/shape/") != std::string::npos;
    const bool is_shape_time = path.find("/shape/") != std::string::npos && path.ends_with("/time_per_launch") &&
                               !regridded.contains(probes::kernel_of(path).value_or(""));
    constexpr std::array derived{"_per_launch",      "_stddev", "threads",      "/steady_time",
                                 "/steady_launches", "/period", "/launch_calls"};
    return (is_part && !result->moved()) ||
           (!is_shape_time && std::ranges::any_of(derived, [&](const char* leaf) { return path.ends_with(leaf); }));
  });
  // The shortest paths are the most telling: a kernel's registers before those of one of its instances.
  std::ranges::stable_sort(moved, {}, [](const MetricResult* result) {
    const bool is_time =
        result->unit == probes::unit::nanoseconds && result->metric.find("throughput") == std::string::npos;
    const auto depth = std::ranges::count(result->metric, '/');
    return std::tuple(depth > 2, !is_time, depth,
                      is_time ? -std::abs(result->head.value_or(0) - result->base.value_or(0)) : 0);
  });
  return moved;
}

}  // namespace cubisect::report
