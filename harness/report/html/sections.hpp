#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "harness/report/html/timeline.hpp"

namespace cubisect::report::html {

/// `timelines` has one for each series.
[[nodiscard]] std::string changes_section(const Overview& overview, const std::vector<std::vector<Stop>>& timelines);

/// What one series may take of the page.
struct Allowance {
  std::size_t charts = 0;
  std::size_t pointers = 0;  ///< Over all its charts.
  std::size_t rows = 0;
  std::size_t events = 0;  ///< Failures, and as many boundaries.
};

[[nodiscard]] std::string series_section(const Overview& overview, const SeriesOverview& series, Stops stops,
                                         const Allowance& allowance);

/// The lists of a series' failures and boundaries, newest first.
[[nodiscard]] std::string events_section(const Overview& overview, const SeriesOverview& series, Stops stops,
                                         std::size_t most);

}  // namespace cubisect::report::html
