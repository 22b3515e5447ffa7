#pragma once

#include "harness/model/comparison.hpp"

// Compares like with like: a kernel's total time may move only because of its neighbours, its warm-up, or the number of
// launches that fit into a fixed time, and it may hide a launch shape that got slower.

namespace cubisect::stats {

/// Chooses the figure that each kernel is watched by, and its shapes; and sets `fixed_time`, `fused` and `regridded`.
void watch_kernels(Comparison& comparison);

/// Whether a kernel's time moved only in the part that it shares with other kernels, and the card is busy no longer or
/// shorter for it.
[[nodiscard]] bool is_due_to_overlap(const Comparison& comparison, const MetricResult& time);

/// Whether it is a kernel's time that moved, and that overlap or fusion has kept from being watched.
[[nodiscard]] bool is_excused(const Comparison& comparison, const MetricResult& result);

/// For sides with several commits between them: whether one of those may fuse kernels or let them overlap. Only a
/// search can then tell how much of a kernel's move counts.
[[nodiscard]] bool may_hold_excused_steps(const Comparison& comparison);

/// Whether a kernel's figure may have moved only because its launches stand for other work than before.
[[nodiscard]] bool is_due_to_other_work(const Comparison& comparison, const MetricResult& result);

/// Stops watching the shapes of kernels that moved the same way as a whole. Needs the verdicts.
void drop_shapes_of_moved_kernels(Comparison& comparison);

}  // namespace cubisect::stats
