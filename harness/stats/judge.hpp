#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "harness/model/comparison.hpp"

namespace cubisect::stats {

// How often an interval may miss at one look. A comparison looks after every pair, so these lie well below the 5%
// that it claims over all its looks; the simulation benchmark measures what they come to.
inline constexpr double miss_for_same = 0.012;
inline constexpr double miss_for_change = 0.001;

/// One metric's values on the two sides.
struct Samples {
  std::string unit;
  probes::Better better = probes::Better::neither;
  std::vector<double> base;
  std::vector<double> head;
  std::vector<std::pair<double, double>> pairs;  ///< Base and head, where both runs of a pair had the metric.

  /// Not yet judged.
  [[nodiscard]] MetricResult medians(const std::string& path) const;
};

/// How much evidence a verdict takes.
struct Standard {
  std::size_t min_pairs = 0;
  std::size_t rivals = 1;  ///< How many metrics had the same chance to raise an alarm.
  Noise prior;
  double scale = 0;        ///< The request's.
  double scaled_base = 0;  ///< Likewise.
};

/// Fills in the changes, ratio, interval and verdict of a metric whose medians and threshold are set.
void judge(MetricResult& result, const std::vector<std::pair<double, double>>& pairs, const Standard& standard);

/// The same without pairs, for one of `rivals` metrics. It has no changes.
void judge_unpaired(MetricResult& result, const Samples& samples, std::size_t rivals);

/// What `Comparison::outcome` is to be, once the metrics are judged.
[[nodiscard]] Change outcome_of(const Comparison& comparison);

/// Whether a judged metric has met the request's goal, so that it needs no more runs.
[[nodiscard]] bool concluded(const MetricResult& result, const Request& request);

/// Whether the changes fit no change at all, and cannot be the suspected one.
[[nodiscard]] bool rules_out(const Summary& summary, const Estimate& suspected);

}  // namespace cubisect::stats
