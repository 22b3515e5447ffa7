#pragma once

#include <vector>

#include "harness/model/comparison.hpp"

// Which of the metrics that moved gives a verdict its words and its reasons.

namespace cubisect::search {

/// The watched metrics that moved this way. Kernels go first, as they are quiet and say the most, and totals last;
/// among equals, the one that moved most. A kernel that only shares the card with a changed one comes behind that.
[[nodiscard]] std::vector<const MetricResult*> most_telling_first(const Comparison& comparison, Change way);

/// The first of these, unless it is a timer that only holds the one at fault.
[[nodiscard]] std::size_t lead_among(const std::vector<const MetricResult*>& results);

/// Of the slower metrics, or else of the faster; null where none moved.
[[nodiscard]] const MetricResult* lead_of(const Comparison& comparison);

/// The lead, and of the others that are slower two more kernels and one elapsed time.
[[nodiscard]] std::vector<std::string> metrics_to_explain(const Comparison& comparison, const MetricResult& lead);

}  // namespace cubisect::search
