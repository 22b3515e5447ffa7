#pragma once

#include <string_view>

#include "harness/stats/comparison.hpp"

namespace cubisect::stats {

/// Sets `watched` and `threshold` of each metric, from the request and the two sides' medians.
void mark_watched(Comparison& comparison);

/// Whether a metric adds up others or covers the whole process, so that it says less about where the time went.
[[nodiscard]] bool is_total(std::string_view metric);

}  // namespace cubisect::stats
