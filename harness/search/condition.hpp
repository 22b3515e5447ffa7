#pragma once

#include "harness/model/overview.hpp"

namespace cubisect::search {

/// Puts the findings in the order of a report.
void put_urgent_first(std::vector<Finding>& findings);

/// Whether `changes --check` fails.
[[nodiscard]] bool has_open_fault(const std::vector<Finding>& findings);

[[nodiscard]] Condition condition_of(const Overview& overview);

}  // namespace cubisect::search
