#pragma once

#include <string>

#include "harness/report/json.hpp"
#include "harness/report/table.hpp"
#include "harness/search/result.hpp"

namespace cubisect::report {

/// Which GOOD `bisect BAD` took and why, or why it has none. Empty where the user gave one.
[[nodiscard]] std::string good_search_prose(const search::BisectionReport& report, Format format);
[[nodiscard]] Json good_search_json(const search::BisectionReport& report);

}  // namespace cubisect::report
