#include "harness/search/lead.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "harness/stats/elapsed.hpp"
#include "harness/stats/launch_groups.hpp"
#include "harness/stats/watch.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"

namespace cubisect::search {
namespace {

bool runs_beside_others(const Comparison& comparison, const MetricResult& result) {
  const auto kernel = probes::kernel_of(result.metric);
  return kernel && stats::figure(comparison, probes::kernel_metric(*kernel, "overlap"))
                       .reaches(result.threshold, stats::figure(comparison, probes::kernel_metric(*kernel, "time")));
}

bool keeps_its_code(const Comparison& comparison, const MetricResult& result) {
  const std::string kernel = probes::kernel_of(result.metric).value_or("");
  const auto before = comparison.base.kernels.find(kernel);
  const auto after = comparison.head.kernels.find(kernel);
  return before != comparison.base.kernels.end() && after != comparison.head.kernels.end() &&
         before->second == after->second;
}

}  // namespace

std::vector<const MetricResult*> most_telling_first(const Comparison& comparison, Change way) {
  std::vector<const MetricResult*> moved;
  for (const auto& result : comparison.metrics) {
    if (result.watched && result.verdict == way) {
      moved.push_back(&result);
    }
  }
  const auto size_of = [&](const MetricResult& result) {
    const MetricResult* launches =
        result.metric.ends_with("time_per_launch")
            ? comparison.find(result.metric.substr(0, result.metric.rfind('/')) + "/launches")
            : nullptr;
    return std::abs(*result.head - *result.base) * (launches != nullptr ? launches->base.value_or(1) : 1);
  };
  // Kernels side by side share the card, so a change to one of them moves the others too.
  const bool a_neighbour_changed = std::ranges::any_of(moved, [&](const MetricResult* result) {
    return runs_beside_others(comparison, *result) && !keeps_its_code(comparison, *result);
  });
  const auto is_bystander = [&](const MetricResult& result) {
    return a_neighbour_changed && runs_beside_others(comparison, result) && keeps_its_code(comparison, result);
  };
  std::ranges::stable_sort(moved, {}, [&](const MetricResult* result) {
    return std::tuple(!result->metric.starts_with("kernel/"), stats::is_total(result->metric),
                      stats::is_elapsed(result->metric), probes::is_wall(result->metric), is_bystander(*result),
                      result->unit, -size_of(*result));
  });
  return moved;
}

// A slower timer slows all those around it. The one at fault is the innermost that holds over half of the most time
// that any gained. A kernel or a copy stays first, as the timer may only be waiting for it.
std::size_t lead_among(const std::vector<const MetricResult*>& results) {
  if (results.front()->metric.starts_with("kernel/") || results.front()->metric.starts_with("copy/")) {
    return 0;
  }
  const auto gain = [](const MetricResult* result) {
    const bool is_timer = probes::timer_of(result->metric) && result->unit == probes::unit::nanoseconds;
    return is_timer ? std::abs(result->head.value_or(0) - result->base.value_or(0)) : 0;
  };
  const double most = gain(std::ranges::max(results, {}, gain));
  const auto guilt = [&](const MetricResult* result) {
    return std::pair(gain(result) > most / 2 ? std::ranges::count(result->metric, '/') : 0, gain(result));
  };
  return std::ranges::max_element(results, {}, guilt) - results.begin();
}

const MetricResult* lead_of(const Comparison& comparison) {
  for (const Change way : {Change::slower, Change::faster}) {
    if (const auto moved = most_telling_first(comparison, way); !moved.empty()) {
      return moved[lead_among(moved)];
    }
  }
  return nullptr;
}

std::vector<std::string> metrics_to_explain(const Comparison& comparison, const MetricResult& lead) {
  constexpr std::size_t most_kernels = 3;
  std::set kernels{probes::kernel_of(lead.metric)};
  bool has_elapsed = stats::is_total(lead.metric);
  std::vector metrics{lead.metric};
  for (const MetricResult* result : most_telling_first(comparison, Change::slower)) {
    const auto kernel = probes::kernel_of(result->metric);
    if (stats::is_elapsed(result->metric) ? !std::exchange(has_elapsed, true)
                                          : kernel && kernels.size() < most_kernels && kernels.insert(kernel).second) {
      metrics.push_back(result->metric);
    }
  }
  return metrics;
}

}  // namespace cubisect::search
