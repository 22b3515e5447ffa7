#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/stats/launch_groups.hpp"

// A kernel that is fused with others takes longer, and one that is split up takes less long. Neither does the same
// work.

namespace cubisect::stats {

/// The names of the kernels whose time moved by no more than that of the other launches or copies which went, or came.
/// `saved_ns` is what the gaps around those launches took.
[[nodiscard]] std::set<std::string> fused_kernels(const Comparison& comparison, const std::vector<LaunchGroup>& kernels,
                                                  double saved_ns = 0);

}  // namespace cubisect::stats
