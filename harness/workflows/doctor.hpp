#pragma once

#include <vector>

#include "harness/report/checkup.hpp"
#include "harness/workflows/project.hpp"

namespace cubisect::workflows {

/// Looks at all that a measurement needs, and runs one kernel under the probe. Builds nothing and stores nothing.
[[nodiscard]] std::vector<report::Checked> examine(const Project& project);

}  // namespace cubisect::workflows
