#pragma once

#include <vector>

#include "db/records.hpp"
#include "flags/step.hpp"
#include "harness/report/findings.hpp"

namespace cubisect::workflows {

/// The checks that `runs` fail: those on text, and those on metrics against `reference`, unless that is empty.
/// Throws for a check on a metric that neither has, as it could never fail.
[[nodiscard]] std::vector<report::WrongResult> wrong_results(const flags::Checks& checks,
                                                             const std::vector<db::Run>& reference,
                                                             const std::vector<db::Run>& runs);

}  // namespace cubisect::workflows
