#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "probes/profile.hpp"
#include "probes/trace/intervals.hpp"
#include "probes/trace/timeline.hpp"
#include "probes/trace/trace_file.hpp"

namespace cubisect::probes {

/// NVTX ranges, and the kernels inside each. A kernel is inside the ranges that were open on the thread that launched
/// it, at that moment; it may run long after they have closed.
class Ranges {
 public:
  /// A set of ranges that were open together.
  struct Scope {
    std::set<std::string> names;
    std::uint64_t launches = 0;
    std::uint64_t kernel_time_ns = 0;
  };

  /// The range called `for_all_threads` holds what any thread of its process launches, as PyTorch's backward pass does.
  Ranges(std::span<const TraceFile> files, const std::string& for_all_threads, TimelineWriter* timeline);

  /// The scope of the call behind a launch or a copy. The caller adds its kernels to it.
  [[nodiscard]] Scope& scope_of(std::size_t process, std::uint32_t correlation);
  /// How often the range for all threads had opened anew by the time of that call.
  [[nodiscard]] std::uint32_t stretch_of(std::size_t process, std::uint32_t correlation) const;

  /// When that range was open, in order. If a process never closes it, it lasts up to that process's last record.
  [[nodiscard]] const std::vector<TimeInterval>& stretches() const { return stretches_; }

  /// Whether some process never closed it.
  [[nodiscard]] bool stays_open() const { return stays_open_; }

  /// Adds `range/NAME/…`.
  void write(Metrics& metrics) const;

 private:
  class Walk;
  struct HostTotals {
    std::uint64_t count = 0;
    std::uint64_t time_ns = 0;
  };
  struct ScopedCall {
    std::uint32_t correlation;
    std::uint32_t scope;
    std::uint32_t stretch;
  };

  /// All 0 for a call outside every range.
  [[nodiscard]] ScopedCall call_of(std::size_t process, std::uint32_t correlation) const;

  std::vector<TimeInterval> stretches_;  ///< The first is number 1.
  std::vector<Scope> scopes_{Scope{}};
  std::vector<std::vector<ScopedCall>> calls_;  ///< By process, and sorted; only those inside a range.
  std::map<std::string, HostTotals> host_totals_;
  bool stays_open_ = false;
};

}  // namespace cubisect::probes
