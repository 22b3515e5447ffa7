#pragma once

#include <algorithm>
#include <string>

#include "harness/model/finding.hpp"

namespace cubisect {

/// How a finding moves a metric; null for one that it does not name.
[[nodiscard]] inline const MovedMetric* move_in(const Finding& finding, const std::string& metric) {
  const auto found = std::ranges::find(finding.metrics, metric, &MovedMetric::metric);
  return found == finding.metrics.end() ? nullptr : &*found;
}

/// The ratio by which a finding moves a metric without that counting, as for a fused kernel; or 1.
[[nodiscard]] inline double excused_ratio(const Finding& finding, const std::string& metric) {
  double ratio = 1;
  for (const Reason& reason : finding.reasons) {
    if (reason.kind == ReasonKind::excused && reason.metric == metric) {
      ratio *= std::get<double>(reason.after) / std::get<double>(reason.before);
    }
  }
  return ratio;
}

}  // namespace cubisect
