#pragma once

#include <filesystem>
#include <vector>

#include "flags/step.hpp"
#include "harness/measure/run.hpp"

namespace cubisect::measure {

/// A benchmark's `readers` over one run. None of their files is there when the run starts or after it is read, so a
/// report can only be this run's.
class Reports {
 public:
  /// The benchmark is filled in, and outlives this. Throws a site error for a file that is there already, and
  /// lies outside cubisect's own folders.
  Reports(const flags::Benchmark& benchmark, const flags::Places& places);
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports();

  /// Adds their figures as one sample, and replaces none that the run has. Throws Error for a missing or
  /// faulty report.
  void read(const std::filesystem::path& log, Run& run) const;

 private:
  const flags::Benchmark& benchmark_;
};

}  // namespace cubisect::measure
