#pragma once

#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/model/reason.hpp"
#include "probes/profile.hpp"

namespace cubisect::explain {

/// What changed on the GPU or in the host's timers that bears on `metric`. It holds for most runs of the two sides,
/// which are given in the order of their pairs.
[[nodiscard]] std::vector<Reason> run_reasons(const std::string& metric, const std::vector<probes::Profile>& before,
                                              const std::vector<probes::Profile>& after);

/// The arguments, variables of the environment and patches in which two Plans differ, step by step and in order.
[[nodiscard]] std::vector<Reason> flag_reasons(const flags::Plan& before, const flags::Plan& after);

}  // namespace cubisect::explain
