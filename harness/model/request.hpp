#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/estimate.hpp"
#include "harness/model/side.hpp"

namespace cubisect {

/// What counts as a change, and how many runs it may take to tell.
struct Criteria {
  std::vector<std::string> watch;  ///< Globs that replace the usual watched set.
  double threshold = 0.02;         ///< A fraction, not a percentage.
  int max_runs = 400;              ///< Of both sides of one comparison.

  /// Watches these globs, unless it has its own.
  [[nodiscard]] Criteria or_watching(const std::vector<std::string>& globs) const {
    return {watch.empty() ? globs : watch, threshold, max_runs};
  }
  bool operator==(const Criteria&) const = default;
};

/// Two values that a change is expected to lie at, in the units of `MetricResult::changes`.
struct Alternatives {
  Estimate one;
  Estimate other;
};

/// What a comparison is to find out, which sets when it stops.
enum class Goal {
  detect,   ///< A verdict on each watched metric, where nothing is suspected.
  confirm,  ///< The same, for a change that other runs have already pointed to.
  place,    ///< Which of the `alternatives` the one watched metric lies at.
  sample,   ///< Just `min_pairs` pairs.
};

/// A comparison to be run. Plain data, so that it can travel to another machine.
struct Request {
  Side base;
  Side head;
  Criteria criteria;
  int min_pairs = 5;       ///< A verdict takes 3 at least. `max_runs` wins over it.
  std::uint64_t seed = 0;  ///< Mixed with the key, to order the runs.
  int round = 0;           ///< Tells apart repeats of one comparison.
  Goal goal = Goal::detect;
  Noise noise;       ///< Of the one watched metric, from earlier comparisons.
  double scale = 0;  ///< If not 0, changes are differences in parts of this, so that those from 0 or less add up.
  /// If not 0, the base's value when `scale` was measured. The scale then follows the base from pair to pair.
  double scaled_base = 0;
  Alternatives alternatives;  ///< For `Goal::place`.
  /// For `Goal::confirm`, the suspected change. Ruling it out ends the comparison, even with no verdict.
  std::optional<Estimate> suspected;
  /// Where each side has one large kernel that the other lacks, take the two for one, under the head's name.
  /// Whoever names the old one is told that it went.
  bool follows_renames = false;
  std::map<std::string, std::string> aliases;  ///< Kernels' other names, to the ones that they are filed under.
  bool is_retry = false;                       ///< Run the head even if it has failed before.
  bool afresh = false;                         ///< Build the head from nothing, to see whether a failure repeats.
  /// Whether the wall time has a say beside the usual metrics: not where the recipe picks a part of the run.
  bool judges_wall = true;
  /// Whether a slower kernel may be excused, as by a fusion. Not where a search can tell if one commit did both.
  bool excuses_kernels = true;

  /// Names the request on every machine and day. Requests with one key run their sides in one order, so runs stored
  /// under it can be replayed. It leaves out the limits, so a comparison can go on under a higher one.
  [[nodiscard]] std::string key() const {
    return base.key() + ".." + head.key() + " round " + std::to_string(round) + " seed " + std::to_string(seed);
  }
};

}  // namespace cubisect
