#include "harness/explain/stage_reasons.hpp"

#include <algorithm>
#include <map>

#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

/// 0 for a stage that no thread entered.
double stage_value(const probes::Profile& run, const std::string& path) {
  const auto found = run.metrics.find(path);
  return found == run.metrics.end() ? 0 : found->second.value;
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

/// What each stage takes of an average warp, so that one which few warps enter counts for little.
std::map<std::string, double> stage_weights(const std::string& kernel, const std::vector<probes::Profile>& runs) {
  std::map<std::string, std::vector<double>> by_stage;
  for (const probes::Profile& run : runs) {
    for (const auto& [path, metric] : run.metrics) {
      if (const auto stage = probes::stage_of(path); stage && path == probes::stage_metric(kernel, *stage, "time")) {
        by_stage[*stage].push_back(metric.value * stage_value(run, probes::sibling(path, "warps")) / 100);
      }
    }
  }
  std::map<std::string, double> weights;
  for (const auto& [stage, values] : by_stage) {
    weights[stage] = median_of(values);
  }
  return weights;
}

}  // namespace

std::optional<KernelStage> moved_stage(const std::string& metric, const std::vector<probes::Profile>& before,
                                       const std::vector<probes::Profile>& after) {
  const auto kernel = probes::kernel_of(metric);
  const auto old_weights = kernel ? stage_weights(*kernel, before) : std::map<std::string, double>();
  auto gains = kernel ? stage_weights(*kernel, after) : std::map<std::string, double>();
  if (!kernel || old_weights.empty() || gains.empty()) {
    return std::nullopt;
  }
  if (const auto named = probes::stage_of(metric)) {
    return KernelStage{*kernel, *named};
  }
  double old_total = 0;
  for (const auto& [stage, weight] : old_weights) {
    gains[stage] -= weight;
    old_total += weight;
  }
  const auto usual = [&](const std::vector<probes::Profile>& runs) {
    std::vector<double> values;
    std::ranges::transform(runs, std::back_inserter(values), [&](const auto& run) { return stage_value(run, metric); });
    return median_of(values);
  };
  const double direction = usual(after) < usual(before) ? -1 : 1;
  const auto& [stage, gain] =
      *std::ranges::max_element(gains, {}, [&](const auto& entry) { return direction * entry.second; });
  // More launches or more blocks leave the stages as they were.
  constexpr double least_of_all_stages = 0.005;
  return KernelStage{*kernel, direction * gain > least_of_all_stages * old_total ? stage : ""};
}

std::vector<Reason> stage_figures(const KernelStage& moved, const probes::Profile& before,
                                  const probes::Profile& after) {
  std::vector<Reason> figures;
  const auto add = [&](ReasonKind kind, const std::string& path, const char* unit, const std::string& remark) {
    figures.push_back({kind, stage_value(before, path), stage_value(after, path), unit, remark});
  };
  if (!moved.stage.empty()) {
    const auto path = [&](const char* leaf) { return probes::stage_metric(moved.kernel, moved.stage, leaf); };
    add(ReasonKind::stage_time, path("time"), probes::unit::nanoseconds, "for each warp that enters it");
    add(ReasonKind::stage_warps, path("warps"), probes::unit::percent, "enter it");
  }
  add(ReasonKind::barrier_wait, probes::kernel_metric(moved.kernel, "barrier_wait"), probes::unit::nanoseconds,
      "for each warp");
  add(ReasonKind::idle_threads, probes::kernel_metric(moved.kernel, "idle_threads"), probes::unit::percent,
      "held up, waiting or done");
  return figures;
}

}  // namespace cubisect::explain
