#pragma once

#include <string_view>

#include "harness/model/comparison.hpp"

// Elapsed time is what the user feels, so a clear rise in it is a slowdown.

namespace cubisect::stats {

/// Whether it comes from the runs without the probe.
[[nodiscard]] inline bool is_untraced(std::string_view metric) { return metric.starts_with("untraced/"); }

/// Whether it covers the gaps between kernels too.
[[nodiscard]] bool is_elapsed(std::string_view metric);

/// The least change that counts in a wall time, which holds the noise of CUDA's start-up.
[[nodiscard]] double wall_threshold(const MetricResult& wall);

/// Watches the elapsed times of paired runs `only_if_clear`: as taken without the probe, where they were.
void watch_elapsed(Comparison& comparison);

/// Stops watching elapsed times that only repeat what kernels or timers show. Needs the verdicts.
void drop_explained_elapsed(Comparison& comparison);

/// A wall time that stayed the same is no figure that the user asked for.
void drop_level_wall(Comparison& comparison);

/// Where a fixed time may hold more work or less, leaves its pace undecided, unless something else decides.
void doubt_unclear_pace(Comparison& comparison);

/// The share of the span by which the probe may slow one side more than the other.
[[nodiscard]] double uneven_probe_share(const Comparison& comparison);

/// How far the probe may have distorted the elapsed times of a comparison.
enum class Distortion {
  none,
  alike,   ///< Launches are short, but the sides launch alike, and nothing points to a change.
  unlike,  ///< It may be all that there is to a change, or may hide one.
};
[[nodiscard]] Distortion distortion_of(const Comparison& comparison);

}  // namespace cubisect::stats
