#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/stats/estimate.hpp"

namespace cubisect::stats {

/// One thing to run: a commit's files, built and launched with some commit's Plan.
struct Side {
  std::string commit;
  std::string plan_commit;  ///< The same commit, unless the flags are borrowed.

  [[nodiscard]] bool borrows_flags() const { return commit != plan_commit; }
  auto operator<=>(const Side&) const = default;
};

/// A commit with its own Plan.
[[nodiscard]] inline Side side_of(const std::string& commit) { return {commit, commit}; }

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
  std::vector<std::string> watch;  ///< Globs that replace the usual watched set.
  double threshold = 0.02;         ///< A fraction, not a percentage.
  int min_pairs = 5;               ///< A verdict takes 3 at least. `max_runs` wins over it.
  int max_runs = 400;              ///< Of both sides together.
  std::uint64_t seed = 0;          ///< Mixed with the key, to order the runs.
  int round = 0;                   ///< Tells apart repeats of one comparison.
  Goal goal = Goal::detect;
  Noise noise;                ///< Of the one watched metric, from earlier comparisons.
  Alternatives alternatives;  ///< For `Goal::place`.
  /// For `Goal::confirm`, the suspected change. Ruling it out ends the comparison, even with no verdict.
  std::optional<Estimate> suspected;

  /// Names the request on every machine and day. Requests with one key run their sides in one order, so runs stored
  /// under it can be replayed. It leaves out the limits, so a comparison can go on under a higher one.
  [[nodiscard]] std::string key() const;
};

}  // namespace cubisect::stats
