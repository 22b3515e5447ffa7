#pragma once

#include <filesystem>

#include "flags/step.hpp"
#include "harness/profiling/run.hpp"

namespace cubisect::profiling {

/// Adds what a benchmark wants from its program's output: `output/NAME`, the workload and the failed text checks.
/// Streams the log line by line. Throws probes::Error for a metric without a finite number.
void read_printed(const flags::Benchmark& benchmark, const std::filesystem::path& log, ValidRun& run);

}  // namespace cubisect::profiling
