#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "harness/search/replay.hpp"
#include "harness/search/staircase.hpp"

namespace cubisect::search {

/// Two candidates with nothing measurable between them, compared directly.
struct Link {
  Position low = 0;
  const Comparison* comparison = nullptr;
  bool explained = false;  ///< Some metric has a step here, so what this one does here is no part of a slope.
  /// How often a suspected step was ruled out here, with no verdict. That counts against the gap, but does not close
  /// it.
  int acquittals = 0;
};

/// By the later candidate.
using Links = std::map<Position, Link>;

/// A gap between measured candidates, where the metric seems to move by about the threshold or more.
struct CandidateStep {
  Position low = 0;
  Position high = 0;
  Estimate before;
  Estimate after;
  std::size_t point = 0;  ///< The index of `high` among the points.
  double penalty = 0;     ///< Of the fit that showed it.

  [[nodiscard]] Estimate rise() const { return {after.value - before.value, after.variance + before.variance}; }
};

/// More runs that would show whether a step is real, and in the right place.
struct Doubt {
  Position position = 0;
  int pairs = 0;
};

/// A part of a stretch over which the metric seems to rise.
struct Climb {
  Position low = 0;
  Position high = 0;
};

/// What the runs so far say of one metric along a stretch: each measured candidate's level against the first,
/// and the staircase through them. The sought direction is up.
class Levels {
 public:
  Levels(const Replay& replay, const Stretch& stretch, const FollowedMetric& target, const Links& links);

  /// The clear rises or, if there are none, the faint ones. The steepest comes first.
  [[nodiscard]] std::vector<CandidateStep> steps() const;

  /// The clear falls, the steepest first.
  [[nodiscard]] std::vector<CandidateStep> falls() const;

  /// The one rise that fits best, however faint.
  [[nodiscard]] std::optional<CandidateStep> likeliest_rise() const;

  /// The candidates on the step's thinner side, or else on its other one, that have no level yet; the nearest first.
  [[nodiscard]] std::vector<Position> unmeasured_beside(const CandidateStep& step) const;

  /// The last candidate against the first, by all their pairs.
  [[nodiscard]] Estimate ends() const;

  /// Between builds, as a standard deviation; 0 unless the levels show it. Two commits that were compared directly then
  /// say no more than their levels do.
  [[nodiscard]] double scatter() const { return scatter_; }

  /// Where the levels are too uneven for steps alone, and too few to show that builds scatter: the deviation that they
  /// suggest, and otherwise 0.
  [[nodiscard]] double roughness() const;

  /// The gaps between the measured candidates, the widest first.
  [[nodiscard]] std::vector<Climb> gaps() const;

  /// None if the step is sure enough to spend a build on, or more runs would not help.
  [[nodiscard]] std::optional<Doubt> doubt_about(const CandidateStep& step) const;

  /// The step, widened over the neighbours that could lie on either side of it.
  [[nodiscard]] Climb bracket(const CandidateStep& step) const;

  /// The step, widened over the neighbours that fit its other side nearly as well as their own, in chi-square.
  [[nodiscard]] Climb blur(const CandidateStep& step, double nearly_as_well) const;

  /// One of the two beside the step, if it has had only a few pairs.
  [[nodiscard]] std::optional<Position> rough_neighbour(const CandidateStep& step) const;

  /// What rises by the threshold between the steps.
  [[nodiscard]] std::vector<Climb> slopes() const;

  /// How far two builds of like code may differ, as a variance. No number of runs averages it away.
  [[nodiscard]] double build_variance() const { return build_variance_; }

 private:
  struct Measured {
    Position position = 0;
    std::size_t pairs = 0;
    double run_variance = 0;  ///< The part of the level's variance that more runs would shrink.
    bool can_run_again = false;
    bool ends_step = false;
  };

  [[nodiscard]] std::vector<CandidateStep> steps_at(double penalty, double sign) const;
  [[nodiscard]] std::optional<Doubt> odd_point(const Staircase& fit, std::size_t index) const;
  /// Whether the difference of two points is known to well within the threshold.
  [[nodiscard]] bool precise(std::size_t one, std::size_t other) const;
  [[nodiscard]] bool level_with(std::size_t one, std::size_t other) const;

  double threshold_;
  double build_variance_;
  double scatter_ = 0;
  Noise noise_;
  std::vector<Measured> measured_;
  std::vector<LevelPoint> points_;  ///< In step with `measured_`.
};

}  // namespace cubisect::search
