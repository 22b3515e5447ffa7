#include "harness/report/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/report/explanation.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/json.hpp"
#include "harness/report/reasons.hpp"
#include "harness/report/text.hpp"
#include "probes/metric_path.hpp"
#include "probes/timer_path.hpp"
#include "probes/trace/kernel_tally.hpp"

namespace cubisect::report {
namespace {

using probes::KernelInstance;
using probes::Profile;
using InstanceList = std::vector<const KernelInstance*>;

constexpr std::size_t max_instances_shown = 8;

/// The instances of each kernel, both slowest first.
std::vector<InstanceList> by_kernel(const Profile& profile) {
  std::map<std::string, std::pair<std::uint64_t, InstanceList>> named;
  for (const KernelInstance& instance : profile.kernels) {
    named[instance.name].first += instance.time_ns;
    named[instance.name].second.push_back(&instance);
  }
  std::vector<InstanceList> kernels;
  for (auto& [name, kernel] : named) {
    std::ranges::stable_sort(kernel.second, std::greater{}, &KernelInstance::time_ns);
    kernels.push_back(kernel.second);
  }
  std::ranges::stable_sort(kernels, std::greater{}, [&](const InstanceList& all) { return named[all[0]->name].first; });
  return kernels;
}

/// Where an instance's figures are: a kernel that has only the one keeps them itself.
std::string prefix_of(const Profile& profile, const KernelInstance& instance) {
  const bool has_own = profile.metrics.contains(probes::instance_metric(instance, "launches"));
  return has_own ? probes::instance_metric(instance, "") : probes::kernel_metric(instance.name, "");
}

std::string instance_label(const KernelInstance& instance) {
  const std::string& full = instance.full_name;
  const std::size_t scope_end = full.rfind("::", full.find_first_of("<("));
  std::string label = full.substr(scope_end == std::string::npos ? 0 : scope_end + 2);
  if (const std::size_t parameters = label.rfind(">("); parameters != std::string::npos) {
    label.resize(parameters + 1);
  }
  return label;
}

Cell figure_of(const Profile& profile, const std::string& path) {
  const auto metric = profile.metrics.find(path);
  return metric == profile.metrics.end() ? Cell() : quantity_cell(metric->second.value, metric->second.unit);
}

std::vector<Cell> kernel_row(const Profile& profile, std::string label, const std::string& prefix,
                             const KernelInstance* instance) {
  const auto figure = [&](const char* leaf) { return figure_of(profile, prefix + leaf); };
  const auto total = profile.metrics.find("gpu/time");
  const Cell share = total == profile.metrics.end()
                         ? Cell()
                         : quantity_cell(100 * figure("time").number.value_or(0) / total->second.value, "%");
  const auto bytes = [&](std::uint32_t KernelInstance::* field) {
    return instance == nullptr ? Cell() : quantity_cell(instance->*field, probes::unit::bytes);
  };
  return {std::move(label),
          figure("launches"),
          figure("time"),
          share,
          figure("time_per_launch"),
          figure("time_per_event"),
          figure("reciprocal_throughput"),
          instance == nullptr ? "" : probes::dimensions_text(instance->grid),
          instance == nullptr ? "" : probes::dimensions_text(instance->block),
          figure("registers"),
          bytes(&KernelInstance::shared_bytes),
          bytes(&KernelInstance::local_bytes),
          figure("occupancy"),
          figure("achieved_occupancy"),
          instance == nullptr ? "" : instance->limiter};
}

Table kernel_table(const Profile& profile) {
  Table table{.headings = {"kernel", "launches", "time", "share", "per launch", "per event", "1/throughput", "grid",
                           "block", "registers", "shared", "local", "occupancy", "achieved", "limited by"}};
  for (const InstanceList& instances : by_kernel(profile)) {
    const std::string& name = instances[0]->name;
    const bool is_single = instances.size() == 1;
    table.rows.push_back(
        kernel_row(profile, name, probes::kernel_metric(name, ""), is_single ? instances[0] : nullptr));
    for (std::size_t n = 0; !is_single && n < std::min(instances.size(), max_instances_shown); ++n) {
      const KernelInstance& instance = *instances[n];
      table.rows.push_back(
          kernel_row(profile, "  " + instance_label(instance), prefix_of(profile, instance), &instance));
    }
    if (instances.size() > max_instances_shown) {
      table.rows.emplace_back(table.headings.size())[0] =
          fmt::format("  and {} more", instances.size() - max_instances_shown);
    }
  }
  return without_empty_columns(std::move(table));
}

/// A row for each instance, with columns that never vary.
Table instance_table(const Profile& profile) {
  Table table{.headings = {"kernel", "launches", "time_ns", "share", "time_per_launch_ns", "time_per_event_ns",
                           "reciprocal_throughput_ns", "grid", "block", "registers", "shared_bytes", "local_bytes",
                           "occupancy", "achieved_occupancy", "limiter", "code_hash", "full_name"}};
  for (const InstanceList& instances : by_kernel(profile)) {
    for (const KernelInstance* instance : instances) {
      auto& row = table.rows.emplace_back(kernel_row(profile, instance->name, prefix_of(profile, *instance), instance));
      row.insert(row.end(), {instance->code_hash, instance->full_name});
    }
  }
  return table;
}

Table timer_table(const Profile& profile) {
  std::vector<std::string> timers;
  for (const auto& [path, metric] : profile.metrics) {
    if (const auto timer = probes::timer_of(path); timer && path.ends_with("/time")) {
      timers.push_back(*timer);
    }
  }
  std::ranges::sort(timers, {}, [](const std::string& timer) { return probes::segments(timer); });
  Table table{.headings = {"timer", "calls", "time", "self", "corrected", "items", "throughput"}};
  for (const std::string& timer : timers) {
    auto& row = table.rows.emplace_back(1, timer);
    for (const char* leaf : {"calls", "time", "self_time", "corrected_time", "items", "throughput"}) {
      row.push_back(figure_of(profile, probes::timer_metric(timer, leaf)));
    }
  }
  return without_empty_columns(std::move(table));
}

Table stage_table(const Profile& profile) {
  Table table{.headings = {"kernel", "stage", "time", "warps", "idle threads", "barrier wait"}};
  for (const InstanceList& instances : by_kernel(profile)) {
    const std::string& kernel = instances[0]->name;
    const std::string prefix = probes::kernel_metric(kernel, "");
    if (!profile.metrics.contains(prefix + "idle_threads")) {
      continue;
    }
    table.rows.push_back({shortened(kernel, name_width), "", "", "", figure_of(profile, prefix + "idle_threads"),
                          figure_of(profile, prefix + "barrier_wait")});
    for (const auto& [path, metric] : profile.metrics) {
      if (const auto stage = probes::stage_of(path); stage && path == probes::stage_metric(kernel, *stage, "time")) {
        table.rows.push_back({"", *stage, figure_of(profile, path), figure_of(profile, probes::sibling(path, "warps")),
                              figure_of(profile, probes::sibling(path, "idle_threads")), ""});
      }
    }
  }
  return table;
}

Table code_table(const Profile& profile) {
  Table table{.headings = {"kernel", "arch", "registers", "warps", "stack", "spills", "shared", "instructions"}};
  for (const auto& [path, metric] : profile.metrics) {
    if (const auto parts = probes::segments(path); parts.back() == "registers") {
      auto& row = table.rows.emplace_back(std::vector<Cell>{probes::decode_segment(parts[2]), std::string(parts[1])});
      for (const char* leaf : {"registers", "warps", "stack", "spills", "shared", "instructions"}) {
        row.push_back(figure_of(profile, probes::sibling(path, leaf)));
      }
    }
  }
  return without_empty_columns(std::move(table));
}

/// All but the kernels' metrics, and where timers have a table of their own, theirs.
Table totals_table(const Profile& profile, bool with_timers) {
  Table table{.headings = {"metric", "value"}};
  for (const auto& [path, metric] : profile.metrics) {
    const auto parts = probes::segments(path);
    const std::string_view family = parts[parts[0] == "rank" ? 2 : 0];
    if (family != "kernel" && (with_timers || family != "timer" || parts.back() == "uncovered_time")) {
      table.rows.push_back({path, quantity_cell(metric.value, metric.unit)});
    }
  }
  return table;
}

std::string as_json(const ProfiledRun& run) {
  const auto entry = [&](Json fields) {
    fields.update({{"benchmark", run.benchmark}, {"variant", ""}, {"machine", run.machine}});
    return fields;
  };
  Json kernels = Json::array();
  for (const InstanceList& instances : by_kernel(run.profile)) {
    for (const KernelInstance* instance : instances) {
      const auto achieved = run.profile.metrics.find(prefix_of(run.profile, *instance) + "achieved_occupancy");
      kernels.push_back(
          entry({{"kernel", instance->name},
                 {"full_name", instance->full_name},
                 {"launches", instance->launches},
                 {"time_ns", instance->time_ns},
                 {"grid", instance->grid},
                 {"block", instance->block},
                 {"registers", instance->registers},
                 {"shared_bytes", instance->shared_bytes},
                 {"local_bytes", instance->local_bytes},
                 {"occupancy", instance->occupancy ? Json(*instance->occupancy) : Json()},
                 {"achieved_occupancy", achieved == run.profile.metrics.end() ? Json() : Json(achieved->second.value)},
                 {"limiter", instance->limiter},
                 {"code_hash", instance->code_hash}}));
    }
  }
  Json metrics = Json::array();
  for (const auto& [path, metric] : run.profile.metrics) {
    metrics.push_back(entry({{"metric", path}, {"value", metric.value}, {"unit", metric.unit}}));
  }
  return json_text({{"schema", 1},
                    {"kernels", kernels},
                    {"metrics", metrics},
                    {"lines", reasons_json(run.lines)},
                    {"disturbance", run.disturbance},
                    {"sm_clock_mhz", run.sm_clock_mhz},
                    {"memory_clock_mhz", run.memory_clock_mhz},
                    {"warnings", run.profile.warnings}});
}

}  // namespace

std::string render(const ProfiledRun& run, Format format, std::size_t width) {
  const Profile& profile = run.profile;
  if (format == Format::json) {
    return as_json(run);
  }
  if (format == Format::csv) {
    return render(profile.kernels.empty() ? totals_table(profile, true) : instance_table(profile), format);
  }
  if (!profile.metrics.empty() && probes::is_exact(profile.metrics.begin()->first)) {
    return render(fitted(code_table(profile), width, {"warps"}), format);
  }
  const Table timers = timer_table(profile);
  std::string host = (timers.rows.empty() ? "" : render(timers, format) + "\n") +
                     render(totals_table(profile, timers.rows.empty()), format);
  if (profile.kernels.empty()) {
    return host;
  }
  const std::string clocks =
      run.sm_clock_mhz == 0 ? ""
                            : fmt::format("; SM clock {} MHz, memory {} MHz", run.sm_clock_mhz, run.memory_clock_mhz);
  const Table kernels =
      fitted(kernel_table(profile), width,
             {"1/throughput", "shared", "local", "per event", "block", "grid", "limited by", "per launch", "achieved"});
  if (const Table stages = stage_table(profile); !stages.rows.empty()) {
    host.insert(0, render(stages, format) + "\n");
  }
  const std::string lines = run.lines.summary.empty() ? "" : render(passages_of(run.lines), format, width);
  return render(kernels, format) + lines + "\n" + host + "\n" + paragraph(run.machine + clocks, format);
}

}  // namespace cubisect::report
