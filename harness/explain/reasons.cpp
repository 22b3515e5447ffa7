#include "harness/explain/reasons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "flags/places.hpp"
#include "harness/base/secrets.hpp"
#include "harness/explain/stage_reasons.hpp"
#include "harness/explain/time_reasons.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"
#include "probes/trace/shape_classes.hpp"

namespace cubisect::explain {
namespace {

using probes::KernelInstance;
using probes::Profile;
using Instances = std::vector<KernelInstance>;
namespace unit = probes::unit;

void add_metric(std::vector<Reason>& reasons, ReasonKind kind, const std::string& path, const Profile& before,
                const Profile& after) {
  const auto was = before.metrics.find(path);
  const auto is = after.metrics.find(path);
  if (was != before.metrics.end() && is != after.metrics.end()) {
    reasons.push_back({kind, was->second.value, is->second.value, is->second.unit});
  }
}

/// Those of the kernel's that the metric is about.
Instances instances_of(const Profile& profile, const std::string& kernel, const std::string& metric) {
  const auto only = probes::instance_of(metric);
  Instances instances;
  std::ranges::copy_if(profile.kernels, std::back_inserter(instances), [&](const KernelInstance& instance) {
    return instance.name == kernel && instance.full_name == only.value_or(instance.full_name);
  });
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

/// A stack frame that holds only arrays and calls is no spill.
Reason stack_reason(const KernelInstance& was, const KernelInstance& is, const Profile& before, const Profile& after) {
  const std::string path = probes::kernel_metric(is.name, "spills");
  const bool is_known =
      (was.local_bytes == 0 || before.metrics.contains(path)) && (is.local_bytes == 0 || after.metrics.contains(path));
  const bool spills = !is_known || figure(before, path) != figure(after, path);
  return {spills ? ReasonKind::spills : ReasonKind::stack, 1.0 * was.local_bytes, 1.0 * is.local_bytes, unit::bytes,
          !is_known ? "or a stack frame: the code does not tell"
          : spills  ? fmt::format("{} to {} instructions spill or refill", figure(before, path), figure(after, path))
                    : "local arrays or calls, and no new spill"};
}

std::string only_in(const std::set<std::string>& these, const std::set<std::string>& others) {
  std::vector<std::string> rest;
  std::ranges::set_difference(these, others, std::back_inserter(rest));
  return without_secrets(fmt::format("{}", fmt::join(rest, " ")));
}

/// Those that hold enough of the time to have metrics, or else the only one.
std::set<std::string> shapes_of(const KernelInstance& instance, const Profile& run) {
  const std::string prefix = probes::kernel_metric(instance.name, "shape/");
  std::set<std::string> shapes;
  for (auto entry = run.metrics.lower_bound(prefix); entry != run.metrics.end() && entry->first.starts_with(prefix);
       ++entry) {
    shapes.insert(probes::shape_of(entry->first).value_or(""));
  }
  return shapes.empty() ? std::set{probes::shape_name(instance.grid, instance.block)} : shapes;
}

/// An instance has the grid, block and shared memory of its heaviest shape. That need not be the metric's shape, and
/// may be another one in the head, although the base's is still launched.
bool describe_like_launches(const std::string& metric, const KernelInstance& was, const KernelInstance& is,
                            const Profile& after) {
  const auto has = [](const std::string& shape, const KernelInstance& instance) {
    return probes::is_of_shape(shape, instance.grid, instance.block);
  };
  if (const auto shape = probes::shape_of(metric)) {
    return has(*shape, was) && has(*shape, is);
  }
  return std::ranges::none_of(shapes_of(is, after),
                              [&](const std::string& shape) { return has(shape, was) && !has(shape, is); });
}

/// The shapes that only one side has. Nothing where one may just have become too light to be listed, or heavy enough.
Reason shapes_reason(const KernelInstance& was, const KernelInstance& is, const Profile& before, const Profile& after) {
  const std::string gone = only_in(shapes_of(was, before), shapes_of(is, after));
  const std::string come = only_in(shapes_of(is, after), shapes_of(was, before));
  const std::string threads = probes::kernel_metric(is.name, "threads");
  const bool is_clear = figure(before, threads) != figure(after, threads) || (!gone.empty() && !come.empty());
  const bool are_pooled = (gone + come).find("up_to_") != std::string::npos;
  return is_clear && !are_pooled ? Reason{ReasonKind::shapes, gone, come} : Reason{ReasonKind::shapes, "", ""};
}

std::vector<Reason> kernel_figures(const std::string& metric, const std::string& kernel, const Profile& before,
                                   const Profile& after) {
  const Instances old_instances = instances_of(before, kernel, metric);
  const Instances new_instances = instances_of(after, kernel, metric);
  if (old_instances.empty() || new_instances.empty()) {
    return {};
  }
  const auto [was, is] = most_changed(old_instances, new_instances);
  std::vector<Reason> reasons;
  const auto add_number = [&](ReasonKind kind, double from, double to, const char* unit, std::string remark = "") {
    reasons.push_back({kind, from, to, unit, std::move(remark)});
  };
  const bool is_of_a_part = probes::shape_of(metric) || probes::instance_of(metric);
  const bool are_alike = describe_like_launches(metric, was, is, after);
  add_metric(reasons, ReasonKind::launches,
             is_of_a_part ? probes::sibling(metric, "launches") : probes::kernel_metric(kernel, "launches"), before,
             after);
  add_number(ReasonKind::registers, was.registers, is.registers, unit::count);
  reasons.push_back(stack_reason(was, is, before, after));
  if (are_alike) {
    add_number(ReasonKind::shared_memory, was.shared_bytes, is.shared_bytes, unit::bytes);
  }
  if (are_alike || was.registers != is.registers) {
    if (was.occupancy && is.occupancy) {
      add_number(ReasonKind::occupancy, *was.occupancy, *is.occupancy, unit::percent, "limited by " + is.limiter);
    }
    reasons.push_back({ReasonKind::limiter, was.limiter, is.limiter});
  }
  add_metric(reasons, ReasonKind::achieved_occupancy, probes::kernel_metric(kernel, "achieved_occupancy"), before,
             after);
  if (are_alike) {
    reasons.push_back({ReasonKind::grid, probes::dimensions_text(was.grid), probes::dimensions_text(is.grid)});
    reasons.push_back({ReasonKind::block, probes::dimensions_text(was.block), probes::dimensions_text(is.block)});
  }
  if (!is_of_a_part && (!are_alike || (was.grid == is.grid && was.block == is.block))) {
    reasons.push_back(shapes_reason(was, is, before, after));
  }

  const std::string old_code = machine_code(old_instances);
  const std::string new_code = machine_code(new_instances);
  if (!old_code.empty() && !new_code.empty()) {
    reasons.push_back({ReasonKind::machine_code, old_code, new_code});
  }
  const std::string overlap = probes::kernel_metric(kernel, "overlap");
  add_number(ReasonKind::overlap, figure(before, overlap), figure(after, overlap), unit::nanoseconds,
             "beside other kernels");
  return reasons;
}

std::vector<Reason> total_figures(const std::string& metric, const Profile& before, const Profile& after) {
  std::vector<Reason> reasons;
  add_metric(reasons, ReasonKind::launches, "gpu/launches", before, after);
  reasons.push_back({ReasonKind::kernels, only_in(kernel_names(before), kernel_names(after)),
                     only_in(kernel_names(after), kernel_names(before))});
  const auto graphed = [](const Profile& run) { return figure(run, "gpu/launches") - figure(run, "gpu/launch_calls"); };
  const bool graphs_differ =
      before.metrics.contains("gpu/launch_calls") && (graphed(before) > 0) != (graphed(after) > 0);
  if (graphs_differ || (graphed(before) > 0 && figure(before, "gpu/launches") == figure(after, "gpu/launches"))) {
    add_metric(reasons, ReasonKind::launch_calls, "gpu/launch_calls", before, after);
    reasons.back().remark = reasons.back().kind == ReasonKind::launch_calls ? "a graph takes one" : "";
  }
  // The probe slows graphs by more than plain launches, so its gaps would point the wrong way.
  if (!graphs_differ && before.metrics.contains("gpu/busy") && after.metrics.contains("gpu/busy")) {
    std::ranges::move(time_figures(metric, before, after), std::back_inserter(reasons));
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

std::vector<Reason> timer_figures(const std::string& timer, const Profile& before, const Profile& after) {
  std::vector<Reason> reasons;
  add_metric(reasons, ReasonKind::calls, probes::timer_metric(timer, "calls"), before, after);
  add_metric(reasons, ReasonKind::items, probes::timer_metric(timer, "items"), before, after);

  const std::set<std::string> old_inner = inner_timers(timer, before);
  const std::set<std::string> new_inner = inner_timers(timer, after);
  if (!old_inner.empty() || !new_inner.empty()) {
    add_metric(reasons, ReasonKind::self_time, probes::timer_metric(timer, "self_time"), before, after);
  }
  reasons.push_back({ReasonKind::inner_timers, only_in(old_inner, new_inner), only_in(new_inner, old_inner)});
  return reasons;
}

/// All that may be a reason, as one pair of runs shows it, whether it differs or not.
std::vector<Reason> figures_of(const std::string& metric, const Profile& before, const Profile& after) {
  const auto kernel = metric.ends_with("/period") ? std::nullopt : probes::kernel_of(metric);
  std::vector<Reason> figures = kernel ? kernel_figures(metric, *kernel, before, after)
                                : before.metrics.contains("gpu/launches") ? total_figures(metric, before, after)
                                                                          : std::vector<Reason>();
  if (const auto timer = probes::timer_of(metric)) {
    std::ranges::move(timer_figures(*timer, before, after), std::back_inserter(figures));
  }
  for (const auto& [kind, leaf] :
       {std::pair(ReasonKind::registers, "registers"), std::pair(ReasonKind::spills, "spills"),
        std::pair(ReasonKind::stack, "stack"), std::pair(ReasonKind::shared_memory, "shared")}) {
    if (probes::is_exact(metric)) {
      add_metric(figures, kind, probes::sibling(metric, leaf), before, after);
    }
  }
  add_metric(figures, ReasonKind::memory_peak, "gpu/memory_peak", before, after);
  return figures;
}

/// What one side's runs agree on.
struct UsualValue {
  ReasonValue value;   ///< The median, which is one of the runs' own values.
  double scatter = 0;  ///< Of numbers: their median distance from it.
  bool holds = true;   ///< Text must be that of most runs.
};

UsualValue usual_value(const std::vector<Reason>& pairs, ReasonValue Reason::* side) {
  std::vector<ReasonValue> values;
  std::ranges::transform(pairs, std::back_inserter(values), side);
  std::ranges::sort(values);
  const ReasonValue middle = values[values.size() / 2];
  if (!std::holds_alternative<double>(middle)) {
    return {middle, 0, 2 * std::ranges::count(values, middle) > std::ssize(values)};
  }
  std::vector<double> distances;
  std::ranges::transform(values, std::back_inserter(distances), [&](const ReasonValue& value) {
    return std::abs(std::get<double>(value) - std::get<double>(middle));
  });
  std::ranges::sort(distances);
  return {middle, distances[distances.size() / 2]};
}

/// One kind of figure over all pairs. Nothing where it only scatters, or is the same and says nothing by that.
std::optional<Reason> reason_in(const std::vector<Reason>& pairs) {
  const UsualValue before = usual_value(pairs, &Reason::before);
  const UsualValue after = usual_value(pairs, &Reason::after);
  Reason reason = *std::ranges::find(pairs, after.value, &Reason::after);
  reason.before = before.value;
  if (!before.holds || !after.holds) {
    return std::nullopt;
  }
  if (reason.kind == ReasonKind::idle_threads) {
    return reason;
  }
  if (reason.before == reason.after) {
    if (reason.kind == ReasonKind::calls) {
      return Reason{ReasonKind::same_calls, reason.before, reason.after, unit::count,
                    "so the change is in what a call costs"};
    }
    return reason.kind == ReasonKind::machine_code
               ? std::optional(Reason{ReasonKind::same_machine_code, reason.before, reason.after})
               : std::nullopt;
  }
  if (const auto* from = std::get_if<double>(&reason.before)) {
    // Weighting by time leaves noise in the occupancy of a kernel that is launched in several shapes.
    const double gap = std::abs(std::get<double>(reason.after) - *from);
    const bool rises = reason.after > reason.before;
    const auto agreeing = std::ranges::count_if(
        pairs, [&](const Reason& pair) { return rises ? pair.after > pair.before : pair.after < pair.before; });
    if (gap <= 2 * (before.scatter + after.scatter) || (reason.unit == unit::percent && gap < 1) ||
        2 * agreeing <= std::ssize(pairs)) {
      return std::nullopt;
    }
  }
  return reason;
}

}  // namespace

std::vector<Reason> run_reasons(const std::string& metric, const std::vector<Profile>& before,
                                const std::vector<Profile>& after) {
  const std::size_t pairs = std::min(before.size(), after.size());
  std::map<ReasonKind, std::vector<Reason>> by_kind;
  const auto moved = moved_stage(metric, before, after);
  for (std::size_t n = 0; n < pairs; ++n) {
    std::vector<Reason> figures = moved ? stage_figures(*moved, before[n], after[n]) : std::vector<Reason>();
    std::ranges::move(figures_of(metric, before[n], after[n]), std::back_inserter(figures));
    for (Reason& figure : figures) {
      by_kind[figure.kind].push_back(std::move(figure));
    }
  }
  std::vector<Reason> reasons;
  for (const auto& [kind, figures] : by_kind) {
    if (auto reason = 2 * figures.size() > pairs ? reason_in(figures) : std::nullopt) {
      reasons.push_back(std::move(*reason));
    }
  }
  if (moved && !reasons.empty() && reasons.front().kind <= ReasonKind::critical_time) {
    reasons.insert(reasons.begin(), {ReasonKind::stage, moved->stage, moved->stage, "", moved->remark});
  }
  if (reasons.size() == 1 && reasons.front().kind == ReasonKind::same_machine_code) {
    reasons.front().remark = "so look at its inputs or its neighbours";
  }
  return reasons;
}

}  // namespace cubisect::explain
