#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "harness/stats/comparison.hpp"

namespace cubisect::stats {

/// How much evidence a verdict takes.
struct Standard {
  std::size_t min_pairs = 0;
  std::size_t rivals = 1;  ///< How many metrics had the same chance to raise an alarm.
  bool suspected = false;  ///< Other runs have already pointed to this change.
  Noise prior;
};

/// Fills in the changes, ratio, interval and verdict of a metric whose medians and threshold are set.
void judge(MetricResult& result, const std::vector<std::pair<double, double>>& pairs, const Standard& standard);

/// Whether the changes so far show which alternative holds, or show well enough that neither does.
[[nodiscard]] bool placed(const std::vector<double>& changes, const Noise& prior, const Alternatives& alternatives);

}  // namespace cubisect::stats
