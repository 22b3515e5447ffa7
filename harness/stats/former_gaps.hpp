#pragma once

#include <set>
#include <string>
#include <string_view>

#include "harness/model/comparison.hpp"

// A port from the host adds kernel time, and takes it out of the gaps in which the card used to wait.

namespace cubisect::stats {

/// Whether it is an elapsed time that these rules need judged, watched or not.
[[nodiscard]] bool tells_of_gaps(std::string_view metric);

/// The metrics that rose only by new work, where copies or clearly shorter gaps make up for that.
[[nodiscard]] std::set<std::string> times_in_former_gaps(const Comparison& comparison);

/// Whether more pairs may yet show that of a watched metric. Elapsed time is far noisier than kernels are.
[[nodiscard]] bool may_yet_fill_gaps(const Comparison& comparison);

/// Stops watching those metrics, and lists them in `in_former_gaps`.
void drop_times_in_former_gaps(Comparison& comparison);

}  // namespace cubisect::stats
