#include "harness/stats/fixed_time.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cubisect::stats {
namespace {

/// How far a fixed time may move, as its last batch of launches overshoots.
constexpr double most_overshoot = 0.04;

/// Whether two counts stand as a few to a whole number, as they do after launches are batched or split.
bool is_simple_ratio(const BothSides& counts) {
  constexpr int most_parts = 4;
  const auto [few, many] = std::minmax(counts.base, counts.head);
  for (int parts = 1; parts <= most_parts; ++parts) {
    // One launch may be left over.
    if (std::abs(few - many * parts / std::round(parts * many / few)) <= 1) {
      return true;
    }
  }
  return false;
}

bool is_batched(const LaunchGroup& group) {
  return group.threads.is_on_both() &&
         group.threads.distance() < std::min(most_overshoot, group.launches.distance() / 2);
}

bool count_varies(const Comparison& comparison) {
  const MetricResult* launches = comparison.find("gpu/launches");
  return launches != nullptr && launches->varies;
}

bool keeps_its_count(const LaunchGroup& kernel) { return !kernel.varies && kernel.launches.rise() == 0; }

bool is_level(const BothSides& time) { return time.is_on_both() && time.distance() < most_overshoot; }

/// Whether a time has stayed level, where the counts alone would have moved it by this share.
bool is_level(const BothSides& time, double expected) { return is_level(time) && time.distance() < expected / 3; }

bool may_follow_a_clock(const LaunchGroup& group) {
  return group.launches.differs() && !is_batched(group) && (group.varies || !is_simple_ratio(group.launches));
}

/// Long turns may fit a fixed time equally often in every run, but so does fixed work.
bool seems_to_follow_a_clock(const LaunchGroup& group) {
  return may_follow_a_clock(group) && (group.varies || is_level(group.time, group.launches.distance()));
}

/// A benchmark may size its loop from trial runs, as Google Benchmark does. Its count then moves against the time of a
/// turn, though its total is not level: by about as much, or by a leap where it takes one trial more.
bool may_size_its_loop(const LaunchGroup& group, double threshold) {
  constexpr double most_share = 1.5;
  constexpr double least_leap = 1.5;
  constexpr double least_move_of_a_period = 0.1;  // It has the host's noise.
  if (!group.varies || !group.launches.differs() || !group.time.is_on_both() || is_batched(group) ||
      has_other_grid(group)) {
    return false;
  }
  const auto makes_up_for = [&](double turn, double least) {
    const double share = -group.launches.log_ratio() / turn;
    return std::abs(turn) >= least && share >= 1.0 / 3 &&
           (share <= most_share || group.launches.distance() >= std::log(least_leap));
  };
  return makes_up_for(group.time_per_launch().log_ratio(), threshold) ||
         (group.loop.is_on_both() &&
          makes_up_for(group.loop.log_ratio() - group.launches.log_ratio(), least_move_of_a_period));
}

/// A loop that takes as many turns on both sides is fixed work, though it may wait for its input all the time.
bool has_fixed_turns(const std::vector<LaunchGroup>& kernels) {
  return std::ranges::any_of(kernels,
                             [](const LaunchGroup& kernel) { return kernel.spans_the_run && keeps_its_count(kernel); });
}

/// The kernels, or their shapes, that may be launched in such loops.
std::vector<LaunchGroup> sized_loops(const std::vector<LaunchGroup>& kernels, double threshold) {
  if (has_fixed_turns(kernels)) {
    return {};
  }
  std::vector<LaunchGroup> loops;
  for (const LaunchGroup& kernel : kernels) {
    std::ranges::copy_if(kernel.shapes.empty() ? std::vector{kernel} : kernel.shapes, std::back_inserter(loops),
                         [&](const LaunchGroup& group) { return may_size_its_loop(group, threshold); });
  }
  return loops;
}

/// A long pause before a loop, as for reading the input, keeps the span level whatever the loop does.
bool grows_with_its_count(const LaunchGroup& kernel) {
  return kernel.loop.is_on_both() && kernel.launches.differs() && !is_level(kernel.loop) &&
         kernel.loop.log_ratio() / kernel.launches.log_ratio() > 1.0 / 3;
}

/// A case of a suite whose kernels are all new, and whose turns no count tells.
bool has_rewritten_case(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  const auto is_told = [&](const LaunchGroup& added) {
    return std::ranges::any_of(kernels, [&](const LaunchGroup& old) {
      const double count = old.launches.head > 0 ? old.launches.head : old.launches.base;
      return old.launches.base > 0 && (old.spans_the_run || !BothSides{count, added.launches.head}.differs());
    });
  };
  const bool one_went = std::ranges::any_of(kernels, [](const LaunchGroup& one) { return one.launches.head == 0; });
  return one_went && count_varies(comparison) && is_level(figure(comparison, "gpu/span")) &&
         std::ranges::any_of(kernels, [&](const LaunchGroup& one) { return one.launches.base == 0 && !is_told(one); });
}

/// The span leaves out the time between the openings of a range, which the loop's clock does not.
BothSides loop_time(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  if (kernels.empty() || !figure(comparison, "gpu/stretches").differs()) {
    return figure(comparison, "gpu/span");
  }
  return std::ranges::max(
             kernels, {},
             [&](const LaunchGroup& kernel) { return std::min(kernel.launches.base, kernel.launches.head); })
      .loop;
}

/// A lone kernel whose count changed, never varies, and is not explained by its launches' time: the host may be slower
/// or faster in a fixed time, or a program that waits for its input may do more or less for each item.
bool may_be_other_work(const std::vector<LaunchGroup>& kernels, double threshold) {
  const auto has_moved = [](const LaunchGroup& kernel) { return kernel.launches.differs(); };
  const auto kernel = std::ranges::find_if(kernels, has_moved);
  return std::ranges::count_if(kernels, has_moved) == 1 && !kernel->varies && kernel->shapes.empty() &&
         std::abs(kernel->time.log_ratio() - kernel->launches.log_ratio()) < threshold;
}

/// Whether all counts moved alike, so that a launch of any kernel is the same unit of work on both sides.
bool keeps_its_mix(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  const BothSides all = figure(comparison, "gpu/launches");
  return std::ranges::all_of(kernels, [&](const LaunchGroup& kernel) {
    return kernel.launches.is_on_both() && !has_other_grid(kernel) &&
           std::abs(kernel.launches.log_ratio() - all.log_ratio()) < comparison.request.criteria.threshold;
  });
}

/// The probe may slow two sides to one pace, so that only untraced runs show the counts to move.
bool has_untraced_pace(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  const BothSides pace = figure(comparison, "untraced/span_per_launch");
  return pace.is_on_both() && count_varies(comparison) && keeps_its_mix(comparison, kernels) &&
         std::ranges::none_of(kernels, grows_with_its_count) &&
         is_level(figure(comparison, "untraced/span"), std::max(pace.distance(), most_overshoot));
}

}  // namespace

bool has_other_grid(const LaunchGroup& kernel) {
  constexpr double least_factor = 1.4;  // A fixed time shifts the mix of a kernel's shapes, but by less.
  return kernel.threads.is_on_both() && kernel.launches.is_on_both() &&
         std::abs(kernel.threads.log_ratio() - kernel.launches.log_ratio()) > std::log(least_factor);
}

bool fills_its_time(const LaunchGroup& group) {
  return may_follow_a_clock(group) && is_level(group.time, group.launches.distance());
}

bool runs_for_a_fixed_time(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  const BothSides span = loop_time(comparison, kernels);
  // What the other counts would have cost: each group's own time or, where all have moved, the whole loop's.
  double own_ns = 0;
  double least_move = std::numeric_limits<double>::infinity();
  const auto count = [&](const LaunchGroup& group) {
    own_ns += may_follow_a_clock(group) ? std::abs(group.launches.rise()) * group.time.base / group.launches.base : 0;
  };
  const bool turns_are_fixed = has_fixed_turns(kernels);
  for (const LaunchGroup& kernel : kernels) {
    if (kernel.launches.is_on_both() && (keeps_its_count(kernel) || (turns_are_fixed && kernel.spans_the_run))) {
      least_move = 0;
    } else if (kernel.launches.is_on_both() && !grows_with_its_count(kernel)) {
      std::ranges::for_each(may_follow_a_clock(kernel) ? std::vector{kernel} : kernel.shapes, count);
      least_move = std::min(least_move, seems_to_follow_a_clock(kernel) ? kernel.launches.distance() : 0);
    }
  }
  return (own_ns > 0 && is_level(span, std::max(own_ns / span.base, least_move))) ||
         (has_untraced_pace(comparison, kernels) && figure(comparison, "untraced/span_per_launch").differs()) ||
         !sized_loops(kernels, comparison.request.criteria.threshold).empty();
}

bool may_hold_fixed_times(const Comparison& comparison, const LaunchGroup& kernel) {
  return kernel.varies && is_level(kernel.time) && is_level(figure(comparison, "gpu/span"));
}

std::vector<std::string> contradictory_groups(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  std::vector<std::string> prefixes;
  for (const LaunchGroup& group : sized_loops(kernels, comparison.request.criteria.threshold)) {
    const BothSides total = group.loop.is_on_both() ? group.loop : group.time;
    // A shape's total leaves out its gaps, so it may move in a time that is truly fixed.
    if (!is_level(total) && total.rise() * group.launches.rise() > 0 &&
        (group.loop.is_on_both() || !is_level(loop_time(comparison, kernels)))) {
      prefixes.push_back(group.prefix);
    }
  }
  return prefixes;
}

bool has_other_launches(const LaunchGroup& kernel, const std::vector<LaunchGroup>& kernels) {
  const auto moves_in_the_loop = [](const LaunchGroup& one, double way) {
    return one.spans_the_run && one.launches.differs() && way * one.launches.rise() > 0;
  };
  const bool was_merged = moves_in_the_loop(kernel, -1) && std::ranges::any_of(kernels, [&](const LaunchGroup& other) {
                            return moves_in_the_loop(other, 1);
                          });
  return has_other_grid(kernel) || was_merged || (kernel.launches.rise() > 0 && kernel.overlaps);
}

std::string pace_metric(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  if (const MetricResult* range = range_span(comparison);
      range != nullptr && figure(comparison, "gpu/stretches").differs()) {
    return range->metric + "_per_opening";
  }
  if (has_untraced_pace(comparison, kernels)) {
    return "untraced/span_per_launch";
  }
  const auto loss = [&](const LaunchGroup& kernel) {
    const BothSides period = figure(comparison, kernel.prefix + "period");
    return period.is_on_both() ? period.log_ratio() : -std::numeric_limits<double>::infinity();
  };
  const double worst = loss(std::ranges::max(kernels, {}, loss));
  // The kernels of one loop lose alike, and every comparison should pick the same of them.
  const auto weight = [&](const LaunchGroup& kernel) {
    return loss(kernel) >= worst - comparison.request.criteria.threshold / 2 ? kernel.time.base : 0;
  };
  return std::ranges::max(kernels, {}, weight).prefix + "period";
}

bool has_unclear_pace(const Comparison& comparison, const std::vector<LaunchGroup>& kernels) {
  if (has_rewritten_case(comparison, kernels) || !contradictory_groups(comparison, kernels).empty()) {
    return true;
  }
  std::vector<double> moves;
  for (const LaunchGroup& kernel : kernels) {
    const MetricResult* count = comparison.find(kernel.prefix + "launches");
    // A random mix of kernels moves their counts in any comparison.
    if (kernel.launches.is_on_both() && (!kernel.varies || count->moved() || has_other_grid(kernel))) {
      moves.insert(moves.end(), {kernel.launches.log_ratio(),
                                 (has_other_grid(kernel) ? kernel.threads : kernel.launches).log_ratio()});
    }
  }
  if (moves.empty()) {
    return false;
  }
  const auto [least, most] = std::ranges::minmax(moves);
  const double threshold = comparison.request.criteria.threshold;
  return (std::min(-least, most) >= threshold || may_be_other_work(kernels, threshold)) &&
         runs_for_a_fixed_time(comparison, kernels);
}

}  // namespace cubisect::stats
