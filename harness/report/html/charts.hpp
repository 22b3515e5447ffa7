#pragma once

#include <string>
#include <vector>

#include "harness/report/html/timeline.hpp"

namespace cubisect::report::html {

/// The commits that a chart spans.
struct Axis {
  const Overview& overview;
  Stops stops;                ///< Not empty.
  bool has_pointers = false;  ///< Whether each stop gets a link and a tooltip, which take far more room than a line.
};

/// The medians, their noise, and the changes that moved this metric.
[[nodiscard]] std::string line_chart(const Axis& axis, const MetricHistory& metric);

/// A low chart to go below a line chart, for a figure such as a register count. Empty if that never changes.
[[nodiscard]] std::string strip_chart(const Axis& axis, const MetricHistory& metric, const char* name);

/// The kernels' times on top of one another, with a legend. `kernels` is not empty.
[[nodiscard]] std::string stacked_chart(const Axis& axis, std::vector<MetricRow> kernels);

}  // namespace cubisect::report::html
