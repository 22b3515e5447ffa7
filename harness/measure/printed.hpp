#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "flags/step.hpp"
#include "harness/measure/run.hpp"

namespace cubisect::measure {

/// Adds what a benchmark wants from its program's output: `output/NAME`, the workload and the failed text checks.
/// Streams the log line by line. Throws Error for a metric without a finite number.
void read_printed(const flags::Benchmark& benchmark, const std::filesystem::path& log, Run& run);

/// A program may print "1.02 ms" in one run and "980 us" in the next.
class PrintedUnits {
 public:
  /// Converts a run's printed metrics to the units in which they were first seen, or says why it cannot.
  [[nodiscard]] std::optional<Failure> conform(const flags::Benchmark& benchmark, Run& run);

 private:
  std::map<std::pair<flags::Arguments, flags::Variables>, std::map<std::array<std::string, 4>, std::string>> first_;
};

}  // namespace cubisect::measure
