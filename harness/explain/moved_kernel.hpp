#pragma once

#include <string>
#include <vector>

#include "harness/model/reason.hpp"
#include "probes/profile.hpp"

namespace cubisect::explain {

/// For a figure that the program prints: the reasons of the kernel whose time moved most.
/// Their remarks name it. None unless it moved by a fiftieth of all kernels' time.
[[nodiscard]] std::vector<Reason> moved_kernel_reasons(const std::string& metric,
                                                       const std::vector<probes::Profile>& before,
                                                       const std::vector<probes::Profile>& after);

}  // namespace cubisect::explain
