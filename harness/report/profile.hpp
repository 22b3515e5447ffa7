#pragma once

#include <string>

#include "harness/model/reason_table.hpp"
#include "harness/report/fit.hpp"
#include "harness/report/table.hpp"
#include "probes/profile.hpp"

namespace cubisect::report {

/// One run, as `profile` shows it.
struct ProfiledRun {
  std::string benchmark;
  std::string machine;
  probes::Profile profile;
  std::string disturbance;
  unsigned sm_clock_mhz = 0;  ///< Zero where unknown.
  unsigned memory_clock_mhz = 0;
  ReasonTable lines;  ///< Where they were asked for.
};

/// The kernels, slowest first, and then the figures of the run as a whole.
[[nodiscard]] std::string render(const ProfiledRun& run, Format format, std::size_t width = usual_width);

}  // namespace cubisect::report
