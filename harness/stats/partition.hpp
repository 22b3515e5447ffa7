#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace cubisect::stats {

/// One value of a series.
struct SeriesValue {
  std::size_t index = 0;
  double value = 0;
  double deviation = 0;  ///< The standard deviation of its noise; above 0.
};

/// The weighted mean of some points, and their misfit to it.
struct Level {
  double weight = 0;  ///< One over the variance of the mean.
  double mean = 0;
  double misfit = 0;  ///< The sum of squared distances from the mean, in standard deviations.

  void add(const SeriesValue& point) {
    const double own_weight = 1 / (point.deviation * point.deviation);
    const double distance = point.value - mean;
    const double share = own_weight / (weight + own_weight);
    misfit += weight * share * distance * distance;
    mean += share * distance;
    weight += own_weight;
  }
};

[[nodiscard]] Level level_of(std::span<const SeriesValue> stretch);

/// Cuts at least one point into the stretches that have the least misfit in all, where each cut costs `penalty`.
/// The answer is exact, and takes about n log n steps.
[[nodiscard]] std::vector<std::span<const SeriesValue>> partition(std::span<const SeriesValue> points, double penalty);

}  // namespace cubisect::stats
