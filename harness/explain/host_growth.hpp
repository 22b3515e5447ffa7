#pragma once

#include <span>

#include "harness/model/comparison.hpp"
#include "harness/model/reason_table.hpp"
#include "probes/trace/host_time.hpp"

namespace cubisect::explain {

/// With fewer runs of a side than this, its scatter is not known.
inline constexpr std::size_t fewest_host_runs = 3;

/// What clearly holds the card up for longer at the head, or in a program without kernels, clearly takes longer.
/// Where the `change` is in a figure of the card, only the time between the kernels that count is looked at.
[[nodiscard]] ReasonTable host_growth(std::span<const probes::HostTime> base, std::span<const probes::HostTime> head,
                                      const MetricResult& change);

}  // namespace cubisect::explain
