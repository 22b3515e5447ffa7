#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "probes/trace/format.hpp"

/// The records of a run under PC sampling. A module is known by CUPTI's checksum of its cubin.
namespace cubisect::probes::wire {

/// With the word `cubins`, a module that has line tables is left beside the trace, under its checksum in decimal.
inline constexpr std::string_view cubin_extension = ".cubin";

/// Text: the symbol of a kernel in a module that was loaded.
struct ModuleKernel {
  static constexpr Kind kind = Kind::module_kernel;
  std::uint64_t module, hash;
};

/// Numbered from 0 in the order of the file. Text: its symbol.
struct PcFunction {
  static constexpr Kind kind = Kind::pc_function;
  std::uint64_t module;
};

/// Numbered likewise. Text: CUPTI's name for why a warp did not go on, such as `long_scoreboard`.
struct StallName {
  static constexpr Kind kind = Kind::stall_name;
  std::uint32_t number;
};

/// How often a warp was found at one instruction, for one reason. Those of one place add up.
struct PcCount {
  static constexpr Kind kind = Kind::pc_count;
  std::uint32_t function, offset, stall, samples;
};

/// Ends the sampling of a process.
struct PcTotals {
  static constexpr Kind kind = Kind::pc_totals;
  std::uint64_t taken;      ///< All but those in the driver's own kernels. What no `PcCount` holds was lost.
  std::uint64_t overflows;  ///< Times that the card's buffer was full, which loses an unknown number.
  std::uint64_t checksum;   ///< Of the counts.
};

/// The checksum after one more count.
[[nodiscard]] constexpr std::uint64_t with_count(std::uint64_t checksum, const PcCount& count) {
  for (const std::uint32_t word : {count.function, count.offset, count.stall, count.samples}) {
    checksum = (checksum ^ word) * 0x100000001b3 + 1;
  }
  return checksum;
}

}  // namespace cubisect::probes::wire
