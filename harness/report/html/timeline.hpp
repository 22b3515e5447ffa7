#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/report/overview.hpp"

namespace cubisect::report::html {

/// A place on the axis of commits.
struct Stop {
  const Commit* commit = nullptr;
  std::optional<std::size_t> point;  ///< In the series' history; none where the commit has only failed.
  const Failure* failure = nullptr;
  const Finding* change = nullptr;
  bool new_flags = false;  ///< These three say how it differs from the point before it.
  bool new_workload = false;
  bool new_environment = false;
};

using Stops = std::span<const Stop>;

/// A series' points and failures, oldest first.
[[nodiscard]] std::vector<Stop> timeline(const Overview& overview, const SeriesOverview& series);

/// Neighbouring stops that share a column of a chart.
struct Column {
  std::size_t first = 0;
  std::size_t end = 0;
};

/// One for each stop, or where they are many, as few as a screen can tell apart.
[[nodiscard]] std::vector<Column> columns(Stops stops);

/// The stops of a column with the lowest and the highest value, oldest first; one if they are the same, and none if no
/// stop has a value. A line through these loses no step and no spike. `value` takes a point, and gives an optional.
template <typename Value>
[[nodiscard]] std::vector<std::size_t> extremes(Stops stops, const Column& column, const Value& value) {
  std::optional<std::pair<double, std::size_t>> lowest;
  std::optional<std::pair<double, std::size_t>> highest;
  for (std::size_t index = column.first; index < column.end; ++index) {
    if (const std::optional<double> found = stops[index].point ? value(*stops[index].point) : std::nullopt) {
      const std::pair here(*found, index);
      lowest = std::min(lowest.value_or(here), here);
      highest = std::max(highest.value_or(here), here);
    }
  }
  if (lowest == highest) {
    return lowest ? std::vector{lowest->second} : std::vector<std::size_t>{};
  }
  return {std::min(lowest->second, highest->second), std::max(lowest->second, highest->second)};
}

/// "new flags, new environment"; empty for a stop that differs from the one before in its code alone.
[[nodiscard]] std::string boundary_words(const Stop& stop);

}  // namespace cubisect::report::html
