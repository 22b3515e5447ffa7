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
  Noise prior;
};

/// Fills in the changes, ratio, interval and verdict of a metric whose medians and threshold are set.
void judge(MetricResult& result, const std::vector<std::pair<double, double>>& pairs, const Standard& standard);

/// Whether a judged metric has met the request's goal, so that it needs no more runs.
[[nodiscard]] bool concluded(const MetricResult& result, const Request& request);

/// Whether the changes fit no change at all, and cannot be the suspected one.
[[nodiscard]] bool rules_out(const Summary& summary, const Estimate& suspected);

}  // namespace cubisect::stats
