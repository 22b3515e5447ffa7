#pragma once

#include <array>
#include <string>
#include <string_view>
#include <variant>

namespace cubisect {

enum class ReasonKind {
  stage,
  stage_time,
  stage_warps,
  critical_time,
  barrier_wait,
  idle_threads,
  launches,
  launch_calls,
  registers,
  spills,
  stack,
  shared_memory,
  occupancy,
  limiter,
  achieved_occupancy,
  grid,
  block,
  shapes,
  machine_code,
  same_machine_code,
  kernels,
  kernel_time,
  copy_time,
  idle_time,
  outside_time,
  overlap,
  warm_up,
  memory_peak,
  calls,
  same_calls,
  items,
  self_time,
  inner_timers,
  flags,
  submodule,
  excused
};

/// In the order of ReasonKind.
inline constexpr std::array reason_names{
    "stage",        "stage_time",    "stage_warps",  "critical_time", "barrier_wait",
    "idle_threads", "launches",      "launch_calls", "registers",     "spills",
    "stack",        "shared_memory", "occupancy",    "limiter",       "achieved_occupancy",
    "grid",         "block",         "shapes",       "machine_code",  "same_machine_code",
    "kernels",      "kernel_time",   "copy_time",    "idle_time",     "outside_time",
    "overlap",      "warm_up",       "memory_peak",  "calls",         "same_calls",
    "items",        "self_time",     "inner_timers", "flags",         "submodule",
    "excused"};

[[nodiscard]] inline std::string name_of(ReasonKind kind) { return reason_names.at(static_cast<std::size_t>(kind)); }

using ReasonValue = std::variant<double, std::string>;

/// Something that differs between two sides, or that tellingly does not.
struct Reason {
  ReasonKind kind = ReasonKind::launches;
  ReasonValue before;
  ReasonValue after;
  std::string unit;    ///< Of numbers.
  std::string remark;  ///< For people only.
  std::string metric;  ///< The one that it explains.
  std::string commit;  ///< The newer side.

  bool operator==(const Reason&) const = default;
};

}  // namespace cubisect
