#pragma once

#include <optional>

#include "harness/model/comparison.hpp"
#include "harness/stats/launch_groups.hpp"

// A commit can make kernels take longer, and the program none the slower.

namespace cubisect::stats {

enum class Excuse {
  overlap,      ///< The time lies beside other kernels.
  fusion,       ///< It is that of other launches or of copies, which went.
  former_gaps,  ///< New work runs where the card used to wait, as after a port from the host.
};

/// Why the move of a metric may say nothing of its speed.
[[nodiscard]] std::optional<Excuse> excuse_for(const Comparison& comparison, const MetricResult& result);

/// Whether it is a time that moved, and that an excuse has kept from being watched.
[[nodiscard]] bool is_excused(const Comparison& comparison, const MetricResult& result);

/// For sides with several commits between them: whether one of those may have an excuse. Only a search can then tell
/// how much of a move counts.
[[nodiscard]] bool may_hold_excused_steps(const Comparison& comparison);

/// Whether a kernel's time moved only in the part that it shares with other kernels, and those keep the card busy no
/// longer or shorter for it.
[[nodiscard]] bool is_due_to_overlap(const Comparison& comparison, const MetricResult& time);

[[nodiscard]] bool is_longer_in_new_overlap(const Comparison& comparison, const LaunchGroup& kernel);

}  // namespace cubisect::stats
