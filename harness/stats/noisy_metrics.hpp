#pragma once

#include "harness/model/comparison.hpp"

// Elapsed times and single launch shapes are far noisier than whole kernels. They count `only_if_clear`: a clear change
// is one like any other, but few runs go into proving that they stayed the same.

namespace cubisect::stats {

/// Whether such a metric is worth no more runs. `timed` is for a few untraced pairs that only have to bear that out.
[[nodiscard]] bool has_had_enough(const MetricResult& result, const Summary& timed);

/// Ends its judgement: it is `same` if nothing speaks against that, and otherwise stays watched only if it seems to
/// have risen far.
void conclude_if_unclear(MetricResult& result, const Noise& prior);

}  // namespace cubisect::stats
