#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/model/comparison.hpp"

namespace cubisect::stats {

struct ChangePoint {
  std::size_t index = 0;     ///< Of the first value at the new level; never 0.
  std::size_t earliest = 0;  ///< With `latest`, where that index may truly lie. Both equal it for a clear step.
  std::size_t latest = 0;
  double ratio = 1;  ///< Of the levels, new over old.
  Interval interval;
};

/// The standard deviation of a positive series around its levels, as a fraction; 0 where it is too short to tell.
[[nodiscard]] double series_noise(std::span<const double> values);

/// The same, where a value's own runs and the threshold stand in for what a short series cannot tell.
[[nodiscard]] double series_noise(std::span<const double> values, double threshold, double run_noise);

/// The steps, up or down, of at least `threshold` (a fraction) in a positive series, oldest first. A lone spike is no
/// step, but the last value alone can be one. `run_noise` is what a value's own runs say of its standard deviation, as
/// a fraction: it serves where the series is too short to tell.
[[nodiscard]] std::vector<ChangePoint> find_change_points(std::span<const double> values, double threshold,
                                                          double run_noise = 0);

}  // namespace cubisect::stats
