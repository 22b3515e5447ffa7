#pragma once

#include "harness/investigate/nightly.hpp"

namespace cubisect::investigate {

/// Measures again where one series looks changed, stores what holds, and adds that to the report.
/// It stops quietly when the time runs out.
void check_series(Experiment& experiment, const flags::Target& target, const NightlyRequest& request,
                  search::NightlyReport& report);

}  // namespace cubisect::investigate
