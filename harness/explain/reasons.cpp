#include "harness/explain/reasons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "flags/places.hpp"
#include "harness/base/secrets.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"

namespace cubisect::explain {
namespace {

using probes::KernelInstance;
using probes::Profile;
using Instances = std::vector<KernelInstance>;
namespace unit = probes::unit;

void add_if_changed(std::vector<Reason>& reasons, Reason reason) {
  if (reason.before != reason.after) {
    reasons.push_back(std::move(reason));
  }
}

void add_metric(std::vector<Reason>& reasons, ReasonKind kind, const std::string& path, const Profile& before,
                const Profile& after, double least_change = 0) {
  const auto was = before.metrics.find(path);
  const auto is = after.metrics.find(path);
  if (was != before.metrics.end() && is != after.metrics.end() &&
      std::abs(is->second.value - was->second.value) > least_change) {
    reasons.push_back({kind, was->second.value, is->second.value, is->second.unit});
  }
}

Instances instances_of(const Profile& profile, const std::string& kernel) {
  Instances instances;
  std::ranges::copy_if(profile.kernels, std::back_inserter(instances),
                       [&](const KernelInstance& instance) { return instance.name == kernel; });
  return instances;
}

/// The instance whose time moved most, before and after. One that is new is set against the heaviest old one.
std::pair<KernelInstance, KernelInstance> most_changed(const Instances& before, const Instances& after) {
  const auto counterpart = [&](const KernelInstance& instance) {
    return std::ranges::find(before, instance.full_name, &KernelInstance::full_name);
  };
  const KernelInstance& changed = *std::ranges::max_element(after, {}, [&](const KernelInstance& instance) {
    const auto old = counterpart(instance);
    return std::abs(static_cast<double>(instance.time_ns) -
                    static_cast<double>(old == before.end() ? 0 : old->time_ns));
  });
  const auto old = counterpart(changed);
  return {old == before.end() ? *std::ranges::max_element(before, {}, &KernelInstance::time_ns) : *old, changed};
}

/// Empty if any instance's code is unknown, as "the same" must hold for all.
std::string machine_code(const Instances& instances) {
  std::set<std::string> hashes;
  for (const KernelInstance& instance : instances) {
    hashes.insert(instance.code_hash);
  }
  return hashes.contains("") ? "" : fmt::format("{}", fmt::join(hashes, ","));
}

std::string shape(const probes::Dimensions& size) {
  return size[1] == 1 && size[2] == 1 ? std::to_string(size[0]) : fmt::format("{}", fmt::join(size, "x"));
}

std::vector<Reason> kernel_reasons(const std::string& kernel, const Profile& before, const Profile& after) {
  const Instances old_instances = instances_of(before, kernel);
  const Instances new_instances = instances_of(after, kernel);
  if (old_instances.empty() || new_instances.empty()) {
    return {};
  }
  const auto [was, is] = most_changed(old_instances, new_instances);
  std::vector<Reason> reasons;
  const auto add_number = [&](ReasonKind kind, double from, double to, const char* unit, std::string remark = "") {
    add_if_changed(reasons, {kind, from, to, unit, std::move(remark)});
  };
  add_metric(reasons, ReasonKind::launches, probes::kernel_metric(kernel, "launches"), before, after);
  add_number(ReasonKind::registers, was.registers, is.registers, unit::count);
  add_number(ReasonKind::spills, was.local_bytes, is.local_bytes, unit::bytes, "local memory of each thread");
  add_number(ReasonKind::shared_memory, was.shared_bytes, is.shared_bytes, unit::bytes);
  // Weighting by time leaves noise in the occupancy of a kernel that is launched in several shapes.
  if (was.occupancy && is.occupancy && std::abs(*is.occupancy - *was.occupancy) >= 1) {
    add_number(ReasonKind::occupancy, *was.occupancy, *is.occupancy, unit::percent, "limited by " + is.limiter);
  }
  add_if_changed(reasons, {ReasonKind::limiter, was.limiter, is.limiter});
  add_metric(reasons, ReasonKind::achieved_occupancy, probes::kernel_metric(kernel, "achieved_occupancy"), before,
             after, 1);
  add_if_changed(reasons, {ReasonKind::grid, shape(was.grid), shape(is.grid)});
  add_if_changed(reasons, {ReasonKind::block, shape(was.block), shape(is.block)});

  const std::string old_code = machine_code(old_instances);
  const std::string new_code = machine_code(new_instances);
  if (!old_code.empty() && !new_code.empty()) {
    const bool same = old_code == new_code;
    reasons.push_back({same ? ReasonKind::same_machine_code : ReasonKind::machine_code, old_code, new_code, "",
                       same && reasons.empty() ? "so look at its inputs or its neighbours" : ""});
  }
  return reasons;
}

std::string only_in(const std::set<std::string>& these, const std::set<std::string>& others) {
  std::vector<std::string> rest;
  std::ranges::set_difference(these, others, std::back_inserter(rest));
  return without_secrets(fmt::format("{}", fmt::join(rest, " ")));
}

std::set<std::string> kernel_names(const Profile& profile) {
  std::set<std::string> names;
  for (const KernelInstance& instance : profile.kernels) {
    names.insert(instance.name);
  }
  return names;
}

std::vector<Reason> total_reasons(const std::string& metric, const Profile& before, const Profile& after) {
  std::vector<Reason> reasons;
  add_metric(reasons, ReasonKind::launches, "gpu/launches", before, after);
  add_if_changed(reasons, {ReasonKind::kernels, only_in(kernel_names(before), kernel_names(after)),
                           only_in(kernel_names(after), kernel_names(before))});
  if (metric == "gpu/span" && before.metrics.contains("gpu/busy") && after.metrics.contains("gpu/busy")) {
    const auto idle = [](const Profile& run) {
      return run.metrics.at("gpu/span").value - run.metrics.at("gpu/busy").value;
    };
    reasons.push_back({ReasonKind::idle_time, idle(before), idle(after), unit::nanoseconds, "waits between kernels"});
  }
  return reasons;
}

/// The timers inside one, at any depth, named from there.
std::set<std::string> inner_timers(const std::string& timer, const Profile& profile) {
  std::set<std::string> names;
  for (const auto& [path, metric] : profile.metrics) {
    if (const auto other = probes::timer_of(path); other && other->starts_with(timer + "/")) {
      names.insert(other->substr(timer.size() + 1));
    }
  }
  return names;
}

std::vector<Reason> timer_reasons(const std::string& timer, const Profile& before, const Profile& after) {
  std::vector<Reason> reasons;
  const std::string calls = probes::timer_metric(timer, "calls");
  add_metric(reasons, ReasonKind::calls, calls, before, after);
  if (reasons.empty() && before.metrics.contains(calls) && after.metrics.contains(calls)) {
    const double count = after.metrics.at(calls).value;
    reasons.push_back({ReasonKind::same_calls, count, count, unit::count, "so the change is in what a call costs"});
  }
  add_metric(reasons, ReasonKind::items, probes::timer_metric(timer, "items"), before, after);

  const std::set<std::string> old_inner = inner_timers(timer, before);
  const std::set<std::string> new_inner = inner_timers(timer, after);
  if (!old_inner.empty() || !new_inner.empty()) {
    add_metric(reasons, ReasonKind::self_time, probes::timer_metric(timer, "self_time"), before, after);
  }
  add_if_changed(reasons, {ReasonKind::inner_timers, only_in(old_inner, new_inner), only_in(new_inner, old_inner)});
  return reasons;
}

std::set<std::string> words_of(const flags::Plan& plan) {
  std::set<std::string> words;
  std::vector<flags::Step> steps = plan.build;
  steps.push_back(plan.benchmark.step);
  for (const flags::Step& step : steps) {
    const flags::Step shown = flags::fill(step, {});
    words.insert(shown.command.begin(), shown.command.end());
    for (const auto& [name, value] : shown.env) {
      words.insert(fmt::format("{}={}", name, value));
    }
  }
  for (const flags::Patch& patch : plan.patches) {
    words.insert(patch.path);
  }
  return words;
}

}  // namespace

std::vector<Reason> run_reasons(const std::string& metric, const Profile& before, const Profile& after) {
  if (const auto kernel = probes::kernel_of(metric)) {
    return kernel_reasons(*kernel, before, after);
  }
  if (const auto timer = probes::timer_of(metric)) {
    return timer_reasons(*timer, before, after);
  }
  return metric.starts_with("gpu/") ? total_reasons(metric, before, after) : std::vector<Reason>();
}

std::vector<Reason> flag_reasons(const flags::Plan& before, const flags::Plan& after) {
  std::vector<Reason> reasons;
  add_if_changed(reasons, {ReasonKind::flags, only_in(words_of(before), words_of(after)),
                           only_in(words_of(after), words_of(before))});
  return reasons;
}

}  // namespace cubisect::explain
