#pragma once

#include <optional>
#include <vector>

#include "harness/search/levels.hpp"
#include "harness/search/replay.hpp"

namespace cubisect::search {

/// A revert that did move the metric back.
struct Undoing {
  Revert revert;
  double drop = 0;  ///< In the units of `MetricResult::changes`.
};

/// A confirmed change between two candidates with nothing measurable between them.
struct ConfirmedStep {
  Position low = 0;
  Position high = 0;
  const Comparison* confirmation = nullptr;
  std::vector<Undoing> undoings;
};

/// A confirmed change over candidates that hold no step.
struct Slope {
  Position low = 0;
  Position high = 0;
  const MetricResult* change = nullptr;
};

struct Steps {
  std::vector<ConfirmedStep> steps;
  std::vector<Slope> slopes;
  std::vector<Climb> unfinished;
  /// A candidate whose workload proved to differ from the first one's. The stretch must be split, and searched anew.
  std::optional<Position> other_workload;
};

/// Finds where one metric moves the sought way, in a stretch whose ends have been compared and differ in it.
[[nodiscard]] Steps find_steps(Replay& replay, Lines& lines, const Stretch& stretch, const FollowedMetric& target);

/// The size of a metric's change in the sought direction, in the units of `MetricResult::changes`.
[[nodiscard]] double rise_of(const Replay& replay, const MetricResult& result);

}  // namespace cubisect::search
