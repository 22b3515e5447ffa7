#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "probes/trace/interpret.hpp"
#include "probes/trace/intervals.hpp"

namespace cubisect::probes {

/// A time in which none of a process's kernels ran.
struct IdleGap {
  TimeInterval time;
  std::string place;  ///< Such as "find to fit".
  bool in_span = false;
  std::uint32_t thread = 0;    ///< The one that launched the next kernel, or else the main thread.
  std::uint64_t launched = 0;  ///< When that call returned, or else the gap's end.
};

/// One process's trace, as the host's accounts need it. Each list is in the order of time.
struct HostTimeline {
  struct NamedHostSpan {
    wire::HostSpan span;
    std::string name;  ///< Of a call, as a program spells it.
  };

  std::vector<IdleGap> gaps;
  Intervals<bool> span;  ///< The kernels that count, and the gaps between them.
  std::vector<wire::Copy> copies;
  std::vector<NamedHostSpan> host_spans;  ///< One that holds another comes first.
};

/// `life` is the time in which the process is known to have lived, if any. The trace must have a launch.
[[nodiscard]] HostTimeline read_host_timeline(const TraceFile& file, const TraceOptions& options, TimeInterval life);

}  // namespace cubisect::probes
