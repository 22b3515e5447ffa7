#pragma once

#include "harness/investigate/nightly.hpp"

namespace cubisect::investigate {

/// Sets one series' tip against the last cleared one, accounts for the difference, and adds the outcome to the report.
void check_tip(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
               search::NightlyReport& report);

}  // namespace cubisect::investigate
