#pragma once

#include <filesystem>

#include "flags/step.hpp"
#include "harness/measure/run.hpp"

namespace cubisect::measure {

/// Adds what a benchmark wants from its program's output: `output/NAME`, the workload and the failed text checks.
/// Streams the log line by line. Throws Error for a metric without a finite number.
void read_printed(const flags::Benchmark& benchmark, const std::filesystem::path& log, Run& run);

}  // namespace cubisect::measure
