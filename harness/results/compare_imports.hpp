#pragma once

#include <string>

#include "harness/model/comparison.hpp"
#include "harness/project/project.hpp"

namespace cubisect::results {

/// Whether a comparison that was given neither --imported nor --measure is one of imports. It is where there is
/// nothing to measure with, or where both commits have imports for every chosen benchmark and were never measured.
/// Throws an Error where both have imports, but measuring could be meant as well.
[[nodiscard]] bool means_imports(const Project& project, const std::string& base, const std::string& head);

/// Compares the imported runs of two commits in every series and environment that has both. Writes nothing.
[[nodiscard]] ComparisonReport compare_imports(const Project& project, const Request& request);

}  // namespace cubisect::results
