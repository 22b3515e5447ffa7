#pragma once

#include "harness/model/comparison.hpp"

// The estimate of a change passes over outliers. But where they keep falling on one side, they are the change.

namespace cubisect::stats {

/// Of a metric whose changes and threshold are set.
[[nodiscard]] SlowRuns count_slow_runs(const MetricResult& result);

/// Whether one side has so many more than the other that luck is ruled out, for one of `rivals` metrics.
[[nodiscard]] bool shares_differ(const SlowRuns& slow, std::size_t rivals);

/// Whether further pairs may yet show that. They are bounded, and fewer if the slow runs do not keep coming.
[[nodiscard]] bool shares_may_differ(const MetricResult& result);

}  // namespace cubisect::stats
