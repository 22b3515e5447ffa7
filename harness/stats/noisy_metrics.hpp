#pragma once

#include "harness/model/comparison.hpp"

// Elapsed times and single launch shapes are far noisier than whole kernels. They count `only_if_clear`: a clear change
// is one like any other, but few runs go into proving that they stayed the same.

namespace cubisect::stats {

/// Whether such a metric is worth no more runs. Of an untraced one, `timed` is the same time under the probe, and
/// `prior` the noise that its first few pairs borrow from that. Otherwise both are empty.
[[nodiscard]] bool has_had_enough(const MetricResult& result, const MetricResult& timed, const Noise& prior);

/// Ends its judgement: it is `same` if nothing speaks against that, and otherwise stays watched only if it seems to
/// have risen far.
void conclude_if_unclear(MetricResult& result, const Noise& prior);

}  // namespace cubisect::stats
