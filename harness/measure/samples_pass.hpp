#pragma once

#include <vector>

#include "harness/measure/run.hpp"
#include "probes/trace/trace_file.hpp"

namespace cubisect::measure {

[[nodiscard]] bool has_overflowed(const std::vector<probes::TraceFile>& traces);

/// Fills in the samples of a run, and its listing if the setting asks for one. Throws an Error if there are none.
void read_samples_pass(const std::vector<probes::TraceFile>& traces, const flags::Benchmark& benchmark,
                       const RunSetting& setting, Run& run);

}  // namespace cubisect::measure
