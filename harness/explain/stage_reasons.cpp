#include "harness/explain/stage_reasons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>

#include "harness/explain/time_reasons.hpp"
#include "probes/metric_path.hpp"

namespace cubisect::explain {
namespace {

double usual_figure(const std::vector<probes::Profile>& runs, const std::string& path) {
  std::vector<double> values;
  std::ranges::transform(runs, std::back_inserter(values), [&](const auto& run) { return figure(run, path); });
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

using StageTimes = std::map<std::string, double>;

StageTimes critical_times_in(const std::string& kernel, const std::vector<probes::Profile>& runs) {
  StageTimes times;
  for (const probes::Profile& run : runs) {
    for (const auto& [path, metric] : run.metrics) {
      const auto stage = probes::stage_of(path);
      if (stage && !times.contains(*stage) && path == probes::stage_metric(kernel, *stage, "critical_time")) {
        times[*stage] = usual_figure(runs, path);
      }
    }
  }
  return times;
}

/// What each stage has gained for certain, the largest first, as a share of the quicker side's time. What others lost
/// may only have moved to it with a mark: above all to a new stage, as when one is renamed or split.
std::multimap<double, std::string, std::greater<>> certain_gains(const StageTimes& quick, StageTimes slow) {
  double lost = 0;
  double all = 0;
  for (const auto& [stage, time] : quick) {
    lost += std::max(0.0, -(slow[stage] -= time));
    all += time;
  }
  double in_new_stages = 0;
  for (const auto& [stage, gain] : slow) {
    in_new_stages += quick.contains(stage) ? 0 : gain;
  }
  std::multimap<double, std::string, std::greater<>> gains;
  for (const auto& [stage, gain] : slow) {
    const double moved = quick.contains(stage) ? std::max(0.0, lost - in_new_stages) : lost;
    gains.emplace((gain - moved) / std::max(all, 1.0), stage);
  }
  return gains;
}

}  // namespace

std::optional<KernelStage> moved_stage(const std::string& metric, const std::vector<probes::Profile>& before,
                                       const std::vector<probes::Profile>& after) {
  const auto kernel = probes::kernel_of(metric);
  const StageTimes old_times = kernel ? critical_times_in(*kernel, before) : StageTimes();
  const StageTimes new_times = kernel ? critical_times_in(*kernel, after) : StageTimes();
  if (!kernel || old_times.empty() || new_times.empty()) {
    return std::nullopt;
  }
  if (const auto named = probes::stage_of(metric)) {
    return KernelStage{*kernel, *named};
  }
  const bool is_time = metric.ends_with("time") || metric.ends_with("time_per_launch");
  const std::string time = is_time ? metric : probes::kernel_metric(*kernel, "time_per_launch");
  const double ratio = usual_figure(after, time) / usual_figure(before, time);
  // More launches, more blocks and code outside the marks leave the stages as they were.
  constexpr double least_of_change = 0.2;
  constexpr double least_of_all_stages = 0.005;
  const double least = std::max(least_of_all_stages, least_of_change * (std::max(ratio, 1 / ratio) - 1));
  std::vector<std::string> stages;
  for (const auto& [gain, stage] :
       ratio < 1 ? certain_gains(new_times, old_times) : certain_gains(old_times, new_times)) {
    if (gain > least) {
      stages.push_back(stage);
    }
  }
  if (stages.size() < 2) {
    return KernelStage{*kernel, stages.empty() ? "" : stages.front()};
  }
  return KernelStage{*kernel, stages.front(),
                     fmt::format("and also {}", fmt::join(stages.begin() + 1, stages.end(), ", "))};
}

std::vector<Reason> stage_figures(const KernelStage& moved, const probes::Profile& before,
                                  const probes::Profile& after) {
  std::vector<Reason> figures;
  const auto add = [&](ReasonKind kind, const std::string& path, const char* unit, const std::string& remark) {
    figures.push_back({kind, figure(before, path), figure(after, path), unit, remark});
  };
  if (!moved.stage.empty()) {
    const auto path = [&](const char* leaf) { return probes::stage_metric(moved.kernel, moved.stage, leaf); };
    add(ReasonKind::stage_time, path("time"), probes::unit::nanoseconds, "for each warp that enters it");
    add(ReasonKind::stage_warps, path("warps"), probes::unit::percent, "enter it");
    add(ReasonKind::critical_time, path("critical_time"), probes::unit::nanoseconds, "that a block waits for it");
  }
  add(ReasonKind::barrier_wait, probes::kernel_metric(moved.kernel, "barrier_wait"), probes::unit::nanoseconds,
      "for each warp");
  add(ReasonKind::idle_threads, probes::kernel_metric(moved.kernel, "idle_threads"), probes::unit::percent,
      "held up, waiting or done");
  return figures;
}

}  // namespace cubisect::explain
