#pragma once

#include <string>
#include <vector>

#include "flags/plan.hpp"
#include "harness/model/reason.hpp"
#include "probes/profile.hpp"

namespace cubisect::explain {

/// What changed on the GPU or in the host's timers between two runs that bears on `metric`.
[[nodiscard]] std::vector<Reason> run_reasons(const std::string& metric, const probes::Profile& before,
                                              const probes::Profile& after);

/// The arguments, variables of the environment and patches that only one of two Plans has.
[[nodiscard]] std::vector<Reason> flag_reasons(const flags::Plan& before, const flags::Plan& after);

}  // namespace cubisect::explain
