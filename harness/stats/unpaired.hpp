#pragma once

#include <vector>

#include "harness/model/comparison.hpp"

namespace cubisect::stats {

/// Compares runs that were not taken in pairs, by Welch's interval. A verdict takes two runs of each side.
/// Of the request, only `watch` and `threshold` count.
[[nodiscard]] Comparison compare_unpaired(Request request, const std::vector<probes::Metrics>& base,
                                          const std::vector<probes::Metrics>& head);

}  // namespace cubisect::stats
