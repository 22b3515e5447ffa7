#pragma once

#include <functional>
#include <span>

#include "probes/trace/function_names.hpp"
#include "probes/trace/host_time.hpp"
#include "probes/trace/interpret.hpp"

namespace cubisect::probes {

using ChargeStack = std::function<Charge(const StackFile&, const StackFile::Stack&)>;

/// Gives each moment in which no kernel ran to one activity: a copy, or else what the thread was doing that launched
/// the next kernel. Either kind of file may be missing.
[[nodiscard]] HostTime account_host_time(std::span<const TraceFile> traces, std::span<const StackFile> stack_files,
                                         const TraceOptions& options, const ChargeStack& charge);

}  // namespace cubisect::probes
