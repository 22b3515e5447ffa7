#pragma once

#include "harness/model/comparison.hpp"

// Compares like with like: a kernel's total time may move only because of its neighbours, its warm-up, or the number of
// launches that fit into a fixed time, and it may hide a launch shape that got slower.

namespace cubisect::stats {

/// Chooses the figure that each kernel is watched by, and its shapes and instances; and sets `fixed_time`, `fused` and
/// `regridded`.
void watch_kernels(Comparison& comparison);

/// Whether a kernel's figure may have moved only because its launches stand for other work than before.
[[nodiscard]] bool is_due_to_other_work(const Comparison& comparison, const MetricResult& result);

/// Stops watching the shapes and instances that only repeat what their kernel shows. Needs the verdicts.
void drop_parts_of_moved_kernels(Comparison& comparison);

}  // namespace cubisect::stats
