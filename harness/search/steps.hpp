#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/search/levels.hpp"

namespace cubisect::search {

/// A confirmed change, either way, between two candidates with nothing measurable between them.
struct ConfirmedStep {
  Position low = 0;
  Position high = 0;
  const Comparison* confirmation = nullptr;
  double rise = 0;  ///< What it counts for in `Steps::explained`.
};

/// A confirmed change over candidates that hold no step.
struct Slope {
  Position low = 0;
  Position high = 0;
  const MetricResult* change = nullptr;
};

/// A step that lasts, where scatter hides which of some neighbours has it.
struct BlurredStep {
  Climb place;
  Estimate rise;
};

struct Steps {
  std::vector<ConfirmedStep> steps;  ///< Oldest first.
  std::vector<Slope> slopes;
  std::vector<BlurredStep> blurred;
  std::vector<Climb> unfinished;
  /// A candidate whose workload proved to differ from the first one's. The stretch must be split, and searched anew.
  std::optional<Position> other_workload;

  double explained = 0;                 ///< The rise that all of those come to.
  Estimate rest;                        ///< What the ends differ by beyond that.
  std::optional<Estimate> unexplained;  ///< The same, if it is clear and reaches the threshold.
  double unlisted_gain = 0;  ///< The part of `explained` from falls that last, but that their own pairs do not show.
  double scatter = 0;
};

/// Finds where one metric moves, in a stretch whose `ends` differ the sought way. It goes on until the steps that way,
/// less those the other way, account for the ends. The code of `kernel`, unless that is empty, guides it.
[[nodiscard]] Steps find_steps(Replay& replay, Lines& lines, const Stretch& stretch, const MetricResult& ends,
                               const std::string& kernel);

}  // namespace cubisect::search
