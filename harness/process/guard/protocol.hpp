#pragma once

#include <cstdint>

// cubisect starts `cubisect-guard CWD INPUT OUTPUT COMMAND...` with a socket as descriptor 3. When cubisect's end
// closes, on purpose or by its death, the guard ends the command. Either way it answers with one Report.
namespace cubisect::process::guard {

inline constexpr int channel = 3;
/// May be open: a lock that the guard holds until it ends, and that the command does not get.
inline constexpr int shared_lock = 200;

enum class StartFault : std::int32_t { none, input, output, cwd, program };

struct GuardReport {
  StartFault fault = StartFault::none;
  std::int32_t error = 0;  ///< The errno of the fault.
  std::int32_t wait_status = 0;
  std::int64_t wall_ns = 0;
  std::int64_t cpu_ns = 0;
  std::int64_t max_rss_bytes = 0;
};

}  // namespace cubisect::process::guard
