#pragma once

#include <string>
#include <vector>

#include "harness/report/table.hpp"
#include "harness/search/result.hpp"

namespace cubisect::report {

[[nodiscard]] std::string render(const std::vector<search::SeriesForecast>& forecasts, Format format,
                                 const char* noun = "commit");

}  // namespace cubisect::report
