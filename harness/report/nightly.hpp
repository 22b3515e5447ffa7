#pragma once

#include <string>

#include "harness/report/bisection.hpp"
#include "harness/report/changes.hpp"
#include "harness/report/sweep.hpp"
#include "harness/search/nightly.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const search::NightlyReport& report, Format format);

}  // namespace cubisect::report
