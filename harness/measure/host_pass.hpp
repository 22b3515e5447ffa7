#pragma once

#include <span>

#include "harness/measure/run.hpp"
#include "probes/trace/interpret.hpp"

// What `Pass::host` adds to a run, and how its records are read.
namespace cubisect::measure {

/// Adds the variables that load the stack sampler.
void inject_stack_sampler(const RunSetting& setting, flags::Variables& environment);

/// Fills in `run.host` from the traces and from the samples beside them, and warns of what that lacks. The program's
/// files must still be in place. The text of an Error follows the benchmark's name.
void read_host_pass(std::span<const probes::TraceFile> traces, const probes::TraceOptions& options,
                    const RunSetting& setting, Run& run);

}  // namespace cubisect::measure
