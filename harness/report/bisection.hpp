#pragma once

#include <string>

#include "harness/report/results.hpp"
#include "harness/search/result.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const search::BisectionReport& report, Format format);

/// The formats that `render` chooses from.
[[nodiscard]] std::string bisection_json(const search::BisectionReport& report);
[[nodiscard]] std::string bisection_csv(const search::BisectionReport& report);

}  // namespace cubisect::report
