#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "harness/model/comparison.hpp"

// The kernels and shapes of a comparison, as the rules for what is watched need them.

namespace cubisect::stats {

/// Of the GPU's time: what a kernel or one of its shapes must hold to be watched. Likewise for copies and timers.
inline constexpr double least_share = 0.01;

/// A figure on both sides; 0 where a side lacks it.
struct BothSides {
  double base = 0;
  double head = 0;

  [[nodiscard]] bool is_on_both() const { return base > 0 && head > 0; }
  [[nodiscard]] double rise() const { return head - base; }
  [[nodiscard]] double log_ratio() const { return std::log(head / base); }
  [[nodiscard]] double distance() const { return std::abs(log_ratio()); }
  /// For counts, which are taken for equal within a hundredth.
  [[nodiscard]] bool differs() const { return is_on_both() && distance() >= 0.01; }
  [[nodiscard]] bool reaches(double share, const BothSides& whole) const {
    return (base > 0 && base >= share * whole.base) || (head > 0 && head >= share * whole.head);
  }
};

[[nodiscard]] BothSides figure(const Comparison& comparison, const std::string& path);

/// That of the `nvtx_range`; null without one.
[[nodiscard]] const MetricResult* range_span(const Comparison& comparison);

/// A kernel, or one of its shapes or instances.
struct LaunchGroup {
  std::string prefix;  ///< Of its metrics.
  BothSides time;
  BothSides launches;
  BothSides threads;
  BothSides loop;              ///< From its first launch to its last. Only a whole kernel has that.
  bool varies = false;         ///< In its count, from run to run.
  bool warms_up = false;       ///< For a threshold's worth of its time. Its figures then leave that out.
  bool overlaps = false;       ///< Likewise.
  bool spans_the_run = false;  ///< It is launched again and again, from start to end.
  /// An instance that gained no more than the time of others, which went with none in their place.
  bool seems_fused = false;
  std::vector<LaunchGroup> shapes;
  std::vector<LaunchGroup> instances;  ///< Of a template, where it has several.
  std::vector<std::string> displaced;  ///< The prefixes of shapes that both sides have, but for other work.

  [[nodiscard]] BothSides time_per_launch() const { return {time.base / launches.base, time.head / launches.head}; }
  [[nodiscard]] bool has_more_launches() const {
    return launches.rise() > 0 && (launches.base == 0 || launches.differs());
  }
  [[nodiscard]] bool has_fewer_launches() const {
    return launches.rise() < 0 && (launches.head == 0 || launches.differs());
  }
  /// The kernel's, decoded.
  [[nodiscard]] std::string name() const;
};

/// The kernels that hold their share of the time without warm-up, each with the shapes and instances that do and that
/// every run has.
[[nodiscard]] std::vector<LaunchGroup> large_kernels(const Comparison& comparison);

/// The copies and memsets between kernels, as if they were one kernel.
[[nodiscard]] LaunchGroup copies_of(const Comparison& comparison);

/// Does nothing where neither side has the metric.
void watch_metric(Comparison& comparison, const std::string& path, bool only_if_clear = false);

}  // namespace cubisect::stats
